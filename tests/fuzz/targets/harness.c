/* A harness's output gives an error with a sentence, or well-formed names and finite numbers. */
#include "results/readers/harnesses/harness.h"

#include <math.h>

#include "results/model/metric.h"
#include "tests/fuzz/fuzz.h"

static void check_metric(G_GNUC_UNUSED void *data, const char *name, double value, bool is_time)
{
	g_assert_true(g_utf8_validate(name, -1, NULL));
	g_assert_null(strpbrk(name, " \t\r\n"));
	g_assert_null(metric_find(name));
	g_assert_true(isfinite(value) && (!is_time || value > 0));
	g_assert_true(is_time == g_str_has_suffix(name, "_seconds"));
}

void fuzz_one(const char *data, size_t size)
{
	g_auto(GStrv) formats = g_strsplit(HARNESS_FORMATS, " ", -1);
	g_autoptr(GString) output = g_string_new_len(data, (gssize)size);

	for (char **format = formats; *format; format++) {
		g_autoptr(GError) error = NULL;
		g_autoptr(Benchmarks) benchmarks = harness_read(*format, output, 2, &error);

		if (fuzz_outcome(benchmarks, &error))
			fuzz_outcome(
				benchmarks_list_metrics(benchmarks, check_metric, NULL, &error),
				&error);
	}
}
