/* What a load reported, as a pulse's metrics, and whether that can count. */
#pragma once
#include "results/readers/load-output.h"
#include "runner/spec/settings.h"

/*
 * Completes the latest pulse of @it, which has the user's [metrics] and the server's so far, and
 * judges it. With too many failed requests, or figures that cannot be right, it has no throughput
 * and no latencies; that is an error if it is measured, and else a warning. A step
 * of a sweep may overload the server, so its failed requests are neither.
 */
bool load_result_add(const LoadReport *report, const LoadSettings *load, const Settings *settings,
		     Iteration *it, GError **error);
