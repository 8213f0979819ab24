/* The expected numbers are SciPy's. */
#include "results/analysis/statistics.h"

#include <math.h>

#include "results/analysis/comparison.h"
#include "results/render/numbers.h"
#include "results/render/verdict.h"

#define assert_close(value, expected) \
	g_assert_cmpfloat_with_epsilon(value, expected, fabs((double)(expected)) * 1e-8)

static void t_quantiles_are_exact(void)
{
	static const double dfs[] = { 1, 2.5, 7.31, 61, 1000, 999999 };
	static const struct {
		double tail, t[G_N_ELEMENTS(dfs)];
	} rows[] = {
		{ 0.025,
		  { 12.7062047364, 3.57465484201, 2.34444711359, 1.99962358411, 1.96233908083,
		    1.95996635682 } },
		{ 0.025 / 3,
		  { 38.188459297, 5.7842275094, 3.08887215327, 2.46179234536, 2.39801481758,
		    2.39398382838 } },
		{ 0.025 / 999,
		  { 12719.6630253, 60.7168610489, 8.44952679824, 4.36463575291, 4.07314952505,
		    4.05541082824 } },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
		for (size_t j = 0; j < G_N_ELEMENTS(dfs); j++)
			assert_close(student_t_above(rows[i].tail, dfs[j]), rows[i].t[j]);
	g_assert_true(isnan(student_t_above(0.025, 0)));
}

static void an_outlier_is_flagged_and_kept(void)
{
	const double values[] = { 1.21, 1.19, 1.25, 1.18, 1.22, 2.9, 1.2, 1.23 };
	Statistics stats = statistics_describe(values, G_N_ELEMENTS(values));

	g_assert_cmpuint(stats.outliers, ==, 1);
	assert_close(stats.mean, 1.4225);
	assert_close(stats.stddev, 0.597417059395815);
	assert_close(stats.median, 1.215);
	assert_close(stats.geomean, 1.3508933607635791);
	assert_close(stats.ci95_low, 0.9230468395296305);
	assert_close(stats.ci95_high, 1.9219531604703692);
	assert_close(statistics_spread(&stats), (2.9 - 1.18) / 1.18);
}

static void what_is_not_defined_is_nan(void)
{
	Statistics none = statistics_describe(NULL, 0);
	Statistics one = statistics_describe((double[]){ 3 }, 1);
	Statistics with_zero = statistics_describe((double[]){ 0, 2 }, 2);
	Statistics equal = statistics_describe((double[]){ 0.1, 0.1, 0.1 }, 3);

	g_assert_true(isnan(none.mean) && isnan(none.min));
	g_assert_true(one.mean == 3 && isnan(one.stddev) && isnan(one.ci95_low));
	g_assert_true(isnan(statistics_spread(&one)) && isnan(statistics_margin(&one)));
	g_assert_true(isnan(with_zero.geomean) && isnan(statistics_spread(&with_zero)));
	g_assert_true(equal.mean == 0.1 && equal.geomean == 0.1 && equal.stddev == 0);
}

static int rising(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static void the_median_is_that_of_the_sorted_values(void)
{
	double values[200];

	for (size_t n = 1; n <= G_N_ELEMENTS(values); n++) {
		for (size_t i = 0; i < n; i++)
			values[i] = g_test_rand_int_range(0, n % 3 ? 1000 : 3);

		double median = statistics_describe(values, n).median;
		qsort(values, n, sizeof(*values), rising);
		g_assert_cmpfloat(median, ==, (values[(n - 1) / 2] + values[n / 2]) / 2);
	}
}

static void numbers_read_back_as_they_were(void)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (int i = 0; i < 30000; i++) {
		double any =
			g_test_rand_double_range(-1, 1) * pow(10, g_test_rand_int_range(-12, 20));
		double value = i % 2 ? any : round(fabs(any) * 1e9) / 1e9;

		numbers_append_real(g_string_truncate(text, 0), value);
		g_assert_cmpfloat(g_ascii_strtod(text->str, NULL), ==, value);
	}
	numbers_append_real(g_string_truncate(text, 0), 0.00052);
	g_assert_cmpstr(text->str, ==, "0.00052");
}

static const double before[] = { 1.00, 1.10, 0.95, 1.30, 1.05, 1.20 };
static const double after[] = { 1.06, 1.15, 1.02, 1.36, 1.09, 1.28 };
static const double after_with_a_gap[] = { 1.06, 1.15, NAN, 1.36, 1.09, 1.28 };

/* One value a round, and none for NaN. */
static VariantData *add_variant(RunData *data, const char *name, const double *values,
				double factor)
{
	VariantData *variant = run_data_add_variant(data, name, "");

	for (unsigned i = 0; i < G_N_ELEMENTS(before); i++) {
		g_autoptr(Iteration) it =
			iteration_new(data->iterations + 1, name, KIND_MEASURED, NULL);

		it->round = i + 1;
		metrics_set(it->metrics, "wall_seconds", values[i] * factor);
		run_data_add(data, it);
	}
	return variant;
}

/* Fails unless the verdict in words starts with @words. */
static Comparison compare(const double *values, double factor, CompareMethod method,
			  const char *words)
{
	g_autoptr(RunData) data = run_data_new();
	VariantData *old = add_variant(data, "old", before, 1);
	Comparison comparison = comparison_make(add_variant(data, "new", values, factor), old,
						"wall_seconds", method);
	g_autofree char *sentence = verdict_sentence(&comparison, "new", "old", false);

	if (!g_str_has_prefix(sentence, words))
		g_assert_cmpstr(sentence, ==, words);
	return comparison;
}

static void assert_ratio(Comparison comparison, double ratio, double low, double high)
{
	assert_close(comparison.ratio, ratio);
	assert_close(comparison.low, low);
	assert_close(comparison.high, high);
}

static const CompareMethod paired = { .paired = true, .family = 1, .precision = 0.01 },
			   welch = { .family = 1, .precision = 0.01 };

static void rounds_are_paired(void)
{
	assert_ratio(compare(after, 1, paired, "new is 5.5% slower than old (4.0% to 7.0%)"),
		     1.05493291808, 1.04046403145, 1.06960301173);
}

static void more_variants_widen_the_interval(void)
{
	assert_ratio(compare(after, 1,
			     (CompareMethod){ .paired = true, .family = 3, .precision = 0.01 },
			     "new is 5.5% slower"),
		     1.05493291808, 1.03509195126, 1.07515420276);
}

static void a_missing_value_drops_its_pair(void)
{
	Comparison comparison = compare(after_with_a_gap, 1, paired, "new is 5.1% slower");

	assert_ratio(comparison, 1.05122214175, 1.03682497296, 1.06581922709);
	g_assert_cmpuint(comparison.baseline_n, ==, 5);
	assert_close(comparison.geomean / comparison.baseline_geomean, comparison.ratio);
}

static void groups_are_compared_by_welch(void)
{
	Comparison comparison = compare(after_with_a_gap, 1, welch,
					"unclear: new has 1.081 times the wall_seconds of old "
					"(0.928 to 1.259); about 20 more");

	assert_ratio(comparison, 1.0812616132, 0.928326517064, 1.25939166306);
}

static void verdicts_read_plainly(void)
{
	const double one[] = { 2, NAN, NAN, NAN, NAN, NAN },
		     none[] = { NAN, NAN, NAN, NAN, NAN, NAN };

	compare(after, 0.3, paired, "new is 3.16x faster than old (3.12 to 3.20)");
	compare(after, 0.9, paired, "new is 5.1% faster than old (3.7% to 6.4%)");
	compare(before, 1.005, paired, "no difference within 1% between new and old");
	compare(one, 1, paired,
		"unclear: new has 2.00 times the wall_seconds of old, but one sample");
	compare((double[]){ 1, 4.4, NAN, NAN, NAN, NAN }, 1, paired,
		"unclear: new has 2.00 times the wall_seconds of old (too few samples); about ");
	compare(none, 1, paired,
		"new cannot be compared with old: new has no measured wall_seconds");
	compare(after, 0, welch, "new is better than old: wall_seconds differs by -");
}

static void a_regression_takes_the_whole_interval(void)
{
	Comparison slower = compare(after, 1, paired, ""), faster = compare(after, 0.9, paired, "");

	g_assert_true(comparison_is_worse_by(&slower, 0.04, false));
	g_assert_false(comparison_is_worse_by(&slower, 0.05, false));
	g_assert_false(comparison_is_worse_by(&slower, 0, true));
	g_assert_true(comparison_is_worse_by(&faster, 0.03, true));
	g_assert_false(comparison_is_worse_by(&faster, 0.04, true));
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/statistics/t-quantiles", t_quantiles_are_exact);
	g_test_add_func("/statistics/outlier", an_outlier_is_flagged_and_kept);
	g_test_add_func("/statistics/undefined", what_is_not_defined_is_nan);
	g_test_add_func("/statistics/median", the_median_is_that_of_the_sorted_values);
	g_test_add_func("/statistics/numbers-read-back", numbers_read_back_as_they_were);
	g_test_add_func("/comparison/paired", rounds_are_paired);
	g_test_add_func("/comparison/bonferroni", more_variants_widen_the_interval);
	g_test_add_func("/comparison/dropped-pair", a_missing_value_drops_its_pair);
	g_test_add_func("/comparison/welch", groups_are_compared_by_welch);
	g_test_add_func("/comparison/words", verdicts_read_plainly);
	g_test_add_func("/comparison/regression", a_regression_takes_the_whole_interval);
	return g_test_run();
}
