#include "results/spikes/share.h"

#include <glib.h>

uint64_t share_cap(const uint64_t *demands, size_t count, uint64_t budget)
{
	uint64_t low = 0, high = budget;

	while (low < high) {
		uint64_t cap = high - (high - low) / 2, sum = 0;

		for (size_t i = 0; i < count; i++)
			sum += MIN(demands[i], cap);
		if (sum <= budget)
			low = cap;
		else
			high = cap - 1;
	}
	return low;
}
