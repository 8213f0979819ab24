/*
 * criterion.rs: "NAME  time: [LOW UNIT ESTIMATE UNIT HIGH UNIT]", with a long name on the line
 * before. Also libtest's "test NAME ... bench: 1,234 ns/iter", which criterion can print too.
 */
#include <math.h>
#include <string.h>

#include "results/readers/harnesses/format.h"
#include "util/error.h"
#include "util/quantity.h"

#define INTERVAL_FIELDS 6

typedef struct {
	Benchmarks *benchmarks;
	/* The line before this one. */
	GString *previous;
	/* Whose time was the latest, or NULL. */
	Benchmark *latest;
} CriterionOutput;

/* What follows "LABEL [", or NULL. The block under "change:" has the same labels, in percent. */
static char *find_interval(char *text, const char *label)
{
	char *at = g_strrstr(text, label);
	char *bracket = at ? at + strlen(label) + strspn(at + strlen(label), " \t") : NULL;

	if (!at || *bracket != '[' || strchr(bracket, '%') ||
	    (at > text && !g_ascii_isspace(at[-1])))
		return NULL;
	*at = '\0';
	return bracket + 1;
}

static bool split_interval(char *text, GPtrArray **fields, GError **error)
{
	char *end = strchr(text, ']');

	if (end)
		*end = '\0';
	*fields = format_split(text, 1);
	return (end && (*fields)->len == INTERVAL_FIELDS) ||
	       fail(error, EINVAL, "this is not three values with their units");
}

static bool read_time(CriterionOutput *output, const char *name, char *interval, GError **error)
{
	g_autoptr(GPtrArray) fields = NULL;

	if (!split_interval(interval, &fields, error))
		return false;
	output->latest = benchmarks_get(output->benchmarks, name, name, error);
	return output->latest &&
	       benchmarks_add_printed_time(output->benchmarks, output->latest, fields->pdata[2],
					   fields->pdata[3], error);
}

static bool read_throughput(Benchmark *benchmark, char *interval, GError **error)
{
	static const char prefixes[] = "KMG";
	g_autoptr(GPtrArray) fields = NULL;
	double value;

	if (!split_interval(interval, &fields, error) ||
	    !quantity_parse(fields->pdata[2], &value, error))
		return false;

	const char *unit = fields->pdata[3], *prefix = strchr(prefixes, *unit);
	if (prefix && !strchr(unit, 'B')) {
		value *= pow(1000, (double)(prefix - prefixes + 1));
		unit++;
	}
	return benchmark_add(benchmark, "", value,
			     g_str_equal(unit, "elem/s") ? "elements/s" : unit, error);
}

/* Its commas part thousands in every locale. */
static bool read_libtest(Benchmarks *benchmarks, const char *name, char *result, GError **error)
{
	g_autoptr(GPtrArray) fields = format_split(result, 1);

	if (fields->len < 2 || !g_str_equal(fields->pdata[1], "ns/iter"))
		return fail(error, EINVAL, "this is not a time in ns/iter");

	g_autoptr(GString) time = g_string_new(fields->pdata[0]);
	Benchmark *benchmark = benchmarks_get(benchmarks, name, name, error);

	if (g_regex_match_simple("^\\d{1,3}(,\\d{3})+(\\.\\d+)?$", time->str, G_REGEX_RAW, 0))
		g_string_replace(time, ",", "", 0);
	return benchmark &&
	       benchmarks_add_printed_time(benchmarks, benchmark, time->str, "ns", error);
}

static bool read_line(CriterionOutput *output, char *text, GError **error)
{
	char *rest;

	if (g_str_has_prefix(text, "test ") && (rest = strstr(text + 4, " ... bench:"))) {
		*rest = '\0';
		return read_libtest(output->benchmarks, g_strstrip(text + 4),
				    rest + strlen(" ... bench:"), error);
	}
	if (!strchr(text, '['))
		return true;
	if ((rest = find_interval(text, "time:")))
		return read_time(output, *g_strchomp(text) ? text : output->previous->str, rest,
				 error);
	if (output->latest && (rest = find_interval(text, "thrpt:")))
		return read_throughput(output->latest, rest, error);
	return true;
}

static bool read_text(Reader *reader, Benchmarks *benchmarks, GError **error)
{
	g_autoptr(GString) previous = g_string_new(NULL);
	CriterionOutput output = { benchmarks, previous, NULL };

	for (Line line; reader_next_line(reader, &line); g_string_assign(previous, line.text))
		if (!read_line(&output, line.text, error))
			return false;
	return true;
}

const HarnessFormat criterion_format = {
	.name = "criterion",
	.advice = "run cargo bench, or the benchmark's own program with --bench",
	.failure_marks = { "test result: FAILED" },
	.text_marks = { "time:", "bench:" },
	.read_text = read_text,
};
