/* wrk, wrk2, and the imitations of both that come with Hyperfoil. */
#include <math.h>

#include "results/readers/load/tool.h"

enum {
	FROM_WRK,
	FROM_WRK2
};

/* Only wrk2 calibrates, which it announces before its report. */
static void take_calibration(LoadScan *scan, G_GNUC_UNUSED char **groups)
{
	load_scan_begin(scan, &wrk_tool);
	scan->section = FROM_WRK2;
}

static void take_heading(LoadScan *scan, G_GNUC_UNUSED char **groups)
{
	bool calibrated = scan->tool == &wrk_tool && !scan->complete && scan->section == FROM_WRK2;

	load_scan_begin(scan, &wrk_tool);
	scan->section = calibrated ? FROM_WRK2 : FROM_WRK;
}

static void take_sign_of_wrk2(LoadScan *scan, G_GNUC_UNUSED char **groups)
{
	scan->section = FROM_WRK2;
}

/* wrk records no latency for an answer after its timeout, so the top of the range is unknown. */
static void drop_late_latencies(LoadScan *scan)
{
	static const double share_above[LATENCY_COUNT] = {
		[LATENCY_P50] = 0.5,
		[LATENCY_P90] = 0.1,
		[LATENCY_P99] = 0.01,
		[LATENCY_P999] = 0.001,
	};

	for (int i = LATENCY_P50; i <= LATENCY_MAX; i++)
		if (scan->figures[LOAD_LATE] > share_above[i] * scan->figures[LOAD_COUNTED])
			scan->figures[i] = NAN;
	scan->note = "wrk left the answers that came after its --timeout out of the latencies, "
		     "which are therefore too low; raise --timeout";
}

/*
 * Every two seconds, wrk2 counts a timeout for each connection whose last request is that old,
 * even if it was answered at once. An answer that really is late is in its latencies.
 */
static void finish(LoadScan *scan)
{
	if (scan->section == FROM_WRK2)
		scan->figures[LOAD_LATE] = 0;
	else if (scan->figures[LOAD_LATE] > 0)
		drop_late_latencies(scan);
}

/* wrk2 prints its uncorrected percentiles after the true ones, and the first value is kept. */
#define PERCENTILE "%\\s+(\\S+[a-z])$"

static const LoadRule rules[] = {
	{ "Thread calibration:", "", .flags = RULE_ALWAYS, .take = take_calibration },
	/* Hyperfoil leaves terminal codes in front of it. */
	{ "Thread Stats", "Thread Stats\\s+Avg", .flags = RULE_ALWAYS | RULE_WITHIN,
	  .take = take_heading },
	{ "Latency", "(\\S+)\\s+\\S+\\s+(\\S+)\\s+\\S+%",
	  .figures = { LATENCY_MEAN, LATENCY_MAX } },
	/* In a run too short for calibration, wrk2 takes no sample of the rate. */
	{ "Req/Sec", "-?nan\\s", .take = take_sign_of_wrk2 },
	{ "Latency Distribution (HdrHistogram", "", .take = take_sign_of_wrk2 },
	{ "50", "(?:[.,]0+)?" PERCENTILE, .figures = { LATENCY_P50 } },
	{ "90", "(?:[.,]0+)?" PERCENTILE, .figures = { LATENCY_P90 } },
	{ "99", "(?:[.,]0+)?" PERCENTILE, .figures = { LATENCY_P99 } },
	{ "99", "[.,]90*" PERCENTILE, .figures = { LATENCY_P999 } },
	{ " requests in ", "^(\\S+) requests in (\\S+), ",
	  .figures = { LOAD_COUNTED, LOAD_SECONDS }, .flags = RULE_WITHIN },
	{ "Socket errors:", "connect (\\S+), read (\\S+), write (\\S+), timeout (\\S+)",
	  .figures = { LOAD_UNCOUNTED_FAILURES, LOAD_UNCOUNTED_FAILURES, LOAD_UNCOUNTED_FAILURES,
		       LOAD_LATE } },
	/* Hyperfoil's rate is of the requests that it sent. */
	{ "Socket errors:", "connectionErrors (\\S+), requestTimeouts (\\S+)",
	  .figures = { LOAD_FAILED_OTHERWISE, LOAD_FAILED_OTHERWISE } },
	{ "Socket errors:", "", .fault = "which counts failures in an unknown way" },
	{ "Non-2xx or 3xx responses:", "(.*)", .figures = { LOAD_BAD_STATUS } },
	{ "Requests/sec:", "(.*)", .figures = { LOAD_RATE }, .flags = RULE_COMPLETES },
	{ .label = NULL },
};

const LoadTool wrk_tool = {
	.name = "wrk",
	.rules = rules,
	.last_label = "Requests/sec:",
	.finish = finish,
	.failures = "by socket errors or timeouts",
	.latencies = LATENCIES_USUAL,
	.latency_advice = "wrk prints percentiles only with --latency, and leaves out answers that "
			  "come after its --timeout",
};
