#include "results/render/server-summary.h"

#include <inttypes.h>
#include <math.h>

#include "results/render/steps.h"
#include "results/render/text-grid.h"

#define ROWS_MAX 100

static const struct {
	const char *heading, *metric;
} overview[] = {
	{ "start-up", METRIC_STARTUP },	 { "throughput", METRIC_THROUGHPUT },
	{ "max rate", METRIC_MAX_RATE }, { "p99", "latency_p99_seconds" },
	{ "RSS", METRIC_RSS },		 { "PSS", "pss_bytes" },
	{ "JIT CPU", METRIC_JIT_CPU },	 { "GC pauses", "gc_pause_seconds" },
};

static bool any_variant_has(const RunData *data, const char *metric)
{
	for (unsigned i = 0; i < data->variants->len; i++)
		if (sample_set_find(&((VariantData *)data->variants->pdata[i])->samples, metric))
			return true;
	return false;
}

static void put_grid(const TextGrid *grid, unsigned rows, const char *file, GString *out)
{
	g_string_append_c(out, '\n');
	text_grid_render(grid, out);
	if (rows > ROWS_MAX)
		g_string_append_printf(out, "  and %u more in %s\n", rows - ROWS_MAX, file);
}

void server_summary_overview(const RunData *data, GString *out)
{
	bool shown[G_N_ELEMENTS(overview)];

	if (!any_variant_has(data, METRIC_STARTUP))
		return;

	g_autoptr(TextGrid) grid = text_grid_new();
	text_grid_row(grid, "means");
	for (size_t j = 0; j < G_N_ELEMENTS(overview); j++) {
		shown[j] = any_variant_has(data, overview[j].metric);
		if (shown[j])
			text_grid_cell(grid, overview[j].heading);
	}
	for (unsigned i = 0; i < MIN(data->variants->len, ROWS_MAX); i++) {
		const VariantData *variant = data->variants->pdata[i];

		text_grid_row(grid, variant->name);
		for (size_t j = 0; j < G_N_ELEMENTS(overview); j++) {
			const char *metric = overview[j].metric;
			double mean =
				samples_statistics(sample_set_find(&variant->samples, metric)).mean;

			if (shown[j])
				text_grid_cell(grid, metric_format(metric, mean).text);
		}
	}
	put_grid(grid, data->variants->len, "results/", out);
}

static void add_step(TextGrid *grid, const StepRow *row, const bool *shown)
{
	text_grid_row(grid, metric_format(METRIC_TARGET_RATE, row->target_rps).text);
	text_grid_cell(grid, metric_format(METRIC_THROUGHPUT, row->throughput_rps).text);
	text_grid_cell(grid, metric_format(METRIC_ERRORS, row->errors).text);
	for (int i = 0; i < LATENCY_COUNT; i++)
		if (shown[i])
			text_grid_cell(grid, units_seconds(row->latency_seconds[i]).text);
	if (row->held == 0 || row->held == row->iterations)
		text_grid_cell(grid, row->held ? "yes" : "no");
	else
		text_grid_cellf(grid, "%" PRIu64 " of %" PRIu64, row->held, row->iterations);
}

bool server_summary_steps(const VariantData *variant, GString *out)
{
	static const char *const headings[LATENCY_COUNT] = { "mean", "p50",   "p90",
							     "p99",  "p99.9", "max" };
	g_autoptr(GArray) steps = steps_list(variant);
	const StepRow *rows = (const StepRow *)(void *)steps->data;
	bool shown[LATENCY_COUNT] = { false }, sweeps = false;

	for (unsigned i = 0; i < steps->len; i++) {
		sweeps |= rows[i].target_rps != rows[0].target_rps;
		for (int j = 0; j < LATENCY_COUNT; j++)
			shown[j] |= !isnan(rows[i].latency_seconds[j]);
	}
	if (!sweeps)
		return false;

	g_autoptr(TextGrid) grid = text_grid_new();
	text_grid_row(grid, "rate");
	text_grid_cell(grid, "achieved");
	text_grid_cell(grid, "errors");
	for (int j = 0; j < LATENCY_COUNT; j++)
		if (shown[j])
			text_grid_cell(grid, headings[j]);
	text_grid_cell(grid, "held");
	for (unsigned i = 0; i < MIN(steps->len, ROWS_MAX); i++)
		add_step(grid, &rows[i], shown);
	put_grid(grid, steps->len, STEPS_PATH, out);
	return true;
}
