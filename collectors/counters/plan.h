/*
 * Where the count of each of the spec's events comes from. Each new thread pays for every event
 * that it inherits on every CPU, so what the tenancy's source can supply is not opened at all.
 */
#pragma once
#include "collectors/collector.h"
#include "collectors/counters/counter.h"
#include "collectors/counters/uncounted.h"

typedef enum {
	FROM_NOWHERE,
	FROM_COUNTER,
	/* task-clock, as the running time of another event. */
	FROM_CLOCK,
	FROM_LEDGER,
} Supplier;

typedef struct {
	const char *name;
	Supplier supplier;
	/* For FROM_COUNTER. Borrowed. */
	Counter *counter;
	/* For FROM_LEDGER: a PERF_COUNT_SW_ number. */
	uint64_t tally;
	/* Where it can be counted. */
	CpuList cpus;

	/* Of the latest update. */
	bool available, fully_covered, scaled;
	double total;
	/* How long it was due: on the CPUs where it was counted, and on the others. */
	uint64_t counted_ns, missed_ns;
} PlannedEvent;

typedef struct {
	CollectorShared *shared;
	bool planned;
	GArray *events;
	/* Of Counter: all of them, and those that are opened on attached threads. */
	GPtrArray *all, *inherited;
	/* An inherited software event, whose running time is how long the threads ran on a CPU. */
	Counter *clock;
	int hardware_anchor_fd;
	/* Some threads are counted on ANY_CPU, so there are only totals. */
	bool totals_only;
} Counters;

static inline PlannedEvent *event_at(const Counters *counters, unsigned index)
{
	return &g_array_index(counters->events, PlannedEvent, index);
}

static inline bool event_is_inherited(const PlannedEvent *event)
{
	return event->supplier == FROM_CLOCK ||
	       (event->supplier == FROM_COUNTER && event->counter->scope == COUNTER_THREADS);
}

/* Fills in the events, and opens what can be opened. What cannot be counted is no error. */
void counters_plan(Counters *counters);
/* Closes the inherited events, and gives @reason for each. */
void counters_give_up_inherited(Counters *counters, Uncounted *uncounted, const char *reason);
