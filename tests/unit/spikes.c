#include <inttypes.h>
#include <string.h>

#include "results/spikes/durations.h"
#include "results/spikes/share.h"
#include "results/spikes/thresholds.h"
#include "util/quantity.h"

static bool parse(const char *text, uint64_t *value)
{
	return quantity_parse_whole(text, text + strlen(text), value);
}

static void digits_may_be_grouped(void)
{
	const char *good[] = { "1234567",   "1,234,567", "1.234.567",	       "1'234'567",
			       "1 234 567", "12,34,567", "1\u202f234\u202f567" };
	const char *bad[] = { "",
			      "1,5",
			      "1.234",
			      "1,234.567",
			      "1234,567",
			      "0,123",
			      "-1",
			      "1,234,",
			      "1,2345",
			      "9223372036854775808",
			      "18446744073709551617" };
	uint64_t value;

	for (size_t i = 0; i < G_N_ELEMENTS(good); i++) {
		g_assert_true(parse(good[i], &value));
		g_assert_cmpuint(value, ==, 1234567);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		g_assert_false(parse(bad[i], &value));
}

static void digits_read_what_printf_wrote(void)
{
	for (unsigned i = 0; i < 20000; i++) {
		uint64_t wanted =
			((uint64_t)g_test_rand_int() << 32 ^ g_test_rand_int()) >> (1 + i % 63);
		g_autofree char *text = g_strdup_printf("%" PRIu64, wanted);
		uint64_t value;

		g_assert_true(parse(text, &value));
		g_assert_cmpuint(value, ==, wanted);
	}
}

static int ascending(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static void selection_agrees_with_sorting(void)
{
	uint64_t values[200], sorted[200];

	for (int count = 1; count <= 200; count++) {
		for (int i = 0; i < count; i++)
			values[i] = sorted[i] = g_test_rand_int_range(0, count % 3 ? 1000 : 2);
		qsort(sorted, count, sizeof(*sorted), ascending);
		for (int i = 0; i < count; i++)
			g_assert_cmpuint(durations_select(values, count, i), ==, sorted[i]);
	}
}

static void a_percentile_that_falls_on_a_value_is_that_value(void)
{
	uint64_t values[1001];

	for (unsigned i = 0; i <= 1000; i++)
		values[i] = 1000 - i;
	for (unsigned tenths = 0; tenths <= 1000; tenths++)
		g_assert_cmpuint(durations_percentile(values, 1001, tenths / 10.0).floor, ==,
				 tenths);
	g_assert_cmpfloat(durations_percentile((uint64_t[]){ 20, 10 }, 2, 25).value, ==, 12.5);
}

static void small_demands_leave_more_for_large_ones(void)
{
	g_assert_cmpuint(share_cap((uint64_t[]){ 1, 100, 50 }, 3, 21), ==, 10);
}

static void a_threshold_file_has_every_unit(void)
{
	const char text[] = "\xef\xbb\xbf# microseconds\r\n\r\n1,000,000\r\n"
			    "s 2 s\nms\t1.5\tms\nus 1.1us\nns 1,500 NS\nbare 7\n"
			    "  worker 7  3 stdev\n* .5 s";
	const struct {
		const char *function;
		Threshold wanted;
	} cases[] = {
		{ "s", { 2e9, false } },     { "ms", { 1.5e6, false } },
		{ "us", { 1100, false } },   { "ns", { 1500, false } },
		{ "bare", { 7000, false } }, { "worker 7", { 3, true } },
		{ "other", { 5e8, false } },
	};
	g_autoptr(Thresholds) thresholds = thresholds_new();

	g_assert_true(thresholds_parse(thresholds, text, strlen(text), NULL));
	g_assert_cmpuint(thresholds->units_per_second, ==, 1000000);
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		const Threshold *found = thresholds_find(thresholds, cases[i].function);

		g_assert_cmpfloat(found->value, ==, cases[i].wanted.value);
		g_assert_true(found->stdev == cases[i].wanted.stdev);
	}
}

static void a_bad_threshold_names_its_line(void)
{
	const char *bad[] = { "f",	    "f 1,5 ms", "f 2 weeks",	"f -3 ms",
			      "f 1 000 ms", "f 1. ms",	"200 ms",	"g 2 ms",
			      "1000",	    "f 1e3 ms", "f 2 ms # slow" };

	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
		g_autoptr(Thresholds) thresholds = thresholds_new();
		g_autoptr(GError) error = NULL;
		g_autofree char *text = g_strconcat("g 1 ms\n\n", bad[i], NULL);

		g_assert_false(thresholds_parse(thresholds, text, strlen(text), &error));
		g_assert_true(g_str_has_prefix(error->message, "line 3: "));
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/spikes/digits/grouped", digits_may_be_grouped);
	g_test_add_func("/spikes/plain-digits", digits_read_what_printf_wrote);
	g_test_add_func("/spikes/durations/select", selection_agrees_with_sorting);
	g_test_add_func("/spikes/durations/exact",
			a_percentile_that_falls_on_a_value_is_that_value);
	g_test_add_func("/spikes/share", small_demands_leave_more_for_large_ones);
	g_test_add_func("/spikes/thresholds/units", a_threshold_file_has_every_unit);
	g_test_add_func("/spikes/thresholds/bad", a_bad_threshold_names_its_line);
	return g_test_run();
}
