/* The executable memory of one process. */
#pragma once
#include "collectors/profile/binary.h"

typedef struct {
	uint64_t start, end, offset;
	/* NULL for code that was made at run time. */
	Binary *binary;
} Mapping;

/* Of Mapping, in order. */
GArray *mappings_new(void);
/* Replaces whatever was at its addresses. */
void mappings_add(GArray *mappings, const Mapping *mapping);
/* NULL if nothing there is executable. */
const Mapping *mappings_find(const GArray *mappings, uint64_t address);

static inline uint64_t mapping_offset(const Mapping *mapping, uint64_t address)
{
	return address - mapping->start + mapping->offset;
}
