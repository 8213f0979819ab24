#include "runner/server/validity.h"

#include <math.h>

#include "util/clock.h"
#include "util/units.h"

/* A warm JVM still compiles now and then. Of the server's CPU time in the pulse: */
#define COMPILING_SHARE 0.02
#define COMPILING_SECONDS_MIN 0.01
/* Beside one busy thread, a compiler waits as long as it runs. Beyond twice that it starves. */
#define STARVED_WAIT_PER_RUN 2.0
#define STARVED_SHARE_OF_PULSE 0.1
#define CLIMBING_RATIO 1.05
#define SATURATED_SHARE 0.9

/* Every comparison below is false for NaN, so what was not measured raises nothing. */

static const Pulse *pulse_at(const Iteration *it, unsigned index)
{
	return &g_array_index(it->pulses, Pulse, index);
}

static double value_at(const Iteration *it, unsigned index, const char *metric)
{
	return metrics_get(pulse_at(it, index)->metrics, metric);
}

static double seconds_at(const Iteration *it, unsigned index)
{
	return ns_to_seconds(pulse_at(it, index)->end_ns - pulse_at(it, index)->start_ns);
}

static void check_compiling(Iteration *it, unsigned index)
{
	double jit = value_at(it, index, METRIC_JIT_CPU);
	double share = jit / value_at(it, index, METRIC_CPU);

	if (jit >= COMPILING_SECONDS_MIN && share > COMPILING_SHARE)
		iteration_warn(
			it, "jit-compiling",
			"the JIT was still compiling in measured pulse %u: %s, %.0f%% of the "
			"server's CPU time; warm up with more or longer pulses",
			index + 1, units_seconds(jit).text, 100 * fmin(share, 1));
}

static void check_starved(Iteration *it, unsigned index)
{
	double ran = value_at(it, index, METRIC_JIT_CPU);
	double waited = value_at(it, index, METRIC_JIT_PREEMPTED);

	if (waited > STARVED_WAIT_PER_RUN * ran &&
	    waited > STARVED_SHARE_OF_PULSE * seconds_at(it, index))
		iteration_warn(it, "jit-starved",
			       "the JIT was starved in measured pulse %u: its threads ran for %s "
			       "and waited %s for a CPU; warm up with fewer clients, or give the "
			       "server more cpus",
			       index + 1, units_seconds(ran).text, units_seconds(waited).text);
}

static void check_load(Iteration *it, unsigned index)
{
	double load = value_at(it, index, "load_busy_ratio");
	double server = value_at(it, index, METRIC_CPU) /
			(seconds_at(it, index) * cpu_list_count(&it->cpus));

	if (load >= SATURATED_SHARE && !(server >= SATURATED_SHARE))
		iteration_warn(
			it, "load-bottleneck",
			"the load generator was the bottleneck in measured pulse %u: it was "
			"busy %.0f%% of the time, so the server may be able to do more; give "
			"[load %s] more threads or cpus",
			index + 1, 100 * load, pulse_at(it, index)->load);
}

/*
 * Only pulses of one load can be compared. They are climbing if each later measured one beats
 * all up to the first measured one (or, if that is the last, all before it), and the last does so
 * clearly. Mere noise seldom has that shape.
 */
static void check_climbing(Iteration *it, unsigned last)
{
	const char *load = pulse_at(it, last)->load;
	unsigned first = last, best;

	while (first > 0 && pulse_at(it, first - 1)->load == load)
		first--;

	unsigned later = first + 1;
	for (best = first; later < last && !pulse_at(it, later - 1)->measured; later++)
		if (!(value_at(it, later, METRIC_THROUGHPUT) <=
		      value_at(it, best, METRIC_THROUGHPUT)))
			best = later;

	double before = value_at(it, best, METRIC_THROUGHPUT);
	for (; later < last; later++)
		if (!(value_at(it, later, METRIC_THROUGHPUT) > before))
			return;

	double ratio = value_at(it, last, METRIC_THROUGHPUT) / before;
	if (ratio > CLIMBING_RATIO)
		iteration_warn(it, "throughput-climbing",
			       "throughput was still climbing: measured pulse %u is %.0f%% above "
			       "pulse %u; raise `repeat` in [load %s] until it levels off",
			       last + 1, 100 * (ratio - 1), best + 1, load);
}

void validity_check(Iteration *it)
{
	for (unsigned i = 0; i < it->pulses->len; i++) {
		if (!pulse_at(it, i)->measured)
			continue;
		check_compiling(it, i);
		check_starved(it, i);
		check_load(it, i);
		/* A load with a `rate` sets its own throughput. */
		if (!isnan(value_at(it, i, METRIC_TARGET_RATE)))
			continue;
		if (i + 1 == it->pulses->len || pulse_at(it, i + 1)->load != pulse_at(it, i)->load)
			check_climbing(it, i);
	}
}
