/* JMeter's summarisers. A line "NAME = ..." is a total so far, and "NAME + ..." one interval. */
#include <string.h>

#include "results/readers/load/tool.h"

/* A listener in one thread group prints totals too. The whole plan's have the most requests. */
static void take_total(LoadScan *scan, char **groups)
{
	bool known = scan->tool == &jmeter_tool;
	bool other = known && strncmp(scan->name, groups[1], sizeof(scan->name) - 1) != 0;
	const char *note = other   ? "JMeter printed the reports of several summarisers, and only "
				     "the one with the most requests counts"
			   : known ? scan->note
				   : NULL;

	if (!other ||
	    load_scan_parse(scan, LOAD_COUNTED, groups[2], NULL) > scan->figures[LOAD_COUNTED]) {
		load_scan_begin(scan, &jmeter_tool);
		g_strlcpy(scan->name, groups[1], sizeof(scan->name));
		load_scan_put(scan, LOAD_COUNTED, groups[2], NULL);
		load_scan_put(scan, LOAD_RATE, groups[3], NULL);
		load_scan_put(scan, LATENCY_MEAN, groups[4], "ms");
		/* With no sample, its maximum is the lowest integer. */
		if (*groups[5] != '-')
			load_scan_put(scan, LATENCY_MAX, groups[5], "ms");
		load_scan_put(scan, LOAD_FAILED_OTHERWISE, groups[6], NULL);
		scan->complete = known;
		load_scan_complete(scan);
	}
	scan->note = note;
}

static const LoadRule rules[] = {
	/* In jmeter.log, a time and a class come before the name. */
	{ " Avg:",
	  "^(?:.*: )?(.*?) = +(\\S+) in +\\S+ = *(\\S+?)(?:/s)? +Avg: *(\\S+) Min: *\\S+ "
	  "Max: *(\\S+) Err: *(\\S+)",
	  .flags = RULE_ALWAYS | RULE_WITHIN, .take = take_total },
	{ .label = NULL },
};

const LoadTool jmeter_tool = {
	.name = "JMeter",
	.rules = rules,
	.last_label = "summary =",
	.failures = "by JMeter's assertions or errors",
	.latencies = LATENCIES_USUAL,
	.latency_advice = "JMeter's summary has only a mean and a maximum, in whole milliseconds",
};
