/* The supervisor: turns a plan into a run directory. One run at a time in a process. */
#pragma once
#include "runner/context.h"

typedef struct run Run;

/* Borrows @plan, and all that is in @place. */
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
/* The samples so far. Borrowed. */
const RunData *run_results(const Run *run);
/* See record_render_views() and record_render_results(). */
void run_render_views(Run *run, FileSet *files);
void run_render_results(Run *run, FileSet *files);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)
