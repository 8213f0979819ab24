/* From the pulses of an iteration to its own metrics. */
#pragma once
#include "runner/spec/settings.h"

/* Fails if its primary metric is throughput_rps or max_rate_rps, and it is left without that. */
bool pulse_means_take(const Settings *settings, Iteration *it, GError **error);
