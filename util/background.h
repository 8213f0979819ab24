/* Slow work that must not stall the main loop. */
#pragma once
#include <glib.h>

/* What to tell a user whose fork() or new thread has failed with EAGAIN. */
#define TASK_LIMIT_ADVICE "raise `ulimit -u`, or the limit of the cgroup (pids.max, or TasksMax)"

/* Starts a thread that takes no signals, which are all the main loop's. NULL on error. */
GThread *background_try(const char *name, GThreadFunc work, void *data, GError **error);
/* The same, where there is no going on without it: the process then says why, and exits with 1. */
GThread *background_start(const char *name, GThreadFunc work, void *data);
/* Runs @work on such a thread, iterates the default GMainContext meanwhile, and gives its result.
 */
void *background_call(GThreadFunc work, void *data);

typedef void BackgroundFailure(void *data, const char *reason);

/* Has @callback called just before such an exit, on any thread. NULL for none. */
void background_on_failure(BackgroundFailure *callback, void *data);
