/* What every part of a running run shares, and how each of them waits. */
#pragma once
#include "results/record/record.h"
#include "runner/process/process.h"
#include "runner/spec/plan.h"

#define NO_DEADLINE UINT64_MAX

typedef struct checks Checks;
typedef struct hooks Hooks;
typedef struct resources Resources;

/* Where a run is written. */
typedef struct {
	const char *name;
	/* The run directory, and its absolute path outside any mount of ours. */
	int dir_fd;
	const char *path;
	/* From launcher_open_program(). */
	int launcher_fd;
	/* As from g_get_real_time(). */
	int64_t submitted_unix_us;
} RunPlace;

/* A request to end a run, from the mildest to the gravest. */
typedef enum {
	/* Ends early as `done`. */
	END_STOP,
	END_CANCEL,
	END_INTERRUPT,
} RunEnd;

typedef struct {
	const Plan *plan;
	const Origin *origin;
	const RunPlace *place;
	Record *record;
	Progress progress;
	/* While iterations run. */
	Checks *checks;
	Hooks *hooks;
	/* Of RunningService. May be NULL. */
	GArray *services;
	Resources *resources;
	/* Seeded by `seed`. */
	GRand *random;
	/* How often the run has been asked to end, and the gravest of those requests. */
	unsigned end_requests;
	RunEnd end;
	/* Whether that cuts short the iteration at hand. */
	bool abandons_iteration;
	/* The CPUs that the supervisor keeps to. */
	CpuList own_cpus;
	/*
	 * Whether an iteration is written down while the next one runs, and launchers stay awake
	 * between the two. It is decided once, after the first round.
	 */
	bool overlaps;
	/* The iteration that is yet to be written, or NULL; and whether it gets a directory. */
	Iteration *unwritten;
	bool unwritten_is_kept;
	/* Time that further iterations will not take again, and that `budget` leaves out. */
	uint64_t unbudgeted_ns;
} RunContext;

/* Handles events until one has come, or @deadline_ns has passed. Call it in a loop. */
void context_wait(uint64_t deadline_ns);
/* Returns at @deadline_ns, or false as soon as the run is asked to end. */
bool context_sleep(const RunContext *context, uint64_t deadline_ns);
/* Waits for @process to end. If the run is asked to end meanwhile, stops it and returns false. */
bool context_await(const RunContext *context, Process *process);
/* Adds the iteration that is yet to be written, if there is one, to the record. */
bool context_flush(RunContext *context, GError **error);

/* @phase must be static or interned. */
void context_set_phase(RunContext *context, const char *phase);
/* Sets ECANCELED, the error of work that was cut short by a request to end. Returns false. */
bool context_fail_ended(GError **error);
