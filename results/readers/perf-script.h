/* Threads and their stays on CPUs, from the text that `perf script` prints. */
#pragma once
#include "results/model/iteration.h"
#include "util/reader.h"

#define PERF_SCRIPT_THREADS_MAX 1000000

/*
 * Adds the threads to @it, with their CPU times and stays, and warns there of what should not be
 * trusted. Call chains are passed over, and other stray lines are counted in a warning. A damaged
 * sched_stat_runtime event is an error, which names its line.
 */
bool perf_script_read(Reader *reader, Iteration *it, GError **error);
