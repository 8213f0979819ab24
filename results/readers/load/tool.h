/* How to read one load tool's report: a table of the lines that hold its figures. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef enum {
	LATENCY_MEAN,
	LATENCY_P50,
	LATENCY_P90,
	LATENCY_P99,
	LATENCY_P999,
	LATENCY_MAX,
	LATENCY_COUNT,
} Latency;

/* The figures of a report, after its latencies. Each is NaN until it is printed. */
typedef enum {
	/* The time, and the requests, that the rate is worked out from. */
	LOAD_SECONDS = LATENCY_COUNT,
	LOAD_RATE,
	LOAD_COUNTED,
	/* From here on, values add up. Of those that the rate counts, the requests that failed: */
	LOAD_BAD_STATUS,
	LOAD_BAD_LENGTH,
	LOAD_LATE,
	LOAD_FAILED_OTHERWISE,
	/* Failed requests that the rate leaves out. */
	LOAD_UNCOUNTED_FAILURES,
	LOAD_FIGURES,
} LoadFigure;

typedef struct load_tool LoadTool;

/* What has been read of a load's output. */
typedef struct {
	/* Of the latest report. NULL until one begins. */
	const LoadTool *tool;
	bool complete;
	double figures[LOAD_FIGURES];
	/* For the tool's own functions. Zeroed when a report begins. */
	int section;
	char name[64];
	const char *unit;
	double kept[8];
	/* The tool did not say whether requests failed. */
	bool errors_unknown;

	/* How many reports have been completed. */
	unsigned reports;
	/* A static sentence on how the figures were chosen, or NULL. */
	const char *note;
	/* The line at hand. */
	const char *line;
	/* The first thing that could not be read. */
	char *fault;
} LoadScan;

typedef enum {
	/* The line begins a report. */
	RULE_BEGINS = 1 << 0,
	/* After a line of its tool, it begins a further report. */
	RULE_BEGINS_NEXT = 1 << 1,
	/* The report counts from here on, even if more of it follows. */
	RULE_COMPLETES = 1 << 2,
	/* The rule is tried outside a report of its tool too. */
	RULE_ALWAYS = 1 << 3,
	/* The label may stand anywhere in the line, and the pattern is for the whole line. */
	RULE_WITHIN = 1 << 4,
} LoadRuleFlags;

typedef struct {
	/* What the line starts with, and a pattern for what follows. White space is skipped. */
	const char *label, *pattern;
	/* A Latency or a LoadFigure for each capture group. */
	int figures[5];
	unsigned flags;
	/* Of times that are printed without one. */
	const char *unit;
	/* Takes the capture groups, which count from 1, instead of @figures. */
	void (*take)(LoadScan *scan, char **groups);
	/* The line means that the report cannot be used, and this says why. */
	const char *fault;
} LoadRule;

struct load_tool {
	const char *name;
	/* The first that fits a line is applied. A NULL label ends them. */
	const LoadRule *rules;
	/* The label of the line without which a report is incomplete. */
	const char *last_label;
	/* Optional: corrects the figures of a complete report. */
	void (*finish)(LoadScan *scan);
	/* How requests fail other than by their status or length. Follows "requests failed". */
	const char *failures;
	/* Bits of Latency: those whose absence is worth a warning, and why any may be absent. */
	unsigned latencies;
	const char *latency_advice;
};

#define LATENCIES_USUAL (((1U << LATENCY_COUNT) - 1) & ~(1U << LATENCY_P999))

extern const LoadTool ab_tool, fio_tool, h2load_tool, hey_tool, jmeter_tool, k6_tool, pgbench_tool,
	redis_benchmark_tool, sysbench_tool, wrk_tool;

void load_scan_begin(LoadScan *scan, const LoadTool *tool);
void load_scan_complete(LoadScan *scan);
/* Keeps @reason, with the line at hand, unless there is a fault already. */
void load_scan_fail(LoadScan *scan, const char *reason);
/*
 * Reads @text as a value for @figure; a time is in @unit, which may be NULL, unless it has its
 * own. NaN if the tool printed that it has no value, or with a fault if @text is no such value.
 */
double load_scan_parse(LoadScan *scan, int figure, const char *text, const char *unit);
/* Parses and stores. Of a figure that does not add up, the first value is kept. */
void load_scan_put(LoadScan *scan, int figure, const char *text, const char *unit);
/* The tools leave out a count that is 0, so this gives 0 for NaN. */
double load_scan_count(const LoadScan *scan, LoadFigure figure);
