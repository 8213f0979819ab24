/* The causes of a variant's time over its explained iterations, and of a difference of two. */
#pragma once
#include "results/model/run-data.h"

/* A mean over the iterations, or a difference of two means, with its 95% interval or NaN. */
typedef struct {
	Cause cause;
	double low, high;
} CauseEstimate;

/* Of CauseEstimate, the largest first. */
GArray *causes_of_variant(const VariantData *variant);
/* All of them together. Only its numbers are set, and they are NaN without an iteration. */
CauseEstimate causes_total(const VariantData *variant);

typedef struct {
	/* Of the totals, and whether that is more than noise. */
	CauseEstimate total;
	bool totals_differ;
	/* Of CauseEstimate: those that stand out from the noise, the largest first. */
	GArray *causes;
} CauseDifference;

/* How much more @variant takes than @baseline. */
CauseDifference causes_compare(const VariantData *variant, const VariantData *baseline);
void cause_difference_clear(CauseDifference *difference);

/*
 * Whether further explained iterations of these variants would improve the answer. A run that has
 * measured no difference gets a number of them that does not depend on what they show.
 */
bool causes_want_more(const VariantData *const *variants, unsigned count);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CauseDifference, cause_difference_clear)
