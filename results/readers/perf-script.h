/* Threads and their stays on CPUs, from the text that `perf script` prints. */
#pragma once
#include "results/model/iteration.h"
#include "util/reader.h"

#define PERF_SCRIPT_THREADS_MAX 1000000

/*
 * Adds the threads to @it, with their CPU times and stays, and warns there of what should not be
 * trusted. The first line that cannot be read is an error, which names it.
 */
bool perf_script_read(Reader *reader, Iteration *it, GError **error);
