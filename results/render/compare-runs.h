/* What `perfmnt compare` says of one run's variants, or of two runs. */
#pragma once
#include "results/model/run-data.h"

typedef struct {
	/* How the user named it. */
	const char *label;
	const RunData *data;
} LabelledRun;

typedef struct {
	/* The baseline first. With one run, the second's @data is NULL. */
	LabelledRun runs[2];
	/* NULL for the first run's primary. */
	const char *metric;
	/* A fraction; NaN for no gate. */
	double max_regression;
	bool markdown;
} CompareRequest;

/* False if there is nothing to compare. Without a gate, *@passed is true. */
bool compare_runs(const CompareRequest *request, GString *out, bool *passed, GError **error);
