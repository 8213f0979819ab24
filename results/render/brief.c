#include "results/render/brief.h"

#include <math.h>
#include <string.h>

#include "results/model/metric.h"
#include "results/model/warnings.h"
#include "results/render/brief-figures.h"
#include "results/render/brief-verdict.h"
#include "results/render/verdict.h"
#include "results/render/why.h"

/* Of a terminal's 24, one is left for the prompt. */
#define LINES_MAX 23
/* With a row for each variant the whole may not fit, but the text below the rows is to. */
#define FIGURE_LINES_COUNTED 12
#define VERDICT_LINES_MAX 6
#define SENTENCE_LINES_MAX 3
#define WHY_LINES_MAX 4
/* How much longer than all others a first iteration must take to suggest a warmup. */
#define COLD_START_FACTOR 1.25

/* Whether that @line of `warnings`, from 1, has no bearing on what `brief` shows. */
static bool is_about_detail(const RunData *data, unsigned line)
{
	const MetricInfo *primary = metric_find(run_data_primary(data));
	g_autofree char *key = g_strdup_printf(DETAIL_WARNING_KEY, line);

	return primary && !(primary->needs & (NEEDS_COUNTERS | NEEDS_TENANCY)) &&
	       pairs_get(data->info, key);
}

/* With `ok-exit`, a command that fails at once can pass for a fast one. */
static char *note_statuses(const RunData *data, unsigned index)
{
	const GArray *measured = ((const VariantData *)data->variants->pdata[index])->measured;
	g_autofree char *name = brief_name_in_sentence(data, index);
	unsigned count = 0;
	int status = 0;

	/* A server is ended by a signal. */
	if (sample_set_find(&((const VariantData *)data->variants->pdata[index])->samples,
			    METRIC_STARTUP))
		return NULL;
	for (unsigned i = 0; i < measured->len; i++) {
		int code = g_array_index(measured, MeasuredIteration, i).exit_code;

		count += code > 0;
		status = code > 0 ? code : status;
	}
	return count ? g_strdup_printf(
			       "%s exited with a status such as %d, not 0, in %u of %u iterations",
			       name, status, count, measured->len)
		     : NULL;
}

static char *note_cold_start(const RunData *data, unsigned index)
{
	const VariantData *variant = data->variants->pdata[index];
	Samples *samples = sample_set_find(&variant->samples, METRIC_WALL);
	Statistics stats = samples_statistics(samples);
	g_autofree char *name = brief_name_in_sentence(data, index);
	double others = 0;

	if (stats.n < 5 || data->of_kind[KIND_WARMUP] ||
	    strcmp(run_data_primary(data), METRIC_WALL) != 0)
		return NULL;
	for (unsigned i = 1; i < samples->values->len; i++)
		others = MAX(others, g_array_index(samples->values, double, i));
	if (stats.max < others * COLD_START_FACTOR)
		return NULL;
	return g_strdup_printf("the first iteration of %s took %s, longer than any other; a warmup "
			       "(-w 1) would leave it out",
			       name, units_seconds(stats.max).text);
}

static void add_first_note(GPtrArray *notes, const RunData *data,
			   char *(*find)(const RunData *data, unsigned index))
{
	for (unsigned i = 0; i < data->variants->len; i++) {
		char *note = find(data, i);

		if (note) {
			g_ptr_array_add(notes, note);
			return;
		}
	}
}

/* The sentences that bear on the figures. Counts in *@others the warnings that do not. */
static GPtrArray *list_cautions(const RunData *data, unsigned *others)
{
	g_auto(GStrv) warnings = g_strsplit(data->warnings->str, "\n", -1);
	g_autoptr(GRegex) numbers =
		g_regex_new("^iteration \\d+: (?=.*\\(also in)| \\(also in [\\d, a-z]+\\)$",
			    G_REGEX_RAW, 0, NULL);
	GPtrArray *cautions = g_ptr_array_new_with_free_func(g_free);

	add_first_note(cautions, data, note_statuses);
	for (char **warning = warnings; *warning; warning++) {
		if (**warning && is_about_detail(data, (unsigned)(warning - warnings) + 1))
			++*others;
		else if (**warning)
			g_ptr_array_add(cautions, g_regex_replace_literal(numbers, *warning, -1, 0,
									  "", 0, NULL));
	}
	add_first_note(cautions, data, note_cold_start);
	if (verdict_drift_caution(data) && data->of_kind[KIND_MEASURED])
		g_ptr_array_add(cautions, g_strdup(verdict_drift_caution(data)));
	return cautions;
}

/* In at most @max_lines. Returns how many warnings are left for the file. */
static unsigned put_cautions(Screen *screen, const RunData *data, int max_lines)
{
	unsigned others = 0;
	g_autoptr(GPtrArray) cautions = list_cautions(data, &others);
	int end = screen->lines + max_lines;

	for (unsigned i = 0; i < cautions->len; i++) {
		int left = end - screen->lines, later = (int)(cautions->len - i - 1);

		if (left == 0)
			return others + cautions->len - i;
		screen_put(screen, TONE_CAUTION, "! ");
		screen_put_wrapped(screen, TONE_CAUTION, cautions->pdata[i], 2,
				   MIN(left, CLAMP(left - 2 * later, 2, SENTENCE_LINES_MAX)));
	}
	return others;
}

static void put_why(Screen *screen, const RunData *data, int max_lines)
{
	g_autoptr(GString) why = why_text(data);
	g_auto(GStrv) lines = g_strsplit(why->str, "\n", -1);

	for (int i = 0; i < max_lines && lines[i] && *lines[i]; i++) {
		screen_put_cut(screen, TONE_PLAIN, lines[i], screen->columns);
		screen_end_line(screen);
	}
}

static void append_count(GString *text, const RunData *data)
{
	unsigned least = G_MAXUINT, most = 0;

	for (unsigned i = 0; i < data->variants->len; i++) {
		least = MIN(least, ((const VariantData *)data->variants->pdata[i])->measured->len);
		most = MAX(most, ((const VariantData *)data->variants->pdata[i])->measured->len);
	}
	if (least < most)
		g_string_append_printf(text, "%u to ", least);
	if (data->criteria.duet)
		g_string_append_printf(text, "%u duet%s and %u turns each", most,
				       most == 1 ? "" : "s",
				       data->of_kind[KIND_ALONE] / MAX(data->variants->len, 1));
	else
		g_string_append_printf(text, "%u iteration%s%s", most, most == 1 ? "" : "s",
				       data->variants->len > 1 ? " each" : "");
}

/* Rows have no room for them. */
static void put_programs(Screen *screen, const RunData *data)
{
	g_autoptr(GPtrArray) seen = g_ptr_array_new();
	g_autoptr(GString) text = g_string_new(NULL);

	for (unsigned i = 0; i < data->variants->len; i++) {
		const char *program = brief_found_program(data, i);

		if (!program || g_ptr_array_find_with_equal_func(seen, program, g_str_equal, NULL))
			continue;
		g_string_append_printf(text, "%s %s", seen->len ? "," : "From PATH:", program);
		g_ptr_array_add(seen, (char *)program);
	}
	if (seen->len)
		screen_put_wrapped(screen, TONE_FAINT, text->str, 0, 1);
}

static void put_footer(Screen *screen, const RunData *data, const char *location, unsigned warnings)
{
	const char *cpus = pairs_get(data->info, "cpus");
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text, "Run %s: ", run_data_name(data));
	append_count(text, data);
	if (cpus && g_ascii_isdigit(*cpus))
		g_string_append_printf(text, " on CPU%s %s", strpbrk(cpus, ",-") ? "s" : "", cpus);
	if (data->of_kind[KIND_MEASURED] > data->variants->len)
		g_string_append(text, "; ± is the mean's 95% interval");
	screen_put_wrapped(screen, TONE_FAINT, text->str, 0, 1);

	g_string_assign(text, "More: ");
	if (warnings)
		g_string_append_printf(text, "%u in warnings, ", warnings);
	g_string_append(text, "summary");
	if (state_is_final(data->state))
		g_string_append_printf(text, ", %s%sreport.html", location ? location : "",
				       location ? "/" : "");
	/* A path that was cut could not be opened. */
	screen_put(screen, TONE_FAINT, text->str);
	screen_end_line(screen);
}

void brief_render(const RunData *data, const BriefStyle *style, GString *out)
{
	g_autoptr(GString) ending = g_string_new(NULL);
	Screen screen = screen_new(out, style->columns, style->colour);
	Screen end = screen_new(ending, style->columns, style->colour);
	bool in_rows = data->variants->len > BRIEF_PARAGRAPHS_MAX;

	if (data->of_kind[KIND_MEASURED] || !in_rows)
		brief_put_figures(&screen, data, style);
	if (in_rows)
		put_programs(&screen, data);
	brief_put_verdict(&end, data, in_rows ? 2 * VERDICT_LINES_MAX : VERDICT_LINES_MAX);

	/* Two blank lines and the footer take four. `why` leaves the cautions at least one. */
	int room = LINES_MAX - MIN(screen.lines, FIGURE_LINES_COUNTED) - 4 -
		   MIN(end.lines, VERDICT_LINES_MAX);
	g_autoptr(GString) why = g_string_new(NULL);
	Screen middle = screen_new(why, style->columns, style->colour);

	put_why(&middle, data, MIN(WHY_LINES_MAX, room - 1));
	screen_end_line(&screen);

	unsigned warnings =
		put_cautions(&screen, data, MIN(room - middle.lines, 2 * SENTENCE_LINES_MAX));
	put_footer(&screen, data, style->location, warnings);
	g_string_append_printf(out, "\n%s%s", why->str, ending->str);
}
