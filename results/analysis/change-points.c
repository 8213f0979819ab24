/*
 * Spikes are set aside by a running median. Seeded binary segmentation (Kovacs, Li, Buhlmann and
 * Munk) then proposes steps in O(n log n), and the weakest is dropped until each passes a t-test.
 */
#include "results/analysis/change-points.h"

#include <math.h>
#include <stdbool.h>

#include "results/analysis/statistics.h"

/* The chance that a series with no step gets one, shared out over its positions. */
#define FALSE_ALARM 0.01
/* In standard deviations: a spike's distance from its neighbours, and a proposed step's size. */
#define SPIKE_DISTANCE 3.0
#define PROPOSAL_SCORE 3.5
#define WINDOW (2 * LEVEL_VALUES_MIN - 1)
/* Up to this many values, the t-test alone keeps two spikes in a row from passing for a level. */
#define SHORT_SERIES_MAX 10

typedef struct {
	/* The values, or their logarithms if all are positive, less @offset. */
	double *all, offset;
	size_t total;
	bool logarithmic;
	double noise;
	/* Those that are no spikes: their places in @all, and their running sums from 0. */
	size_t *places, count;
	double *sums, *squares;
} Signal;

static void signal_clear(Signal *signal)
{
	g_free(signal->all);
	g_free(signal->places);
	g_free(signal->sums);
	g_free(signal->squares);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Signal, signal_clear)

/* A standard deviation from the differences of neighbours, which few steps and spikes touch. */
static double estimate_noise(const double *values, size_t n)
{
	g_autofree double *gaps = g_new(double, n - 1);

	for (size_t i = 0; i + 1 < n; i++)
		gaps[i] = fabs(values[i + 1] - values[i]);

	Statistics stats = statistics_describe(gaps, n - 1);

	/* The factors are those of normal noise. Counts often repeat, and then the median is 0. */
	return stats.median > 0 ? stats.median / 0.954 : stats.mean / 1.128;
}

static double median_around(const Signal *signal, size_t index)
{
	size_t first = MIN(MAX(index, WINDOW / 2) - WINDOW / 2, signal->total - WINDOW);
	double sorted[WINDOW];

	for (size_t i = 0; i < WINDOW; i++) {
		size_t at = i;

		for (; at > 0 && sorted[at - 1] > signal->all[first + i]; at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = signal->all[first + i];
	}
	return sorted[WINDOW / 2];
}

static void signal_init(Signal *signal, const double *values, size_t n, bool drop_spikes)
{
	*signal = (Signal){
		.all = g_new(double, n),
		.total = n,
		.logarithmic = true,
		.places = g_new(size_t, n),
		.sums = g_new0(double, n + 1),
		.squares = g_new0(double, n + 1),
	};
	for (size_t i = 0; i < n; i++)
		signal->logarithmic &= values[i] > 0;
	signal->offset = signal->logarithmic ? log(values[0]) : values[0];
	for (size_t i = 0; i < n; i++)
		signal->all[i] =
			(signal->logarithmic ? log(values[i]) : values[i]) - signal->offset;
	signal->noise = estimate_noise(signal->all, n);
	for (size_t i = 0; i < n; i++) {
		double value = signal->all[i];

		if (drop_spikes &&
		    fabs(value - median_around(signal, i)) > SPIKE_DISTANCE * signal->noise)
			continue;
		signal->sums[signal->count + 1] = signal->sums[signal->count] + value;
		signal->squares[signal->count + 1] = signal->squares[signal->count] + value * value;
		signal->places[signal->count++] = i;
	}
}

/* From here on a range is of the values that are no spikes, and ends before @end. */
static double mean_of(const Signal *signal, size_t start, size_t end)
{
	return (signal->sums[end] - signal->sums[start]) / (double)(end - start);
}

/* The sum of squared distances from the mean. */
static double scatter_of(const Signal *signal, size_t start, size_t end)
{
	double sum = signal->sums[end] - signal->sums[start];

	return MAX(signal->squares[end] - signal->squares[start] -
			   sum * sum / (double)(end - start),
		   0);
}

/* A range cut in two, and by how much that lessens its scatter. */
typedef struct {
	size_t start, cut, end;
	double gain;
} Split;

static Split best_split(const Signal *signal, size_t start, size_t end)
{
	Split best = { start, start + LEVEL_VALUES_MIN, end, 0 };
	double mean = mean_of(signal, start, end), length = (double)(end - start);

	for (size_t cut = best.cut; cut + LEVEL_VALUES_MIN <= end; cut++) {
		double left = (double)(cut - start);
		double excess = signal->sums[cut] - signal->sums[start] - left * mean;
		double gain = excess * excess * length / (left * (length - left));

		if (gain > best.gain)
			best = (Split){ start, cut, end, gain };
	}
	return best;
}

static int by_falling_gain(const void *a, const void *b)
{
	const Split *x = a, *y = b;

	return (x->gain < y->gain) - (x->gain > y->gain);
}

/* The best split of each of a set of overlapping ranges of every scale, if it stands out. */
static GArray *find_splits(const Signal *signal)
{
	GArray *splits = g_array_new(FALSE, FALSE, sizeof(Split));
	double least = pow(PROPOSAL_SCORE * signal->noise, 2);

	for (size_t length = signal->count; length / 2 >= LEVEL_VALUES_MIN;
	     length = length * 2 / 3) {
		for (size_t start = 0, end = 0; end < signal->count; start += length / 2) {
			end = MIN(start + length, signal->count);

			Split split = best_split(signal, end - length, end);

			if (split.gain > least)
				g_array_append_val(splits, split);
		}
	}
	g_array_sort(splits, by_falling_gain);
	return splits;
}

#define BOUND(bounds, i) g_array_index(bounds, size_t, i)

/* Of size_t: where each level starts, and then where the last one ends. */
static GArray *propose_bounds(const Signal *signal)
{
	g_autoptr(GArray) splits = find_splits(signal);
	GArray *bounds = g_array_new(FALSE, FALSE, sizeof(size_t));

	g_array_append_vals(bounds, (size_t[]){ 0, signal->count }, 2);
	for (unsigned i = 0; i < splits->len; i++) {
		const Split *split = &g_array_index(splits, Split, i);
		unsigned next = 1;

		while (BOUND(bounds, next) <= split->start)
			next++;
		/* A range with a bound in it owes its gain to that one. */
		if (BOUND(bounds, next) >= split->end)
			g_array_insert_val(bounds, next, split->cut);
	}
	return bounds;
}

static void move_to_best_cut(const Signal *signal, GArray *bounds, unsigned i)
{
	if (i > 0 && i + 1 < bounds->len)
		BOUND(bounds, i) =
			best_split(signal, BOUND(bounds, i - 1), BOUND(bounds, i + 1)).cut;
}

static double degrees_of_freedom(const Signal *signal, const GArray *bounds)
{
	return (double)(signal->count - (bounds->len - 1));
}

static double variance_within_levels(const Signal *signal, const GArray *bounds)
{
	double scatter = 0;

	for (unsigned i = 1; i < bounds->len; i++)
		scatter += scatter_of(signal, BOUND(bounds, i - 1), BOUND(bounds, i));
	return scatter / degrees_of_freedom(signal, bounds);
}

typedef struct {
	double before, after, standard_error;
} LevelStep;

/* A noisy stretch is held to its own variance, and a quiet one still to that of the whole. */
static LevelStep step_at(const Signal *signal, const GArray *bounds, unsigned i, double variance)
{
	size_t start = BOUND(bounds, i - 1), cut = BOUND(bounds, i), end = BOUND(bounds, i + 1);
	double left = (double)(cut - start), right = (double)(end - cut);
	double own = (scatter_of(signal, start, cut) + scatter_of(signal, cut, end)) /
		     (left + right - 2);

	return (LevelStep){ mean_of(signal, start, cut), mean_of(signal, cut, end),
			    sqrt(MAX(variance, own) * (1 / left + 1 / right)) };
}

/* Student's t, or 0 for a step that is too small to matter. */
static double score(const Signal *signal, LevelStep step, double min_size)
{
	double size = fabs(step.after - step.before);
	double least = signal->logarithmic ? log1p(min_size)
					   : min_size * fabs(step.before + signal->offset);

	return size > least ? size / step.standard_error : 0;
}

static void drop_weak_bounds(const Signal *signal, GArray *bounds, double min_size)
{
	double needed = student_t_above(FALSE_ALARM / 2 / (double)signal->count,
					degrees_of_freedom(signal, bounds));

	for (;;) {
		double variance = variance_within_levels(signal, bounds), lowest = needed;
		unsigned weakest = 0;

		for (unsigned i = 1; i + 1 < bounds->len; i++) {
			double t = score(signal, step_at(signal, bounds, i, variance), min_size);

			if (t < lowest) {
				lowest = t;
				weakest = i;
			}
		}
		if (!weakest)
			return;
		g_array_remove_index(bounds, weakest);
		move_to_best_cut(signal, bounds, weakest - 1);
		move_to_best_cut(signal, bounds, weakest);
	}
}

/* Values just before the cut may have been taken for spikes because they are on the new level. */
static size_t first_on_new_level(const Signal *signal, size_t cut, LevelStep step)
{
	size_t first = signal->places[cut];

	for (size_t i = first - 1; i > signal->places[cut - 1]; i--) {
		double distance = fabs(signal->all[i] - step.after);

		if (distance <
		    MIN(fabs(signal->all[i] - step.before), SPIKE_DISTANCE * signal->noise))
			first = i;
	}
	return first;
}

static double unscale(const Signal *signal, double value)
{
	return signal->logarithmic ? exp(value + signal->offset) : value + signal->offset;
}

static ChangePoint describe(const Signal *signal, size_t cut, LevelStep step, double t)
{
	double before = unscale(signal, step.before), base = before > 0 ? before : NAN;

	return (ChangePoint){
		.index = first_on_new_level(signal, cut, step),
		.before = before,
		.after = unscale(signal, step.after),
		.ratio = unscale(signal, step.after) / base,
		.low = unscale(signal, step.after - t * step.standard_error) / base,
		.high = unscale(signal, step.after + t * step.standard_error) / base,
	};
}

static GArray *find_changes(const double *values, size_t n, double min_size, bool drop_spikes)
{
	GArray *changes = g_array_new(FALSE, FALSE, sizeof(ChangePoint));
	g_auto(Signal) signal = { 0 };

	if (n / 2 < LEVEL_VALUES_MIN)
		return changes;
	signal_init(&signal, values, n, drop_spikes);

	g_autoptr(GArray) bounds = propose_bounds(&signal);

	if (bounds->len == 2)
		return changes;
	for (unsigned i = 1; i < bounds->len; i++)
		move_to_best_cut(&signal, bounds, i);
	drop_weak_bounds(&signal, bounds, min_size);

	double variance = variance_within_levels(&signal, bounds);
	double t = student_t_above(ALPHA / 2, degrees_of_freedom(&signal, bounds));

	for (unsigned i = 1; i + 1 < bounds->len; i++) {
		ChangePoint change = describe(&signal, BOUND(bounds, i),
					      step_at(&signal, bounds, i, variance), t);

		g_array_append_val(changes, change);
	}
	return changes;
}

GArray *change_points_find(const double *values, size_t n, double min_size)
{
	GArray *changes = find_changes(values, n, min_size, true);

	if (changes->len > 0 || n > SHORT_SERIES_MAX)
		return changes;
	/* So few values may understate their noise, and a level then loses its own as spikes. */
	g_array_unref(changes);
	return find_changes(values, n, min_size, false);
}
