/* The summary and the pages of runs that would take too long, or too many CPUs, to make for real.
 */
#include <jansson.h>
#include <math.h>

#include "tests/unit/run-fixture.h"

#define REPORT_BYTES_MAX 2000000

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

static json_t *parse(const char *text)
{
	json_error_t error;
	json_t *value = json_loads(text, JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &error);

	if (!value)
		g_error("not JSON at byte %d: %s", error.position, error.text);
	return value;
}

/* Ends the run, checks the bounds that always hold, and gives the data of its report. */
static json_t *finish_within_bounds(Fixture *fixture, unsigned summary_lines_max)
{
	static const char opening[] = "type=\"application/json\">";

	fixture_finish(fixture);

	g_autofree char *page = fixture_read(fixture, "report.html");
	g_autofree char *summary = fixture_read(fixture, "summary");
	g_auto(GStrv) lines = g_strsplit(summary, "\n", -1);

	g_test_message("report.html has %zu bytes", strlen(page));
	g_assert_cmpuint(strlen(page), <, REPORT_BYTES_MAX);
	g_assert_cmpuint(g_strv_length(lines), <=, summary_lines_max);
	return parse(strstr(page, opening) + strlen(opening));
}

static json_t *first_of(const json_t *object, const char *key)
{
	return json_array_get(json_object_get(object, key), 0);
}

static double number_at(const json_t *array, size_t index)
{
	return json_number_value(json_array_get(array, index));
}

static void many_iterations_keep_their_extremes(void)
{
	g_autoptr(Fixture) fixture = fixture_new("interleaved");
	double least = INFINITY, most = 0;

	fixture_begin(fixture, (const char *[]){ "default", NULL });
	for (unsigned i = 1; i <= 100000; i++) {
		double seconds = i == 33334 ? 0.5 : i == 77778 ? 9 : 1 + (i * 7919 % 1000) / 1e4;

		fixture_add(fixture, fixture_iteration(fixture, "default", i, seconds), false);
	}

	g_autoptr(json_t) report = finish_within_bounds(fixture, 12);
	json_t *points = json_object_get(first_of(first_of(report, "variants"), "cells"), "points");
	for (size_t i = 0; i < json_array_size(points); i++) {
		least = MIN(least, number_at(json_array_get(points, i), 1));
		most = MAX(most, number_at(json_array_get(points, i), 1));
	}
	g_assert_true(least == 0.5 && most == 9);
	assert_file_has(
		fixture, "summary",
		"2 of 100000 are outliers in wall_seconds, and kept; the farthest is 9.00 s, in "
		"iteration 77778\n");
}

/* Each stay is 1 ms of CPU time in 2 ms. */
static void add_threads(Iteration *it, unsigned threads, unsigned stays, int cpus)
{
	for (unsigned i = 0; i < threads; i++) {
		Thread *thread = iteration_add_thread(it, 100, 200 + (int)i);
		uint64_t start_ns = it->end_ns - it->start_ns - 2 * NS_PER_MS * stays;

		start_ns = start_ns / threads * i;
		g_snprintf(thread->name, sizeof(thread->name), "<<<<<<<<<<%u", i);
		thread->stay_count = stays;
		thread->cpu_ns = stays * NS_PER_MS;
		for (unsigned j = 0; j < stays; j++, start_ns += 2 * NS_PER_MS) {
			Stay stay = { g_test_rand_int_range(0, cpus), start_ns, NS_PER_MS,
				      start_ns + 2 * NS_PER_MS };

			g_array_append_val(thread->stays, stay);
		}
	}
}

static void merged_stays_keep_all_their_time(void)
{
	g_autoptr(Fixture) fixture = fixture_new("interleaved");
	double seconds = 0;

	fixture_begin(fixture, (const char *[]){ "default", NULL });

	Iteration *it = fixture_iteration(fixture, "default", 1, 4);
	add_threads(it, 2000, 49, 128);
	fixture_add(fixture, it, false);

	g_autoptr(json_t) report = finish_within_bounds(fixture, 12);
	json_t *bars = json_object_get(first_of(report, "details"), "bars");
	for (size_t i = 0; i < json_array_size(bars); i++)
		seconds += number_at(json_array_get(bars, i), 4);
	g_assert_cmpfloat_with_epsilon(seconds, 2000 * 49 * 0.001 + 2, 0.001);
}

static void add_pulses(Iteration *it, unsigned count)
{
	uint64_t length_ns = (it->end_ns - it->start_ns) / count;

	for (unsigned i = 0; i < count; i++) {
		Pulse *pulse = iteration_add_pulse(it, "full", i == count - 1);

		pulse->start_ns = i * length_ns;
		pulse->end_ns = pulse->start_ns + length_ns;
		metrics_set(pulse->metrics, "throughput_rps", 1000.0 * (i + 1) + it->round);
		metrics_set(pulse->metrics, "jit_cpu_seconds", 1.0 / (i + 1));
	}
}

static void add_counts_and_series(Iteration *it)
{
	static const char *const series[] = { "rss_bytes", "cpu_seconds", "jit_cpu_seconds" };

	g_array_set_size(it->counts, 0);
	g_array_set_size(it->series, 0);
	for (int i = 0; i < 128 * 20; i++) {
		g_autofree char *event = g_strdup_printf("r%04x", i % 20);
		Count count = { i / 20, g_intern_string(event), g_test_rand_int_range(1, INT_MAX),
				1 };
		SeriesPoint point = { (uint64_t)i * NS_PER_MS, -1, g_intern_string(series[i % 3]),
				      i * g_test_rand_double() };

		g_array_append_val(it->counts, count);
		g_array_append_val(it->series, point);
	}
}

static void everything_large_at_once_still_fits(void)
{
	static const char *const names[] = { "a", "b", "c", "d", "e", "f", "g", "h", NULL };
	g_autoptr(Fixture) fixture = fixture_new("interleaved");

	fixture_begin(fixture, names);
	for (unsigned i = 0; i < 8 * 40; i++) {
		Iteration *it = fixture_iteration(fixture, names[i % 8], i / 8 + 1, 3 + i / 997.0);

		for (int j = 0; j < 120; j++) {
			g_autofree char *metric = g_strdup_printf("spike_f%d_seconds", j);

			metrics_set(it->metrics, metric, g_test_rand_double_range(1e-5, 1e-4));
		}
		if (i >= 8 * 39) {
			add_pulses(it, 60);
			add_threads(it, 2000, 2, 128);
			add_counts_and_series(it);
		}
		fixture_add(fixture, it, false);
	}
	json_decref(finish_within_bounds(fixture, 600));
}

static void many_variants_give_the_best_and_the_worst(void)
{
	g_autoptr(Fixture) fixture = fixture_new("interleaved");
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	for (unsigned i = 0; i < 1000; i++)
		g_ptr_array_add(names, g_strdup_printf("size=%u", i));
	g_ptr_array_add(names, NULL);
	fixture_begin(fixture, (const char *const *)names->pdata);
	for (unsigned i = 0; i < 3000; i++) {
		double seconds = i % 1000 == 400 ? 0.5 : 1 + i % 1000 / 999.0;

		fixture_add(
			fixture,
			fixture_iteration(fixture, names->pdata[i % 1000], i / 1000 + 1, seconds),
			false);
	}
	json_decref(finish_within_bounds(fixture, 120));
	assert_file_has(fixture, "summary", "best ratio: size=400 is 2.00x faster than size=0");
	assert_file_has(fixture, "summary", "worst ratio: size=999 is 2.00x slower than size=0");
	assert_file_has(fixture, "summary", "and 900 more in tables/compare.tsv");
}

static void a_long_server_run_shows_the_mean_of_all(void)
{
	g_autoptr(Fixture) fixture = fixture_new("interleaved");

	fixture_begin(fixture, (const char *[]){ "default", NULL });
	for (unsigned i = 1; i <= 199; i++) {
		Iteration *it = fixture_iteration(fixture, "default", i, 3);

		add_pulses(it, 3);
		metrics_set(it->metrics, "overhead_seconds", 0.006);
		fixture_add(fixture, it, false);
	}
	json_decref(finish_within_bounds(fixture, 32));
	assert_file_has(fixture, "summary",
			"  pulse         1 full  2 full  3 full*\n"
			"  iteration 1   1001/s  2001/s   3001/s\n");
	assert_file_has(fixture, "summary",
			"  iteration 12  1012/s  2012/s   3012/s\n"
			"  mean          1100/s  2100/s   3100/s\n"
			"  mean JIT CPU  1.00 s  500 ms   333 ms\n");
	assert_file_has(fixture, "summary",
			"cost an estimated 6.00 ms an iteration, 0.20% of the time");
	assert_file_has(fixture, "trace.json",
			"\"name\":\"pulse 2: full\",\"pid\":4194305,\"tid\":4194305,\"ts\":1000000,"
			"\"dur\":1000000,\"args\":{\"measured\":false,\"throughput_rps\":2199,");
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/large-runs/iterations", many_iterations_keep_their_extremes);
	g_test_add_func("/large-runs/threads", merged_stays_keep_all_their_time);
	g_test_add_func("/large-runs/everything", everything_large_at_once_still_fits);
	g_test_add_func("/large-runs/variants", many_variants_give_the_best_and_the_worst);
	g_test_add_func("/large-runs/pulses", a_long_server_run_shows_the_mean_of_all);
	return g_test_run();
}
