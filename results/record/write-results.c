#include "results/record/write-results.h"

#include <unistd.h>

#include "results/render/report/report.h"
#include "results/render/results-json.h"
#include "results/render/summary.h"
#include "results/render/trace-json.h"
#include "results/render/views.h"
#include "results/tables/columns.h"
#include "results/tables/load-run.h"
#include "util/io.h"

static void show_statistics(const Statistics *stats, GString *out)
{
	put_count(out, "n", stats->n);
	statistics_put(stats, out, put_real);
}

static void render_variant(const VariantData *variant, FileSet *files)
{
	g_autofree char *dir = views_file_name(variant->name);

	for (unsigned i = 0; i < variant->samples.in_order->len; i++) {
		Samples *samples = variant->samples.in_order->pdata[i];
		Statistics stats = samples_statistics(samples);
		g_autofree char *name = views_file_name(samples->metric);

		show_statistics(&stats, file_set_add(files, "results/%s/%s", dir, name));
	}
}

static void render_results(const RunData *data, const GArray *comparisons, FileSet *files)
{
	summary_render(data, file_set_add(files, "summary"));
	results_json_render(data, comparisons, file_set_add(files, "results.json"));
	for (unsigned i = 0; i < data->variants->len; i++)
		render_variant(data->variants->pdata[i], files);
}

void results_render(const RunData *data, FileSet *files)
{
	g_autoptr(GArray) comparisons = comparison_list(data);

	render_results(data, comparisons, files);
}

static void show_comparisons(const GArray *comparisons, GString *out)
{
	table_put_header(out, &run_tables[TABLE_COMPARE]);
	for (unsigned i = 0; i < comparisons->len; i++) {
		const Comparison *comparison = &g_array_index(comparisons, Comparison, i);
		CompareRow row = { comparison->variant->name,
				   comparison->baseline->name,
				   comparison->metric,
				   comparison->ratio,
				   comparison->low,
				   comparison->high,
				   verdict_name(comparison->verdict) };

		table_put_row(out, &run_tables[TABLE_COMPARE], &row);
	}
}

static void render_pages(const RunData *data, int dir_fd, FileSet *files)
{
	g_autoptr(GPtrArray) details =
		g_ptr_array_new_with_free_func((GDestroyNotify)iteration_free);
	GString *trace = file_set_add(files, "trace.json");

	trace_json_begin(trace);
	for (unsigned i = 0; i < data->variants->len; i++) {
		unsigned number = ((const VariantData *)data->variants->pdata[i])->shown_iteration;
		/* Tables that a crash damaged cost the pages their detail, and no more. */
		g_autoptr(Iteration) it =
			number ? stored_run_load_iteration(dir_fd, data, number, NULL) : NULL;

		if (!it)
			continue;
		trace_json_add(trace, it, i, data->variants->len);
		if (details->len < REPORT_DETAILS_MAX)
			g_ptr_array_add(details, g_steal_pointer(&it));
	}
	trace_json_end(trace);
	report_render(data, details, dir_fd, file_set_add(files, "report.html"));
}

bool results_write(const RunData *data, int dir_fd, GError **error)
{
	g_autoptr(GArray) comparisons = comparison_list(data);
	g_autoptr(FileSet) files = file_set_new();

	if (comparisons->len > 0)
		show_comparisons(comparisons, file_set_add(files, "%s", table_path(TABLE_COMPARE)));
	render_results(data, comparisons, files);
	render_pages(data, dir_fd, files);
	return file_set_write(files, dir_fd, true, error);
}

void results_retract(const RunData *data, int dir_fd)
{
	static const char *const with_state[] = { "summary", "results.json", "report.html" };
	g_autoptr(GString) summary = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(with_state); i++)
		unlinkat(dir_fd, with_state[i], 0);
	summary_render(data, summary);
	io_replace_at(dir_fd, "summary", summary->str, summary->len, NULL);
}
