#include "results/history/history-page.h"

#include <math.h>
#include <string.h>

#include "results/model/metric.h"
#include "results/page/page.h"
#include "results/render/json.h"
#include "results/render/report/parts.h"
#include "util/text.h"

/* Lines are drawn until the page has this many means. */
#define MEANS_MAX 40000
/* A longer line has no room for intervals. */
#define INTERVALS_MAX 1000

static const char script[] = {
#include "history.js.inc"
};
static const char style[] = {
#include "history.css.inc"
};

/* @cell may be NULL. */
static void put_cell(GString *out, const char *key, const char *cell)
{
	g_autofree char *text = g_strdup(cell);

	json_put_text(out, key, text ? text_unescape(text) : NULL);
}

static void put_runs(GString *out, const History *history)
{
	json_open(out, "runs", '[');
	for (unsigned i = 0; i < history->runs->len; i++) {
		const HistoryRun *run = history->runs->pdata[i];

		json_open(out, NULL, '[');
		json_put_number(out, NULL, run->position);
		put_cell(out, NULL, run->name);
		put_cell(out, NULL, run->ended);
		for (const char **label = run->labels; *label; label++)
			put_cell(out, NULL, *label);
		json_close(out, ']');
	}
	json_close(out, ']');
}

static void put_host_change(GString *out, const History *history, const HistoryLine *line,
			    size_t index)
{
	g_autofree char *change =
		history_host_change(history, history_result(history, line, index - 1)->run,
				    history_result(history, line, index)->run);

	if (!change)
		return;
	json_open(out, NULL, '{');
	json_put_number(out, "run", history_result(history, line, index)->run->index);
	put_cell(out, "text", change);
	json_close(out, '}');
}

/* @column is 1 for the low ends of the intervals, and 2 for the high. */
static void put_bounds(GString *out, const char *key, const History *history,
		       const HistoryLine *line, unsigned column)
{
	json_open(out, key, '[');
	for (unsigned i = 0; line->means->len <= INTERVALS_MAX && i < line->means->len; i++) {
		g_auto(GStrv) cells =
			g_strsplit(history_result(history, line, i)->numbers, "\t", 3);
		bool known = g_strv_length(cells) > column && !g_str_equal(cells[column], "NA");

		json_put_rounded(out, NULL, known ? g_ascii_strtod(cells[column], NULL) : NAN);
	}
	json_close(out, ']');
}

static void put_points(GString *out, const History *history, const HistoryLine *line)
{
	json_open(out, "runs", '[');
	for (unsigned i = 0; i < line->means->len; i++)
		json_put_number(out, NULL, history_result(history, line, i)->run->index);
	json_close(out, ']');
	json_open(out, "means", '[');
	for (unsigned i = 0; i < line->means->len; i++)
		json_put_rounded(out, NULL, g_array_index(line->means, double, i));
	json_close(out, ']');
	put_bounds(out, "lows", history, line, 1);
	put_bounds(out, "highs", history, line, 2);
}

static void put_changes(GString *out, const History *history, const HistoryLine *line)
{
	json_open(out, "changes", '[');
	for (unsigned i = 0; i < line->changes->len; i++) {
		const ChangePoint *change = &g_array_index(line->changes, ChangePoint, i);

		json_open(out, NULL, '{');
		json_put_number(out, "run",
				history_result(history, line, change->index)->run->index);
		json_put_number(out, "previous",
				history_result(history, line, change->index - 1)->run->index);
		json_put_rounded(out, "before", change->before);
		json_put_rounded(out, "after", change->after);
		json_put_rounded(out, "ratio", change->ratio);
		json_put_rounded(out, "low", change->low);
		json_put_rounded(out, "high", change->high);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void put_line(GString *out, const History *history, const HistoryLine *line, bool drawn)
{
	const HistoryRun *latest = history->runs->pdata[history->runs->len - 1];
	g_auto(GStrv) listed = g_strsplit(latest->higher_is_better, " ", -1);
	g_autofree char *metric = text_unescape(g_strdup(line->metric));

	json_open(out, NULL, '{');
	put_cell(out, "variant", line->variant);
	json_open(out, "metric", '{');
	report_put_metric(out, metric);
	json_put_bool(out, "higherIsBetter",
		      metric_has_trait(metric, TRAIT_HIGHER_IS_BETTER) ||
			      (g_str_has_suffix(metric, "_per_second") &&
			       strstr(latest->units, DIGEST_BENCHMARKS "\t")) ||
			      g_strv_contains((const char *const *)listed, line->metric));
	json_close(out, '}');
	put_changes(out, history, line);
	json_open(out, "hosts", '[');
	for (unsigned i = 1; drawn && i < line->means->len; i++)
		put_host_change(out, history, line, i);
	for (unsigned i = 0; !drawn && i < line->changes->len; i++)
		put_host_change(out, history, line,
				g_array_index(line->changes, ChangePoint, i).index);
	json_close(out, ']');
	if (drawn)
		put_points(out, history, line);
	json_close(out, '}');
}

/* Those that matter most come first, while there is room: the primary metric, then any change. */
static void put_lines(GString *out, const History *history)
{
	const GPtrArray *lines = history->lines;
	size_t means = 0;

	json_open(out, "lines", '[');
	for (unsigned pass = 0; pass < 2; pass++) {
		for (unsigned i = 0; i < lines->len; i++) {
			const HistoryLine *line = lines->pdata[i], *first = lines->pdata[0];
			bool matters =
				line->changes->len > 0 || g_str_equal(line->metric, first->metric);

			if (matters != (pass == 0) || line->means->len == 0)
				continue;
			put_line(out, history, line, means < MEANS_MAX);
			means += line->means->len;
		}
	}
	json_close(out, ']');
}

void history_page_render(const History *history, GString *out)
{
	page_begin(out, history->title ? history->title : "History", style);
	g_string_append(out, "<noscript><p>This page needs JavaScript. The numbers are also in <a "
			     "href=\"changes\">changes</a> and <a "
			     "href=\"history.tsv\">history.tsv</a>.</p></noscript>\n");
	page_begin_data(out);
	json_put_text(out, "series", history->title);
	json_put_number(out, "runsNeeded", 2 * LEVEL_VALUES_MIN);
	put_runs(out, history);
	put_lines(out, history);
	page_end_data(out);
	page_end(out, (const char *[]){ script, NULL });
}
