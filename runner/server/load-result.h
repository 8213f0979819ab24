/* What a load reported, as a pulse's metrics, and whether that can count. */
#pragma once
#include "results/readers/load-output.h"
#include "runner/spec/settings.h"

/* Whether [metrics] has a pattern for @name. */
bool settings_has_metric(const Settings *settings, const char *name);
/*
 * Completes the latest pulse of @it, which has the user's [metrics] and the server's so far, and
 * judges it. With too many failed requests, or figures that cannot be right, it has no throughput
 * and no latencies; that is an error if it is measured, and else a warning.
 */
bool load_result_add(const LoadReport *report, const Settings *settings, Iteration *it,
		     GError **error);
