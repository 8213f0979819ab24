/*
 * Stopping at the first narrow interval favours samples that happen to lie close together, and
 * so gives intervals that are too narrow. Running as many rounds again dilutes that luck.
 */
#include "results/analysis/stopping.h"

#include <glib.h>
#include <math.h>

#include "results/analysis/gate.h"
#include "results/analysis/statistics.h"

/* The normal quantile, which Student's t never falls below. */
#define T_LEAST 1.959963984540054

/* The budget does not end an undecided gate sooner: with fewer, it may have no intervals at all. */
#define GATED_ROUNDS_MIN 8

struct stopping {
	unsigned variants, min_rounds, max_rounds;
	double precision;
	uint64_t budget_ns;
	/* Twice the round in which the precision was reached; until then 0. */
	unsigned goal;
	unsigned planned;
	/* The run whose gate decides, or NULL; and the round of the next look at it. */
	const RunData *gated;
	unsigned next_look;
	Moments moments[];
};

Stopping *stopping_new(unsigned variants, unsigned min_rounds, unsigned max_rounds,
		       double precision, uint64_t budget_ns)
{
	Stopping *stopping = g_malloc0(sizeof(Stopping) + variants * sizeof(Moments));

	stopping->variants = variants;
	stopping->min_rounds = MIN(min_rounds, max_rounds);
	stopping->max_rounds = max_rounds;
	stopping->precision = precision;
	stopping->budget_ns = budget_ns;
	stopping->planned = stopping->min_rounds;
	return stopping;
}

void stopping_free(Stopping *stopping)
{
	g_free(stopping);
}

void stopping_follow_gate(Stopping *stopping, const RunData *data)
{
	stopping->gated = data->criteria.limits->len ? data : NULL;
}

void stopping_add(Stopping *stopping, unsigned variant, double value)
{
	g_assert(variant < stopping->variants);
	if (isfinite(value))
		moments_add(&stopping->moments[variant], value);
}

/* The widest interval, as a multiple of the width that is asked for. */
static double widest_interval(const Stopping *stopping, bool exact)
{
	double widest = 0;

	for (unsigned i = 0; i < stopping->variants; i++) {
		const Moments *moments = &stopping->moments[i];

		if (moments->n < 2)
			return INFINITY;

		double t = exact ? student_t_above(ALPHA / 2, (double)moments->n - 1) : T_LEAST;
		double half = t * sqrt(moments_squared_error(moments));
		if (half > 0)
			widest = MAX(widest, half / fabs(moments->mean * stopping->precision));
	}
	return widest;
}

/* Infinite while nothing can be said. */
static double rounds_for_precision(Stopping *stopping, unsigned rounds)
{
	if (stopping->goal)
		return stopping->goal;

	/* The exact quantile is worth its time only once the answer may be yes. */
	double width = widest_interval(stopping, false);
	if (rounds >= stopping->min_rounds && width <= 1 && widest_interval(stopping, true) <= 1) {
		stopping->goal = 2 * rounds;
		return stopping->goal;
	}
	return 2 * MAX(ceil(rounds * width * width), MAX(rounds + 1, stopping->min_rounds));
}

/*
 * Looks are valid at any time. As each reads all the samples, they come a twentieth further apart
 * each time. Grouped variants cannot be compared before the last has run, and use all their time.
 */
static double rounds_for_gate(Stopping *stopping, unsigned rounds)
{
	if (!stopping->gated->criteria.sequential ||
	    rounds < MAX(stopping->next_look, stopping->min_rounds))
		return INFINITY;

	g_autoptr(Gate) gate = gate_of_run(stopping->gated);
	stopping->next_look = rounds + rounds / 20;
	return gate->so_far == GATE_UNDECIDED ? INFINITY : (double)rounds;
}

bool stopping_wants_more(Stopping *stopping, unsigned rounds, uint64_t elapsed_ns)
{
	if (rounds == 0)
		return stopping->max_rounds > 0;

	double wanted =
		(stopping->gated ? rounds_for_gate : rounds_for_precision)(stopping, rounds);
	double affordable = (double)stopping->budget_ns * rounds / (double)MAX(elapsed_ns, 1);

	if (stopping->gated && stopping->gated->criteria.sequential)
		affordable = MAX(affordable, GATED_ROUNDS_MIN);

	double planned = CLAMP(MIN(wanted, affordable), stopping->min_rounds, stopping->max_rounds);

	stopping->planned = MAX((unsigned)planned, rounds);
	return stopping->planned > rounds;
}

unsigned stopping_planned(const Stopping *stopping)
{
	return stopping->planned;
}
