#include "results/render/summary.h"

#include <math.h>
#include <string.h>

#include "results/model/metric.h"
#include "results/render/brief-figures.h"
#include "results/render/server-summary.h"
#include "results/render/text-grid.h"
#include "results/render/verdict.h"
#include "util/text.h"

/* However large the run, the summary stays a few screens: the rest is in other files. */
#define RANKED_VARIANTS_MAX 100
#define DETAILED_VARIANTS_MAX 8
#define METRICS_MAX 40
#define PULSE_ROWS_MAX 12
#define PULSE_COLUMNS_MAX 8
#define COMMAND_CHARS_MAX 300

static void put_line(GString *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void put_line(GString *out, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	text_append_sentence(out, text);
	g_string_append_c(out, '\n');
}

static void put_heading(GString *out, const char *heading)
{
	g_string_append_c(out, '\n');
	put_line(out, "%s", heading);
}

static void add_cells(TextGrid *grid, const char *const *texts)
{
	for (; *texts; texts++)
		text_grid_cell(grid, *texts);
}

static void add_margin(TextGrid *grid, const Statistics *stats)
{
	double margin = statistics_margin(stats);

	text_grid_cellf(grid, "%s%s", isnan(margin) ? "" : "±", format_percent(margin).text);
}

static bool is_baseline(const RunData *data, const VariantData *variant)
{
	for (unsigned i = 0; i < data->variants->len; i++)
		if (((const VariantData *)data->variants->pdata[i])->baseline == variant)
			return true;
	return false;
}

static void put_ranking(const RunData *data, GString *out)
{
	const char *primary = run_data_primary(data);
	unsigned shown = MIN(data->variants->len, RANKED_VARIANTS_MAX);
	g_autoptr(TextGrid) grid = text_grid_new();

	text_grid_row(grid, primary);
	add_cells(grid, (const char *[]){ "n", "mean", "95% CI", "geomean", "ratio", "95% interval",
					  "verdict", NULL });
	text_grid_align_left(grid, 7);
	for (unsigned i = 0; i < shown; i++) {
		const VariantData *variant = data->variants->pdata[i];
		Statistics stats = samples_statistics(sample_set_find(&variant->samples, primary));

		text_grid_row(grid, variant->name);
		text_grid_cellf(grid, "%zu", stats.n);
		text_grid_cell(grid, metric_format(primary, stats.mean).text);
		add_margin(grid, &stats);
		text_grid_cell(grid, metric_format(primary, stats.geomean).text);
		if (!variant->baseline) {
			add_cells(grid,
				  (const char *[]){ "", "",
						    is_baseline(data, variant) ? "baseline"
									       : "no baseline",
						    NULL });
			continue;
		}

		Comparison comparison = comparison_in_run(data, variant, primary);
		text_grid_cell(grid, verdict_ratio(&comparison).text);
		text_grid_cell(grid, verdict_interval(&comparison).text);
		if (comparison.method.paired && !isnan(comparison.ratio) &&
		    (comparison.n < stats.n ||
		     comparison.baseline_n < variant->baseline->measured->len))
			text_grid_cellf(grid,
					"%s, in the %zu rounds that both have (geomeans %s and %s)",
					verdict_name(comparison.verdict), comparison.n,
					metric_format(primary, comparison.geomean).text,
					metric_format(primary, comparison.baseline_geomean).text);
		else
			text_grid_cell(grid, verdict_name(comparison.verdict));
	}
	g_string_append_c(out, '\n');
	text_grid_render(grid, out);
	if (shown < data->variants->len)
		put_line(out, "  and %u more in tables/compare.tsv", data->variants->len - shown);
}

static void add_statistics(TextGrid *grid, const char *metric, const Statistics *stats)
{
	const double values[] = { stats->stddev, stats->min, stats->median, stats->max };

	add_margin(grid, stats);
	for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
		text_grid_cell(grid, metric_format(metric, values[i]).text);
	text_grid_cell(grid, format_percent(statistics_spread(stats)).text);
}

static void add_ratio(TextGrid *grid, const RunData *data, const VariantData *variant,
		      const char *metric)
{
	Comparison comparison = comparison_in_run(data, variant, metric);

	if (comparison.verdict == VERDICT_NA)
		text_grid_cell(grid, "NA");
	else
		text_grid_cellf(grid, "%s%s (%s)", verdict_ratio(&comparison).text,
				isnan(comparison.ratio) ? "" : "x",
				verdict_name(comparison.verdict));
}

static void put_metrics(const RunData *data, const VariantData *variant, GString *out)
{
	g_autoptr(GPtrArray) metrics = metric_list(run_data_primary(data), variant, NULL);
	g_autoptr(TextGrid) grid = text_grid_new();
	bool several = variant->measured->len > 1, compared = variant->baseline;
	unsigned shown = MIN(metrics->len, METRICS_MAX);

	if (several) {
		text_grid_row(grid, "");
		add_cells(grid,
			  (const char *[]){ "mean", "95% CI", "stddev", "min", "median", "max",
					    "spread", compared ? "to baseline" : NULL, NULL });
	}
	text_grid_align_left(grid, several ? 8 : 2);
	for (unsigned i = 0; i < shown; i++) {
		const char *metric = metrics->pdata[i];
		Statistics stats = samples_statistics(sample_set_find(&variant->samples, metric));
		bool partial = stats.n > 0 && stats.n < variant->measured->len;
		g_autofree char *unit_key = g_strconcat("unit.", metric, NULL);
		const char *unit = pairs_get(data->info, unit_key);
		g_autoptr(GString) label = g_string_new(metric);

		if (i > 0 && strcmp(metric, METRIC_OVERHEAD) == 0)
			continue;
		if (unit)
			g_string_append_printf(label, " (%s)", unit);
		if (partial)
			g_string_append_printf(label, " (n=%zu)", stats.n);
		text_grid_row(grid, label->str);
		text_grid_cell(grid, metric_format(metric, stats.mean).text);
		if (several)
			add_statistics(grid, metric, &stats);
		if (compared)
			add_ratio(grid, data, variant, metric);
	}
	text_grid_render(grid, out);
	if (shown < metrics->len)
		put_line(out, "  and %u more metrics in results/", metrics->len - shown);
}

static void put_outliers(const RunData *data, const VariantData *variant, GString *out)
{
	const char *primary = run_data_primary(data);
	Samples *samples = sample_set_find(&variant->samples, primary);
	Statistics stats = samples_statistics(samples);
	double farthest =
		stats.max - stats.median > stats.median - stats.min ? stats.max : stats.min;
	unsigned index = 0;

	if (stats.outliers == 0)
		return;
	while (g_array_index(samples->values, double, index) != farthest)
		index++;
	put_line(out, "  %zu of %zu %s in %s, and kept; the farthest is %s, in iteration %u%s",
		 stats.outliers, stats.n, stats.outliers == 1 ? "is an outlier" : "are outliers",
		 primary, metric_format(primary, farthest).text,
		 variant_iteration_of(variant, samples, index)->number,
		 index == 0 && !data->of_kind[KIND_WARMUP] ? " (its first: try warmup = 1)" : "");
}

/* NaN if that iteration lacks it. Only for the first few: it searches from the start. */
static double value_at(const Samples *samples, unsigned position)
{
	for (unsigned i = 0; samples && i < samples->positions->len && i <= position; i++)
		if (g_array_index(samples->positions, unsigned, i) == position)
			return g_array_index(samples->values, double, i);
	return NAN;
}

static void add_pulse_means(TextGrid *grid, const char *label, PulseSamples *const *pulses,
			    unsigned count, const char *metric)
{
	text_grid_row(grid, label);
	for (unsigned i = 0; i < count; i++) {
		Statistics stats = samples_statistics(sample_set_find(&pulses[i]->samples, metric));

		text_grid_cell(grid, metric_format(metric, stats.mean).text);
	}
}

static void put_pulses(const RunData *data, const VariantData *variant, GString *out)
{
	const char *metric = metric_of_pulses(run_data_primary(data), variant);
	unsigned count = MIN(variant->pulses->len, PULSE_COLUMNS_MAX);
	unsigned skipped = variant->pulses->len - count;
	unsigned rows = MIN(variant->measured->len, PULSE_ROWS_MAX);
	PulseSamples *const *pulses = (PulseSamples *const *)variant->pulses->pdata + skipped;
	g_autoptr(TextGrid) grid = text_grid_new();

	text_grid_row(grid, "pulse");
	for (unsigned i = 0; i < count; i++)
		text_grid_cellf(grid, "%u %s%s", skipped + i + 1, pulses[i]->load,
				pulses[i]->measured ? "*" : "");
	for (unsigned row = 0; row < rows; row++) {
		g_autofree char *label = g_strdup_printf(
			"iteration %u",
			g_array_index(variant->measured, MeasuredIteration, row).number);

		text_grid_row(grid, label);
		for (unsigned i = 0; i < count; i++) {
			const Samples *samples = sample_set_find(&pulses[i]->samples, metric);

			text_grid_cell(grid, metric_format(metric, value_at(samples, row)).text);
		}
	}
	add_pulse_means(grid, "mean", pulses, count, metric);
	if (sample_set_find(&pulses[0]->samples, METRIC_JIT_CPU))
		add_pulse_means(grid, "mean JIT CPU", pulses, count, METRIC_JIT_CPU);

	g_string_append_c(out, '\n');
	put_line(out, "  %s by pulse; those marked * are measured", metric);
	text_grid_render(grid, out);
	if (skipped || rows < variant->measured->len)
		put_line(out,
			 "  The means are of all %u iterations; tables/pulses.tsv has all %u "
			 "pulses of each.",
			 variant->measured->len, variant->pulses->len);
}

static void put_variant(const RunData *data, const VariantData *variant, GString *out)
{
	g_autofree char *command = text_shorten(variant->command, COMMAND_CHARS_MAX);
	bool named = data->variants->len > 1;
	unsigned index = 0;

	g_ptr_array_find(data->variants, variant, &index);

	const char *program = brief_found_program(data, index);

	g_string_append_c(out, '\n');
	if (named || *command)
		put_line(out, "%s%s%s", named ? variant->name : "", named && *command ? ": " : "",
			 command);
	if (program)
		put_line(out, "  from PATH: %s", program);
	if (variant->measured->len == 0) {
		put_line(out, "  no measured iteration");
		return;
	}
	put_metrics(data, variant, out);
	put_outliers(data, variant, out);
	if (!server_summary_steps(variant, out) && variant->pulses->len > 0)
		put_pulses(data, variant, out);
}

char *summary_overhead(const RunData *data)
{
	double cost = 0, wall = 0, count = 0;

	for (unsigned i = 0; i < data->variants->len; i++) {
		const SampleSet *set = &((const VariantData *)data->variants->pdata[i])->samples;
		Statistics stats = samples_statistics(sample_set_find(set, METRIC_OVERHEAD));

		if (stats.n == 0)
			continue;
		count += (double)stats.n;
		cost += (double)stats.n * stats.mean;
		wall += (double)stats.n *
			samples_statistics(sample_set_find(set, METRIC_WALL)).mean;
	}
	if (!(wall > 0))
		return NULL;
	return g_strdup_printf("Watching cost an estimated %s an iteration, %s of the time.",
			       units_seconds(cost / count).text, format_percent(cost / wall).text);
}

static void put_failures(const RunData *data, GString *out)
{
	unsigned failed = data->of_kind[KIND_FAILED];

	/* The headline already has the one that ended the run. */
	if (failed == 0 ||
	    (failed == 1 &&
	     strstr(data->error->str, g_array_index(data->failures, Failure, 0).reason)))
		return;
	put_heading(out, "Failed, and left out of the results");
	for (unsigned i = 0; i < data->failures->len; i++) {
		const Failure *failure = &g_array_index(data->failures, Failure, i);
		bool named = data->variants->len > 1;

		put_line(out, "  iteration %u%s%s: %s", failure->number, named ? " of " : "",
			 named ? failure->variant->name : "", failure->reason);
	}
	if (failed > data->failures->len)
		put_line(out, "  and %u more in tables/iterations.tsv",
			 failed - data->failures->len);
}

static void put_warnings(const RunData *data, GString *out)
{
	g_auto(GStrv) lines = g_strsplit(data->warnings->str, "\n", -1);

	if (data->warnings->len > 0)
		put_heading(out, "Warnings");
	for (char **line = lines; *line; line++)
		if (**line)
			put_line(out, "  - %s", *line);
}

static void put_results(const RunData *data, GString *out)
{
	g_autofree char *overhead = summary_overhead(data);

	if (data->variants->len > 1)
		put_ranking(data, out);
	server_summary_overview(data, out);
	if (data->variants->len > DETAILED_VARIANTS_MAX)
		put_heading(out, "Every metric of every variant is in results/.");
	else
		for (unsigned i = 0; i < data->variants->len; i++)
			put_variant(data, data->variants->pdata[i], out);
	if (overhead)
		put_heading(out, overhead);
}

void summary_render(const RunData *data, GString *out)
{
	g_autoptr(GPtrArray) headlines = verdict_headlines(data);
	g_autofree char *outline = verdict_outline(data);
	const char *caution = verdict_drift_caution(data);
	bool measured = data->of_kind[KIND_MEASURED] > 0;

	for (unsigned i = 0; i < headlines->len; i++)
		put_line(out, "%s", (const char *)headlines->pdata[i]);
	if (caution && measured)
		put_line(out, "caution: %s", caution);
	g_string_append_c(out, '\n');
	put_line(out, "Run %s: %s", run_data_name(data), outline);
	if (measured)
		put_results(data, out);
	put_failures(data, out);
	put_warnings(data, out);
}
