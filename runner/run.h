/* The supervisor: turns a plan into a run directory. One run a process. */
#pragma once
#include "results/record/record.h"
#include "runner/spec/plan.h"

typedef struct run Run;

/* Everything in it is borrowed until run_free(). */
typedef struct {
	const char *name;
	/* The run directory, and its absolute path outside any mount of ours. */
	int dir_fd;
	const char *path;
	/* From run_open_launcher(). */
	int launcher_fd;
	/* As from g_get_real_time(). */
	int64_t submitted_unix_us;
} RunPlace;

typedef enum {
	/* Ends early as `done`. */
	END_STOP,
	END_CANCEL,
	END_INTERRUPT,
} RunEnd;

/* Opens the launcher program, which a submitter may be unable to reach by its path. Or -1. */
int run_open_launcher(GError **error);

Run *run_new(const Plan *plan, const RunPlace *place);
void run_free(Run *run);
/*
 * Does the whole run, iterating the default GMainContext whenever it waits, and returns once
 * `state` is final and no process of the run is left. Unless that state is `done`, @error says why.
 * It makes the caller a subreaper, and changes its affinity, umask and descriptor limit.
 */
RunState run_execute(Run *run, GError **error);
/* Runs the `publish` hook, if there is one. */
bool run_publish(Run *run, GError **error);

/* These are for the callbacks of sources on that context. */
void run_request_end(Run *run, RunEnd how);
const Progress *run_progress(const Run *run);
/* See record_render_views() and record_render_results(). */
void run_render_views(Run *run, FileSet *files);
void run_render_results(Run *run, FileSet *files);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)
