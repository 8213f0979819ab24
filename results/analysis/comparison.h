/* How one set of samples stands to another: a ratio of geometric means, with its interval. */
#pragma once
#include "results/model/run-data.h"

typedef enum {
	VERDICT_NA,
	VERDICT_SAME,
	VERDICT_HIGHER,
	VERDICT_LOWER,
	VERDICT_UNCLEAR,
} Verdict;

typedef struct {
	/* By round, instead of by Welch's method. */
	bool paired;
	/* How many comparisons share the 5% chance of a false alarm. */
	unsigned family;
	/* A ratio within this fraction of 1 is no difference. */
	double precision;
} CompareMethod;

typedef struct {
	const VariantData *variant, *baseline;
	const char *metric;
	CompareMethod method;
	/* Of the samples that were used. What cannot be worked out is NaN. */
	double geomean, baseline_geomean;
	size_t n, baseline_n;
	double ratio, low, high;
	Verdict verdict;
	/* Of the ratio's logarithm. */
	double standard_error, df;
} Comparison;

/* Borrows its arguments. */
Comparison comparison_make(const VariantData *variant, const VariantData *baseline,
			   const char *metric, CompareMethod method);
/* Of a later @variant with the baseline, by the method that the run's order calls for. */
Comparison comparison_in_run(const RunData *data, const VariantData *variant, const char *metric);
/*
 * About how many more rounds would settle an unclear verdict, if the ratio and the noise stayed as
 * they are. 0 if that cannot be told, or is more than a run can have.
 */
unsigned comparison_more_rounds(const Comparison *comparison);
/* Whether the whole interval is more than the fraction @limit on the bad side of 1. */
bool comparison_is_worse_by(const Comparison *comparison, double limit, bool higher_is_better);
const char *verdict_name(Verdict verdict);

/* Of Comparison: every later variant with the baseline, on each metric that either has. */
GArray *comparison_list(const RunData *data);
