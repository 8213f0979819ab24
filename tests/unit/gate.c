/* The gate, on made-up samples whose true ratio is known. */
#include <math.h>

#include "results/analysis/gate.h"
#include "results/analysis/stopping.h"
#include "results/analysis/suite.h"
#include "results/model/pairing.h"

#define TRIALS 1000
#define ROUNDS_MAX 60

static GRand *randomness;

static double normal(void)
{
	return sqrt(-2 * log(1 - g_rand_double(randomness))) *
	       cos(2 * G_PI * g_rand_double(randomness));
}

static double gaussian_noise(void)
{
	return exp(0.03 * normal());
}

/* As on a shared machine: one iteration in ten is much slower. */
static double spiky_noise(void)
{
	return exp(0.01 * normal()) +
	       (g_rand_double(randomness) < 0.1 ? g_rand_double(randomness) : 0);
}

static void add(RunData *data, unsigned variant, unsigned round, double value)
{
	const char *name = ((const VariantData *)data->variants->pdata[variant])->name;
	g_autoptr(Iteration) it = iteration_new(data->iterations + 1, name, KIND_MEASURED, NULL);

	it->round = round;
	metrics_set(it->metrics, METRIC_WALL, value);
	run_data_add(data, it);
}

static RunData *pair_with_limit(const char *limit, bool sequential)
{
	RunData *data = run_data_new();

	run_data_add_variant(data, "old", "");
	run_data_add_variant(data, "new", "");
	data->state = STATE_DONE;
	data->criteria.interleaved = true;
	data->criteria.sequential = sequential;
	g_assert_true(limits_parse(data->criteria.limits, METRIC_WALL, limit, NULL));
	return data;
}

typedef struct {
	unsigned outcomes[GATE_FAIL + 1], rounds;
} Outcomes;

/* With @naive the looks are the same, but each uses Student's t. */
static Outcomes simulate(const char *limit, double ratio, double (*noise)(void), bool naive)
{
	Outcomes seen = { 0 };

	for (int trial = 0; trial < TRIALS; trial++) {
		g_autoptr(RunData) data = pair_with_limit(limit, true);
		Stopping *stopping = stopping_new(2, 5, ROUNDS_MAX, 0.01, UINT64_MAX);
		unsigned round = 0;

		stopping_follow_gate(stopping, data);
		for (bool more = true; more;) {
			add(data, 0, ++round, noise());
			add(data, 1, round, ratio * noise());
			data->criteria.sequential = !naive;

			g_autoptr(Gate) look = naive && round >= 5 ? gate_of_run(data) : NULL;
			more = naive ? round < 40 && (!look || look->outcome == GATE_UNDECIDED)
				     : stopping_wants_more(stopping, round, 1);
		}
		stopping_free(stopping);

		g_autoptr(Gate) gate = gate_of_run(data);
		seen.outcomes[gate->outcome]++;
		seen.rounds += round;
	}
	g_test_message("limit %s, ratio %g: of %d, %u pass, %u fail; %.1f rounds", limit, ratio,
		       TRIALS, seen.outcomes[GATE_PASS], seen.outcomes[GATE_FAIL],
		       (double)seen.rounds / TRIALS);
	return seen;
}

/* With the truth exactly at the limit, either decision is an error. */
static void assert_rarely_decided(Outcomes seen)
{
	g_assert_cmpuint(seen.outcomes[GATE_PASS] + seen.outcomes[GATE_FAIL], <=, TRIALS / 20);
}

static void stopping_early_keeps_false_alarms_under_5_percent(void)
{
	assert_rarely_decided(simulate("0%", 1, gaussian_noise, false));
	assert_rarely_decided(simulate("0%", 1, spiky_noise, false));
	assert_rarely_decided(simulate("2%", 1.02, gaussian_noise, false));
}

static void students_t_would_not(void)
{
	Outcomes seen = simulate("0%", 1, gaussian_noise, true);

	g_assert_cmpuint(seen.outcomes[GATE_PASS] + seen.outcomes[GATE_FAIL], >, TRIALS / 7);
}

static void clear_cases_are_decided_soon(void)
{
	Outcomes same = simulate("5%", 1, gaussian_noise, false);
	Outcomes slower = simulate("5%", 1.1, gaussian_noise, false);

	g_assert_cmpuint(same.outcomes[GATE_PASS], ==, TRIALS);
	g_assert_cmpuint(slower.outcomes[GATE_FAIL], ==, TRIALS);
	g_assert_cmpuint(MAX(same.rounds, slower.rounds), <, 15 * TRIALS);
}

static GateOutcome outcome_of_constants(const char *limit, double old, double new)
{
	g_autoptr(RunData) data = pair_with_limit(limit, false);

	for (unsigned round = 1; round <= 3; round++) {
		add(data, 0, round, old);
		add(data, 1, round, new);
	}

	g_autoptr(Gate) gate = gate_of_run(data);
	return gate->outcome;
}

static void zeros_and_constants_are_decided(void)
{
	g_assert_cmpint(outcome_of_constants("0%", 0, 0), ==, GATE_PASS);
	g_assert_cmpint(outcome_of_constants("50%", 0, 1), ==, GATE_FAIL);
	g_assert_cmpint(outcome_of_constants("0%", 1, 0), ==, GATE_PASS);
	g_assert_cmpint(outcome_of_constants("0%", 7, 7), ==, GATE_PASS);
	g_assert_cmpint(outcome_of_constants("10%", 100, 110), ==, GATE_PASS);
	g_assert_cmpint(outcome_of_constants("10%", 100, 111), ==, GATE_FAIL);
	g_assert_cmpint(outcome_of_constants("10%", -100, -91), ==, GATE_PASS);
	g_assert_cmpint(outcome_of_constants("10%", -100, -89), ==, GATE_FAIL);
	g_assert_cmpint(outcome_of_constants("< 2s", 1, 1), ==, GATE_PASS);
	g_assert_cmpint(outcome_of_constants("< 2s", 1, 2), ==, GATE_FAIL);
	g_assert_cmpint(outcome_of_constants("> 500ms", 1, 0.4), ==, GATE_FAIL);
}

static void limits_are_read_in_the_metrics_unit(void)
{
	static const struct {
		const char *assignment;
		double value;
	} cases[] = {
		{ "wall_seconds=2.5%", 0.025 },	  { "wall_seconds = < 100 ms", 0.1 },
		{ "op_seconds=<2.5ns", 2.5e-9 },  { "op_seconds=<3µs", 3e-6 },
		{ "task-clock=<1ms", 1e6 },	  { "rss_bytes=<1.5MiB", 1572864 },
		{ "throughput_rps=>900/s", 900 }, { "cpu/event=0xc0/=<1e6", 1e6 },
		{ "wall_seconds=5", NAN },	  { "wall_seconds=-5%", NAN },
		{ "wall_seconds=2,5%", NAN },	  { "errors=<1,000", NAN },
		{ "score=<100ms", NAN },	  { "wall_seconds=<1MiB", NAN },
		{ "wall_seconds<=1", NAN },	  { "wall_seconds=<", NAN },
		{ "wall_seconds=<nan", NAN },	  { "wall_seconds", NAN },
		{ "wall_seconds=<5%", NAN },	  { "wall_seconds=<1 5", NAN },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GArray) limits = g_array_new(FALSE, FALSE, sizeof(Limit));

		if (limits_parse_assignment(limits, cases[i].assignment, NULL) ==
		    !!isnan(cases[i].value))
			g_error("%s is misread", cases[i].assignment);
		if (!isnan(cases[i].value))
			g_assert_cmpfloat_with_epsilon(
				g_array_index(limits, Limit, 0).value / cases[i].value, 1, 1e-12);
	}
}

/* Three workloads with unequal noise, whose ratios have the geometric mean 1.1. */
static void the_suites_interval_covers_the_truth(void)
{
	static const double ratios[] = { 1, 1.1, 1.21 }, noises[] = { 0.01, 0.03, 0.1 };
	unsigned covered = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		g_autoptr(RunData) data = run_data_new();

		data->criteria.interleaved = true;
		data->criteria.compare_by = COMPARE_BY_VARIANT;
		for (unsigned i = 0; i < 6; i++) {
			g_autofree char *name =
				g_strdup_printf("%s,size=%u", i < 3 ? "old" : "new", i % 3);

			pairs_append(run_data_add_variant(data, name, "")->params, "size",
				     name + strlen(name) - 1);
			for (unsigned round = 1; round <= 8; round++)
				add(data, i, round,
				    (i % 3 + 1) * (i < 3 ? 1 : ratios[i % 3]) *
					    exp(noises[i % 3] * normal()));
		}
		g_assert_true(pairing_apply(data, NULL));

		g_autoptr(GArray) comparisons = comparison_list(data);
		g_autoptr(GArray) means = suite_means(comparisons);
		const Comparison *mean = &g_array_index(means, SuiteMean, 0).mean;
		covered += mean->low <= 1.1 && 1.1 <= mean->high;
	}
	g_test_message("covered in %u of %d", covered, TRIALS);
	g_assert_cmpfloat_with_epsilon((double)covered / TRIALS, 0.95, 0.02);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	randomness = g_rand_new_with_seed(1);
	g_test_add_func("/gate/false-alarms", stopping_early_keeps_false_alarms_under_5_percent);
	g_test_add_func("/gate/naive-looks", students_t_would_not);
	g_test_add_func("/gate/power", clear_cases_are_decided_soon);
	g_test_add_func("/gate/constants", zeros_and_constants_are_decided);
	g_test_add_func("/gate/limits", limits_are_read_in_the_metrics_unit);
	g_test_add_func("/suite/coverage", the_suites_interval_covers_the_truth);
	return g_test_run();
}
