/* sysbench 1.0 and 1.1. A request is an event: for a database, a transaction that succeeded. */
#include <math.h>

#include "results/readers/load/tool.h"

/* Some of its tests print no rate of events. */
static void finish(LoadScan *scan)
{
	if (isnan(scan->figures[LOAD_RATE]) && scan->figures[LOAD_SECONDS] > 0)
		scan->figures[LOAD_RATE] =
			scan->figures[LOAD_COUNTED] / scan->figures[LOAD_SECONDS];
}

static const LoadRule rules[] = {
	{ "Threads started!", "$", .flags = RULE_BEGINS },
	/* Each resets the counts but not the time, so no report is of the whole run. */
	{ "[", ".*\\] Checkpoint report:",
	  .fault = "which splits its figures; drop --report-checkpoints, and warm up in a [load] "
		   "before it" },
	{ "transactions:", "\\S+\\s+\\((.*) per sec", .figures = { LOAD_RATE } },
	{ "Total operations:", "\\S+\\s+\\(\\s*(.*) per sec", .figures = { LOAD_RATE } },
	{ "events per second:", "(.*)", .figures = { LOAD_RATE } },
	{ "events/s (eps):", "(.*)", .figures = { LOAD_RATE } },
	/* Each made it start a transaction again. */
	{ "ignored errors:", "(\\S*)", .figures = { LOAD_UNCOUNTED_FAILURES } },
	{ "total time:", "(.*)", .figures = { LOAD_SECONDS } },
	{ "time elapsed:", "(.*)", .figures = { LOAD_SECONDS } },
	{ "total number of events:", "(.*)", .figures = { LOAD_COUNTED }, .flags = RULE_COMPLETES },
	{ "avg:", "(.*)", .figures = { LATENCY_MEAN }, .unit = "ms" },
	{ "max:", "(.*)", .figures = { LATENCY_MAX }, .unit = "ms" },
	{ "50th percentile:", "(.*)", .figures = { LATENCY_P50 }, .unit = "ms" },
	{ "90th percentile:", "(.*)", .figures = { LATENCY_P90 }, .unit = "ms" },
	{ "99th percentile:", "(.*)", .figures = { LATENCY_P99 }, .unit = "ms" },
	{ .label = NULL },
};

const LoadTool sysbench_tool = {
	.name = "sysbench",
	.rules = rules,
	.last_label = "total number of events:",
	.finish = finish,
	.failures = "by errors that sysbench ignores, such as deadlocks",
	.latencies = 1U << LATENCY_MEAN | 1U << LATENCY_P99 | 1U << LATENCY_MAX,
	.latency_advice =
		"sysbench prints latencies in steps of 0.01 ms, and one percentile; give it "
		"--percentile=99",
};
