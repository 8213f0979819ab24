#include "results/readers/load-output.h"

#include <locale.h>
#include <math.h>
#include <string.h>

#define assert_na(value) g_assert_true(isnan(value))
#define assert_near(value, expected) \
	g_assert_cmpfloat_with_epsilon(value, expected, 1e-9 * (expected) + 1e-15)
#define assert_is(value, expected) g_assert_cmpfloat(value, ==, expected)

/* The report's fault is interned, as the output is gone. */
static LoadReport parse(const char *text)
{
	g_autoptr(LoadOutput) output = load_output_new();

	load_output_feed(output, text, strlen(text));

	LoadReport report = load_output_report(output);
	report.fault = g_intern_string(report.fault);
	return report;
}

/*
 * The files are what wrk 4.1, ab 2.3, hey 0.1.4, h2load 1.52, k6 1.2, pgbench 15, sysbench 1.0,
 * redis-benchmark 7.0 and fio 3.41 printed. Only hyperfoil.out is written from the tool's source.
 */
static char *read_sample(const char *name)
{
	g_autofree char *path = g_strdup_printf(TEST_DATA "/load/%s.out", name);
	char *text;

	g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
	return text;
}

static LoadReport parse_sample(const char *name)
{
	g_autofree char *text = read_sample(name);

	return parse(text);
}

static void assert_latencies(const LoadReport *report, const double *expected)
{
	for (int i = 0; i < LATENCY_COUNT; i++) {
		if (isnan(expected[i]))
			assert_na(report->latency_seconds[i]);
		else
			assert_is(report->latency_seconds[i], expected[i]);
	}
}

static const double no_latencies[] = { NAN, NAN, NAN, NAN, NAN, NAN };

static void wrk_is_read_exactly(void)
{
	LoadReport report = parse_sample("wrk");

	g_assert_true(report.tool == &wrk_tool);
	g_assert_cmpuint(report.reports, ==, 1);
	assert_is(report.throughput_rps, 3233.03);
	assert_is(report.requests, 3237);
	assert_is(report.errors, 0);
	assert_latencies(&report, (double[]){ 0.00125, 0.00095, 0.00187, 0.00219, NAN, 0.0088 });
}

static void wrk_failures_are_not_throughput(void)
{
	LoadReport report = parse_sample("wrk-errors");

	assert_is(report.errors, 136 + 68);
	assert_is(report.requests, 1636 + 68);
	g_assert_cmpfloat_with_epsilon(report.throughput_rps, 1634.99 * 1500 / 1636, 1e-9);
	assert_latencies(&report, (double[]){ 0.00235, NAN, NAN, NAN, NAN, 0.00926 });
}

static void wrk_without_timely_answers_has_no_values(void)
{
	LoadReport silent = parse_sample("wrk-silent"), late = parse_sample("wrk-late");

	assert_is(silent.requests, 0);
	assert_na(silent.throughput_rps);
	assert_latencies(&silent, no_latencies);
	assert_is(late.requests, 2);
	assert_is(late.errors, 2);
	assert_na(late.throughput_rps);
	assert_latencies(&late, no_latencies);
}

static void wrk_m_is_minutes(void)
{
	LoadReport report = parse("  Thread Stats   Avg      Stdev     Max   +/- Stdev\n"
				  "    Latency     1.50m     2.00s     1.25h    50.00%\n"
				  "  Latency Distribution\n"
				  "     50%  658.00us\n"
				  "     90%   59.99s \n"
				  "     99%    2.00m \n"
				  "  12 requests in 90.00m, 1.00KB read\n"
				  "Requests/sec:      0.01\n");

	assert_latencies(&report, (double[]){ 90, 0.000658, 59.99, 120, NAN, 4500 });
}

static void wrk2_gives_its_corrected_latencies(void)
{
	LoadReport report =
		parse("  Thread calibration: mean lat.: 9.747ms, rate sampling interval: 21ms\n"
		      "  Thread Stats   Avg      Stdev     Max   +/- Stdev\n"
		      "    Latency     -nanus    -nanus  12.30ms    -nan%\n"
		      "  Latency Distribution (HdrHistogram - Recorded Latency)\n"
		      " 50.000%    6.67ms\n 90.000%    9.14ms\n 99.900%   12.10ms\n"
		      " 99.000%   11.18ms\n100.000%   12.30ms\n\n"
		      "  Detailed Percentile spectrum:\n"
		      "       Value   Percentile   TotalCount 1/(1-Percentile)\n\n"
		      "       0.921     0.000000            1         1.00\n"
		      "#[Mean    =        6.602, StdDeviation   =        1.919]\n"
		      "  Latency Distribution (HdrHistogram - Uncorrected Latency)\n"
		      " 50.000%    2.00ms\n 90.000%    3.00ms\n 99.000%    4.00ms\n"
		      "  60018 requests in 30.00s, 19.81MB read\n"
		      "Requests/sec:   2000.28\n");

	assert_is(report.throughput_rps, 2000.28);
	assert_latencies(&report, (double[]){ NAN, 0.00667, 0.00914, 0.01118, 0.0121, 0.0123 });
}

static void ab_is_read_exactly(void)
{
	LoadReport report = parse_sample("ab");

	g_assert_true(report.tool == &ab_tool);
	assert_is(report.throughput_rps, 598.93);
	assert_is(report.requests, 200);
	assert_is(report.errors, 0);
	assert_latencies(&report, (double[]){ 0.006679, 0.007, 0.007, 0.007, NAN, 0.007 });
}

static void ab_counts_an_error_page_once(void)
{
	LoadReport some = parse_sample("ab-errors");
	LoadReport all = parse("Complete requests:      50\n"
			       "Failed requests:        0\n"
			       "Non-2xx responses:      50\n"
			       "Total transferred:      100 bytes\n"
			       "Requests per second:    9000.00 [#/sec] (mean)\n");

	assert_is(some.errors, 20);
	g_assert_cmpfloat_with_epsilon(some.throughput_rps, 23932.03 * 0.9, 1e-9);
	assert_latencies(&some, (double[]){ 0.000042, NAN, NAN, NAN, NAN, NAN });
	assert_is(all.errors, 50);
	assert_na(all.throughput_rps);
}

static void jmeter_gives_its_last_total(void)
{
	LoadReport report = parse("summary =    400 in 00:00:04 =  100.0/s Avg:     9 Min:     1 "
				  "Max:    50 Err:     0 "
				  "(0.00%)\n"
				  "summary =   2000 in 00:00:10 =  200,5/s Avg:     4 Min:     0 "
				  "Max:    70 Err:    10 "
				  "(0,50%)\r\n"
				  "summary +      7 in 00:00:01 =    7.0/s Avg:     1 Min:     1 "
				  "Max:     1 Err:     0 "
				  "(0.00%) Active: 0 Started: 1 Finished: 1\n");

	g_assert_true(report.tool == &jmeter_tool);
	g_assert_cmpuint(report.reports, ==, 1);
	assert_is(report.errors, 10);
	g_assert_cmpfloat_with_epsilon(report.throughput_rps, 200.5 * 0.995, 1e-9);
	assert_latencies(&report, (double[]){ 0.004, NAN, NAN, NAN, NAN, 0.07 });
}

static void jmeter_without_samples_has_no_values(void)
{
	LoadReport report =
		parse("summary =      0 in 00:00:00 = ******/s Avg:     0 Min: "
		      "9223372036854775807 Max: -9223372036854775808 Err:     0 (0.00%)");

	assert_is(report.requests, 0);
	assert_na(report.throughput_rps);
	assert_latencies(&report, no_latencies);
}

static void the_last_report_counts_alone(void)
{
	g_autofree char *first = read_sample("wrk-errors"), *second = read_sample("wrk");
	g_autofree char *both = g_strconcat(first, second, NULL);
	LoadReport report = parse(both);

	g_assert_cmpuint(report.reports, ==, 2);
	assert_is(report.throughput_rps, 3233.03);
	assert_is(report.errors, 0);
}

/* wrk prints its errors before its rate, so a report that is cut never looks better than it was. */
static void a_cut_report_gives_nothing(void)
{
	g_autofree char *text = read_sample("wrk-errors");

	for (size_t size = strstr(text, "Requests/sec:") - text; size > 0; size -= MIN(size, 7)) {
		text[size] = '\0';
		g_assert_null(parse(text).tool);
		assert_na(parse(text).throughput_rps);
	}
	/* A rate alone may include failures. */
	assert_na(parse("  Requests/sec:\t812.5\n").throughput_rps);
}

static void the_locale_makes_no_difference(void)
{
	g_autofree char *text = read_sample("wrk");

	/* Where this locale is missing, the commas in the text are still tested. */
	setlocale(LC_ALL, "de_DE.UTF-8");
	assert_is(parse(text).throughput_rps, 3233.03);

	LoadReport report = parse(g_strdelimit(text, ".", ','));
	assert_is(report.throughput_rps, 3233.03);
	assert_is(report.latency_seconds[LATENCY_P50], 0.00095);
	setlocale(LC_ALL, "C");
}

typedef struct {
	const char *sample, *tool;
	double throughput_rps, requests, errors;
	double latencies[LATENCY_COUNT];
} Expected;

/* Read off the samples. The throughput is the successes, in the time that the rate is of. */
static const Expected expected_reports[] = {
	{ "hey", "hey", 1459.3838, 200, 0, { 0.0024, 0.0017, 0.0035, 0.0103, NAN, 0.0114 } },
	{ "hey-errors",
	  "hey",
	  1402.7278 * 176 / 200,
	  200,
	  24,
	  { 0.0028, 0.0026, 0.0038, 0.0062, NAN, 0.0062 } },
	{ "hey-dropped", "hey", NAN, 8, 8, { NAN, NAN, NAN, NAN, NAN, NAN } },
	{ "h2load", "h2load", 1093.18, 200, 0, { 0.00328, NAN, NAN, NAN, NAN, 0.01362 } },
	{ "h2load-errors",
	  "h2load",
	  1493.45 * 87 / 95,
	  200,
	  113,
	  { 0.00145, NAN, NAN, NAN, NAN, 0.00435 } },
	{ "h2load-timed", "h2load", 72, 80, 8, { 0.00181, NAN, NAN, NAN, NAN, 0.00587 } },
	{ "k6", "k6", 1030.873576, 200, 0, { 0.00368, 0.00308, 0.00623, NAN, NAN, 0.01165 } },
	{ "k6-errors",
	  "k6",
	  1076.481908 * 176 / 200,
	  200,
	  24,
	  { 0.00352, 0.00267, 0.00657, NAN, NAN, 0.01173 } },
	{ "k6-legacy",
	  "k6",
	  979.775374,
	  200,
	  0,
	  { 0.00396, 0.00276, 0.00809, 0.0122, 0.01291, 0.01302 } },
	{ "pgbench", "pgbench", 2736.42732, 200, 0, { 0.000731, NAN, NAN, NAN, NAN, NAN } },
	{ "pgbench-errors",
	  "pgbench",
	  893.288774,
	  200,
	  115,
	  { 0.001903, NAN, NAN, NAN, NAN, NAN } },
	{ "pgbench-rate",
	  "pgbench",
	  2609.726926,
	  2590 + 431,
	  431,
	  { 0.000392, NAN, NAN, NAN, NAN, NAN } },
	{ "sysbench-cpu",
	  "sysbench",
	  1938.38,
	  1944,
	  0,
	  { 0.00051, NAN, NAN, 0.00441, NAN, 0.00843 } },
	{ "sysbench-errors",
	  "sysbench",
	  11.74,
	  14,
	  2,
	  { 0.33894, NAN, NAN, 1.0136, NAN, 1.01629 } },
	{ "redis",
	  "redis-benchmark",
	  57692.3,
	  3000,
	  0,
	  { 44e-6, 47e-6, NAN, 95e-6, NAN, 0.002999 } },
	{ "redis-quiet", "redis-benchmark", 85714.29, NAN, 0, { NAN, 31e-6, NAN, NAN, NAN, NAN } },
	{ "redis-csv",
	  "redis-benchmark",
	  68181.82,
	  NAN,
	  0,
	  { 32e-6, 31e-6, NAN, 63e-6, NAN, 0.004615 } },
	{ "fio", "fio", 1024 / 0.018, 1024, 0, { 16.96e-6, 16e-6, 20e-6, 27e-6, 96e-6, 121e-6 } },
	{ "fio-mixed",
	  "fio",
	  2002 / 1.002,
	  2002,
	  0,
	  { (1002 * 37168.67e-9 + 1000 * 10938.24e-9) / 2002, NAN, NAN, NAN, NAN, 949061e-9 } },
	{ "fio-errors",
	  "fio",
	  512 / 0.002,
	  513,
	  1,
	  { 2879.93e-9, 2544e-9, 2992e-9, 6368e-9, 22656e-9, 23621e-9 } },
	{ "hyperfoil", "wrk", 990, 10000, 100, { 120.5e-6, 980e-9, 150e-6, 0.002, 0.0125, 1.25 } },
};

static void assert_figure(double value, double expected)
{
	if (isnan(expected))
		assert_na(value);
	else
		assert_near(value, expected);
}

static void assert_report(const LoadReport *report, const Expected *expected)
{
	g_assert_cmpstr(report->fault, ==, NULL);
	g_assert_cmpstr(report->tool->name, ==, expected->tool);
	assert_figure(report->throughput_rps, expected->throughput_rps);
	assert_figure(report->requests, expected->requests);
	assert_figure(report->errors, expected->errors);
	for (int i = 0; i < LATENCY_COUNT; i++)
		assert_figure(report->latency_seconds[i], expected->latencies[i]);
}

static void a_sample_gives_its_own_figures(const void *data)
{
	const Expected *expected = data;
	g_autofree char *text = read_sample(expected->sample);
	g_autoptr(GString) saved = g_string_new(text);
	LoadReport report = parse(text);

	assert_report(&report, expected);
	g_string_replace(saved, "\n", " \r\n", 0);
	report = parse(g_string_prepend(saved, "\xef\xbb\xbf")->str);
	assert_report(&report, expected);
}

/* Replaces the first @old of a sample. */
static LoadReport parse_changed(const char *sample, const char *old, const char *new)
{
	g_autofree char *text = read_sample(sample);
	g_autoptr(GString) changed = g_string_new(text);

	g_assert_cmpuint(g_string_replace(changed, old, new, 1), ==, 1);
	return parse(changed->str);
}

static void assert_fault(LoadReport report, const char *words)
{
	g_assert_nonnull(report.fault);
	if (!strstr(report.fault, words))
		g_assert_cmpstr(report.fault, ==, words);
	assert_na(report.throughput_rps);
}

static void what_cannot_be_read_is_named(void)
{
	assert_fault(parse_changed("wrk", "3233.03", "3.2k"),
		     "wrk printed \"Requests/sec:   3.2k\", in which \"3.2k\" is not a rate");
	assert_fault(parse_changed("wrk", "1.25ms", "1.25ks"), "\"1.25ks\" is not a time");
	assert_fault(parse_changed("wrk-errors", "responses: 136", "responses: 1,360"),
		     "not a count");
	assert_fault(parse_changed("wrk-errors", "connect 0", "refused 0"), "in an unknown way");
	assert_fault(parse_changed("hey-errors", "16 responses", "1 600 responses"), "not a count");
	assert_fault(parse_changed("pgbench", "tps = ", "rate = "),
		     "the report of pgbench ends before its line \"tps =\"");
	assert_fault(parse_changed("redis", "Summary:", "Error from server: OOM"),
		     "and stopped there");
	assert_fault(parse_sample("pgbench-aborted"), "a client gave up early");
	assert_fault(parse_sample("fio-jobs"), "--group_reporting");
}

static LoadReport parse_wrk_with_timeouts(unsigned count)
{
	g_autofree char *lines = g_strdup_printf(
		"Socket errors: connect 0, read 0, write 0, timeout %u\nRequests/sec:", count);

	return parse_changed("wrk", "Requests/sec:", lines);
}

/* Of 3,237 answers, 32 are under 1% and 33 are over. */
static void wrk_latencies_among_late_answers_are_unknown(void)
{
	LoadReport few = parse_wrk_with_timeouts(32), more = parse_wrk_with_timeouts(33);

	assert_latencies(&few, (double[]){ 0.00125, 0.00095, 0.00187, 0.00219, NAN, NAN });
	assert_latencies(&more, (double[]){ 0.00125, 0.00095, 0.00187, NAN, NAN, NAN });
	g_assert_nonnull(strstr(few.note, "raise --timeout"));
	g_assert_null(parse_wrk_with_timeouts(0).note);
}

static void sysbench_checkpoints_are_not_the_whole_run(void)
{
	assert_fault(parse_changed("sysbench-cpu",
				   "CPU speed:", "[ 1s ] Checkpoint report:\nCPU speed:"),
		     "drop --report-checkpoints");
}

static void wrk2_timeouts_are_no_failures(void)
{
	static const char *const starts[] = {
		"  Thread calibration: mean lat.: 1.2ms, rate sampling interval: 10ms\n"
		"  Thread Stats   Avg      Stdev     Max   +/- Stdev\n"
		"    Req/Sec     5.00     20.00   111.00     94.00%\n",
		"  Thread Stats   Avg      Stdev     Max   +/- Stdev\n"
		"    Req/Sec       -nan      -nan   0.00      0.00%\n",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
		g_autofree char *text =
			g_strconcat(starts[i],
				    "  300 requests in 30.00s, 1.00KB read\n"
				    "  Socket errors: connect 0, read 2, write 0, timeout 1100\n"
				    "Requests/sec:     10.00\n",
				    NULL);

		assert_is(parse(text).throughput_rps, 10);
		assert_is(parse(text).errors, 2);
	}
}

#define JMETER_ALL "summary =   9000 in 00:00:30 =  300.0/s Avg: 8 Min: 2 Max: 400 Err: 0 (0.00%)\n"
#define JMETER_PART \
	"Some Results = 1500 in 00:00:30 = 50.0/s Avg: 9 Min: 7 Max: 40 Err: 0 (0.00%)\n"

static void jmeter_gives_the_summariser_of_the_whole_plan(void)
{
	assert_is(parse(JMETER_ALL JMETER_PART).throughput_rps, 300);
	assert_is(parse(JMETER_PART JMETER_ALL JMETER_PART JMETER_ALL).throughput_rps, 300);
	g_assert_nonnull(parse(JMETER_PART JMETER_ALL JMETER_ALL).note);
	/* As in jmeter.log. */
	g_assert_null(parse("12:00:01,5 INFO o.a.j.r.Summariser: " JMETER_ALL
			    "12:00:31,5 INFO o.a.j.r.Summariser: " JMETER_ALL)
			      .note);
}

static void k6_gives_its_totals_and_not_a_group(void)
{
	LoadReport report = parse_sample("k6-groups");

	g_assert_cmpuint(report.reports, ==, 1);
	assert_is(report.requests, 100);
	assert_is(report.errors, 10);
}

/* As versions before 0.54 print it, with the marks of thresholds. */
static void k6_of_old_counts_failures_as_ticks(void)
{
	LoadReport report =
		parse("   ✓ http_req_duration....: avg=1m2.5s min=0s med=900ns max=1h1m1s\n"
		      "   ✗ http_req_failed......: 25.00% ✓ 50        ✗ 150\n"
		      "     http_reqs............: 200    8/s\n");

	assert_is(report.throughput_rps, 6);
	assert_latencies(&report, (double[]){ 62.5, 900e-9, NAN, NAN, NAN, 3661 });
	assert_na(parse_changed("k6", "http_req_failed", "other").errors);
}

static void hey_counts_past_its_million(void)
{
	LoadReport report = parse("  Total:\t100.0000 secs\n  Average:\t0.0030 secs\n"
				  "  Requests/sec:\t30000.0000\nStatus code distribution:\n"
				  "  [200]\t990000 responses\n  [503]\t10000 responses\n");

	assert_is(report.requests, 3e6);
	assert_near(report.throughput_rps, 29700);
	assert_near(report.latency_seconds[LATENCY_MEAN], 0.001);
	g_assert_nonnull(report.note);
}

static void other_versions_are_read(void)
{
	LoadReport h2load = parse_changed("h2load", "time for request:      595us     13.62ms",
					  "request     :  595us  13.62ms  3.00ms  7.00ms  9.00ms");

	assert_latencies(&h2load, (double[]){ 0.00328, 0.003, NAN, 0.009, NAN, 0.01362 });
	assert_is(parse_changed("pgbench", "tps = 2736.427320 (without initial connection time)",
				"tps = 2000.5 (including connections establishing)\n"
				"tps = 2100.5 (excluding connections establishing)")
			  .throughput_rps,
		  2100.5);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/load-output/wrk", wrk_is_read_exactly);
	g_test_add_func("/load-output/wrk-failures", wrk_failures_are_not_throughput);
	g_test_add_func("/load-output/wrk-no-answers", wrk_without_timely_answers_has_no_values);
	g_test_add_func("/load-output/wrk-minutes", wrk_m_is_minutes);
	g_test_add_func("/load-output/wrk2", wrk2_gives_its_corrected_latencies);
	g_test_add_func("/load-output/ab", ab_is_read_exactly);
	g_test_add_func("/load-output/ab-failures", ab_counts_an_error_page_once);
	g_test_add_func("/load-output/jmeter", jmeter_gives_its_last_total);
	g_test_add_func("/load-output/jmeter-no-samples", jmeter_without_samples_has_no_values);
	g_test_add_func("/load-output/two-reports", the_last_report_counts_alone);
	g_test_add_func("/load-output/cut", a_cut_report_gives_nothing);
	g_test_add_func("/load-output/locale", the_locale_makes_no_difference);
	g_test_add_func("/load-output/faults", what_cannot_be_read_is_named);
	g_test_add_func("/load-output/wrk-late", wrk_latencies_among_late_answers_are_unknown);
	g_test_add_func("/load-output/sysbench-checkpoints",
			sysbench_checkpoints_are_not_the_whole_run);
	g_test_add_func("/load-output/wrk2-timeouts", wrk2_timeouts_are_no_failures);
	g_test_add_func("/load-output/jmeter-summarisers",
			jmeter_gives_the_summariser_of_the_whole_plan);
	g_test_add_func("/load-output/k6-groups", k6_gives_its_totals_and_not_a_group);
	g_test_add_func("/load-output/k6-old", k6_of_old_counts_failures_as_ticks);
	g_test_add_func("/load-output/hey-million", hey_counts_past_its_million);
	g_test_add_func("/load-output/other-versions", other_versions_are_read);
	for (size_t i = 0; i < G_N_ELEMENTS(expected_reports); i++) {
		g_autofree char *path =
			g_strconcat("/load-output/sample/", expected_reports[i].sample, NULL);

		g_test_add_data_func(path, &expected_reports[i], a_sample_gives_its_own_figures);
	}
	return g_test_run();
}
