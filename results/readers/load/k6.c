/* The end-of-test summary of k6, for its HTTP requests. */
#include <math.h>
#include <string.h>

#include "results/readers/load/tool.h"

/* Before k6 1.0 there are no headings, and the totals are all that there is. */
enum {
	WITHOUT_HEADINGS,
	IN_TOTALS,
	IN_PART
};

static void take_totals(LoadScan *scan, G_GNUC_UNUSED char **groups)
{
	scan->section = IN_TOTALS;
}

/* Each group and scenario repeats the metrics, for its own requests. */
static void take_part(LoadScan *scan, G_GNUC_UNUSED char **groups)
{
	if (scan->section == IN_TOTALS)
		scan->section = IN_PART;
}

/* "avg=3.68ms min=1.01ms med=3.08ms ...": --summary-trend-stats chooses which. */
static void take_durations(LoadScan *scan, char **groups)
{
	static const struct {
		const char *name;
		Latency latency;
	} statistics[] = {
		{ "avg=", LATENCY_MEAN },  { "med=", LATENCY_P50 },   { "p(50)=", LATENCY_P50 },
		{ "p(90)=", LATENCY_P90 }, { "p(99)=", LATENCY_P99 }, { "p(99.9)=", LATENCY_P999 },
		{ "max=", LATENCY_MAX },
	};
	g_auto(GStrv) words = g_strsplit_set(groups[1], " \t", -1);

	if (scan->tool != &k6_tool || scan->section == WITHOUT_HEADINGS)
		load_scan_begin(scan, &k6_tool);
	for (char **word = words; *word && scan->section != IN_PART; word++)
		for (size_t i = 0; i < G_N_ELEMENTS(statistics); i++)
			if (g_str_has_prefix(*word, statistics[i].name))
				load_scan_put(scan, (int)statistics[i].latency,
					      *word + strlen(statistics[i].name), NULL);
}

static void take_failures(LoadScan *scan, char **groups)
{
	if (scan->section != IN_PART)
		load_scan_put(scan, LOAD_FAILED_OTHERWISE, groups[1], NULL);
}

/* A script can turn http_req_failed off. */
static void finish(LoadScan *scan)
{
	scan->errors_unknown = isnan(scan->figures[LOAD_FAILED_OTHERWISE]);
}

/* The mark of a threshold may come before a name. */
#define METRIC(name) name, "^(?:[^\\s{]+ )?" name "\\.*:\\s+"

static const LoadRule rules[] = {
	{ "█ TOTAL RESULTS", "", .flags = RULE_BEGINS, .take = take_totals },
	{ "█", "", .take = take_part },
	{ METRIC("http_req_duration") "(.*=.*)", .flags = RULE_ALWAYS | RULE_WITHIN,
	  .take = take_durations },
	{ METRIC("http_req_failed") "\\S+%\\s+(?:✓ )?(\\S+)", .flags = RULE_WITHIN,
	  .take = take_failures },
	{ METRIC("http_reqs") "(\\S+)\\s+(\\S+)/s", .figures = { LOAD_COUNTED, LOAD_RATE },
	  .flags = RULE_WITHIN | RULE_COMPLETES },
	{ .label = NULL },
};

const LoadTool k6_tool = {
	.name = "k6",
	.rules = rules,
	.last_label = "http_reqs",
	.finish = finish,
	.failures = "by k6's http_req_failed; its log has the causes",
	.latencies = LATENCIES_USUAL,
	.latency_advice = "give k6 --summary-trend-stats 'avg,med,p(90),p(99),p(99.9),max'",
};
