#include "results/render/why.h"

#include <math.h>

#include "results/analysis/comparison.h"
#include "results/render/text-grid.h"
#include "results/tables/columns.h"
#include "results/why/timeline.h"
#include "util/text.h"
#include "util/units.h"

#define CAUSES_IN_MARKDOWN_MAX 4
#define FUNCTION_CHARS_MAX 100
/* Smaller shares get no line. */
#define SHARE_SHOWN_MIN 0.01
#define DISAGREEMENT_SHOWN_MIN 0.05
#define METRIC_LATENCY "latency_mean_seconds"

static Label format_seconds(double seconds, bool with_sign)
{
	Label label;

	g_snprintf(label.text, sizeof(label.text), "%s%.30s",
		   seconds < 0 ? "-"
		   : with_sign ? "+"
			       : "",
		   units_seconds(fabs(seconds)).text);
	return label;
}

static void append_padded(GString *out, const char *text, long width)
{
	size_t start = out->len;

	text_append_sentence(out, text);
	g_string_append_printf(out, "%*s  ",
			       (int)MAX(width - g_utf8_strlen(out->str + start, -1), 0), "");
}

static void append_interval(GString *out, const CauseEstimate *estimate, bool with_sign)
{
	g_string_append_printf(out, "%s to %s", format_seconds(estimate->low, with_sign).text,
			       format_seconds(estimate->high, with_sign).text);
}

static void render_lines(const GArray *lines, bool with_sign, GString *out)
{
	long size_width = 0, state_width = 0, program_width = 0;

	for (unsigned i = 0; i < lines->len; i++) {
		const Cause *cause = &g_array_index(lines, WhyLine, i).cause;

		size_width = MAX(size_width,
				 (long)strlen(format_seconds(cause->seconds, with_sign).text));
		state_width = MAX(state_width, cause->state ? (long)strlen(cause->state) : 0);
		program_width =
			MAX(program_width, cause->state ? g_utf8_strlen(cause->program, -1) : 0);
	}
	for (unsigned i = 0; i < lines->len; i++) {
		const WhyLine *line = &g_array_index(lines, WhyLine, i);
		g_autofree char *function = text_shorten(line->cause.function, FUNCTION_CHARS_MAX);

		g_string_append_printf(out, "  %*s  ", (int)size_width,
				       format_seconds(line->cause.seconds, with_sign).text);
		if (line->cause.state) {
			append_padded(out, line->cause.state, state_width);
			append_padded(out, line->cause.program, program_width);
		}
		text_append_sentence(out, function);
		if (line->cause.state && !isnan(line->low)) {
			g_string_append(out, "  (");
			append_interval(out, line, with_sign);
			g_string_append_c(out, ')');
		}
		g_string_append_c(out, '\n');
	}
}

static void add_remainder(GArray *lines, double seconds, const char *what)
{
	g_array_append_val(lines, ((WhyLine){ .cause = { .function = what, .seconds = seconds } }));
}

/* Drops the lines from @count on, and gives the sum of those that stay. */
static double keep_lines(GArray *lines, unsigned count)
{
	double seconds = 0;

	g_array_set_size(lines, MIN(lines->len, count));
	for (unsigned i = 0; i < lines->len; i++)
		seconds += g_array_index(lines, WhyLine, i).cause.seconds;
	return seconds;
}

static double measured_mean(const VariantData *variant, const char *metric)
{
	return samples_statistics(sample_set_find(&variant->samples, metric)).mean;
}

static double unexplained_seconds(const GArray *causes)
{
	double seconds = 0;

	for (unsigned i = 0; i < causes->len; i++) {
		const Cause *cause = &g_array_index(causes, CauseEstimate, i).cause;

		seconds +=
			cause->state == thread_state_name(THREAD_UNEXPLAINED) ? cause->seconds : 0;
	}
	return seconds;
}

static const char *unit_of(const VariantData *variant)
{
	return variant->explained_by_request ? " a request" : "";
}

static void append_name(GString *out, const VariantData *variant)
{
	bool is_unnamed =
		variant->run->variants->len == 1 && strcmp(variant_title(variant), "default") == 0;

	text_append_sentence(out, !is_unnamed			  ? variant_title(variant)
				  : variant->explained_by_request ? "The server"
								  : "The command");
}

/* What was measured, if that is clearly a difference in the same thing. Otherwise NaN. */
static double measured_difference(const VariantData *variant)
{
	Verdict verdict = comparison_in_run(variant->run, variant, METRIC_WALL).verdict;

	if (variant->explained_by_request ||
	    (verdict != VERDICT_HIGHER && verdict != VERDICT_LOWER))
		return NAN;
	return measured_mean(variant, METRIC_WALL) - measured_mean(variant->baseline, METRIC_WALL);
}

static void render_no_difference(const VariantData *variant, const CauseDifference *difference,
				 GString *out)
{
	append_name(out, variant);
	g_string_append(out, " and ");
	append_name(out, variant->baseline);
	if (isnan(difference->total.low)) {
		g_string_append(out, " need two explained iterations each to be compared");
	} else {
		bool spans_zero = difference->total.low <= 0 && difference->total.high >= 0;

		g_string_append_printf(
			out, spans_zero ? " differ%s by no more than noise (" : " may differ%s (",
			variant->explained_by_request ? " for a request" : "");
		append_interval(out, &difference->total, true);
		g_string_append_c(out, ')');
	}
	g_string_append(out,
			difference->causes->len ? ", but parts do:\n" : "; no cause stands out.\n");
}

GArray *why_difference(const VariantData *variant, unsigned causes_max, GString *out)
{
	g_auto(CauseDifference) difference = causes_compare(variant, variant->baseline);
	double explained = difference.total.cause.seconds, measured = measured_difference(variant);
	double seconds = isnan(measured) ? explained : measured;
	double base = isnan(measured) ? causes_total(variant->baseline).cause.seconds
				      : measured_mean(variant->baseline, METRIC_WALL);
	GArray *lines = difference.causes;

	if (isnan(measured) && !difference.totals_differ) {
		render_no_difference(variant, &difference, out);
		if (lines->len == 0)
			return g_array_ref(lines);
	} else {
		append_name(out, variant);
		g_string_append_printf(out, " takes %s %s%s than ",
				       units_seconds(fabs(seconds)).text,
				       seconds < 0 ? "less" : "more", unit_of(variant));
		append_name(out, variant->baseline);
		g_string_append_printf(out, " (%.*f%%):\n", fabs(seconds) < 0.1 * base,
				       100 * fabs(seconds) / base);
	}

	double named = keep_lines(lines, G_MAXUINT);
	if (lines->len > causes_max)
		add_remainder(lines, named - keep_lines(lines, causes_max), "in smaller causes");

	bool disagrees = fabs(seconds - explained) > DISAGREEMENT_SHOWN_MIN * fabs(seconds);
	double rest = (disagrees ? explained : seconds) - named;
	add_remainder(lines, rest,
		      difference.totals_differ && fabs(rest) > fabs(explained) / 4
			      ? "in parts too uncertain to name; raise `iterations` in [why]"
			      : "in parts too small to tell from noise");
	if (disagrees)
		add_remainder(lines, seconds - explained,
			      "by which the measured and the explained iterations disagree");
	return g_array_ref(lines);
}

GArray *why_variant(const VariantData *variant, GString *out)
{
	g_autoptr(GArray) lines = causes_of_variant(variant);
	double seconds = causes_total(variant).cause.seconds,
	       unexplained = unexplained_seconds(lines);
	double measured = measured_mean(variant, variant->explained_by_request ? METRIC_LATENCY
									       : METRIC_WALL);
	unsigned count = 0, all = lines->len;

	append_name(out, variant);
	g_string_append_printf(out, " takes %s%s", units_seconds(seconds).text, unit_of(variant));
	if (fabs(measured - seconds) > DISAGREEMENT_SHOWN_MIN * seconds)
		g_string_append_printf(out,
				       variant->explained_by_request
					       ? " in its threads (the measured mean latency is %s)"
					       : " when explained (%s when measured)",
				       units_seconds(measured).text);
	if (unexplained > 0)
		g_string_append_printf(out, ", of which %.1f%% is unexplained",
				       100 * unexplained / seconds);
	g_string_append(out, ":\n");

	while (count < MIN(all, WHY_CAUSES_SHOWN_MAX) &&
	       g_array_index(lines, WhyLine, count).cause.seconds >= SHARE_SHOWN_MIN * seconds)
		count++;

	double shown = keep_lines(lines, count);
	if (count < all)
		add_remainder(lines, seconds - shown, "in smaller parts");
	return g_steal_pointer(&lines);
}

bool why_is_compared(const VariantData *variant)
{
	return variant->explained > 0 && variant->baseline && variant->baseline->explained > 0;
}

void why_method(const RunData *data, GString *out)
{
	const char *shortfall = pairs_get(data->info, INFO_WHY_SHORTFALL);
	unsigned iterations = 0;

	for (unsigned i = 0; i < data->variants->len; i++)
		iterations += ((const VariantData *)data->variants->pdata[i])->explained;
	g_string_append_printf(out,
			       "From %u explained iteration%s%s. tables/why.tsv has every part.\n",
			       iterations, iterations == 1 ? "" : "s",
			       iterations > data->variants->len ? ", with 95% intervals" : "");
	if (shortfall) {
		text_append_sentence(out, shortfall);
		g_string_append_c(out, '\n');
	}
}

typedef struct {
	const char *variant;
	CauseEstimate estimate;
} WhyRow;

static void render_table(const RunData *data, FileSet *files)
{
	static const Column columns[] = {
		{ "variant", COLUMN_TEXT, offsetof(WhyRow, variant) },
		{ "state", COLUMN_TEXT, offsetof(WhyRow, estimate.cause.state) },
		{ "program", COLUMN_TEXT, offsetof(WhyRow, estimate.cause.program) },
		{ "function", COLUMN_TEXT, offsetof(WhyRow, estimate.cause.function) },
		{ "seconds", COLUMN_REAL, offsetof(WhyRow, estimate.cause.seconds) },
		{ "low", COLUMN_REAL, offsetof(WhyRow, estimate.low) },
		{ "high", COLUMN_REAL, offsetof(WhyRow, estimate.high) },
		{ 0 },
	};
	static const Table table = { .path = "tables/why.tsv", .columns = columns };
	GString *out = table_put_header(file_set_add(files, "%s", table.path), &table);

	for (unsigned i = 0; i < data->variants->len; i++) {
		const VariantData *variant = data->variants->pdata[i];
		g_autoptr(GArray) causes = causes_of_variant(variant);

		for (unsigned j = 0; j < causes->len; j++)
			table_put_row(out, &table,
				      &(WhyRow){ variant->name,
						 g_array_index(causes, CauseEstimate, j) });
	}
}

/* Each paragraph ends with an empty line. */
static void render_differences(const RunData *data, unsigned causes_max, GString *out)
{
	for (unsigned i = 0; i < data->variants->len; i++) {
		if (why_is_compared(data->variants->pdata[i])) {
			g_autoptr(GArray) lines =
				why_difference(data->variants->pdata[i], causes_max, out);

			render_lines(lines, true, out);
			g_string_append_c(out, '\n');
		}
	}
}

GString *why_text(const RunData *data)
{
	GString *text = g_string_new(NULL);

	render_differences(data, WHY_CAUSES_SHOWN_MAX, text);
	for (unsigned i = 0; i < data->variants->len; i++) {
		const VariantData *variant = data->variants->pdata[i];

		if (variant->explained > 0) {
			g_autoptr(GArray) lines = why_variant(variant, text);

			render_lines(lines, false, text);
			g_string_append_c(text, '\n');
		}
	}
	if (text->len > 0)
		why_method(data, text);
	return text;
}

void why_render(const RunData *data, FileSet *files)
{
	g_autoptr(GString) text = why_text(data);

	if (text->len == 0)
		return;
	g_string_append(file_set_add(files, "why"), text->str);
	render_table(data, files);
}

/* An indented block shows any text as it is, and nothing in it can end the block. */
void why_render_markdown(const RunData *data, GString *out)
{
	g_autoptr(GString) text = g_string_new(NULL);

	render_differences(data, CAUSES_IN_MARKDOWN_MAX, text);
	if (text->len == 0)
		return;

	g_auto(GStrv) lines = g_strsplit(g_strchomp(text->str), "\n", -1);
	g_string_append(out, "\nWhy:\n\n");
	for (char **line = lines; *line; line++)
		g_string_append_printf(out, "%s%s\n", **line ? "    " : "", *line);
}
