/* Slow work that must not stall the main loop. */
#pragma once
#include <glib.h>

/* Starts a thread that takes no signals, which are all the main loop's. NULL on error. */
GThread *background_try(const char *name, GThreadFunc work, void *data, GError **error);
/* The same, where there is no going on without it. */
GThread *background_start(const char *name, GThreadFunc work, void *data);
/* Runs @work on such a thread, iterates the default GMainContext meanwhile, and gives its result.
 */
void *background_call(GThreadFunc work, void *data);
