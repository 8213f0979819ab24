/* Go's table of functions: every name lies within it, and no range is empty. */
#include "collectors/profile/go-symbols.h"

#include <string.h>

#include "tests/fuzz/fuzz.h"

void fuzz_one(const char *data, size_t size)
{
	g_autoptr(GArray) symbols = go_symbols_parse(data, size, size % 2 ? 0x401000 : 0);

	for (unsigned i = 0; i < symbols->len; i++) {
		const Symbol *symbol = &g_array_index(symbols, Symbol, i);

		g_assert_cmpuint(symbol->start, <, symbol->end);
		g_assert_true(symbol->name >= data &&
			      symbol->name + strlen(symbol->name) < data + size);
	}
}
