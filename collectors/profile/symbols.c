#include "collectors/profile/symbols.h"

#include <string.h>

#include "util/io.h"

/* A function ends where the next symbol starts, but the last of a module has no next. */
#define KERNEL_FUNCTION_BYTES_MAX 65536

struct kernel_symbols {
	GString *text;
	GArray *symbols;
	const Frame *unnamed;
};

GArray *symbols_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(Symbol));
}

static int by_start(const void *left, const void *right)
{
	const Symbol *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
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

/* "ffffffff81000000 T name", perhaps followed by a tab and "[module]". */
static void add_kallsyms_line(GArray *symbols, char *line)
{
	char *rest;
	Symbol symbol = { .start = g_ascii_strtoull(line, &rest, 16) };

	if (symbol.start == 0 || strnlen(rest, 4) < 4 || !strchr("tTwW", rest[1]))
		return;
	*strchrnul(rest + 3, '\t') = '\0';
	symbol.name = rest + 3;
	symbol.end = symbol.start + MIN(KERNEL_FUNCTION_BYTES_MAX, UINT64_MAX - symbol.start);
	g_array_append_val(symbols, symbol);
}

KernelSymbols *kernel_symbols_parse(GString *text)
{
	KernelSymbols *kernel = g_new(KernelSymbols, 1);

	*kernel = (KernelSymbols){ text, symbols_new(), frame_note("kernel") };
	for (char *line = text->str, *end; (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';
		add_kallsyms_line(kernel->symbols, line);
	}
	g_array_sort(kernel->symbols, by_start);
	return kernel;
}

KernelSymbols *kernel_symbols_load(void)
{
	GString *text = io_read_at(AT_FDCWD, "/proc/kallsyms", 256 << 20, NULL);

	return kernel_symbols_parse(text ? text : g_string_new(NULL));
}

void kernel_symbols_free(KernelSymbols *kernel)
{
	if (!kernel)
		return;
	g_string_free(kernel->text, TRUE);
	g_array_unref(kernel->symbols);
	g_free(kernel);
}

bool kernel_symbols_hidden(const KernelSymbols *kernel)
{
	return kernel->symbols->len == 0;
}

static const Frame *name_kernel_frame(const char *name)
{
	return frame_get(FRAME_KERNEL, name);
}

const Frame *kernel_symbols_find(KernelSymbols *kernel, uint64_t address)
{
	const Frame *frame = symbols_find(kernel->symbols, address, name_kernel_frame);

	return frame ? frame : kernel->unnamed;
}
