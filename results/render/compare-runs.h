/* What `perfmnt compare` says of one run's variants, or of two runs. */
#pragma once
#include "results/analysis/gate.h"

typedef struct {
	/* Both have a label. @earlier is NULL to compare the variants of @run. */
	const RunData *run, *earlier;
	/* Ends with NULL. May be NULL, for the primary of the first run. */
	const char *const *metrics;
	/* Of Limit. May be empty. */
	const GArray *limits;
	/* A fraction, or NaN. */
	double max_regression;
	bool markdown;
} CompareRequest;

/* False if there is nothing to compare. Without any limit, *@outcome is GATE_PASS. */
bool compare_runs(const CompareRequest *request, GString *out, GateOutcome *outcome,
		  GError **error);
