/* The output of `jfr print --json`, as call stacks. It is read an event at a time. */
#pragma once
#include <stdint.h>
#include <stdio.h>

#include "results/flame/stack-tree.h"

#define JFR_JSON_BYTES_MAX (UINT64_C(16) << 30)

/* What is counted: samples, bytes, or microseconds. */
typedef enum {
	JFR_CPU,
	JFR_ALLOC,
	JFR_LOCK,
} JfrEvent;

typedef struct {
	JfrEvent event;
	/* In microseconds since 1970. */
	int64_t from_us, to_us;
	/* On thread names. May be NULL. */
	const GRegex *threads;
	/* The recording began while the JVM ran, and not at its start. */
	bool attached;
	/* Another thread may set it, to make the reading fail. May be NULL. */
	const bool *cancelled;
} JfrQuery;

typedef struct {
	/* The events that were counted, and those of them whose stack was too deep. */
	uint64_t events, truncated;
	/* The standard deviation of their times, by weight. */
	double spread_seconds;
	/* The JVM's options, then its main class or jar and their arguments. May be NULL. */
	char *arguments;
} JfrSummary;

/* The types of event that jfr_read() needs for @event, between commas. */
const char *jfr_event_types(JfrEvent event);
/* Adds stacks that start with the thread's name to @tree. Clear the zeroed @summary either way. */
bool jfr_read(FILE *json, const JfrQuery *query, StackTree *tree, JfrSummary *summary,
	      GError **error);
void jfr_summary_clear(JfrSummary *summary);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JfrSummary, jfr_summary_clear)
