#include "results/record/write-results.h"

#include <unistd.h>

#include "results/analysis/suite.h"
#include "results/render/brief.h"
#include "results/render/gate-text.h"
#include "results/render/report/report.h"
#include "results/render/results-json.h"
#include "results/render/steps.h"
#include "results/render/summary.h"
#include "results/render/trace-json.h"
#include "results/render/views.h"
#include "results/render/why.h"
#include "results/tables/columns.h"
#include "results/tables/load-run.h"
#include "util/io.h"

/* @comparisons leads from Samples to their Comparison. */
static void render_variant(const VariantData *variant, GHashTable *comparisons, FileSet *files)
{
	g_autofree char *dir = views_file_name(variant->name);

	for (unsigned i = 0; i < variant->samples.in_order->len; i++) {
		Samples *samples = variant->samples.in_order->pdata[i];
		Statistics stats = samples_statistics(samples);
		g_autofree char *name = views_file_name(samples->metric);
		GString *out = file_set_add(files, "results/%s/%s", dir, name);
		const Comparison *comparison = g_hash_table_lookup(comparisons, samples);

		put_count(out, "n", stats.n);
		statistics_put(&stats, out, put_real);
		if (comparison) {
			put_real(out, "ratio", comparison->ratio);
			put_real(out, "ratio_low", comparison->low);
			put_real(out, "ratio_high", comparison->high);
		}
	}
}

static void render_results(const RunData *data, const GArray *comparisons, FileSet *files)
{
	g_autoptr(Gate) gate = gate_of_run(data);
	g_autoptr(GHashTable) by_samples = g_hash_table_new(NULL, NULL);

	for (unsigned i = 0; i < comparisons->len; i++) {
		Comparison *comparison = &g_array_index(comparisons, Comparison, i);

		g_hash_table_insert(
			by_samples,
			sample_set_find(&comparison->variant->samples, comparison->metric),
			comparison);
	}
	if (gate)
		gate_render(gate, file_set_add(files, "gate"));
	summary_render(data, file_set_add(files, "summary"));
	why_render(data, files);
	results_json_render(data, comparisons, file_set_add(files, "results.json"));
	for (unsigned i = 0; i < data->variants->len; i++)
		render_variant(data->variants->pdata[i], by_samples, files);
}

void results_render(const RunData *data, FileSet *files)
{
	g_autoptr(GArray) comparisons = comparison_list(data);

	render_results(data, comparisons, files);
	brief_render(data, &(BriefStyle){ 0 }, file_set_add(files, "brief"));
}

static CompareRow compare_row(const Comparison *comparison, const char *name,
			      const char *baseline_name)
{
	return (CompareRow){
		.variant = name,
		.baseline = baseline_name,
		.metric = comparison->metric,
		.ratio = comparison->ratio,
		.low = comparison->low,
		.high = comparison->high,
		.verdict = verdict_name(comparison->verdict),
		.difference = comparison->difference,
		.difference_low = comparison->difference_low,
		.difference_high = comparison->difference_high,
	};
}

static void show_comparisons(const GArray *comparisons, GString *out)
{
	table_put_header(out, &run_tables[TABLE_COMPARE]);
	for (unsigned i = 0; i < comparisons->len; i++) {
		const Comparison *comparison = &g_array_index(comparisons, Comparison, i);
		CompareRow row = compare_row(comparison, comparison->variant->name,
					     comparison->baseline->name);

		table_put_row(out, &run_tables[TABLE_COMPARE], &row);
	}
}

static void render_suite(const GArray *comparisons, FileSet *files)
{
	typedef struct {
		CompareRow mean;
		unsigned count;
	} Row;
	static const Column columns[] = {
		{ "variant", COLUMN_TEXT, offsetof(Row, mean.variant) },
		{ "baseline", COLUMN_TEXT, offsetof(Row, mean.baseline) },
		{ "metric", COLUMN_TEXT, offsetof(Row, mean.metric) },
		{ "ratio", COLUMN_REAL, offsetof(Row, mean.ratio) },
		{ "low", COLUMN_REAL, offsetof(Row, mean.low) },
		{ "high", COLUMN_REAL, offsetof(Row, mean.high) },
		{ "verdict", COLUMN_TEXT, offsetof(Row, mean.verdict) },
		{ "comparisons", COLUMN_ORDINAL, offsetof(Row, count) },
		{ 0 },
	};
	static const Table table = { .path = "tables/suite.tsv", .columns = columns };
	g_autoptr(GArray) means = suite_means(comparisons);
	GString *out = table_put_header(file_set_add(files, "%s", table.path), &table);

	for (unsigned i = 0; i < means->len; i++) {
		const SuiteMean *suite = &g_array_index(means, SuiteMean, i);
		const Comparison *mean = &suite->mean;

		table_put_row(
			out, &table,
			&(Row){ compare_row(mean, mean->variant->level, mean->baseline->level),
				suite->count });
	}
}

static void render_pages(const RunData *data, int dir_fd, FileSet *files)
{
	g_autoptr(GPtrArray) details =
		g_ptr_array_new_with_free_func((GDestroyNotify)iteration_free);
	g_autoptr(GPtrArray) detailed = report_detailed_variants(data);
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
		if (g_ptr_array_find(detailed, data->variants->pdata[i], NULL))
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
	if (data->criteria.compare_by)
		render_suite(comparisons, files);
	render_results(data, comparisons, files);
	brief_render(data, &(BriefStyle){ 0 }, file_set_add(files, "brief"));
	if (steps_exist(data))
		steps_render(data, file_set_add(files, STEPS_PATH));
	render_pages(data, dir_fd, files);
	return file_set_write(files, dir_fd, error);
}

void results_retract(const RunData *data, int dir_fd)
{
	static const char *const with_state[] = { "gate", "brief", "summary", "results.json",
						  "report.html" };
	g_autoptr(GString) summary = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(with_state); i++)
		unlinkat(dir_fd, with_state[i], 0);
	summary_render(data, summary);
	io_replace_at(dir_fd, "summary", summary->str, summary->len, NULL);
}
