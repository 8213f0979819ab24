/* How variants are lined up where each gets a row: what they are called, and in which order. */
#pragma once
#include "results/model/run-data.h"

typedef enum {
	/* The variants that have the same parameters follow each other; otherwise as in the spec.
	 */
	LINEUP_BY_PARAMETERS,
	/* The best mean of the primary metric first. */
	LINEUP_BY_MEAN,
} LineupOrder;

/* Of VariantData, which it borrows. */
GPtrArray *lineup_new(const RunData *data, LineupOrder order);
/* Its title or name; for a run without variants, the command. Borrowed. */
const char *lineup_caption(const VariantData *variant);
/* Of one metric; NaN where the variant lacks it. A duet's wall time is that of its turns. */
Statistics lineup_statistics(const VariantData *variant, const char *metric);
/* The metrics that stand for the run: the primary one, and then any benchmarks of a harness.
 * Release with g_strfreev(). */
char **lineup_headline_metrics(const RunData *data);
