/* A comparison's figures, with the digits that its interval calls for. */
#pragma once
#include "results/analysis/comparison.h"
#include "util/units.h"

/* Of a ratio: "3.10x" and "2.90 to 3.31", or "4.2%" and "3.1% to 5.3%"; always away from 1. */
void verdict_size(const Comparison *comparison, Label *size, Label *range);
/* Whether a difference in its metric is "slower" or "faster". */
bool verdict_is_of_speed(const Comparison *comparison);
/* In a word or two: "3.10x slower", "4.2% lower", "same" or "unclear". The caller owns it. */
char *verdict_change(const Comparison *comparison, bool with_interval);
/* The ratio, or else the difference with its sign; and "LOW to HIGH", with digits that differ. */
Label verdict_ratio(const Comparison *comparison);
Label verdict_interval(const Comparison *comparison);
