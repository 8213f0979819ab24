#include "results/render/report/report.h"

#include "results/page/page.h"
#include "results/render/report/parts.h"
#include "results/render/summary.h"
#include "results/render/verdict.h"
#include "util/text.h"

#define LINES_MAX 60
#define LINE_CHARS_MAX 600

static const char style[] = {
#include "report.css.inc"
};
static const char variants_script[] = {
#include "report-variants.js.inc"
};
static const char charts_script[] = {
#include "report-charts.js.inc"
};
static const char results_script[] = {
#include "report-results.js.inc"
};
static const char samples_script[] = {
#include "report-samples.js.inc"
};
static const char server_script[] = {
#include "report-server.js.inc"
};
static const char why_script[] = {
#include "report-why.js.inc"
};
static const char details_script[] = {
#include "report-details.js.inc"
};
static const char page_script[] = {
#include "report-page.js.inc"
};

static void put_pairs(GString *out, const char *key, const Pairs *pairs)
{
	json_open(out, key, '[');
	for (unsigned i = 0; i < MIN(pairs->len, LINES_MAX); i++) {
		json_open(out, NULL, '[');
		json_put_cut(out, NULL, g_array_index(pairs, Pair, i).key, 60);
		json_put_cut(out, NULL, g_array_index(pairs, Pair, i).value, LINE_CHARS_MAX / 2);
		json_close(out, ']');
	}
	if (pairs->len > LINES_MAX)
		g_string_append_printf(out, "[\"\",\"and %u more in the file %s\"],",
				       pairs->len - LINES_MAX, key);
	json_close(out, ']');
}

static void put_warnings(GString *out, const RunData *data)
{
	g_auto(GStrv) lines = g_strsplit(data->warnings->str, "\n", LINES_MAX + 1);

	json_open(out, "warnings", '[');
	if (data->of_kind[KIND_MEASURED] && verdict_drift_caution(data))
		json_put_text(out, NULL, verdict_drift_caution(data));
	for (unsigned i = 0; lines[i]; i++)
		if (*lines[i])
			json_put_cut(out, NULL,
				     i < LINES_MAX ? lines[i] : "more are in the file warnings",
				     LINE_CHARS_MAX);
	json_close(out, ']');
}

static void put_failures(GString *out, const RunData *data)
{
	json_put_number(out, "measuredCount", data->of_kind[KIND_MEASURED]);
	json_put_number(out, "failureCount", data->of_kind[KIND_FAILED]);
	json_open(out, "failures", '[');
	for (unsigned i = 0; i < data->failures->len; i++) {
		const Failure *failure = &g_array_index(data->failures, Failure, i);

		json_open(out, NULL, '{');
		json_put_number(out, "number", failure->number);
		report_put_variant(out, "variant", failure->variant);
		json_put_cut(out, "reason", failure->reason, LINE_CHARS_MAX);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void put_words(GString *out, const RunData *data, const GPtrArray *headlines)
{
	g_autofree char *outline = verdict_outline(data);
	g_autofree char *overhead = summary_overhead(data);

	json_put_cut(out, "name", run_data_name(data), 255);
	json_put_text(out, "state", state_name(data->state));
	json_open(out, "headlines", '[');
	for (unsigned i = 0; i < headlines->len; i++)
		json_put_text(out, NULL, headlines->pdata[i]);
	json_close(out, ']');
	json_put_cut(out, "outline", outline, LINE_CHARS_MAX);
	json_put_text(out, "overhead", overhead);
	put_warnings(out, data);
	put_failures(out, data);
	put_pairs(out, "info", data->info);
	put_pairs(out, "host", data->host);
}

static void put_details(GString *out, const RunData *data, const GPtrArray *details)
{
	json_open(out, "details", '[');
	for (unsigned i = 0; i < details->len; i++) {
		const Iteration *it = details->pdata[i];

		json_open(out, NULL, '{');
		report_put_variant(out, "variant", run_data_variant(data, it->variant));
		report_put_iteration(out, it, details->len);
		json_close(out, '}');
	}
	json_close(out, ']');
}

void report_render(const RunData *data, const GPtrArray *details, int dir_fd, GString *out)
{
	const char *scripts[] = { variants_script, charts_script, results_script,
				  samples_script,  server_script, why_script,
				  details_script,  page_script,	  NULL };
	g_autoptr(GPtrArray) headlines = verdict_headlines(data);
	g_autoptr(GPtrArray) detailed = report_detailed_variants(data);

	page_begin(out, run_data_name(data), style);
	g_string_append(out, "<noscript>\n");
	for (unsigned i = 0; i < headlines->len; i++) {
		text_append_markup(g_string_append(out, "<h1>"), headlines->pdata[i]);
		g_string_append(out, "</h1>\n");
	}
	g_string_append(out, "<p>The rest of this page needs JavaScript. The numbers are also in "
			     "the file summary.</p>\n</noscript>\n");
	page_begin_data(out);
	put_words(out, data, headlines);
	json_put_number(out, "precision", run_data_precision(data));
	json_put_bool(out, "duet", data->criteria.duet);
	json_put_text(out, "compareBy", data->criteria.compare_by);
	json_put_number(out, "detailed", detailed->len);
	report_put_variants(out, data, detailed);
	put_details(out, data, details);
	report_put_why(out, data);
	report_put_gate(out, data);
	report_put_links(out, data, dir_fd);
	page_end_data(out);
	page_end(out, scripts);
}
