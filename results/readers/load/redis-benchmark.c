/* redis-benchmark 6.2 and later, plain or with -q or --csv. It exits at the first error. */
#include "results/readers/load/tool.h"

#define NUMBER "[\\d.,]+"
#define CELL "\"([^\"]*)\""

static const LoadRule rules[] = {
	{ " requests completed in ", "^(\\S+) requests completed in (\\S+) seconds$",
	  .figures = { LOAD_COUNTED, LOAD_SECONDS }, .flags = RULE_BEGINS | RULE_WITHIN,
	  .unit = "s" },
	{ "throughput summary:", "(.*) requests per second", .figures = { LOAD_RATE },
	  .flags = RULE_COMPLETES },
	/* With -q. */
	{ " requests per second, p50=", ": (\\S+) requests per second, p50=(\\S+ msec)$",
	  .figures = { LOAD_RATE, LATENCY_P50 },
	  .flags = RULE_BEGINS | RULE_COMPLETES | RULE_WITHIN },
	/* With --csv: a heading, then test, rps, avg, min, p50, p95, p99 and max. */
	{ "\"test\",\"rps\",\"avg_latency_ms\"", "", .flags = RULE_BEGINS },
	{ "\"", ".*\"," CELL "," CELL ",\"[^\"]*\"," CELL ",\"[^\"]*\"," CELL "," CELL "$",
	  .figures = { LOAD_RATE, LATENCY_MEAN, LATENCY_P50, LATENCY_P99, LATENCY_MAX },
	  .flags = RULE_BEGINS_NEXT | RULE_COMPLETES, .unit = "ms" },
	{ "Error from server:", "", .fault = "and stopped there" },
	/* Under "latency summary": avg, min, p50, p95, p99 and max. */
	{ "",
	  "(" NUMBER ")\\s+" NUMBER "\\s+(" NUMBER ")\\s+" NUMBER "\\s+(" NUMBER ")\\s+(" NUMBER
	  ")$",
	  .figures = { LATENCY_MEAN, LATENCY_P50, LATENCY_P99, LATENCY_MAX }, .unit = "ms" },
	{ .label = NULL },
};

const LoadTool redis_benchmark_tool = {
	.name = "redis-benchmark",
	.rules = rules,
	.last_label = "throughput summary:",
	.latencies = LATENCIES_USUAL & ~(1U << LATENCY_P90),
	.latency_advice = "redis-benchmark prints no p90 or p99.9, and with -q only the p50",
};
