/* Results in plain words, for the summary, the report and `perfmnt compare`. */
#pragma once
#include "results/analysis/comparison.h"
#include "results/analysis/suite.h"
#include "results/render/verdict-numbers.h"

/* Each sentence holds users' names as they are, so whoever shows it must escape it. */

/* "zstd is 3.10x faster than gzip (2.90 to 3.31)". The caller owns it. */
char *verdict_sentence(const Comparison *comparison, const char *name, const char *baseline_name,
		       bool higher_is_better);
/* "geometric mean of 3: new is 2.0% slower than old (1.5% to 2.5%)". The caller owns it. */
char *verdict_suite_sentence(const SuiteMean *suite);
/* Owned strings: why the run is not `done`, if so, then what it found, and last its gate. */
GPtrArray *verdict_headlines(const RunData *data);
/* "40 measured iterations of 2 interleaved variants, 2 warmup, ...". The caller owns it. */
char *verdict_outline(const RunData *data);
/* For variants that were not interleaved; or else NULL. */
const char *verdict_drift_caution(const RunData *data);
/* How many more rounds to ask for after `unclear`. 0 under a gate, which stops by its own limits.
 */
unsigned verdict_more_rounds(const Comparison *comparison);
