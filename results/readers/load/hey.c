/* hey. Its rate counts every request, however that ended. */
#include <math.h>

#include "results/readers/load/tool.h"

/* hey keeps the statuses and the latencies of only this many answers. */
#define ANSWERS_KEPT 1000000

enum {
	IN_SUMMARY,
	IN_ERRORS
};

static void count(LoadScan *scan, const char *text)
{
	scan->figures[LOAD_COUNTED] += load_scan_parse(scan, LOAD_COUNTED, text, NULL);
}

static void take_statuses(LoadScan *scan, G_GNUC_UNUSED char **groups)
{
	scan->figures[LOAD_COUNTED] = 0;
}

static void take_errors(LoadScan *scan, G_GNUC_UNUSED char **groups)
{
	scan->section = IN_ERRORS;
}

/* "[404] 16 responses", or among the errors "[8] MESSAGE". */
static void take_row(LoadScan *scan, char **groups)
{
	if (scan->section == IN_ERRORS) {
		count(scan, groups[1]);
		load_scan_put(scan, LOAD_FAILED_OTHERWISE, groups[1], NULL);
	} else if (groups[2]) {
		count(scan, groups[2]);
		if (*groups[1] >= '4')
			load_scan_put(scan, LOAD_BAD_STATUS, groups[2], NULL);
	}
}

static void finish(LoadScan *scan)
{
	double *figures = scan->figures, errors = load_scan_count(scan, LOAD_FAILED_OTHERWISE);
	double all = round(figures[LOAD_RATE] * figures[LOAD_SECONDS]);

	if (figures[LOAD_COUNTED] - errors != ANSWERS_KEPT || !(all > figures[LOAD_COUNTED]))
		return;
	figures[LOAD_COUNTED] = all;
	figures[LOAD_BAD_STATUS] = round(figures[LOAD_BAD_STATUS] * (all - errors) / ANSWERS_KEPT);
	/* It divides the time of all answers by the number that it kept. */
	figures[LATENCY_MEAN] *= ANSWERS_KEPT / (all - errors);
	scan->note = "hey keeps only its first million answers, so the percentiles and the share "
		     "of error statuses are theirs; use shorter pulses";
}

static const LoadRule rules[] = {
	{ "Total:", "(\\S+ secs)$", .figures = { LOAD_SECONDS }, .flags = RULE_BEGINS },
	{ "Slowest:", "(.*)", .figures = { LATENCY_MAX } },
	{ "Average:", "(.*)", .figures = { LATENCY_MEAN } },
	{ "Requests/sec:", "(.*)", .figures = { LOAD_RATE } },
	{ "50%", "%? ?in (.*)", .figures = { LATENCY_P50 } },
	{ "90%", "%? ?in (.*)", .figures = { LATENCY_P90 } },
	{ "99%", "%? ?in (.*)", .figures = { LATENCY_P99 } },
	{ "Status code distribution:", "", .flags = RULE_COMPLETES, .take = take_statuses },
	{ "Error distribution:", "", .take = take_errors },
	{ "[", "(\\d+)\\]\\s+(?:(.+) responses$)?", .take = take_row },
	{ .label = NULL },
};

const LoadTool hey_tool = {
	.name = "hey",
	.rules = rules,
	.last_label = "Status code distribution:",
	.finish = finish,
	.failures = "by socket errors or timeouts",
	.latencies = LATENCIES_USUAL,
	.latency_advice =
		"hey prints latencies in steps of 0.1 ms, and a p99 only after 100 answers",
};
