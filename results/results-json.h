/* results.json: every result and sample, in a superset of hyperfine's export. */
#pragma once
#include "results/comparison.h"

/* @comparisons is from comparison_list(). */
void results_json_render(const RunData *data, const GArray *comparisons, GString *out);

/* The members that describe samples, and a comparison, for an object that is open. */
void results_json_put_statistics(GString *out, const Statistics *stats);
void results_json_put_comparison(GString *out, const Comparison *comparison);
