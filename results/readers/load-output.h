/* What wrk, wrk2, ab and JMeter print, as numbers. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef enum {
	LOAD_TOOL_UNKNOWN,
	LOAD_TOOL_WRK,
	LOAD_TOOL_AB,
	LOAD_TOOL_JMETER,
} LoadTool;

typedef enum {
	LATENCY_MEAN,
	LATENCY_P50,
	LATENCY_P90,
	LATENCY_P99,
	LATENCY_MAX,
	LATENCY_COUNT,
} Latency;

/* What was not printed is NaN. */
typedef struct {
	LoadTool tool;
	/* How many reports the output held. The numbers are those of the last. */
	unsigned reports;
	/* The printed rate, less the share of it that failed. */
	double throughput_rps;
	/* All that were tried, and those of them that failed. */
	double requests, errors;
	/* Of the errors: answers with a bad status, and ab's answers of another length. */
	double bad_status, bad_length;
	/* A latency that was printed as 0 was too short, or too long, for the tool: it is NaN. */
	double latency_seconds[LATENCY_COUNT];
} LoadReport;

typedef struct load_output LoadOutput;

LoadOutput *load_output_new(void);
void load_output_free(LoadOutput *output);
/* Takes whole lines, of any bytes, and keeps none of them. */
void load_output_feed(LoadOutput *output, const char *lines, size_t size);
LoadReport load_output_report(const LoadOutput *output);

/* The metric's name, such as "latency_p99_seconds". */
const char *latency_metric(Latency latency);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(LoadOutput, load_output_free)
