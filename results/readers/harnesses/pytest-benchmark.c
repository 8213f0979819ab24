/* pytest-benchmark: its JSON, or the tables "Name (time in UNIT)  Min  Max  Mean ...". */
#include <string.h>

#include "results/readers/harnesses/format.h"
#include "util/error.h"

#define HEADER_START "Name (time in "

static bool read_json(json_t *document, Benchmarks *benchmarks, GError **error)
{
	json_t *entries = json_object_get(document, "benchmarks");

	for (size_t i = 0; i < json_array_size(entries); i++) {
		const char *name, *full_name;
		double mean;

		if (json_unpack(json_array_get(entries, i), "{s:s, s:s, s:{s:F}}", "name", &name,
				"fullname", &full_name, "stats", "mean", &mean) < 0)
			return fail(error, EINVAL, "an entry lacks its name, fullname or mean");

		Benchmark *benchmark = benchmarks_get(benchmarks, name, full_name, error);
		if (!benchmark || !benchmarks_add_time(benchmarks, benchmark, mean, "s", error))
			return false;
	}
	return true;
}

typedef struct {
	char *unit;
	/* How many columns follow the name, and how many of them follow the mean. */
	unsigned columns, after_mean;
} PytestHeader;

static bool read_header(char *text, PytestHeader *header, GError **error)
{
	const char *unit = text + strlen(HEADER_START);
	char *end = strchrnul(unit, ')');

	header->unit = g_strndup(unit, end - unit);

	g_autoptr(GPtrArray) fields = format_split(end + (*end != '\0'), 2);
	unsigned mean;
	if (!g_ptr_array_find_with_equal_func(fields, "Mean", g_str_equal, &mean))
		return fail(error, EINVAL, "the table has no column Mean");
	header->columns = fields->len;
	header->after_mean = fields->len - 1 - mean;
	return true;
}

/* From the right, since a name may hold spaces. Each value may be followed by a ratio: (1.05). */
static bool read_row(char *text, const PytestHeader *header, Benchmarks *benchmarks, GError **error)
{
	g_autofree char *name = g_strdup(text);
	g_autoptr(GPtrArray) fields = format_split(text, 1);
	const char *mean = NULL;
	unsigned at = fields->len;

	for (unsigned column = 0; column < header->columns; column++) {
		at -= at > 0 && *(char *)fields->pdata[at - 1] == '(';
		if (at < 2 || !g_ascii_isdigit(*(char *)fields->pdata[at - 1]))
			return fail(error, EINVAL, "this is not a name and %u values",
				    header->columns);
		at--;
		if (column == header->after_mean)
			mean = fields->pdata[at];
	}
	name[(char *)fields->pdata[at] - text] = '\0';
	g_strchomp(name);

	/* --benchmark-compare marks this run's rows, and adds those of saved runs. */
	if (g_str_has_suffix(name, " (NOW)"))
		name[strlen(name) - strlen(" (NOW)")] = '\0';
	else if (g_str_has_suffix(name, ")"))
		return true;
	if (g_hash_table_contains(benchmarks->by_full_name, name))
		return fail(error, EINVAL, "two tests have the name %.100s", name);

	Benchmark *benchmark = benchmarks_get(benchmarks, name, name, error);
	return benchmark &&
	       benchmarks_add_printed_time(benchmarks, benchmark, mean, header->unit, error);
}

/* A rule of dashes follows the header, and another the rows. */
static bool read_table(Reader *reader, char *first_line, Benchmarks *benchmarks, GError **error)
{
	PytestHeader header = { 0 };
	bool ok = read_header(first_line, &header, error);
	unsigned rules = 0;

	for (Line line; ok && rules < 2 && reader_next_line(reader, &line);) {
		if (g_str_has_prefix(line.text, "-----"))
			rules++;
		else
			ok = read_row(line.text, &header, benchmarks, error);
	}
	g_free(header.unit);
	return ok && (rules == 2 || fail(error, EINVAL, "the table is cut off"));
}

static bool read_text(Reader *reader, Benchmarks *benchmarks, GError **error)
{
	for (Line line; reader_next_line(reader, &line);)
		if (g_str_has_prefix(line.text, HEADER_START) &&
		    !read_table(reader, line.text, benchmarks, error))
			return false;
	return true;
}

const HarnessFormat pytest_benchmark_format = {
	.name = "pytest-benchmark",
	.advice = "run pytest with --benchmark-json=out.json && cat out.json",
	.failure_marks = { "= FAILURES =", "= ERRORS =" },
	.text_marks = { HEADER_START },
	.read_text = read_text,
	.json_key = "\"fullname\"",
	.json_start = '{',
	.read_json = read_json,
};
