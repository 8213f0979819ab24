/* Google Benchmark: its JSON, or the table "Benchmark  Time  CPU  Iterations". */
#include <math.h>
#include <string.h>

#include "results/readers/harnesses/format.h"
#include "util/error.h"
#include "util/quantity.h"

/* After the name: the time and its unit, the CPU time and its unit, and the iterations. */
#define ROW_FIELDS 5
#define HEADER_FIELDS 4

static bool fail_benchmark(const char *name, const char *message, GError **error)
{
	return fail(error, ECHILD, "%.100s failed: %.200s; mend it, or filter it out", name,
		    message);
}

static bool is_counter(const char *key)
{
	static const char *const others[] = {
		"family_index", "per_family_instance_index",
		"repetitions",	"repetition_index",
		"threads",	"iterations",
		"real_time",	"cpu_time",
		NULL,
	};

	return !g_strv_contains(others, key);
}

static const char *text_of(const json_t *entry, const char *key)
{
	const char *text = json_string_value(json_object_get(entry, key));

	return text ? text : "";
}

static bool read_entry(json_t *entry, Benchmarks *benchmarks, GError **error)
{
	const char *name = text_of(entry, json_object_get(entry, "run_name") ? "run_name" : "name");
	const char *aggregate = text_of(entry, "aggregate_name"), *unit, *key;
	double real, cpu;
	json_t *value;

	if (json_is_true(json_object_get(entry, "error_occurred")))
		return fail_benchmark(name, text_of(entry, "error_message"), error);
	/* The mean does not move that of its repetitions, and stands for them if they are absent.
	 */
	if (json_is_true(json_object_get(entry, "skipped")) ||
	    (*aggregate && !g_str_equal(aggregate, "mean")))
		return true;
	if (json_unpack(entry, "{s:F, s:F, s:s}", "real_time", &real, "cpu_time", &cpu, "time_unit",
			&unit) < 0)
		return fail(error, EINVAL, "\"%.100s\" lacks real_time, cpu_time or time_unit",
			    name);

	Benchmark *benchmark = benchmarks_get(benchmarks, name, name, error);
	g_autofree char *per_op = g_strconcat(unit, "/op", NULL);
	if (!benchmark || !benchmarks_add_time(benchmarks, benchmark, real, unit, error) ||
	    !benchmark_add(benchmark, "cpu", cpu, per_op, error))
		return false;
	json_object_foreach(entry, key, value)
	{
		if (json_is_number(value) && is_counter(key) &&
		    !benchmark_add(benchmark, key, json_number_value(value), "", error))
			return false;
	}
	return true;
}

static bool read_json(json_t *document, Benchmarks *benchmarks, GError **error)
{
	json_t *entries = json_object_get(document, "benchmarks");

	for (size_t i = 0; i < json_array_size(entries); i++)
		if (!read_entry(json_array_get(entries, i), benchmarks, error))
			return false;
	return true;
}

/*
 * "1.5k", "10.7Gi/s" or "3.2us"; NaN for anything else. Before version 1.8.3, bytes_per_second
 * went by 1024 without the i. What follows the prefix is left in *@unit.
 */
static double read_counter(const char *name, const char *text, const char **unit)
{
	static const char large[] = "kMGTPEZY", small[] = "munpfazy";
	char *end;
	double value = g_ascii_strtod(text, &end);
	const char *up = *end ? strchr(large, *end == 'K' ? 'k' : *end) : NULL;
	const char *down = *end ? strchr(small, *end) : NULL;

	if (end == text)
		value = NAN;
	if (up || down) {
		bool binary = end[1] == 'i' || (up && g_str_equal(name, "bytes_per_second"));

		value *=
			pow(binary ? 1024 : 1000, (double)(up ? up - large + 1 : small - down - 1));
		end += 1 + (end[1] == 'i');
	}
	*unit = end;
	return !*end || g_str_equal(end, "/s") || g_str_equal(end, "s") ? value : NAN;
}

/* They are NAME=VALUE, or stand under the further names of @header. A label may follow. */
static bool read_counters(Benchmark *benchmark, char **fields, unsigned count,
			  const GPtrArray *header, GError **error)
{
	for (unsigned i = 0; i < count; i++) {
		char *equals = strrchr(fields[i], '=');
		const char *name = fields[i], *unit;

		if (equals)
			*equals = '\0';
		else if (HEADER_FIELDS + i < header->len)
			name = header->pdata[HEADER_FIELDS + i];
		else
			continue;

		double value = read_counter(name, equals ? equals + 1 : fields[i], &unit);
		if (!g_str_equal(name, "UserCounters...") &&
		    !benchmark_add(benchmark, name, value,
				   g_str_has_suffix(name, "_per_second") ? "" : unit, error))
			return false;
	}
	return true;
}

static bool is_time_unit(const char *text)
{
	return quantity_convert(&(double){ 0 }, text) == DIMENSION_SECONDS;
}

/* The index of a row's time, or 0. A name may hold spaces. */
static unsigned find_time(const GPtrArray *fields)
{
	for (unsigned i = 1; i + 1 < fields->len; i++)
		if (g_ascii_isdigit(*(char *)fields->pdata[i]) &&
		    is_time_unit(fields->pdata[i + 1]))
			return i;
	return 0;
}

typedef struct {
	Reader *reader;
	Benchmarks *benchmarks;
	/* The latest header's line, and its fields. NULL before the first. */
	char *header_text;
	GPtrArray *header;
	/* "NAME_" and the count of repetitions, while the rows of NAME's statistics last. */
	char *statistics_prefix, *statistics_count;
} GoogleTable;

/* The first of a benchmark's statistics is NAME_mean, and the next NAME_median. */
static bool starts_statistics(const GoogleTable *table, const char *name)
{
	size_t size;
	const char *next = reader_peek(table->reader, &size);

	if (!g_str_has_suffix(name, "_mean"))
		return false;

	g_autofree char *median = g_strdup_printf("%.*sdian", (int)strlen(name) - 2, name);
	return g_str_has_prefix(next + strspn(next, " \t\n"), median);
}

static bool read_row(GoogleTable *table, char *name, char **fields, unsigned count, GError **error)
{
	g_autofree char *per_op = g_strconcat(fields[3], "/op", NULL);
	double cpu;

	if (table->statistics_prefix && g_str_has_prefix(name, table->statistics_prefix) &&
	    g_str_equal(fields[4], table->statistics_count))
		return true;
	g_clear_pointer(&table->statistics_prefix, g_free);
	if (starts_statistics(table, name)) {
		name[strlen(name) - strlen("_mean")] = '\0';
		table->statistics_prefix = g_strconcat(name, "_", NULL);
		g_free(table->statistics_count);
		table->statistics_count = g_strdup(fields[4]);
	}

	Benchmark *benchmark = benchmarks_get(table->benchmarks, name, name, error);
	return benchmark &&
	       benchmarks_add_printed_time(table->benchmarks, benchmark, fields[0], fields[1],
					   error) &&
	       quantity_parse(fields[2], &cpu, error) &&
	       benchmark_add(benchmark, "cpu", cpu, per_op, error) &&
	       read_counters(benchmark, fields + ROW_FIELDS, count - ROW_FIELDS, table->header,
			     error);
}

static bool read_line(GoogleTable *table, const Line *line, GError **error)
{
	if (g_str_has_prefix(line->text, "Benchmark") && strstr(line->text, "Time") &&
	    strstr(line->text, "CPU") && strstr(line->text, "Iterations")) {
		g_free(table->header_text);
		g_clear_pointer(&table->header, g_ptr_array_unref);
		table->header_text = g_strdup(line->text);
		table->header = format_split(table->header_text, 1);
		return true;
	}
	if (!table->header)
		return true;

	char *failure = strstr(line->text, "ERROR OCCURRED: ");
	if (failure) {
		*failure = '\0';
		return fail_benchmark(g_strchomp(line->text), failure + strlen("ERROR OCCURRED: "),
				      error);
	}

	g_autofree char *name = g_strdup(line->text);
	g_autoptr(GPtrArray) fields = format_split(line->text, 1);
	unsigned at = find_time(fields), count = fields->len - at;
	if (at == 0)
		return true;

	char **row = (char **)fields->pdata + at;
	name[row[0] - line->text] = '\0';
	if (count >= ROW_FIELDS && is_time_unit(row[3]) && format_is_count(row[4]))
		return read_row(table, g_strchomp(name), row, count, error);
	/* A program may print "took 5 ms" too, but not set off by the table's gap. */
	return (!line->unfinished && !g_str_has_suffix(name, "    ")) ||
	       fail(error, EINVAL, "this is not a time, a CPU time and a count of iterations");
}

static bool read_text(Reader *reader, Benchmarks *benchmarks, GError **error)
{
	GoogleTable table = { .reader = reader, .benchmarks = benchmarks };
	bool ok = true;

	for (Line line; ok && reader_next_line(reader, &line);)
		ok = read_line(&table, &line, error);
	g_clear_pointer(&table.header, g_ptr_array_unref);
	g_free(table.header_text);
	g_free(table.statistics_prefix);
	g_free(table.statistics_count);
	return ok;
}

const HarnessFormat google_benchmark_format = {
	.name = "google-benchmark",
	.advice = "run it with --benchmark_out=out.json >&2 && cat out.json",
	.text_marks = { "Iterations" },
	.read_text = read_text,
	.json_key = "\"real_time\"",
	.json_start = '{',
	.read_json = read_json,
};
