/* Loads at a given rate: whether each pulse held, and the highest rate that did. */
#pragma once
#include "runner/spec/settings.h"

/* The command of the load's pulse at @index, with {rate} replaced. The caller owns it. */
char *sweep_command(const LoadSettings *load, unsigned index, GError **error);
/*
 * Gives that pulse, the latest of @it, its target_rps and step_held. Fails if the metric of `hold`
 * was not measured; @advice, which may be NULL, then says why.
 */
bool sweep_judge_step(const LoadSettings *load, unsigned index, Iteration *it, const char *advice,
		      GError **error);
/*
 * After the last pulse: sets max_rate_rps, and throughput_rps to what was achieved at it. Fails if
 * no rate held, and that is the primary metric.
 */
bool sweep_conclude(const Settings *settings, Iteration *it, GError **error);
