/* What every part of a running run shares, and how each of them waits. */
#pragma once
#include "runner/process/process.h"
#include "runner/run.h"

#define NO_DEADLINE UINT64_MAX

typedef struct checks Checks;

typedef struct {
	const Origin *origin;
	const RunPlace *place;
	Record *record;
	Progress progress;
	/* While iterations run. */
	Checks *checks;
	/* How often the run has been asked to end, and the gravest of those requests. */
	unsigned end_requests;
	RunEnd end;
	/* Whether that cuts short the iteration at hand. */
	bool abandons_iteration;
	/* The CPUs that the supervisor keeps to. */
	CpuList own_cpus;
	/* Time that further iterations will not take again, and that `budget` leaves out. */
	uint64_t unbudgeted_ns;
} RunContext;

/* Handles events until one has come, or @deadline_ns has passed. Call it in a loop. */
void context_wait(uint64_t deadline_ns);
/* Returns at @deadline_ns, or false as soon as the run is asked to end. */
bool context_sleep(const RunContext *context, uint64_t deadline_ns);
/* Waits for @process to end. If the run is asked to end meanwhile, stops it and returns false. */
bool context_await(const RunContext *context, Process *process);
/* @phase must be static or interned. */
void context_set_phase(RunContext *context, const char *phase);
/* Sets ECANCELED, the error of work that was cut short by a request to end. Returns false. */
bool context_fail_ended(GError **error);
