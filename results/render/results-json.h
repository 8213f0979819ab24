/* results.json: every result and sample, in a superset of hyperfine's export. */
#pragma once
#include "results/analysis/comparison.h"

/* @comparisons is from comparison_list(). */
void results_json_render(const RunData *data, const GArray *comparisons, GString *out);
