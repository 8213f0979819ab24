/* From the pulses of an iteration to its own metrics. */
#pragma once
#include "runner/spec/settings.h"

/* Fails if that leaves it without a throughput which is its primary metric. */
bool pulse_means_take(const Settings *settings, Iteration *it, GError **error);
