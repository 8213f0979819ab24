/* The steps of loads that have a `rate`, over all measured iterations. */
#pragma once
#include "results/model/run-data.h"
#include "results/readers/load/tool.h"

#define STEPS_PATH "tables/steps.tsv"

typedef struct {
	const char *variant, *load;
	double target_rps;
	/* How many iterations have the step, and in how many of them it held. */
	uint64_t iterations, held;
	/* Means over those of them that have a value, or NaN. */
	double throughput_rps, errors, latency_seconds[LATENCY_COUNT];
} StepRow;

/* A new array of StepRow in the order of the pulses, which borrows from @variant. */
GArray *steps_list(const VariantData *variant);
/* Whether any variant has steps. */
bool steps_exist(const RunData *data);
/* The table at STEPS_PATH. */
void steps_render(const RunData *data, GString *out);
