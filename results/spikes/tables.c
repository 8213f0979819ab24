/* The files and the summary that an analysis is written as, apart from the page. */
#include <inttypes.h>
#include <math.h>

#include "results/model/iteration.h"
#include "results/render/text-grid.h"
#include "results/spikes/page.h"
#include "results/spikes/spool.h"
#include "results/tables/columns.h"
#include "util/clock.h"
#include "util/text.h"
#include "util/units.h"

#define SUMMARY_ROWS_MAX 40
#define SUMMARY_NAME_MAX 48

static void put_ns(GString *out, double ns)
{
	char digits[G_ASCII_DTOSTR_BUF_SIZE];

	cell_text(out, g_ascii_formatd(digits, sizeof(digits), "%.3f", ns));
}

static void put_spike_counts(GString *out, const SpikeFunction *function, SpikeCounts counts)
{
	cell_count(out, counts.outliers);
	cell_count(out, isnan(function->threshold_ns) ? NOT_MEASURED : counts.over_threshold);
	row_end(out);
}

static void write_functions(const Spikes *spikes, Spool *spool)
{
	GString *out = spool->text;

	g_string_append(out, "function\tcalls\tmean_ns\tp50_ns\tp99_ns\tpercentile_ns\tmax_ns\t"
			     "threshold_ns\toutliers\tover_threshold\n");
	for (unsigned f = 0; f < spikes->function_count; f++) {
		const SpikeFunction *function = &spikes->functions[f];

		cell_text(out, function->name);
		cell_count(out, function->calls);
		put_ns(out, function->mean_ns);
		put_ns(out, function->p50_ns);
		put_ns(out, function->p99_ns);
		put_ns(out, function->percentile_ns);
		cell_count(out, function->max_ns);
		cell_real(out, round(function->threshold_ns * 1000) / 1000);
		put_spike_counts(out, function, function->total);
		spool_drain(spool);
	}
}

static void write_outliers(const Spikes *spikes, Spool *spool)
{
	static const char *const kinds[] = { NULL, "outlier", "over_threshold", "both" };
	g_autofree uint64_t *ties = g_new0(uint64_t, spikes->function_count);
	GString *out = spool->text;

	g_string_append(out, "file\tfunction\tstart_ns\tduration_ns\tdepth\tkind\n");
	for (unsigned t = 0; t < spikes->traces->len; t++) {
		const Trace *trace = spikes->traces->pdata[t];

		for (size_t i = 0; i < trace->count; i++) {
			const TracedCall *call = &trace->calls[i];
			const SpikeFunction *function = &spikes->functions[call->function];

			if (call->duration_ns < function->listed_from_ns ||
			    (call->duration_ns == function->listed_from_ns &&
			     ties[call->function]++ >= function->listed_ties))
				continue;
			cell_text(out, trace->label);
			cell_text(out, function->name);
			cell_count(out, call->start_ns);
			cell_count(out, call->duration_ns);
			cell_count(out, call->depth);
			cell_text(out, kinds[spikes_kind(spikes, call)]);
			row_end(out);
			spool_drain(spool);
		}
	}
}

static void write_buckets(const Spikes *spikes, Spool *spool)
{
	g_autoptr(GString) name = g_string_new(NULL);
	GString *out = spool->text;

	g_string_append(out, "function\tbucket\tstart_ns\tend_ns\toutliers\tover_threshold\n");
	for (unsigned f = 0; f < spikes->function_count; f++) {
		const SpikeFunction *function = &spikes->functions[f];

		cell_text(g_string_truncate(name, 0), function->name);
		for (unsigned b = 0; b < SPIKES_BUCKETS; b++) {
			g_string_append(out, name->str);
			cell_count(out, b + 1);
			cell_count(out, spikes->edges_ns[b]);
			cell_count(out, spikes->edges_ns[b + 1]);
			put_spike_counts(out, function, function->buckets[b]);
		}
		spool_drain(spool);
	}
}

static void write_errors(const Spikes *spikes, Spool *spool)
{
	for (unsigned t = 0; t < spikes->traces->len; t++) {
		const Trace *trace = spikes->traces->pdata[t];

		g_string_append(spool->text, trace->errors->str);
		spool_drain(spool);
	}
}

bool spikes_write(const Spikes *spikes, int dir_fd, GError **error)
{
	static const struct {
		const char *name;
		void (*write)(const Spikes *spikes, Spool *spool);
	} files[] = {
		{ "functions.tsv", write_functions }, { "outliers.tsv", write_outliers },
		{ "buckets.tsv", write_buckets },     { "errors", write_errors },
		{ "index.html", spikes_write_page },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		Spool spool = spool_open(dir_fd, files[i].name);

		files[i].write(spikes, &spool);
		if (!spool_close(&spool, error))
			return false;
	}
	return true;
}

static void show_function(const SpikeFunction *function, TextGrid *grid)
{
	g_autofree char *name = text_shorten(function->name, SUMMARY_NAME_MAX);

	text_grid_row(grid, name);
	text_grid_cellf(grid, "%" PRIu64, function->calls);
	text_grid_cell(grid, units_seconds(function->p50_ns / 1e9).text);
	text_grid_cell(grid, units_seconds(function->percentile_ns / 1e9).text);
	text_grid_cell(grid, units_seconds(ns_to_seconds(function->max_ns)).text);
	text_grid_cellf(grid, "%" PRIu64, function->total.outliers);
	text_grid_cell(grid, units_seconds(function->threshold_ns / 1e9).text);
	if (isnan(function->threshold_ns))
		text_grid_cell(grid, "NA");
	else
		text_grid_cellf(grid, "%" PRIu64, function->total.over_threshold);
}

void spikes_show_summary(const Spikes *spikes, GString *out)
{
	g_autofree const SpikeFunction **ranked = spikes_rank(spikes);
	g_autoptr(TextGrid) grid = text_grid_new();
	unsigned shown = MIN(spikes->function_count, SUMMARY_ROWS_MAX);

	text_grid_row(grid, "function");
	text_grid_cell(grid, "calls");
	text_grid_cell(grid, "median");
	text_grid_cellf(grid, "p%s", units_exact(spikes->percentile).text);
	text_grid_cell(grid, "max");
	text_grid_cell(grid, "outliers");
	text_grid_cell(grid, "threshold");
	text_grid_cell(grid, "over it");
	for (unsigned i = 0; i < shown; i++)
		show_function(ranked[i], grid);
	text_grid_render(grid, out);
	if (shown < spikes->function_count)
		g_string_append_printf(out, "  and %u more in functions.tsv\n",
				       spikes->function_count - shown);
}
