/* Named ranges of addresses, whether from a binary, the kernel or a perf map. */
#pragma once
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
/* By their start. Symbols with the same start keep their order. */
void symbols_sort(GArray *symbols);
/* In sorted @symbols, the one that holds @address, or NULL. @name_frame makes its frame. */
const Frame *symbols_find(GArray *symbols, uint64_t address,
			  const Frame *(*name_frame)(const char *name));
