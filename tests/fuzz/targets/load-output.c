/* A load generator's output gives the same report line by line, and no number that cannot be. */
#include "results/readers/load-output.h"

#include <math.h>

#include "tests/fuzz/fuzz.h"

static void check_number(double value, double line_by_line)
{
	g_assert_true(isnan(value) ? isnan(line_by_line) : value == line_by_line);
	g_assert_true(isnan(value) || (isfinite(value) && value >= 0));
}

void fuzz_one(const char *data, size_t size)
{
	g_autoptr(LoadOutput) whole = load_output_new();
	g_autoptr(LoadOutput) by_line = load_output_new();

	load_output_feed(whole, data, size);
	for (size_t length; size > 0; data += length, size -= length) {
		const char *newline = memchr(data, '\n', size);

		length = newline ? (size_t)(newline + 1 - data) : size;
		load_output_feed(by_line, data, length);
	}

	LoadReport a = load_output_report(whole), b = load_output_report(by_line);
	g_assert_true(a.tool == b.tool);
	g_assert_cmpstr(a.fault, ==, b.fault);
	g_assert_false(a.fault && a.tool);
	g_assert_false(a.throughput_rps > a.rate_rps);
	g_assert_cmpuint(a.reports, ==, b.reports);
	check_number(a.throughput_rps, b.throughput_rps);
	check_number(a.requests, b.requests);
	check_number(a.errors, b.errors);
	g_assert_false(a.errors > a.requests);
	for (Latency latency = 0; latency < LATENCY_COUNT; latency++)
		check_number(a.latency_seconds[latency], b.latency_seconds[latency]);
}
