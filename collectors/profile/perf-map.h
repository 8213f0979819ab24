/* A runtime's names for the code that it has compiled: lines of "START SIZE name", in hex. */
#pragma once
#include <stdbool.h>

#include "collectors/profile/symbols.h"

#define PERF_MAP_BYTES_MAX (512 << 20)

typedef struct {
	GString *text;
	GArray *symbols;
	/* Lines that were skipped, and the number of the first. */
	unsigned malformed, first_malformed;
} PerfMap;

/*
 * Takes @text. Where lines overlap, the later wins. An unfinished last line is ignored. If over a
 * tenth of the lines are malformed, none is believed.
 */
PerfMap *perf_map_parse(GString *text);
/* Accepts NULL. */
void perf_map_free(PerfMap *map);
/* Or NULL. The name loses whatever would split one function up, in a run or between two. */
const Frame *perf_map_find(PerfMap *map, uint64_t address);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfMap, perf_map_free)
