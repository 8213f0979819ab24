#include "results/analysis/change-points.h"

#include <math.h>

#define FIND(...)                                     \
	change_points_find((double[]){ __VA_ARGS__ }, \
			   sizeof((double[]){ __VA_ARGS__ }) / sizeof(double), 0.01)

static ChangePoint only(GArray *changes)
{
	g_assert_cmpuint(changes->len, ==, 1);

	ChangePoint change = g_array_index(changes, ChangePoint, 0);

	g_array_unref(changes);
	return change;
}

static void assert_none(GArray *changes)
{
	g_assert_cmpuint(changes->len, ==, 0);
	g_array_unref(changes);
}

/* From SciPy: a pooled t interval on the logarithms. */
static void a_step_has_students_interval(void)
{
	ChangePoint change = only(FIND(100, 101, 99, 100.5, 110, 111, 109, 110.5));

	g_assert_cmpuint(change.index, ==, 4);
	g_assert_cmpfloat_with_epsilon(change.ratio, 1.0998803734, 1e-9);
	g_assert_cmpfloat_with_epsilon(change.low, 1.0844544857, 1e-9);
	g_assert_cmpfloat_with_epsilon(change.high, 1.1155256876, 1e-9);
}

static void spikes_are_no_changes(void)
{
	assert_none(FIND(100, 101, 99, 100, 300, 100, 101, 99, 100));
	assert_none(FIND(100, 101, 99, 100, 300, 300, 101, 99, 100));
	assert_none(FIND(300, 101, 99, 100, 101, 100, 99, 300, 300));
	assert_none(FIND(5, 5, 5, 5, 9, 5, 5));
}

static void a_spike_does_not_move_a_step(void)
{
	ChangePoint change = only(FIND(100, 101, 99, 100, 101, 120, 50, 121, 119, 120, 121));

	g_assert_cmpuint(change.index, ==, 5);
	g_assert_cmpfloat_with_epsilon(change.ratio, 1.2, 0.01);
	g_assert_cmpuint(only(FIND(100, 101, 99, 100, 101, 500, 121, 119, 120, 121)).index, ==, 6);
}

static void three_runs_make_a_level(void)
{
	assert_none(change_points_find(NULL, 0, 0.01));
	assert_none(FIND(1, 1, 1, 2, 2));
	g_assert_cmpuint(only(FIND(1, 1, 1, 2, 2, 2)).index, ==, 3);
	g_assert_cmpuint(only(FIND(100, 101, 99, 100, 101, 99, 100, 110, 111, 109)).index, ==, 7);
}

static void a_large_step_shows_in_a_short_series(void)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);
	double values[10];

	g_assert_cmpuint(only(FIND(11.96, 12.22, 14.14, 14.72, 55.58, 54.44, 53.89)).index, ==, 4);
	assert_none(FIND(1, 1, 1, 1, 1, 1, 1, 1, 2, 2));
	for (unsigned trial = 0; trial < 1000; trial++) {
		size_t n = 6 + trial % 5;

		for (size_t i = 0; i < n; i++)
			values[i] = (i < n - 3 ? 1 : 4) * g_rand_double_range(rand, 0.95, 1.05);

		g_autoptr(GArray) changes = change_points_find(values, n, 0.01);

		g_assert_cmpuint(changes->len, >, 0);
	}
}

static void constants_and_zeros(void)
{
	assert_none(FIND(0, 0, 0, 0, 0, 0, 0));
	assert_none(FIND(1000, 1000, 1000, 1000, 1005, 1005, 1005, 1005));
	g_assert_true(isnan(only(FIND(0, 0, 0, 0, 7, 7, 7, 7)).ratio));
	g_assert_cmpfloat(only(FIND(7, 7, 7, 7, 0, 0, 0, 0)).ratio, ==, 0);
}

static void noise_alone_seldom_changes(void)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);
	unsigned alarms = 0;
	double values[300];

	for (unsigned trial = 0; trial < 1000; trial++) {
		size_t n = g_rand_int_range(rand, 6, trial % 2 ? 30 : G_N_ELEMENTS(values));

		for (size_t i = 0; i < n; i++)
			values[i] = 1 + 0.05 * sqrt(-2 * log(1 - g_rand_double(rand))) *
						cos(2 * G_PI * g_rand_double(rand));

		g_autoptr(GArray) changes = change_points_find(values, n, 0.01);

		alarms += changes->len > 0;
	}
	g_test_message("%u of 1000", alarms);
	g_assert_cmpuint(alarms, <=, 20);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/change-points/interval", a_step_has_students_interval);
	g_test_add_func("/change-points/spikes", spikes_are_no_changes);
	g_test_add_func("/change-points/spike-at-step", a_spike_does_not_move_a_step);
	g_test_add_func("/change-points/shortest", three_runs_make_a_level);
	g_test_add_func("/change-points/short", a_large_step_shows_in_a_short_series);
	g_test_add_func("/change-points/constants", constants_and_zeros);
	g_test_add_func("/change-points/noise", noise_alone_seldom_changes);
	return g_test_run();
}
