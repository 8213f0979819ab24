/* h2load, of nghttp2. */
#include <math.h>

#include "results/readers/load/tool.h"

/* Its failed requests are those with a bad status, which its rate counts, and the errored ones. */
static void take_requests(LoadScan *scan, char **groups)
{
	double succeeded = load_scan_parse(scan, LOAD_COUNTED, groups[1], NULL);
	double failed = load_scan_parse(scan, LOAD_COUNTED, groups[2], NULL);
	double errored = load_scan_parse(scan, LOAD_COUNTED, groups[3], NULL);
	double bad_status = fmax(failed - errored, 0);

	scan->figures[LOAD_COUNTED] = succeeded + bad_status;
	scan->figures[LOAD_BAD_STATUS] = bad_status;
	scan->figures[LOAD_UNCOUNTED_FAILURES] = errored;
}

static const LoadRule rules[] = {
	/* The time that it prints includes its warm-up, which the rate leaves out. */
	{ "finished in", "\\S+, (.*) req/s", .figures = { LOAD_RATE }, .flags = RULE_BEGINS },
	{ "requests:", ".* done, (\\S+) succeeded, (\\S+) failed, (\\S+) errored",
	  .flags = RULE_COMPLETES, .take = take_requests },
	/* Columns: min max mean sd. Newer versions have: min max median p95 p99 mean sd. */
	{ "time for request:", "\\S+\\s+(\\S+)\\s+(\\S+)\\s+\\S+\\s+\\S+%$",
	  .figures = { LATENCY_MAX, LATENCY_MEAN } },
	{ "request", ":\\s+\\S+\\s+(\\S+)\\s+(\\S+)\\s+\\S+\\s+(\\S+)\\s+(\\S+)\\s+\\S+\\s+\\S+%$",
	  .figures = { LATENCY_MAX, LATENCY_P50, LATENCY_P99, LATENCY_MEAN } },
	{ .label = NULL },
};

const LoadTool h2load_tool = {
	.name = "h2load",
	.rules = rules,
	.last_label = "requests:",
	.failures = "by socket errors, reset streams or timeouts",
	.latencies = 1U << LATENCY_MEAN | 1U << LATENCY_MAX,
	.latency_advice =
		"h2load prints a mean and a maximum, and only new versions a p50 and a p99",
};
