#include <math.h>
#include <string.h>

#include "runner/process/metric-scan.h"
#include "runner/spec/pattern.h"

static void takes_whole_numbers_and_warns_of_parts(void)
{
	const struct {
		const char *pattern, *line;
		double value;
	} cases[] = {
		{ "x ([\\d.]+)", "x 950", 950 },	{ "x ([\\d.]+)", "x 950, y 2", 950 },
		{ "x (\\d+)", "x 950.", 950 },		{ "x (\\S+)", "x -1.5e3", -1500 },
		{ "^a,(\\d+),", "a,950,12", 950 },	{ "^\\d+,(\\d+)", "7,950", 950 },
		{ "(\\d+) done", "run-5 done", 5 },	{ "x ([\\d.]+)", "x 1,900", NAN },
		{ "x ([\\d.]+)", "x 1,5", NAN },	{ "x ([\\d.]+)", "x 1'900", NAN },
		{ "x ([\\d.]+)", "x 1.5e+03", NAN },	{ "x (\\d+)", "x 12.7", NAN },
		{ "([\\d.]+) ops", "1,900 ops", NAN },	{ "(\\d+) ms", "12.7 ms", NAN },
		{ "([\\d.]+) ms", "delta -5 ms", NAN }, { "([\\d.]+) s", "2.5e-05 s", NAN },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GRegex) pattern = pattern_compile(cases[i].pattern, NULL);
		MetricSettings metric = { .name = "x", .pattern = pattern };
		g_autoptr(GPtrArray) wanted = g_ptr_array_new();
		g_autoptr(Warnings) warnings = warnings_new();
		g_autoptr(Iteration) it = iteration_new(1, "default", KIND_MEASURED, warnings);

		g_ptr_array_add(wanted, &metric);

		g_autoptr(MetricScan) scan = metric_scan_new(wanted);
		g_test_message("%s", cases[i].line);
		metric_scan_feed(scan, cases[i].line, strlen(cases[i].line));
		metric_scan_apply(scan, it->metrics, it);
		if (isnan(cases[i].value))
			g_assert_true(it->metrics->len == 0 && warnings_version(warnings) > 0);
		else
			g_assert_cmpfloat(metrics_get(it->metrics, "x"), ==, cases[i].value);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/metric-scan/whole-numbers", takes_whole_numbers_and_warns_of_parts);
	return g_test_run();
}
