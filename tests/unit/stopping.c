#include "results/analysis/stopping.h"

#include <math.h>

#include "results/analysis/comparison.h"
#include "util/clock.h"

#define BUDGET_NS (10 * NS_PER_S)

/* The rounds that one variant gets, if its values go @swing below and above 1 in turn. */
static unsigned count_rounds(double swing, unsigned max_rounds, uint64_t round_ns)
{
	Stopping *stopping = stopping_new(1, 5, max_rounds, 0.01, BUDGET_NS);
	unsigned rounds = 0;

	do {
		stopping_add(stopping, 0, rounds % 2 ? 1 + swing : 1 - swing);
		rounds++;
		g_assert_cmpuint(stopping_planned(stopping), >=, rounds);
	} while (stopping_wants_more(stopping, rounds, rounds * round_ns));
	g_assert_cmpuint(stopping_planned(stopping), ==, rounds);
	stopping_free(stopping);
	return rounds;
}

static void runs_as_many_again_after_the_precision(void)
{
	g_assert_cmpuint(count_rounds(0, 1000, NS_PER_MS), ==, 10);
	/* t * 0.03 / sqrt(n - 1) is 0.01014 at n = 37, and 0.00999 at n = 38. */
	g_assert_cmpuint(count_rounds(0.03, 1000, NS_PER_MS), ==, 76);
}

static void keeps_to_the_budget_and_the_limits(void)
{
	g_assert_cmpuint(count_rounds(0.5, 1000, 300 * NS_PER_MS), ==, 33);
	g_assert_cmpuint(count_rounds(0.5, 1000, 60 * NS_PER_S), ==, 5);
	g_assert_cmpuint(count_rounds(0.5, 20, NS_PER_MS), ==, 20);
	g_assert_cmpuint(count_rounds(NAN, 1000, NS_PER_S), ==, 10);
}

/* A made-up machine. Each figure is a share of the command's time. */
typedef struct {
	unsigned variants;
	double seconds, noise;
	/* With each iteration: a steady change, a random step, and the chance of a stall. */
	double trend, wander, stalls;
	/* How much slower the later variants really are. */
	double difference;
	bool grouped;
} Scenario;

typedef struct {
	const Scenario *scenario;
	GRand *random;
	RunData *data;
	Stopping *stopping;
	double level, elapsed_seconds;
} Trial;

static double normal(GRand *random)
{
	double radius = sqrt(-2 * log(1 - g_rand_double(random)));

	return radius * cos(2 * G_PI * g_rand_double(random));
}

static void simulate_iteration(Trial *trial, unsigned index, unsigned round)
{
	const Scenario *scenario = trial->scenario;
	const VariantData *variant = trial->data->variants->pdata[index];
	g_autoptr(Iteration) it =
		iteration_new(trial->data->iterations + 1, variant->name, KIND_MEASURED, NULL);

	trial->level += scenario->trend + scenario->wander * normal(trial->random);

	double seconds =
		scenario->seconds * exp(trial->level + scenario->noise * normal(trial->random));
	seconds *= index > 0 ? 1 + scenario->difference : 1;
	seconds *= g_rand_double(trial->random) < scenario->stalls ? 1.5 : 1;
	it->round = round;
	metrics_set(it->metrics, "wall_seconds", seconds);
	run_data_add(trial->data, it);
	stopping_add(trial->stopping, index, seconds);
	trial->elapsed_seconds += seconds;
}

static void simulate_shuffled_rounds(Trial *trial)
{
	unsigned order[] = { 0, 1, 2, 3 }, round = 0;

	do {
		round++;
		for (unsigned i = 0; i < trial->scenario->variants; i++) {
			int pick = g_rand_int_range(trial->random, (int)i,
						    (int)trial->scenario->variants);
			unsigned index = order[pick];

			order[pick] = order[i];
			order[i] = index;
			simulate_iteration(trial, index, round);
		}
	} while (stopping_wants_more(trial->stopping, round,
				     (uint64_t)(trial->elapsed_seconds * 1e9)));
}

/* Whether any interval excludes 1, which is stricter than asking for a verdict that says so. */
static bool finds_a_difference(const Scenario *scenario, GRand *random)
{
	static const char *const names[] = { "a", "b", "c", "d" };
	g_autoptr(RunData) data = run_data_new();
	Trial trial = { scenario, random,
			data,	  stopping_new(scenario->variants, 5, 1000000, 0.01, BUDGET_NS),
			0,	  0 };
	bool found = false;

	data->criteria.interleaved = !scenario->grouped;
	for (unsigned i = 0; i < scenario->variants && i < G_N_ELEMENTS(names); i++)
		run_data_add_variant(data, names[i], "");
	if (scenario->grouped)
		for (unsigned i = 0; i < 30 * scenario->variants; i++)
			simulate_iteration(&trial, i / 30, i % 30 + 1);
	else
		simulate_shuffled_rounds(&trial);
	stopping_free(trial.stopping);

	g_autoptr(GArray) comparisons = comparison_list(data);
	for (unsigned i = 0; i < comparisons->len; i++) {
		const Comparison *comparison = &g_array_index(comparisons, Comparison, i);

		found |= comparison->low > 1 || comparison->high < 1;
	}
	return found;
}

static double share_found(Scenario scenario, unsigned trials)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	unsigned found = 0;

	for (unsigned i = 0; i < trials; i++)
		found += finds_a_difference(&scenario, random);
	g_test_message("a difference in %u of %u trials", found, trials);
	return (double)found / trials;
}

static void identical_variants_rarely_differ(void)
{
	static const Scenario scenarios[] = {
		/* The precision ends these, early or late. */
		{ .variants = 2, .seconds = 0.1, .noise = 0.01 },
		{ .variants = 2, .seconds = 0.1, .noise = 0.015, .trend = 0.0005 },
		/* The budget ends these. */
		{ .variants = 2, .seconds = 0.3, .noise = 0.02, .wander = 0.02, .stalls = 0.05 },
		{ .variants = 4, .seconds = 0.3, .noise = 0.02, .trend = 0.005, .wander = 0.01 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(scenarios); i++)
		g_assert_cmpfloat(share_found(scenarios[i], 4000), <=, 0.06);
}

static void the_same_drift_misleads_grouped_variants(void)
{
	Scenario scenario = {
		.variants = 2, .seconds = 0.1, .noise = 0.015, .trend = 0.0005, .grouped = true
	};

	g_assert_cmpfloat(share_found(scenario, 300), >, 0.5);
}

static void a_true_difference_is_found_through_drift(void)
{
	Scenario scenario = {
		.variants = 2, .seconds = 0.1, .noise = 0.03, .wander = 0.02, .difference = 0.05
	};

	g_assert_cmpfloat(share_found(scenario, 300), >=, 0.95);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/stopping/precision", runs_as_many_again_after_the_precision);
	g_test_add_func("/stopping/budget", keeps_to_the_budget_and_the_limits);
	g_test_add_func("/simulation/false-alarms", identical_variants_rarely_differ);
	g_test_add_func("/simulation/grouped", the_same_drift_misleads_grouped_variants);
	g_test_add_func("/simulation/true-difference", a_true_difference_is_found_through_drift);
	return g_test_run();
}
