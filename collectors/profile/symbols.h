/* Named ranges of addresses, whether from a binary, the kernel or a perf map. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "results/flame/frame.h"

typedef struct {
	uint64_t start, end;
	/* Borrowed, and as its source spells it. */
	const char *name;
	/* Made from the name when it is first needed: most symbols are never sampled. */
	const Frame *frame;
} Symbol;

/* Of Symbol. */
GArray *symbols_new(void);
/* In sorted @symbols, the one that holds @address, or NULL. @name_frame makes its frame. */
const Frame *symbols_find(GArray *symbols, uint64_t address,
			  const Frame *(*name_frame)(const char *name));

/* The kernel's functions, from /proc/kallsyms. */
typedef struct kernel_symbols KernelSymbols;

/* Takes @text. */
KernelSymbols *kernel_symbols_parse(GString *text);
KernelSymbols *kernel_symbols_load(void);
/* Accepts NULL. */
void kernel_symbols_free(KernelSymbols *kernel);
/* Whether the kernel hides its addresses from this user. */
bool kernel_symbols_hidden(const KernelSymbols *kernel);
/* "[kernel]" if it has no name. */
const Frame *kernel_symbols_find(KernelSymbols *kernel, uint64_t address);
