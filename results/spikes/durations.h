/* Exact statistics of very many durations, in linear time. Both functions reorder the values. */
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef struct {
	/* Interpolated linearly between the two nearest values. */
	double value;
	/* The lower of those two: a duration exceeds @value exactly if it exceeds this. */
	uint64_t floor;
} Percentile;

/* The value that would be at @index if they were sorted. */
uint64_t durations_select(uint64_t *values, size_t count, size_t index);
/* @percent is from 0 to 100, and is exact to six decimals. */
Percentile durations_percentile(uint64_t *values, size_t count, double percent);
