/* The `summary` file: a run's results for a person. */
#pragma once
#include "results/model/run-data.h"

void summary_render(const RunData *data, GString *out);
/* What watching cost, as a sentence that the caller owns. NULL if it was not measured. */
char *summary_overhead(const RunData *data);
