/* `format`: the results in the standard output of a benchmark harness. */
#pragma once
#include "results/readers/harnesses/benchmarks.h"

/* The values of `format`. */
#define HARNESS_FORMATS "auto go google-benchmark criterion jmh pytest-benchmark"

/*
 * @format is one of HARNESS_FORMATS, and lines end with LF alone. NULL unless there is a benchmark
 * and none has failed. The error names the format, the line and the way out.
 */
Benchmarks *harness_read(const char *format, const GString *text, unsigned cpus, GError **error);
