/* An iteration's time series, which is thinned as it grows. */
#pragma once
#include "results/model/iteration.h"

/* For many CPUs and events, this limit comes before SERIES_STEPS_MAX. */
#define SERIES_POINTS_MAX 1000000

/* All zeros at the start of an iteration. */
typedef struct {
	uint64_t samples;
	unsigned steps;
	/* Each thinning halves the share of the samples that become steps. */
	unsigned thinnings;
} Series;

/* Takes a step from what @it holds now, unless thinning skips it. The @last is never skipped. */
void series_sample(Series *series, Iteration *it, uint64_t time_ns, bool last);
