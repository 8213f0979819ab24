#include "results/readers/load-output.h"

#include <locale.h>
#include <math.h>
#include <string.h>

#define assert_na(value) g_assert_true(isnan(value))
#define assert_is(value, expected) g_assert_cmpfloat(value, ==, expected)

static LoadReport parse(const char *text)
{
	g_autoptr(LoadOutput) output = load_output_new();

	load_output_feed(output, text, strlen(text));
	return load_output_report(output);
}

/* The files are what wrk 4.1 and ab 2.3 printed for tests/workloads/http-server.c. */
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

static const double no_latencies[] = { NAN, NAN, NAN, NAN, NAN };

static void wrk_is_read_exactly(void)
{
	LoadReport report = parse_sample("wrk");

	g_assert_cmpint(report.tool, ==, LOAD_TOOL_WRK);
	g_assert_cmpuint(report.reports, ==, 1);
	assert_is(report.throughput_rps, 3233.03);
	assert_is(report.requests, 3237);
	assert_is(report.errors, 0);
	assert_latencies(&report, (double[]){ 0.00125, 0.00095, 0.00187, 0.00219, 0.0088 });
}

static void wrk_failures_are_not_throughput(void)
{
	LoadReport report = parse_sample("wrk-errors");

	assert_is(report.errors, 136 + 68);
	assert_is(report.requests, 1636 + 68);
	g_assert_cmpfloat_with_epsilon(report.throughput_rps, 1634.99 * 1500 / 1636, 1e-9);
	assert_latencies(&report, (double[]){ 0.00235, NAN, NAN, NAN, 0.00926 });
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

	assert_latencies(&report, (double[]){ 90, 0.000658, 59.99, 120, 4500 });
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
	assert_latencies(&report, (double[]){ NAN, 0.00667, 0.00914, 0.01118, 0.0123 });
}

static void ab_is_read_exactly(void)
{
	LoadReport report = parse_sample("ab");

	g_assert_cmpint(report.tool, ==, LOAD_TOOL_AB);
	assert_is(report.throughput_rps, 598.93);
	assert_is(report.requests, 200);
	assert_is(report.errors, 0);
	assert_latencies(&report, (double[]){ 0.006679, 0.007, 0.007, 0.007, 0.007 });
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
	assert_latencies(&some, (double[]){ 0.000042, NAN, NAN, NAN, NAN });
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

	g_assert_cmpint(report.tool, ==, LOAD_TOOL_JMETER);
	g_assert_cmpuint(report.reports, ==, 1);
	assert_is(report.errors, 10);
	g_assert_cmpfloat_with_epsilon(report.throughput_rps, 200.5 * 0.995, 1e-9);
	assert_latencies(&report, (double[]){ 0.004, NAN, NAN, NAN, 0.07 });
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
		g_assert_cmpint(parse(text).tool, ==, LOAD_TOOL_UNKNOWN);
		assert_na(parse(text).throughput_rps);
	}
	/* As the program "hey" prints it, failures included. */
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
	return g_test_run();
}
