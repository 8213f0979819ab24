#include "collectors/profile/mappings.h"

GArray *mappings_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(Mapping));
}

/* The index of the first that ends after @address. */
static unsigned first_beyond(const GArray *mappings, uint64_t address)
{
	unsigned low = 0, high = mappings->len;

	while (low < high) {
		unsigned middle = low + (high - low) / 2;

		if (g_array_index(mappings, Mapping, middle).end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Makes @address a border between mappings, and gives the index of the first after it. */
static unsigned cut_at(GArray *mappings, uint64_t address)
{
	unsigned index = first_beyond(mappings, address);

	if (index == mappings->len || g_array_index(mappings, Mapping, index).start >= address)
		return index;

	Mapping *lower = &g_array_index(mappings, Mapping, index), upper = *lower;
	upper.offset = mapping_offset(lower, address);
	upper.start = lower->end = address;
	g_array_insert_val(mappings, index + 1, upper);
	return index + 1;
}

void mappings_add(GArray *mappings, const Mapping *mapping)
{
	unsigned first = cut_at(mappings, mapping->start), after = cut_at(mappings, mapping->end);

	g_array_remove_range(mappings, first, after - first);
	g_array_insert_vals(mappings, first, mapping, 1);
}

const Mapping *mappings_find(const GArray *mappings, uint64_t address)
{
	unsigned index = first_beyond(mappings, address);

	if (index == mappings->len || g_array_index(mappings, Mapping, index).start > address)
		return NULL;
	return &g_array_index(mappings, Mapping, index);
}
