#include "runner/server/validity.h"

#include <math.h>
#include <string.h>

#include "util/clock.h"

/* Of ten seconds. */
static Pulse *add_pulse(Iteration *it, const char *load, bool measured)
{
	Pulse *pulse = iteration_add_pulse(it, load, measured);

	pulse->end_ns = 10 * NS_PER_S;
	return pulse;
}

/* @expected is a part of the one warning, or NULL for none. */
static void assert_warns(Iteration *it, const char *expected)
{
	g_autoptr(GString) text = g_string_new(NULL);

	validity_check(it);
	warnings_render(it->warnings, text);
	if (!expected || !strstr(text->str, expected))
		g_assert_cmpstr(text->str, ==, expected ? expected : "");
	g_assert_true(strchr(text->str, '\n') == strrchr(text->str, '\n'));
}

static void cpu_use_is_judged_in_measured_pulses(void)
{
	static const struct {
		bool measured;
		double cpu, jit, jit_waited, load_busy;
		const char *warning;
	} cases[] = {
		{ true, 20, 0.1, 0.1, 0.5, NULL },
		{ true, 20, 2, 2, 0.5, "still compiling in measured pulse 1: 2.00 s, 10%" },
		{ true, 0.05, 0.005, 0, 0.5, NULL },
		{ true, 20, 0.2, 8, 0.5, "starved in measured pulse 1" },
		{ true, 20, 0.001, 0.05, 0.5, NULL },
		{ true, 12, 0, 0, 0.97, "the load generator was the bottleneck" },
		{ true, 19.5, 0, 0, 0.97, NULL },
		{ true, 12, 0, 0, 0.8, NULL },
		{ true, NAN, NAN, NAN, NAN, NULL },
		{ false, 12, 3, 9, 1, NULL },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(Warnings) warnings = warnings_new();
		g_autoptr(Iteration) it = iteration_new(1, "default", KIND_MEASURED, warnings);
		GArray *metrics = add_pulse(it, "full", cases[i].measured)->metrics;

		cpu_list_parse(&it->cpus, "2-3", NULL);
		metrics_set(metrics, "cpu_seconds", cases[i].cpu);
		metrics_set(metrics, "jit_cpu_seconds", cases[i].jit);
		metrics_set(metrics, "jit_preempted_seconds", cases[i].jit_waited);
		metrics_set(metrics, "load_busy_ratio", cases[i].load_busy);
		assert_warns(it, cases[i].warning);
	}
}

static void climbing_is_told_from_a_plateau(void)
{
	static const struct {
		double rates[4];
		unsigned count, measured;
		const char *warning;
	} cases[] = {
		{ { 100 }, 1, 1, NULL },
		{ { 100, 120 }, 2, 1, "pulse 3 is 20% above pulse 2" },
		{ { 100, 104 }, 2, 1, NULL },
		{ { 100, 200, 201 }, 3, 1, NULL },
		{ { 100, 200, 180, 200 }, 4, 1, NULL },
		{ { 100, 200, 202, 201 }, 4, 3, NULL },
		{ { 100, 150, 200, 200 }, 4, 3, "pulse 5 is 33% above pulse 3" },
		{ { 100, 103, 106, 109 }, 4, 4, "pulse 5 is 9% above pulse 2" },
		{ { 100, 90, 120, 110 }, 4, 4, NULL },
		{ { NAN, 120 }, 2, 1, NULL },
		{ { 100, 200 }, 2, 0, NULL },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(Warnings) warnings = warnings_new();
		g_autoptr(Iteration) it = iteration_new(1, "default", KIND_MEASURED, warnings);

		/* Another load, with fewer clients, is no yardstick. */
		metrics_set(add_pulse(it, "one", false)->metrics, "throughput_rps", 10);
		for (unsigned j = 0; j < cases[i].count; j++) {
			Pulse *pulse =
				add_pulse(it, "full", cases[i].count - j <= cases[i].measured);

			metrics_set(pulse->metrics, "throughput_rps", cases[i].rates[j]);
		}
		assert_warns(it, cases[i].warning);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/validity/cpu-use", cpu_use_is_judged_in_measured_pulses);
	g_test_add_func("/validity/climbing", climbing_is_told_from_a_plateau);
	return g_test_run();
}
