/*
 * One profile. A thread of its own reads the samples and names them as they come, so memory
 * follows the number of distinct stacks, and nothing here holds up the main loop: the calls that
 * take time keep iterating the default GMainContext.
 */
#pragma once
#include "collectors/profile/report.h"

/* Samples of further processes are left out, with a warning. */
#define PROFILED_PROCESSES_MAX 100000

typedef struct profiler Profiler;

/* Borrows @options, and @dir_fd, which gets copies of the perf maps. NULL on error. */
Profiler *profiler_new(const ProfileOptions *options, int dir_fd, GError **error);
/* Accepts NULL. */
void profiler_free(Profiler *profiler);

/* Adds a running process and its descendants. A failure is a warning. */
void profiler_attach(Profiler *profiler, pid_t pid);
/* For `windowed` options: samples count from now on, after the delay, or no longer. */
void profiler_open_window(Profiler *profiler);
void profiler_close_window(Profiler *profiler);

/* Ends the sampling, and gets the perf maps of the processes that still run. May be repeated. */
void profiler_stop(Profiler *profiler);
/* Stops, writes the files, and gives the warnings to @it. */
bool profiler_finish(Profiler *profiler, const ReportTarget *target, Iteration *it, GError **error);
