/* A runtime's perf map, and /proc/kallsyms: ranges never overlap, and each has a clean name. */
#include "collectors/profile/perf-map.h"

#include "collectors/profile/symbols.h"
#include "tests/fuzz/fuzz.h"

static void check_frame(const Frame *frame)
{
	g_assert_nonnull(frame);

	g_autoptr(GString) name = g_string_new(frame->name);
	g_assert_cmpuint(name->len, >, 0);
	g_assert_cmpuint(name->len, <=, FRAME_NAME_MAX);
	g_assert_null(strpbrk(name->str, ";\t\n"));
	fuzz_assert_printable(name);
}

void fuzz_one(const char *data, size_t size)
{
	g_autoptr(PerfMap) map = perf_map_parse(g_string_new_len(data, (gssize)size));
	KernelSymbols *kernel = kernel_symbols_parse(g_string_new_len(data, (gssize)size));
	g_autofree char *text = fuzz_text(data, size);
	uint64_t end = 0;

	for (unsigned i = 0; i < map->symbols->len; i++) {
		const Symbol *symbol = &g_array_index(map->symbols, Symbol, i);

		g_assert_cmpuint(symbol->start, >=, end);
		if (symbol->start > end)
			g_assert_null(perf_map_find(map, end));
		end = symbol->end;
		check_frame(perf_map_find(map, symbol->start));
		g_assert_true(perf_map_find(map, symbol->start) == perf_map_find(map, end - 1));
	}
	check_frame(kernel_symbols_find(kernel, g_ascii_strtoull(text, NULL, 16)));
	kernel_symbols_free(kernel);
}
