#include "collectors/profile/symbols.h"

GArray *symbols_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(Symbol));
}

static int by_start(const void *left, const void *right)
{
	const Symbol *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

void symbols_sort(GArray *symbols)
{
	g_array_sort(symbols, by_start);
}

const Frame *symbols_find(GArray *symbols, uint64_t address,
			  const Frame *(*name_frame)(const char *name))
{
	unsigned low = 0, high = symbols->len;

	while (low < high) {
		unsigned middle = low + (high - low) / 2;

		if (g_array_index(symbols, Symbol, middle).start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == 0 || address >= g_array_index(symbols, Symbol, low - 1).end)
		return NULL;

	Symbol *symbol = &g_array_index(symbols, Symbol, low - 1);
	if (!symbol->frame)
		symbol->frame = name_frame(symbol->name);
	return symbol->frame;
}
