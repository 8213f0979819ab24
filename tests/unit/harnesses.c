/* The files in tests/data/harnesses are the tools' own output, but for JMH's. */
#include <math.h>
#include <string.h>

#include "results/model/iteration.h"
#include "results/readers/harnesses/harness.h"
#include "util/error.h"

#define GOOGLE_HEADER "Benchmark   Time   CPU   Iterations\n---\n"
#define JMH_HEADER "Benchmark  Mode  Cnt  Score  Error  Units\n"
#define PYTEST_HEADER "Name (time in ms)     Min     Mean  Rounds\n------\n"

static void take_metric(void *metrics, const char *name, double value, G_GNUC_UNUSED bool is_time)
{
	metrics_set(metrics, name, value);
}

/* NULL on error. The harness had two CPUs. */
static GArray *read_text(const char *format, const char *text, char **warning, GError **error)
{
	g_autoptr(GString) output = g_string_new(text);
	g_autoptr(Benchmarks) benchmarks = harness_read(format, output, 2, error);
	g_autoptr(GArray) metrics = g_array_new(FALSE, FALSE, sizeof(Metric));

	if (!benchmarks || !benchmarks_list_metrics(benchmarks, take_metric, metrics, error))
		return NULL;
	if (warning)
		*warning = g_strdup(benchmarks->warning);
	return g_steal_pointer(&metrics);
}

/* @wanted ends with a NULL name. Both @format and `auto` must give those and no others. */
static void assert_reads(const char *format, const char *text, const Metric *wanted)
{
	const char *formats[] = { format, "auto" };

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		g_autoptr(GError) error = NULL;
		g_autoptr(GArray) metrics = read_text(formats[i], text, NULL, &error);
		unsigned count = 0;

		g_assert_no_error(error);
		for (; wanted[count].name; count++) {
			g_test_message("%s", wanted[count].name);
			g_assert_cmpfloat(fabs(metrics_get(metrics, wanted[count].name) -
					       wanted[count].value),
					  <=, wanted[count].value * 1e-3);
		}
		g_assert_cmpuint(metrics->len, ==, count);
	}
}

#define READS(format, text, ...) assert_reads(format, text, (Metric[]){ __VA_ARGS__, { 0 } })

static char *load(const char *name)
{
	g_autofree char *path = g_build_filename(TEST_DATA, "harnesses", name, NULL);
	char *text;

	g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
	return text;
}

static void reads_go(void)
{
	g_autofree char *text = load("go.txt");

	READS("go", text, { "BenchmarkFill/size-64_seconds", 189.4e-9 },
	      { "BenchmarkFill/size-64_bytes_per_second", 337.88e6 },
	      { "BenchmarkFill/size-64_bytes_per_op", 64 },
	      { "BenchmarkFill/size-64_allocs_per_op", 1 },
	      { "BenchmarkFill/size-4096_seconds", 8534e-9 },
	      { "BenchmarkFill/size-4096_bytes_per_second", 479.95e6 },
	      { "BenchmarkFill/size-4096_bytes_per_op", 4096 },
	      { "BenchmarkFill/size-4096_allocs_per_op", 1 },
	      { "BenchmarkChatty_seconds", 530.3e-9 }, { "BenchmarkChatty_hits_per_op", 3 },
	      { "BenchmarkChatty_bytes_per_op", 256 }, { "BenchmarkChatty_allocs_per_op", 1 });
	READS("go",
	      "BenchmarkA\nBenchmarkA/b\nBenchmarkA/b \t1\t100 ns/op\nBenchmarkA/b \t1\t300 "
	      "ns/op\n",
	      { "BenchmarkA/b_seconds", 200e-9 });
	READS("go", "BenchmarkA \t5\t2.5 hits/s\n", { "BenchmarkA_hits_per_second", 2.5 });
	READS("go", "BenchmarkA \t......12345678\t100 ns/op\n", { "BenchmarkA_seconds", 100e-9 });
	READS("go", "pkg: x/a\nBenchmarkA-8 1 100 ns/op\npkg: x/b\nBenchmarkA-8 1 300 ns/op\n",
	      { "x/a.BenchmarkA_seconds", 100e-9 }, { "x/b.BenchmarkA_seconds", 300e-9 });
}

static void strips_only_gomaxprocs(void)
{
	READS("go", "BenchmarkA/n-64 1 100 ns/op\n", { "BenchmarkA/n-64_seconds", 100e-9 });
	READS("go", "BenchmarkA/n-64-2 1 100 ns/op\n", { "BenchmarkA/n-64_seconds", 100e-9 });
	READS("go", "BenchmarkA 1 100 ns/op\nBenchmarkA-2 1 300 ns/op\n",
	      { "BenchmarkA_seconds", 100e-9 }, { "BenchmarkA-2_seconds", 300e-9 });
}

static void reads_google_benchmark(void)
{
	const char *files[] = { "google.txt", "google.json" };

	/* One run wrote both. */
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		g_autofree char *text = load(files[i]);

		READS("google-benchmark", text, { "BM_Fill<int,_1>/64_seconds", 46.03e-9 },
		      { "BM_Fill<int,_1>/64_cpu_seconds_per_op", 46.1e-9 },
		      { "BM_Fill<int,_1>/64_bytes_per_second", 5.5555e9 },
		      { "BM_Fill<int,_1>/64_misses", 0 }, { "BM_Fill<int,_1>/64_slots", 1500 },
		      { "BM_mean_seconds", 7.26e-6 }, { "BM_mean_cpu_seconds_per_op", 7.2e-6 },
		      { "BM_mean_items_per_second", 1.38879e9 });
	}
	READS("google-benchmark",
	      GOOGLE_HEADER "loaded in 5 ms\nA_mean  120 ms  110 ms  9\nA_median  1 ms  1 ms  "
			    "9\nA_max  9 ms  9 ms  9\n",
	      { "A_seconds", 0.12 }, { "A_cpu_seconds_per_op", 0.11 });
	READS("google-benchmark",
	      "{\"benchmarks\":[{\"name\":\"A\",\"real_time\":2,\"cpu_time\":1,\"time_unit\":\"s\","
	      "\"x\":NaN,\"y\": -Infinity}]}",
	      { "A_seconds", 2 }, { "A_cpu_seconds_per_op", 1 });
	READS("google-benchmark",
	      "Benchmark Time CPU Iterations bytes_per_second wait_seconds\nwall 100 s 2 s 1 2Gi/s "
	      "5m\n",
	      { "bench_wall_seconds", 100 }, { "wall_cpu_seconds_per_op", 2 },
	      { "wall_bytes_per_second", 0x1p31 }, { "wall_wait_secs", 0.005 });
}

static void reads_criterion(void)
{
	g_autofree char *text = load("criterion.txt"), *bencher = load("criterion-bencher.txt");

	READS("criterion", text, { "sum_10_seconds", 322.65e-9 },
	      { "a_group_with_a_long_name/bytes_seconds", 23.399e-6 },
	      { "a_group_with_a_long_name/bytes_bytes_per_second", 326.05 * 0x1p20 },
	      { "a_group_with_a_long_name/elements_seconds", 23.994e-6 },
	      { "a_group_with_a_long_name/elements_elements_per_second", 41.677e6 });
	READS("criterion", bencher, { "sum_10_seconds", 297e-9 },
	      { "a_group_with_a_long_name/bytes_seconds", 25419e-9 },
	      { "a_group_with_a_long_name/elements_seconds", 25313e-9 });
	READS("criterion", "a  time:   [990.00 us 1.0100 ms 1.0300 ms]\n",
	      { "a_seconds", 1.01e-3 });
	READS("criterion", "test a   ... bench:   1,234 ns/iter (+/- 2,001)\n",
	      { "a_seconds", 1234e-9 });
}

static void reads_jmh(void)
{
	const char *files[][2] = { { "jmh.txt", "c.e." }, { "jmh.json", "com.example." } };

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		g_autofree char *text = load(files[i][0]);
		g_autofree char *inverse =
			g_strconcat(files[i][1], "a.Maps.put/thrpt_seconds", NULL);
		g_autofree char *rate =
			g_strconcat(files[i][1], "a.Maps.put/thrpt_ops_per_second", NULL);
		g_autofree char *mean = g_strconcat(files[i][1], "a.Maps.put/avgt_seconds", NULL);

		READS("jmh", text, { "Maps.get/kind:open_hash/size:10_seconds", 4e-9 },
		      { "Maps.get/kind:open_hash/size:10_ops_per_second", 250e6 },
		      { "Maps.get/kind:open_hash/size:10_gc.alloc.rate.norm_bytes_per_op", 24 },
		      { "Maps.get/kind:open_hash/size:10_gc.time_secs", 0.031 }, { inverse, 25e-9 },
		      { rate, 40e6 }, { mean, 26.125e-9 },
		      { "Json.parse/size:1000_seconds", 103.5e-6 },
		      { "Json.parse/size:1000_p0.99_seconds_per_op", 180.224e-6 },
		      { "Json.start_seconds", 1.25 });
	}
	READS("jmh",
	      "[{\"benchmark\":\"A.b\",\"mode\":\"ss\",\"params\":{\"y\":\"1\",\"x\":\"2\"},"
	      "\"primaryMetric\":{\"score\":3,\"scoreUnit\":\"s/op\"}}]",
	      { "A.b/x:2/y:1_seconds", 3 });
	READS("jmh", JMH_HEADER "BenchmarkA.b  avgt  5  12,345 ? 0,100  ms/op\n",
	      { "BenchmarkA.b_seconds", 0.012345 });
	READS("jmh",
	      "[info] " JMH_HEADER "[info] A.b  avgt  1234.500  ms/op\n[info] A.b:\u00b7gc.count  "
	      "avgt  \u2248 0  counts\n",
	      { "A.b_seconds", 1.2345 });
}

static void reads_pytest_benchmark(void)
{
	const char *files[] = { "pytest.txt", "pytest.json" };

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		g_autofree char *text = load(files[i]);

		READS("pytest-benchmark", text, { "test_sum[a_few]_seconds", 203.5067e-9 },
		      { "test_sum[many]_seconds", 1.5445446e-3 },
		      { "test_sort_seconds", 2.4684e-6 });
	}
	READS("pytest-benchmark", "Name\u00a0(time in ms)  Mean\n-----\na\u00a0b  4.000\n-----\n",
	      { "a_b_seconds", 0.004 });
	READS("pytest-benchmark",
	      PYTEST_HEADER "a (0001_e830f42)  1.0 (1.0)  2.000 (1.0)  5\na (NOW)  3.0 (3.0)  "
			    "4.000 (2.0)  5\n------\n",
	      { "a_seconds", 0.004 });
}

static void warns_of_coarse_times(void)
{
	const char *cases[][3] = {
		{ "jmh", JMH_HEADER "A.b  avgt  5  0.002 \u00b1 0.001  s/op\n", "too few digits" },
		{ "jmh", JMH_HEADER "A.b  avgt  5  \u2248 10\u207b\u2074  s/op\n", "no value" },
		{ "jmh", JMH_HEADER "A.b  avgt  ? 10??  s/op\n", "no value" },
		{ "google-benchmark", GOOGLE_HEADER "A  0.000 ms  0.000 ms  9\n", "no value" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *warning = NULL;
		g_autoptr(GArray) metrics = read_text(cases[i][0], cases[i][1], &warning, NULL);

		g_assert_true(warning && strstr(warning, cases[i][2]));
		g_assert_true(isnan(metrics_get(metrics, "A.b_seconds")) == (i > 0));
		g_assert_true(isnan(metrics_get(metrics, "A_seconds")));
	}
}

static void assert_refused(const char *format, const char *text, const char *pattern)
{
	g_autoptr(GError) error = NULL;

	g_assert_null(read_text(format, text, NULL, &error));
	g_test_message("%s", error->message);
	g_assert_true(g_pattern_match_simple(pattern, error->message));
}

static void names_the_format_the_line_and_the_way_out(void)
{
	const char *cases[][3] = {
		{ "go", "PASS\n", "format go: standard output holds no benchmark; run go test*" },
		{ "go", "x\nBenchmarkA \t1\t12,5 ns/op\n",
		  "format go: line 2, *12,5*; run go test*" },
		{ "go", "BenchmarkA \t1\t125 ns/op\t6", "format go: line 1, *no unit*" },
		{ "go", "BenchmarkA \t1\t125 ns/op\nBenchmarkB \t",
		  "format go: line 2, *BenchmarkB has no result*" },
		{ "go", "BenchmarkA \t1\t125 ns/op\nBenchmarkB \t1\t12",
		  "format go: line 2, *BenchmarkB has no result*" },
		{ "auto", "BenchmarkA 1 125 ns/op\n--- FAIL: BenchmarkB\n",
		  "format go: line 2, *failed*" },
		{ "auto", GOOGLE_HEADER "A   ERROR OCCURRED: 'no disk'\n",
		  "*line 3, *A failed: 'no disk'*" },
		{ "auto", GOOGLE_HEADER "A      12.5 ns      12.",
		  "format google-benchmark: line 3, *--benchmark_out*" },
		{ "auto", "{\n \"benchmarks\": [\nhello\n {\"real_time\": 1}]}",
		  "*line 3, \"hello\": the JSON is broken*" },
		{ "auto", "{\"benchmarks\": [{\"name\": \"A\", \"real_time\": 1}]}",
		  "*\"A\" lacks*" },
		{ "auto", "a  time:  [1.00 cycles 2.00 cycles 3.00 cycles]\n",
		  "format criterion: *\"cycles\" is not a unit of time*" },
		{ "criterion", "a  time:  [1.00 ns 2.00 ns 3.",
		  "format criterion: line 1, *three values*" },
		{ "jmh", "Iteration 1: <failure>\n" JMH_HEADER "A.b  avgt  1.250  s/op\n",
		  "format jmh: line 1, *failed*" },
		{ "jmh", JMH_HEADER "A.b  avgt  5  1.250\n", "format jmh: line 2, *-rf json*" },
		{ "auto", PYTEST_HEADER "a  1.0  2.0  5\n", "format pytest-benchmark: *cut off*" },
		{ "auto", PYTEST_HEADER "a  1.0  2.0  5\na  1.0  2.0  5\n",
		  "*line 4, *two tests*--benchmark-json*" },
		{ "auto", "Name (time in ms)  Min  Max\n", "*no column Mean*" },
		{ "auto", "a b  time: [1 s 2 s 3 s]\na_b  time: [1 s 2 s 3 s]\n",
		  "two benchmarks *a_b_seconds*" },
		{ "auto", "a  time: [1 s 2 s 3 s]\nBenchmarkA 1 125 ns/op\n",
		  "format auto: *set \"format\"*" },
		{ "auto", "hello\n", "format auto: *no benchmark*" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_refused(cases[i][0], cases[i][1], cases[i][2]);
}

static void has_a_limit_of_benchmarks(void)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (unsigned i = 0; i < BENCHMARKS_MAX; i++)
		g_string_append_printf(text, "BenchmarkN%u 1 100 ns/op\n", i);

	g_autoptr(GArray) metrics = read_text("go", text->str, NULL, NULL);
	g_assert_cmpuint(metrics->len, ==, BENCHMARKS_MAX);
	g_string_append(text, "BenchmarkLast 1 100 ns/op\n");
	assert_refused("go", text->str,
		       "format go: line 1001, *limit of 1000 benchmarks; choose fewer*");
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/harnesses/go", reads_go);
	g_test_add_func("/harnesses/gomaxprocs", strips_only_gomaxprocs);
	g_test_add_func("/harnesses/google-benchmark", reads_google_benchmark);
	g_test_add_func("/harnesses/criterion", reads_criterion);
	g_test_add_func("/harnesses/jmh", reads_jmh);
	g_test_add_func("/harnesses/pytest-benchmark", reads_pytest_benchmark);
	g_test_add_func("/harnesses/coarse-times", warns_of_coarse_times);
	g_test_add_func("/harnesses/refusals", names_the_format_the_line_and_the_way_out);
	g_test_add_func("/harnesses/limit", has_a_limit_of_benchmarks);
	return g_test_run();
}
