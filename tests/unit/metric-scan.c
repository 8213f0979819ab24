#include <math.h>
#include <string.h>

#include "results/model/scale.h"
#include "runner/process/metric-scan.h"
#include "runner/spec/pattern.h"
#include "util/text.h"

typedef struct {
	const char *pattern, *lines;
	/* NaN for no value and a warning. */
	double value;
} Case;

static void assert_case(Combine combine, Case wanted)
{
	g_autoptr(GRegex) pattern = pattern_compile(wanted.pattern, NULL);
	MetricSettings metric = { .name = "x", .pattern = pattern, .combine = combine };
	g_autoptr(GPtrArray) metrics = g_ptr_array_new();
	g_autoptr(Warnings) warnings = warnings_new();
	g_autoptr(Iteration) it = iteration_new(1, "default", KIND_MEASURED, warnings);

	g_ptr_array_add(metrics, &metric);

	g_autoptr(MetricScan) scan = metric_scan_new(metrics);
	g_test_message("%s", wanted.lines);
	metric_scan_feed(scan, wanted.lines, strlen(wanted.lines));
	metric_scan_apply(scan, it->metrics, it);
	if (isnan(wanted.value))
		g_assert_true(it->metrics->len == 0 && warnings_version(warnings) > 0);
	else
		g_assert_cmpfloat(metrics_get(it->metrics, "x"), ==, wanted.value);
}

static void takes_whole_numbers_and_warns_of_parts(void)
{
	const Case cases[] = {
		{ "x ([\\d.]+)", "x 950", 950 },
		{ "x ([\\d.]+)", "x 950, y 2", 950 },
		{ "x (\\d+)", "x 950.", 950 },
		{ "x (\\S+)", "x -1.5e3", -1500 },
		{ "^a,(\\d+),", "a,950,12", 950 },
		{ "^\\d+,(\\d+)", "7,950", 950 },
		{ "(\\d+) done", "run-5 done", 5 },
		{ "x ([\\d.]+)", "x 1,900", NAN },
		{ "x ([\\d.]+)", "x 1,5", NAN },
		{ "x ([\\d.]+)", "x 1'900", NAN },
		{ "x ([\\d.]+)", "x 1.5e+03", NAN },
		{ "x (\\d+)", "x 12.7", NAN },
		{ "([\\d.]+) ops", "1,900 ops", NAN },
		{ "(\\d+) ms", "12.7 ms", NAN },
		{ "([\\d.]+) ms", "delta -5 ms", NAN },
		{ "([\\d.]+) s", "2.5e-05 s", NAN },
		{ "x ([\\d,.]+)", "x 1,234,567.80 ns", 1234567.8 },
		{ "x ([\\d,.]+)", "x 950, y", 950 },
		{ "x ([\\d,.]+)", "x 1,234", NAN },
		{ "x ([\\d,.]+)", "x 12,5", NAN },
		{ "([\\d.]+)s", "took 1m2.5s", NAN },
		{ "took ([\\d.]+)", "took 1m2.5s", NAN },
		{ "([\\d.]+)s", "real 0m2.5s", 2.5 },
		{ "([\\d.]+)s", "real 10m2.5s", NAN },
		{ "([\\d.]+)s", "took 1h0m2.5s", NAN },
		{ "([\\d.]+)s", "Finished in 1m 30s", NAN },
		{ "([\\d.]+) s", "took 2 minutes 5 s", NAN },
		{ "took (\\d+)", "took 1 min 30 s", NAN },
		{ "avg (\\d+)", "avg 5 min 3 max 9", 5 },
		{ "([\\d.]+)ms", "ran 5m 20ms", 20 },
		{ "x ([\\d.]+)", "x 0:01.50", NAN },
		{ "([\\d.]+)elapsed", "1:01.50elapsed", NAN },
		{ "([\\d.]+)elapsed", "1:00:01elapsed", NAN },
		{ "([\\d.]+)elapsed", "0:01.50elapsed", 1.5 },
		{ "x \\d+:([\\d.]+)", "x 1:01.50", 1.5 },
		{ "([\\d.]+)$", "p99:12.5", 12.5 },
		{ "x (\\d+)", "x 12:5", 12 },
		{ "(\\d+)$", "ratio .5", NAN },
		{ "(\\d+)$", "ratio....5", 5 },
		{ "x (\\d+)", "x 1\u202f234", NAN },
		{ "(\\d+) ops", "1\u00a0234 ops", NAN },
		{ "x (\\d+)", "x 1\u00a0ms", 1 },
		{ "x (\\d+)", "x 1 234", 1 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_case(COMBINE_LAST, cases[i]);
}

static void a_second_group_is_the_unit(void)
{
	const char *pattern = "x ([\\d.]+) *([^\\d\\s]*)";
	const Case cases[] = {
		{ pattern, "x 950 us", 950e-6 },  { pattern, "x 950\u03bcs", 950e-6 },
		{ pattern, "x 2m", 120 },	  { pattern, "x 1.5 KiB", 1536 },
		{ pattern, "x 25 ns/op", 25e-9 }, { pattern, "x 3 MB/s", 3e6 },
		{ pattern, "x 3 apples", NAN },	  { pattern, "x 3", NAN },
		{ pattern, "x 1m30s", NAN },	  { pattern, "x 1h 30m", NAN },
		{ pattern, "x 2m 3m", 120 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_case(COMBINE_LAST, cases[i]);
}

static void combines_matches_on_one_scale_only(void)
{
	const char *lines = "x 750 ms\nx 2 s, x 250 ms\n", *both = "x (\\d+) (\\w+)";

	assert_case(COMBINE_SUM, (Case){ both, lines, 3 });
	assert_case(COMBINE_MAX, (Case){ both, lines, 2 });
	assert_case(COMBINE_MIN, (Case){ both, lines, 0.25 });
	assert_case(COMBINE_COUNT, (Case){ "x", lines, 3 });
	assert_case(COMBINE_COUNT, (Case){ "y", lines, 0 });
	assert_case(COMBINE_MAX, (Case){ "x (\\d+)", lines, NAN });
	assert_case(COMBINE_SUM, (Case){ both, "x 1 s\nx 1 kB\n", NAN });
	assert_case(COMBINE_SUM, (Case){ "x (\\d+)", "x 1 file\nx 2 files\n", 3 });
	assert_case(COMBINE_MIN, (Case){ "x (\\S+)", "x 1,5\nx 2\n", NAN });
}

static void tells_units_from_other_words(void)
{
	const char *differing[][2] = { { "us", "ms" },
				       { "", "k" },
				       { "kB/s", "MB/s" },
				       { "ops/s", "ops/ms" },
				       { "Kelem/s", "Melem/s" },
				       { "bit/s", "Mbit/s" },
				       { "s", "B" },
				       { "", "s" } };
	const char *alike[][2] = { { "us", "\u00b5s" },
				   { "second", "seconds" },
				   { "file", "files" },
				   { "", "passed" },
				   { "Keys", "Messages" } };

	for (size_t i = 0; i < G_N_ELEMENTS(differing); i++)
		g_assert_true(scale_units_differ(differing[i][0], differing[i][1]));
	for (size_t i = 0; i < G_N_ELEMENTS(alike); i++)
		g_assert_false(scale_units_differ(alike[i][0], alike[i][1]));
}

static void strips_escapes_and_nothing_else(void)
{
	const char *cases[][2] = {
		{ "a \033[1;38;5;12m48210\033[0m\033[K b", "a 48210 b" },
		{ "\033(B\033[m7\0337", "7" },
		{ "\033]8;;http://x/1\033\\2\033]8;;\a3", "23" },
		{ "\033]0;cut\n4\033[\n5\033", "\n4\n5" },
		{ "[1m \u00b5s", "[1m \u00b5s" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *text = g_strdup(cases[i][0]);

		text[text_strip_escapes(text, strlen(text))] = '\0';
		g_assert_cmpstr(text, ==, cases[i][1]);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/metric-scan/whole-numbers", takes_whole_numbers_and_warns_of_parts);
	g_test_add_func("/metric-scan/unit-group", a_second_group_is_the_unit);
	g_test_add_func("/metric-scan/combining", combines_matches_on_one_scale_only);
	g_test_add_func("/metric-scan/other-words", tells_units_from_other_words);
	g_test_add_func("/metric-scan/escapes", strips_escapes_and_nothing_else);
	return g_test_run();
}
