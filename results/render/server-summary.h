/* The parts of `summary` that only a server has. */
#pragma once
#include "results/model/run-data.h"

/* A row for each variant, with the means of the main metrics. Nothing if the run has no server. */
void server_summary_overview(const RunData *data, GString *out);
/* A row for each step of a sweep. False, with nothing written, if @variant has none. */
bool server_summary_steps(const VariantData *variant, GString *out);
