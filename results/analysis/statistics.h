/* Descriptions of samples, and Student's t. What is not defined for the samples is NaN. */
#pragma once
#include <glib.h>
#include <stddef.h>

/* One minus the confidence of every interval. */
#define ALPHA 0.05

/* A running mean and variance, by Welford's method. Starts as all zeros. */
typedef struct {
	size_t n;
	double mean, squares;
} Moments;

typedef struct {
	size_t n;
	double mean, stddev, min, median, max, geomean, ci95_low, ci95_high;
	/* A value outside these is an outlier. It still counts in everything above. */
	double low_fence, high_fence;
	size_t outliers;
} Statistics;

void moments_add(Moments *moments, double value);
/* The square of the mean's standard error. NaN below two values. */
double moments_squared_error(const Moments *moments);

/* The t that a share @tail, below a half, of the distribution lies above. @df may be fractional. */
double student_t_above(double tail, double df);

/*
 * What takes t's place in a confidence sequence: the intervals after every number @n of samples
 * all hold together with a chance of 1 - @alpha. NaN while there are too few for any.
 */
double sequential_t(double alpha, double df, double n);

Statistics statistics_describe(const double *values, size_t n);
/* Calls @put for each from `mean` to `ci95_high`, with its name in the run's files. */
void statistics_put(const Statistics *stats, GString *out,
		    void (*put)(GString *out, const char *name, double value));
/* Half of the interval's width, as a fraction of the mean. */
double statistics_margin(const Statistics *stats);
/* (max - min) / min, if all values are positive. */
double statistics_spread(const Statistics *stats);
