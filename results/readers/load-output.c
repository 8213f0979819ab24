#include "results/readers/load-output.h"

#include <math.h>
#include <string.h>

#include "util/reader.h"

/* hey counts errors in lines that quote the URL. */
#define LINE_BYTES_MAX (64 << 10)

static const LoadTool *const tools[] = {
	&wrk_tool,    &ab_tool,	     &jmeter_tool,	    &hey_tool,	    &k6_tool,
	&h2load_tool, &pgbench_tool, &redis_benchmark_tool, &sysbench_tool, &fio_tool,
};

struct load_output {
	/* From a LoadRule to its GRegex, which is compiled when its label is first seen. */
	GHashTable *patterns;
	Reader *lines;
	LoadScan scan;
};

LoadOutput *load_output_new(void)
{
	LoadOutput *output = g_new0(LoadOutput, 1);

	output->patterns = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_regex_unref);
	output->lines = reader_new_fed(LINE_BYTES_MAX);
	return output;
}

void load_output_free(LoadOutput *output)
{
	if (!output)
		return;
	g_hash_table_unref(output->patterns);
	reader_free(output->lines);
	g_free(output->scan.fault);
	g_free(output);
}

/* What the rule's pattern is for. NULL if the line lacks its label. */
static const char *find_subject(const LoadRule *rule, const char *line)
{
	if (rule->flags & RULE_WITHIN)
		return strstr(line, rule->label) ? line : NULL;
	if (!g_str_has_prefix(line, rule->label))
		return NULL;
	line += strlen(rule->label);
	return line + strspn(line, " \t");
}

/* The capture groups, or NULL if the rule does not fit the line. */
static char **match_rule(LoadOutput *output, const LoadRule *rule, const char *line)
{
	const char *subject = find_subject(rule, line);
	g_autoptr(GMatchInfo) match = NULL;

	if (!subject)
		return NULL;

	GRegex *pattern = g_hash_table_lookup(output->patterns, rule);
	if (!pattern) {
		pattern = g_regex_new(
			rule->pattern,
			G_REGEX_RAW | (rule->flags & RULE_WITHIN ? 0 : G_REGEX_ANCHORED), 0, NULL);
		g_hash_table_insert(output->patterns, (void *)rule, pattern);
	}
	return g_regex_match(pattern, subject, 0, &match) ? g_match_info_fetch_all(match) : NULL;
}

static void apply_rule(LoadScan *scan, const LoadTool *tool, const LoadRule *rule, char **groups)
{
	if (rule->flags & (RULE_BEGINS | RULE_BEGINS_NEXT))
		load_scan_begin(scan, tool);
	if (rule->fault)
		load_scan_fail(scan, rule->fault);
	else if (rule->take)
		rule->take(scan, groups);
	else
		for (int i = 1; groups[i]; i++)
			load_scan_put(scan, rule->figures[i - 1], groups[i], rule->unit);
	if (rule->flags & RULE_COMPLETES)
		load_scan_complete(scan);
}

static void take_line(LoadOutput *output, const char *line)
{
	output->scan.line = line;
	for (size_t i = 0; i < G_N_ELEMENTS(tools); i++) {
		for (const LoadRule *rule = tools[i]->rules; rule->label; rule++) {
			if (tools[i] != output->scan.tool &&
			    !(rule->flags & (RULE_BEGINS | RULE_ALWAYS)))
				continue;

			g_auto(GStrv) groups = match_rule(output, rule, line);
			if (groups) {
				apply_rule(&output->scan, tools[i], rule, groups);
				return;
			}
		}
	}
}

void load_output_feed(LoadOutput *output, const char *lines, size_t size)
{
	Line line;

	reader_feed(output->lines, lines, size);
	/* The last line of one stream may lack its newline, and the other stream may go on. */
	if (size > 0 && lines[size - 1] != '\n')
		reader_feed(output->lines, "\n", 1);
	while (reader_next_line(output->lines, &line))
		take_line(output, line.text);
}

static const char *name_main_failure(const LoadScan *scan, double errors)
{
	if (load_scan_count(scan, LOAD_BAD_STATUS) > errors / 2)
		return "with an error status; check the URL";
	if (load_scan_count(scan, LOAD_BAD_LENGTH) > errors / 2)
		return "by being of another length than the first; if pages vary, give ab -l";
	return scan->tool->failures;
}

static void add_figures(LoadReport *report, LoadScan scan)
{
	double failed = 0, uncounted;

	if (scan.tool->finish)
		scan.tool->finish(&scan);
	for (LoadFigure i = LOAD_BAD_STATUS; i <= LOAD_FAILED_OTHERWISE; i++)
		failed += load_scan_count(&scan, i);
	failed = fmin(failed, scan.figures[LOAD_COUNTED]);
	uncounted = load_scan_count(&scan, LOAD_UNCOUNTED_FAILURES);

	report->tool = scan.tool;
	report->note = scan.note;
	report->reports = scan.reports;
	report->rate_rps = scan.figures[LOAD_RATE];
	report->counted = scan.figures[LOAD_COUNTED];
	report->seconds = scan.figures[LOAD_SECONDS];
	report->requests = report->counted + uncounted;
	report->errors = scan.errors_unknown ? NAN : failed + uncounted;
	report->failures = name_main_failure(&scan, report->errors);
	if (failed < report->counted)
		report->throughput_rps = report->rate_rps * (1 - failed / report->counted);
	else if (isnan(report->counted) && report->errors == 0)
		report->throughput_rps = report->rate_rps;
	for (int i = 0; i < LATENCY_COUNT; i++)
		if (scan.figures[i] > 0)
			report->latency_seconds[i] = scan.figures[i];
}

/* Only redis-benchmark's short forms have a rate and no count of requests. */
static void check_whole(LoadScan *scan)
{
	if (!scan->complete)
		scan->fault = g_strdup_printf("the report of %s ends before its line \"%s\"",
					      scan->tool->name, scan->tool->last_label);
	else if (isnan(scan->figures[LOAD_COUNTED]) && scan->tool != &redis_benchmark_tool)
		scan->fault = g_strdup_printf("the report of %s lacks the number of requests",
					      scan->tool->name);
}

LoadReport load_output_report(LoadOutput *output)
{
	LoadScan *scan = &output->scan;
	LoadReport report = { .rate_rps = NAN,
			      .counted = NAN,
			      .seconds = NAN,
			      .throughput_rps = NAN,
			      .requests = NAN,
			      .errors = NAN };

	for (int i = 0; i < LATENCY_COUNT; i++)
		report.latency_seconds[i] = NAN;
	if (scan->tool && !scan->fault)
		check_whole(scan);
	if (scan->tool && !scan->fault)
		add_figures(&report, *scan);
	report.fault = scan->fault;
	return report;
}

char *load_tools_list(void)
{
	GString *names = g_string_new(tools[0]->name);

	for (size_t i = 1; i < G_N_ELEMENTS(tools); i++)
		g_string_append_printf(names, "%s%s", i + 1 < G_N_ELEMENTS(tools) ? ", " : " or ",
				       tools[i]->name);
	return g_string_free(names, FALSE);
}

const char *latency_metric(Latency latency)
{
	static const char *const names[] = {
		"latency_mean_seconds", "latency_p50_seconds",	"latency_p90_seconds",
		"latency_p99_seconds",	"latency_p999_seconds", "latency_max_seconds",
	};

	return names[latency];
}
