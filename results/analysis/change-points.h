/* Where a series of values moved to another level and stayed there. */
#pragma once
#include <glib.h>

/* A level holds for at least this many values. Anything shorter is a spike. */
#define LEVEL_VALUES_MIN 3

typedef struct {
	/* Of the first value on the new level. */
	size_t index;
	/* The two levels, without their spikes. */
	double before, after;
	/* Of @after to @before, with its 95% interval. NaN unless @before is positive. */
	double ratio, low, high;
} ChangePoint;

/* Of ChangePoint, in order. A step of less than the fraction @min_size is left out. */
GArray *change_points_find(const double *values, size_t n, double min_size);
