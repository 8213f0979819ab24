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
	/* From a confidence sequence, which holds whenever the run stopped. */
	bool sequential;
} CompareMethod;

/* Where a ratio comes from, in a run of duets. */
typedef enum {
	SOURCE_MEASURED,
	/* From the rounds that took turns: they contradict the duets, or the ratio is large. */
	SOURCE_TURNS_DISAGREE,
	SOURCE_TURNS_LARGE,
	/* The ratio is large, but the turns cannot tell it. Its far end is theirs. */
	SOURCE_DUET_LARGE,
} RatioSource;

/* A mean, or a difference of two. */
typedef struct {
	double mean, standard_error, df;
	/* The number of samples whose plain mean would be as precise. */
	double n;
} Estimate;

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
	/* Where a value is not above 0 there is no ratio, and the verdict is about this. */
	double difference, difference_low, difference_high;
	bool higher_is_better;
	/* Why the two sides are not on one scale, and so have no verdict; or NULL. Static. */
	const char *mismatch;
	RatioSource source;
} Comparison;

/*
 * Below, @earlier is NULL to compare a run's variants with their baselines. Otherwise each variant
 * of @data is compared with its namesake in that run.
 */
CompareMethod comparison_method(const RunData *data, const RunData *earlier, const char *metric);
/* NULL if @variant is not compared. */
const VariantData *comparison_baseline(const VariantData *variant, const RunData *earlier);
/* Of Comparison: one for each variant that is compared, in order. */
GArray *comparison_list_for(const RunData *data, const RunData *earlier, const char *metric);
/* Of Comparison: the same for each benchmark of a harness that either side has. */
GArray *comparison_list_benchmarks(const RunData *data, const RunData *earlier);
/* Of Comparison: every variant with its baseline, on each metric that either has. */
GArray *comparison_list(const RunData *data);

/* Borrows its arguments. */
Comparison comparison_make(const VariantData *variant, const VariantData *baseline,
			   const char *metric, CompareMethod method);
/* Of a @variant that has a baseline, by the method that its run calls for. */
Comparison comparison_in_run(const RunData *data, const VariantData *variant, const char *metric);
/* Fills in the ratio, its interval and the verdict from an estimate of the ratio's logarithm. */
void comparison_set_ratio(Comparison *comparison, Estimate logarithm);
/* Half the width of the interval around @estimate. NaN if there is none. */
double comparison_margin(CompareMethod method, Estimate estimate);
/*
 * About how many more rounds would settle an unclear verdict, if the ratio and the noise stayed as
 * they are. 0 if that cannot be told, or is more than a run can have.
 */
unsigned comparison_more_rounds(const Comparison *comparison);
/* Whether its verdict is a difference on the bad side. */
bool comparison_is_worse(const Comparison *comparison);
/* Whether the whole interval is more than the fraction @limit on the bad side of 1. */
bool comparison_is_worse_by(const Comparison *comparison, double limit, bool higher_is_better);
const char *verdict_name(Verdict verdict);
