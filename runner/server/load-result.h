/* What a load reported, as a pulse's metrics, and whether that can count. */
#pragma once
#include "results/readers/load-output.h"
#include "runner/spec/settings.h"

/* Adds to an array of Metric what the user's [metrics] have not put there. */
void load_result_add(const LoadReport *report, GArray *metrics);
/*
 * Judges the latest pulse of @it, whose metrics are complete. With too many failed requests it
 * loses its throughput and latencies; that is an error if it is measured, and else a warning.
 */
bool load_result_judge(const LoadReport *report, const Settings *settings, Iteration *it,
		       GError **error);
