/* Results in plain words, for the summary, the report and `perfmnt compare`. */
#pragma once
#include "results/analysis/comparison.h"
#include "util/units.h"

/* Each sentence holds users' names as they are, so whoever shows it must escape it. */

/* "zstd is 3.10x faster than gzip (2.90 to 3.31)". The caller owns it. */
char *verdict_sentence(const Comparison *comparison, const char *name, const char *baseline_name,
		       bool higher_is_better);
/* Owned strings: why the run is not `done`, if so, and then what it found. */
GPtrArray *verdict_headlines(const RunData *data);
/* "40 measured iterations in 20 interleaved rounds, 2 warmup, ...". The caller owns it. */
char *verdict_outline(const RunData *data);
/* For variants that were not interleaved; or else NULL. */
const char *verdict_drift_caution(const RunData *data);

/* A comparison's ratio, and "LOW to HIGH", with enough digits to tell the two ends apart. */
Label verdict_ratio(const Comparison *comparison);
Label verdict_interval(const Comparison *comparison);
