#include "results/analysis/statistics.h"

#include <float.h>
#include <math.h>

#define OUTLIER_SAMPLES_MIN 5

void moments_add(Moments *moments, double value)
{
	double step = value - moments->mean;

	moments->n++;
	moments->mean += step / (double)moments->n;
	moments->squares += step * (value - moments->mean);
}

double moments_squared_error(const Moments *moments)
{
	double n = (double)moments->n;

	return n < 2 ? NAN : moments->squares / (n - 1) / n;
}

static double away_from_zero(double value)
{
	return fabs(value) < 1e-300 ? 1e-300 : value;
}

/* The incomplete beta function's continued fraction (DLMF 8.17.22), by Lentz's method. */
static double beta_fraction(double a, double b, double x)
{
	double value = 1, c = 1, d = 0;

	for (int i = 1; i < 100000; i++) {
		double m = floor(i / 2.0);
		double above = i % 2 ? -(a + m) * (a + b + m) : m * (b - m);
		double term = above * x / ((a + i - 1) * (a + i));

		d = 1 / away_from_zero(1 + term * d);
		c = away_from_zero(1 + term / c);
		value *= c * d;
		if (i % 2 && fabs(c * d - 1) < 4 * DBL_EPSILON)
			break;
	}
	return 1 / value;
}

/* P(T > t) is half of I(x; df/2, 1/2) at x = df / (df + t^2). */
static double student_tail(double t, double df, double log_beta)
{
	double a = df / 2, x = df / (df + t * t), y = t * t / (df + t * t);
	double front = exp(-a * log1p(t * t / df) + log(y) / 2 - log_beta);

	if (x < (a + 1) / (a + 2.5))
		return front * beta_fraction(a, 0.5, x) / df;
	return 0.5 - front * beta_fraction(0.5, a, y);
}

static double bisect_t(double tail, double df)
{
	/* At a million degrees of freedom the difference takes ten digits from the terms. */
	double log_beta = (double)(lgammal(df / 2) + lgammal(0.5) - lgammal(df / 2 + 0.5));
	double low = 0, high = 2;

	while (student_tail(high, df, log_beta) > tail) {
		low = high;
		high *= 2;
	}
	while (high - low > 1e-14 * high) {
		double middle = (low + high) / 2;

		if (student_tail(middle, df, log_beta) > tail)
			low = middle;
		else
			high = middle;
	}
	return (low + high) / 2;
}

double student_t_above(double tail, double df)
{
	/* Metric after metric asks for the same one. */
	static _Thread_local struct {
		double tail, df, t;
	} last;

	if (!(df > 0 && isfinite(df) && tail > 0 && tail < 0.5))
		return NAN;
	if (tail != last.tail || df != last.df) {
		last.t = bisect_t(tail, df);
		last.tail = tail;
		last.df = df;
	}
	return last.t;
}

/*
 * The t at which the Bayes factor of a t-test, with a standard normal prior on the effect size,
 * reaches 1 / alpha. That factor is a martingale where there is no effect, so by Ville's inequality
 * it ever gets there with a chance of at most alpha. With u = t^2 / df, it is
 * ((1 + u) / (1 + u / (1 + n)))^((df + 1) / 2) / sqrt(1 + n).
 */
double sequential_t(double alpha, double df, double n)
{
	double root = pow(alpha * alpha / (1 + n), 1 / (df + 1));
	double room = root - 1 / (1 + n);

	return df > 0 && room > 0 ? sqrt(df * (1 - root) / room) : NAN;
}

/* Moves the value of rank @k into place, and none that is smaller after it, in linear time. */
static void select_rank(double *values, ptrdiff_t n, ptrdiff_t k)
{
	ptrdiff_t first = 0, last = n - 1;

	while (first < last) {
		double pivot = values[g_random_int_range((int)first, (int)last + 1)];
		ptrdiff_t i = first, j = last;

		while (i <= j) {
			while (values[i] < pivot)
				i++;
			while (values[j] > pivot)
				j--;
			if (i <= j) {
				double swapped = values[i];

				values[i++] = values[j];
				values[j--] = swapped;
			}
		}
		if (k > j)
			first = i;
		if (k < i)
			last = j;
	}
}

/* With linear interpolation. Reorders @values. */
static double quantile(double *values, size_t n, double share)
{
	double position = share * (double)(n - 1);
	size_t below = (size_t)position;
	double weight = position - (double)below, next = INFINITY;

	select_rank(values, (ptrdiff_t)n, (ptrdiff_t)below);
	if (weight == 0)
		return values[below];
	for (size_t i = below + 1; i < n; i++)
		next = MIN(next, values[i]);
	return values[below] * (1 - weight) + next * weight;
}

/* Tukey's outer fences, but never within 1% of the median: that would flag mere rounding. */
static void describe_order(Statistics *stats, const double *values)
{
	g_autofree double *copy = g_memdup2(values, stats->n * sizeof(*values));

	stats->median = quantile(copy, stats->n, 0.5);
	if (stats->n < OUTLIER_SAMPLES_MIN)
		return;

	double lower = quantile(copy, stats->n, 0.25), upper = quantile(copy, stats->n, 0.75);
	double reach = 3 * (upper - lower), least = fabs(stats->median) / 100;

	stats->low_fence = MIN(lower - reach, stats->median - least);
	stats->high_fence = MAX(upper + reach, stats->median + least);
	for (size_t i = 0; i < stats->n; i++)
		stats->outliers += values[i] < stats->low_fence || values[i] > stats->high_fence;
}

Statistics statistics_describe(const double *values, size_t n)
{
	Statistics stats = { n, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, -INFINITY, INFINITY, 0 };
	long double sum = 0, logs = 0, squares = 0;

	if (n == 0)
		return stats;
	stats.min = stats.max = values[0];
	for (size_t i = 0; i < n; i++) {
		sum += values[i];
		logs += values[i] > 0 ? log(values[i]) : 0;
		stats.min = MIN(stats.min, values[i]);
		stats.max = MAX(stats.max, values[i]);
	}
	/* Rounding must not move the mean of equal values off them. */
	stats.mean = CLAMP((double)(sum / n), stats.min, stats.max);
	if (stats.min > 0)
		stats.geomean = CLAMP(exp((double)(logs / n)), stats.min, stats.max);
	describe_order(&stats, values);
	if (n == 1)
		return stats;

	for (size_t i = 0; i < n; i++)
		squares += (long double)(values[i] - stats.mean) * (values[i] - stats.mean);
	stats.stddev = (double)sqrtl(squares / (n - 1));

	double half = student_t_above(ALPHA / 2, (double)n - 1) * stats.stddev / sqrt((double)n);
	stats.ci95_low = stats.mean - half;
	stats.ci95_high = stats.mean + half;
	return stats;
}

void statistics_put(const Statistics *stats, GString *out,
		    void (*put)(GString *out, const char *name, double value))
{
	put(out, "mean", stats->mean);
	put(out, "stddev", stats->stddev);
	put(out, "min", stats->min);
	put(out, "median", stats->median);
	put(out, "max", stats->max);
	put(out, "geomean", stats->geomean);
	put(out, "ci95_low", stats->ci95_low);
	put(out, "ci95_high", stats->ci95_high);
}

double statistics_margin(const Statistics *stats)
{
	return stats->mean == 0 ? NAN : (stats->ci95_high - stats->mean) / fabs(stats->mean);
}

double statistics_spread(const Statistics *stats)
{
	return stats->n > 1 && stats->min > 0 ? (stats->max - stats->min) / stats->min : NAN;
}
