/* What a load tool prints, as numbers. The tools are in load/. */
#pragma once
#include "results/readers/load/tool.h"

/* What was not printed is NaN. */
typedef struct {
	/* NULL if the output held no report that could be read. */
	const LoadTool *tool;
	/* Why a report could not be read, with the tool and the line; or NULL. */
	const char *fault;
	/* What a user should know about the figures, or NULL. */
	const char *note;
	/* How many reports the output held. The numbers are those of the last. */
	unsigned reports;
	/* As printed: a rate, and the requests and the time that it comes from. */
	double rate_rps, counted, seconds;
	/* That rate, less the share of it that failed. */
	double throughput_rps;
	/* All that were tried, and those of them that failed. */
	double requests, errors;
	/* How most of them failed, to follow "requests failed"; or NULL. */
	const char *failures;
	/* A latency that was printed as 0 was too short, or too long, for the tool: it is NaN. */
	double latency_seconds[LATENCY_COUNT];
} LoadReport;

typedef struct load_output LoadOutput;

LoadOutput *load_output_new(void);
void load_output_free(LoadOutput *output);
/* Takes whole lines, of any bytes, and keeps none of them. */
void load_output_feed(LoadOutput *output, const char *lines, size_t size);
/* Once all has been fed. The report's fault is borrowed from @output. */
LoadReport load_output_report(LoadOutput *output);

/* "wrk, ab, ... or fio". The caller owns the result. */
char *load_tools_list(void);
/* The metric's name, such as "latency_p99_seconds". */
const char *latency_metric(Latency latency);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(LoadOutput, load_output_free)
