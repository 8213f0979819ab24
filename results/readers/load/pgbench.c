/* pgbench. A request is a transaction, and its rate counts only those that succeeded. */
#include "results/readers/load/tool.h"

static void take_abort(LoadScan *scan, G_GNUC_UNUSED char **groups)
{
	/* It goes to standard error, and may well arrive before the report. */
	load_scan_begin(scan, &pgbench_tool);
	load_scan_fail(scan, "so a client gave up early");
}

/* The lines of each single script start with a dash, and so fit no rule. */
static const LoadRule rules[] = {
	{ "transaction type:", "", .flags = RULE_BEGINS },
	{ "number of transactions actually processed:", "([^/]*)", .figures = { LOAD_COUNTED } },
	{ "number of failed transactions:", "(\\S*)", .figures = { LOAD_UNCOUNTED_FAILURES } },
	/* With --latency-limit: not even sent, because the server was too far behind. */
	{ "number of transactions skipped:", "(\\S*)", .figures = { LOAD_UNCOUNTED_FAILURES } },
	{ "latency average", "[=:] (\\S+ ms)", .figures = { LATENCY_MEAN } },
	/* Before version 14 there are two rates, of which later versions kept the second. */
	{ "tps =", "(.*) \\((?!including connections)", .figures = { LOAD_RATE },
	  .flags = RULE_COMPLETES },
	{ "pgbench:", "\\w+: Run was aborted", .flags = RULE_ALWAYS, .take = take_abort },
	{ .label = NULL },
};

const LoadTool pgbench_tool = {
	.name = "pgbench",
	.rules = rules,
	.last_label = "tps =",
	.failures = "by deadlocks or serialization failures, or were skipped as too late",
	.latencies = 1U << LATENCY_MEAN,
	.latency_advice = "pgbench prints only the mean latency",
};
