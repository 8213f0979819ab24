/* The verdicts on all of a harness's benchmarks, in a few sentences. */
#pragma once
#include <glib.h>

/*
 * Adds owned strings to @lines: a count of each verdict, and then the largest differences.
 * @comparisons is from comparison_list_benchmarks(), and may be empty.
 */
void benchmark_verdict_sentences(const GArray *comparisons, GPtrArray *lines);
