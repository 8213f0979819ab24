/* Under `compare-by`: the geometric mean of a suite's ratios. */
#pragma once
#include "results/analysis/comparison.h"

typedef struct {
	/* Of the comparisons whose variants have one level, on one metric. At least 2. */
	unsigned count;
	/*
	 * Its variant and baseline are those of the first of them, and give the two levels. It has
	 * no ratio unless they all have one.
	 */
	Comparison mean;
} SuiteMean;

/* Of SuiteMean, from a list of Comparison within one run. Empty without `compare-by`. */
GArray *suite_means(const GArray *comparisons);
