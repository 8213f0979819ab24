/* ApacheBench. */
#include <math.h>

#include "results/readers/load/tool.h"

/*
 * ab's failed requests include answers of another length than the first, and leave out those with
 * a bad status. An error page is usually both, and is still one request.
 */
static void finish(LoadScan *scan)
{
	double bad_length = load_scan_count(scan, LOAD_BAD_LENGTH);

	scan->figures[LOAD_FAILED_OTHERWISE] =
		fmax(load_scan_count(scan, LOAD_FAILED_OTHERWISE) - bad_length, 0);
	scan->figures[LOAD_BAD_LENGTH] =
		fmax(bad_length - load_scan_count(scan, LOAD_BAD_STATUS), 0);
}

static const LoadRule rules[] = {
	{ "Complete requests:", "(.*)", .figures = { LOAD_COUNTED }, .flags = RULE_BEGINS },
	{ "Failed requests:", "(.*)", .figures = { LOAD_FAILED_OTHERWISE } },
	{ "(Connect:", ".*Length: (\\d+)", .figures = { LOAD_BAD_LENGTH } },
	{ "Non-2xx responses:", "(.*)", .figures = { LOAD_BAD_STATUS } },
	/* Without a single answer, ab prints no rate. */
	{ "Total transferred:", "", .flags = RULE_COMPLETES },
	{ "Requests per second:", "(.*) \\[", .figures = { LOAD_RATE } },
	{ "Time per request:", "(.*) \\[ms\\] \\(mean\\)", .figures = { LATENCY_MEAN },
	  .unit = "ms" },
	{ "50%", "(\\S+)", .figures = { LATENCY_P50 }, .unit = "ms" },
	{ "90%", "(\\S+)", .figures = { LATENCY_P90 }, .unit = "ms" },
	{ "99%", "(\\S+)", .figures = { LATENCY_P99 }, .unit = "ms" },
	{ "100%", "(\\S+)", .figures = { LATENCY_MAX }, .unit = "ms" },
	{ .label = NULL },
};

const LoadTool ab_tool = {
	.name = "ab",
	.rules = rules,
	.last_label = "Total transferred:",
	.finish = finish,
	.failures = "by socket errors",
	.latencies = LATENCIES_USUAL,
	.latency_advice = "ab prints percentiles in whole milliseconds; wrk resolves less",
};
