/* The parsers of one value: CPU lists, units, times of day, URLs, event lists and /proc files. */
#include <inttypes.h>
#include <math.h>

#include "collectors/perf/events.h"
#include "collectors/proc-stat.h"
#include "results/model/run-data.h"
#include "results/render/numbers.h"
#include "runner/server/probe.h"
#include "tests/fuzz/fuzz.h"
#include "util/proc.h"
#include "util/units.h"

static void check_cpu_list(const char *text)
{
	g_autoptr(GError) error = NULL;
	CpuList list, again;

	if (!fuzz_outcome(cpu_list_parse(&list, text, &error), &error))
		return;

	g_autofree char *formatted = cpu_list_format(&list);
	g_assert_true(cpu_list_parse(&again, formatted, NULL));
	g_assert_cmpmem(&list, sizeof(list), &again, sizeof(again));
}

static void check_duration(const char *text)
{
	g_autoptr(GError) error = NULL;
	uint64_t ns, shown_ns;

	if (!fuzz_outcome(units_parse_duration(text, &ns, &error), &error))
		return;
	g_assert_cmpuint(ns, <=, INT64_MAX);
	g_assert_true(units_parse_duration(units_seconds((double)ns / 1e9).text, &shown_ns, NULL));
	g_assert_cmpfloat(fabs((double)shown_ns - (double)ns), <=, (double)ns * 0.0051);
}

static void check_units(const char *text)
{
	g_autoptr(GError) error = NULL;
	uint64_t count;
	double fraction;
	bool yes;

	if (fuzz_outcome(units_parse_size(text, &count, &error), &error))
		g_assert_cmpuint(count, <=, INT64_MAX);
	if (fuzz_outcome(units_parse_percent(text, &fraction, &error), &error))
		g_assert_true(isfinite(fraction) && fraction >= 0);
	if (fuzz_outcome(units_parse_count(text, 1, 1000000, &count, &error), &error))
		g_assert_cmpuint(count, ==, g_ascii_strtoull(text, NULL, 10));
	fuzz_outcome(units_parse_bool(text, &yes, &error), &error);
}

static void check_exact(double value)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (!isfinite(value))
		return;
	numbers_append_real(text, value);
	g_assert_cmpfloat(g_ascii_strtod(text->str, NULL), ==, value);
	g_assert_cmpfloat(g_ascii_strtod(units_exact(value).text, NULL), ==, value);
}

static void check_timestamp(const char *text)
{
	int64_t unix_us = timestamp_parse_us(text);

	if (unix_us > 0)
		g_assert_cmpint(timestamp_parse_us(units_timestamp(unix_us).text), ==,
				unix_us - unix_us % 1000);
}

static void check_events(const char *text)
{
	g_autoptr(GError) error = NULL;
	g_auto(GStrv) events = events_parse_list(text, &error);

	if (!fuzz_outcome(events, &error))
		return;

	g_autofree char *joined = g_strjoinv(",", events);
	g_auto(GStrv) again = events_parse_list(joined, NULL);
	g_assert_cmpstrv(events, again);
}

static void check_proc_files(const char *text)
{
	CpuList first_two = { { 3 } };
	ProcStatTimes times;
	ProcStat stat;

	if (proc_parse_stat(text, &stat))
		g_assert_nonnull(memchr(stat.name, '\0', sizeof(stat.name)));
	g_free(proc_status_field(text, "VmRSS"));
	proc_stat_parse(text, &first_two, &times);
}

void fuzz_one(const char *data, size_t size)
{
	g_autofree char *text = fuzz_text(data, size);
	g_autoptr(GError) error = NULL;
	double bits = 0;

	memcpy(&bits, data, MIN(size, sizeof(bits)));
	check_exact(bits);
	check_exact(g_ascii_strtod(text, NULL));
	check_cpu_list(text);
	check_duration(text);
	check_units(text);
	check_timestamp(text);
	check_events(text);
	check_proc_files(text);
	fuzz_outcome(endpoint_check_url(text, &error), &error);
	g_assert_cmpuint(endpoint_local_port(text), <=, 65535);
}
