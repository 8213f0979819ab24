#include "results/spikes/durations.h"

#include <glib.h>
#include <math.h>

#define PARTS_PER_PERCENT 1000000
#define PARTS (UINT64_C(100) * PARTS_PER_PERCENT)

/* Moves the values below @limit to the front, without a branch to mispredict, and counts them. */
static size_t partition(uint64_t *values, size_t count, uint64_t limit)
{
	size_t below = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t value = values[i];

		values[i] = values[below];
		values[below] = value;
		below += value < limit;
	}
	return below;
}

/* Quickselect. The pivot is random, so that no pattern in a trace makes it slow. */
uint64_t durations_select(uint64_t *values, size_t count, size_t index)
{
	while (count > 1) {
		uint64_t pivot = values[g_random_int() % count];
		size_t below = partition(values, count, pivot);

		if (index < below) {
			count = below;
			continue;
		}
		/* Only the least value as the pivot leaves nothing below: shed all its copies. */
		if (below == 0) {
			below = partition(values, count, pivot + 1);
			if (index < below)
				return pivot;
		}
		values += below;
		count -= below;
		index -= below;
	}
	return values[0];
}

Percentile durations_percentile(uint64_t *values, size_t count, double percent)
{
	/* In integers: 99.9% of 1000 has to be 999, and not a hair less. */
	uint64_t rank = (count - 1) * (uint64_t)llround(percent * PARTS_PER_PERCENT);
	size_t index = rank / PARTS;
	uint64_t lower = durations_select(values, count, index), upper = UINT64_MAX;

	if (rank % PARTS == 0)
		return (Percentile){ (double)lower, lower };
	for (size_t i = index + 1; i < count; i++)
		upper = MIN(upper, values[i]);
	return (Percentile){
		(double)lower + (double)(upper - lower) * (double)(rank % PARTS) / PARTS,
		lower,
	};
}
