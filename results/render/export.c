#include "results/render/export.h"

#include <math.h>
#include <string.h>

#include "results/model/metric.h"
#include "results/render/json.h"
#include "results/render/markup-table.h"
#include "results/render/numbers.h"
#include "results/render/results-json.h"
#include "results/render/verdict.h"
#include "util/error.h"

/* One variant's values of one metric. */
typedef struct {
	const VariantData *variant;
	const char *metric;
	Statistics stats;
} ExportRow;

/* Of ExportRow. What was not measured has none. */
static GArray *list_rows(const ExportRequest *request, LineupOrder order)
{
	g_autoptr(GPtrArray) lineup = lineup_new(request->data, order);
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(ExportRow));

	for (const char *const *metric = request->metrics; *metric; metric++) {
		for (unsigned i = 0; i < lineup->len; i++) {
			ExportRow row = { lineup->pdata[i], *metric,
					  lineup_statistics(lineup->pdata[i], *metric) };

			if (row.stats.n)
				g_array_append_val(rows, row);
		}
	}
	return rows;
}

/* The borrowed names of all variants' parameters. */
static GPtrArray *list_parameters(const RunData *data)
{
	GPtrArray *names = g_ptr_array_new();

	for (unsigned i = 0; i < data->variants->len; i++) {
		const Pairs *params = ((const VariantData *)data->variants->pdata[i])->params;

		for (unsigned j = 0; j < params->len; j++) {
			char *name = g_array_index(params, Pair, j).key;

			if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
				g_ptr_array_add(names, name);
		}
	}
	return names;
}

static const char *parameter_of(const VariantData *variant, const char *name)
{
	const char *value = pairs_get(variant->params, name);

	return value ? value : "";
}

static bool names_metric(const ExportRequest *request)
{
	return request->metrics[1] || strcmp(request->metrics[0], METRIC_WALL) != 0;
}

/* As in RFC 4180. An apostrophe keeps a spreadsheet from running text such as =A1 or -f(x). */
static void put_csv_text(GString *out, const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	g_autoptr(GString) cell = g_string_new(valid);

	if (*text && (strchr("=@\t\r", *text) || (strchr("+-", *text) && strpbrk(text, "(|!"))))
		g_string_prepend_c(cell, '\'');
	g_string_replace(cell, "\"", "\"\"", 0);
	g_string_append_printf(out, strpbrk(text, ",\"\r\n") ? "\"%s\"" : "%s", cell->str);
}

static void put_csv_numbers(GString *out, const ExportRow *row)
{
	const double values[] = {
		row->stats.mean,
		row->stats.stddev,
		row->stats.median,
		lineup_statistics(row->variant, METRIC_USER).mean,
		lineup_statistics(row->variant, METRIC_SYSTEM).mean,
		row->stats.min,
		row->stats.max,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
		g_string_append_c(out, ',');
		if (isfinite(values[i]))
			numbers_append_real(out, values[i]);
	}
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void render_csv(const ExportRequest *request, GString *out)
{
	g_autoptr(GArray) rows = list_rows(request, LINEUP_BY_PARAMETERS);
	g_autoptr(GPtrArray) params = list_parameters(request->data);

	g_ptr_array_sort(params, compare_names);
	g_string_append(out, "command,mean,stddev,median,user,system,min,max");
	for (unsigned i = 0; i < params->len; i++) {
		g_autofree char *column = g_strconcat("parameter_", params->pdata[i], NULL);

		put_csv_text(g_string_append_c(out, ','), column);
	}
	g_string_append(out, names_metric(request) ? ",metric\n" : "\n");
	for (unsigned i = 0; i < rows->len; i++) {
		const ExportRow *row = &g_array_index(rows, ExportRow, i);

		put_csv_text(out, lineup_caption(row->variant));
		put_csv_numbers(out, row);
		for (unsigned j = 0; j < params->len; j++)
			put_csv_text(g_string_append_c(out, ','),
				     parameter_of(row->variant, params->pdata[j]));
		if (names_metric(request))
			put_csv_text(g_string_append_c(out, ','), row->metric);
		g_string_append_c(out, '\n');
	}
}

/* The one unit of all of a table's times. 0 if it has other values too: then each cell has its own.
 */
static double choose_time_unit(const ExportRequest *request, const GArray *rows)
{
	double first = rows->len ? g_array_index(rows, ExportRow, 0).stats.mean : 1;

	if (request->metrics[1] || metric_unit(request->metrics[0]) != UNIT_SECONDS ||
	    (first < 1e-6 && !request->time_unit))
		return 0;
	return request->time_unit ? request->time_unit : first < 1e-3 ? 1e-6 : first < 1 ? 1e-3 : 1;
}

static Label format_value(const char *metric, double value, double time_unit)
{
	return time_unit ? format_fixed(value / time_unit, time_unit == 1 ? 3 : 1)
			 : metric_format(metric, value);
}

static char *with_deviation(Label value, double deviation, Label formatted)
{
	return isfinite(deviation) ? g_strconcat(value.text, " ± ", formatted.text, NULL)
				   : g_strdup(value.text);
}

/* A ratio of means, and the deviation that the two deviations give it. */
static char *describe_relative(const ExportRequest *request, const ExportRow *row,
			       const VariantData *reference)
{
	Statistics theirs = lineup_statistics(reference, row->metric);
	double ratio = row->stats.mean / theirs.mean;
	double deviation =
		ratio * hypot(row->stats.stddev / row->stats.mean, theirs.stddev / theirs.mean);

	if (row->variant == reference)
		return g_strdup("1.00");
	/* The direction is not shown: of two times, hyperfine divides the longer by the shorter. */
	if (request->reference && ratio < 1) {
		deviation /= ratio * ratio;
		ratio = 1 / ratio;
	}
	return with_deviation(format_fixed(ratio, 2), deviation, format_fixed(deviation, 2));
}

static char *describe_change(const RunData *data, const ExportRow *row)
{
	if (!row->variant->baseline)
		return g_strdup(data->variants->len > 1 ? "baseline" : "");

	Comparison comparison = comparison_in_run(data, row->variant, row->metric);
	return verdict_change(&comparison, true);
}

static void add_headings(MarkupTable *table, const ExportRequest *request, const GPtrArray *params,
			 double time_unit)
{
	const char *unit = !time_unit	       ? ""
			   : time_unit == 1    ? " [s]"
			   : time_unit == 1e-3 ? " [ms]"
					       : " [µs]";

	markup_table_add_column(table, g_strdup("Command"), true);
	for (unsigned i = 0; i < params->len; i++)
		markup_table_add_column(table, g_strdup(params->pdata[i]), true);
	if (names_metric(request))
		markup_table_add_column(table, g_strdup("Metric"), true);
	markup_table_add_column(table, g_strconcat("Mean", unit, NULL), false);
	markup_table_add_column(table, g_strconcat("Min", unit, NULL), false);
	markup_table_add_column(table, g_strconcat("Max", unit, NULL), false);
	markup_table_add_column(table, g_strdup(request->like_hyperfine ? "Relative" : "Change"),
				false);
}

static void render_table(const ExportRequest *request, Markup markup, GString *out)
{
	g_autoptr(GArray) rows = list_rows(request, request->order);
	g_autoptr(GPtrArray) by_mean = lineup_new(request->data, LINEUP_BY_MEAN);
	g_autoptr(GPtrArray) params =
		request->like_hyperfine ? g_ptr_array_new() : list_parameters(request->data);
	g_autoptr(MarkupTable) table = markup_table_new();
	double unit = choose_time_unit(request, rows);

	add_headings(table, request, params, unit);
	for (unsigned i = 0; i < rows->len; i++) {
		const ExportRow *row = &g_array_index(rows, ExportRow, i);
		const Statistics *stats = &row->stats;

		markup_table_add(table, g_strdup(lineup_caption(row->variant)));
		for (unsigned j = 0; j < params->len; j++)
			markup_table_add(table,
					 g_strdup(parameter_of(row->variant, params->pdata[j])));
		if (names_metric(request))
			markup_table_add(table, g_strdup(row->metric));
		markup_table_add(table,
				 with_deviation(format_value(row->metric, stats->mean, unit),
						stats->stddev,
						format_value(row->metric, stats->stddev, unit)));
		markup_table_add(table, g_strdup(format_value(row->metric, stats->min, unit).text));
		markup_table_add(table, g_strdup(format_value(row->metric, stats->max, unit).text));
		markup_table_add(table,
				 request->like_hyperfine
					 ? describe_relative(request, row,
							     request->reference ? request->reference
										: by_mean->pdata[0])
					 : describe_change(request->data, row));
	}
	markup_table_render(table, markup, out);
}

static void render_markdown(const ExportRequest *request, GString *out)
{
	render_table(request, MARKUP_MARKDOWN, out);
}

static void render_asciidoc(const ExportRequest *request, GString *out)
{
	render_table(request, MARKUP_ASCIIDOC, out);
}

static void render_orgmode(const ExportRequest *request, GString *out)
{
	render_table(request, MARKUP_ORG, out);
}

/* results.json, with the variants in the order in which hyperfine would have run them. */
static void render_json(const ExportRequest *request, GString *out)
{
	g_autoptr(GArray) comparisons = comparison_list(request->data);
	g_autoptr(GPtrArray) lineup = lineup_new(request->data, LINEUP_BY_PARAMETERS);
	RunData reordered = *request->data;

	reordered.variants = lineup;
	results_json_render(&reordered, comparisons, out);
}

/* What github-action-benchmark calls customSmallerIsBetter and customBiggerIsBetter. */
static void render_github(const ExportRequest *request, GString *out)
{
	static const char *const units[] = { [UNIT_COUNT] = "count",
					     [UNIT_SECONDS] = "s",
					     [UNIT_NANOSECONDS] = "ns",
					     [UNIT_BYTES] = "bytes",
					     [UNIT_RATE] = "/s" };
	g_autoptr(GArray) rows = list_rows(request, LINEUP_BY_PARAMETERS);

	json_open(out, NULL, '[');
	for (unsigned i = 0; i < rows->len; i++) {
		const ExportRow *row = &g_array_index(rows, ExportRow, i);
		g_autofree char *name = g_strjoin(": ", lineup_caption(row->variant),
						  names_metric(request) ? row->metric : NULL, NULL);
		g_autofree char *range =
			g_strdup_printf("± %.3g", row->stats.ci95_high - row->stats.mean);
		g_autofree char *extra = g_strdup_printf("%s, mean of %zu with its 95%% interval",
							 row->metric, row->stats.n);

		json_open(out, NULL, '{');
		json_put_text(out, "name", name);
		json_put_text(out, "unit", units[metric_unit(row->metric)]);
		json_put_number(out, "value", row->stats.mean);
		if (isfinite(row->stats.ci95_high)) {
			json_put_text(out, "range", range);
			json_put_text(out, "extra", extra);
		}
		json_close(out, '}');
	}
	json_close(out, ']');
	json_end(out);
}

/* Bencher has two measures of its own: latency, in nanoseconds, and throughput. */
static void put_measure(GString *out, const char *metric, const Statistics *stats)
{
	bool is_latency = strcmp(metric, METRIC_WALL) == 0;
	double scale = is_latency ? 1e9 : 1;

	json_open(out,
		  is_latency			      ? "latency"
		  : strcmp(metric, METRIC_THROUGHPUT) ? metric
						      : "throughput",
		  '{');
	json_put_number(out, "value", stats->mean * scale);
	if (isfinite(stats->ci95_high)) {
		json_put_number(out, "lower_value", stats->ci95_low * scale);
		json_put_number(out, "upper_value", stats->ci95_high * scale);
	}
	json_close(out, '}');
}

/* The Bencher Metric Format. */
static void render_bmf(const ExportRequest *request, GString *out)
{
	g_autoptr(GPtrArray) lineup = lineup_new(request->data, LINEUP_BY_PARAMETERS);

	json_open(out, NULL, '{');
	for (unsigned i = 0; i < lineup->len; i++) {
		json_open(out, lineup_caption(lineup->pdata[i]), '{');
		for (const char *const *metric = request->metrics; *metric; metric++) {
			Statistics stats = lineup_statistics(lineup->pdata[i], *metric);

			if (stats.n)
				put_measure(out, *metric, &stats);
		}
		json_close(out, '}');
	}
	json_close(out, '}');
	json_end(out);
}

const ExportFormat export_formats[] = {
	{ "csv", render_csv },		 { "markdown", render_markdown },
	{ "asciidoc", render_asciidoc }, { "orgmode", render_orgmode },
	{ "json", render_json },	 { "github-benchmark", render_github },
	{ "bmf", render_bmf },		 { NULL, NULL },
};

const ExportFormat *export_format_find(const char *name, GError **error)
{
	g_autoptr(GString) all = g_string_new(NULL);

	for (const ExportFormat *format = export_formats; format->name; format++) {
		if (strcmp(format->name, name) == 0)
			return format;
		g_string_append_printf(all, "%s%s", all->len ? ", " : "", format->name);
	}
	fail(error, EINVAL, "\"%.60s\" is not one of %s", name, all->str);
	return NULL;
}
