/* go test -bench: "BenchmarkName-8  COUNT  VALUE UNIT  VALUE UNIT ...". */
#include <string.h>

#include "results/readers/harnesses/format.h"
#include "util/error.h"
#include "util/quantity.h"

#define PREFIX "Benchmark"

typedef struct {
	Benchmarks *benchmarks;
	GString *package;
	/* What a benchmark prints comes between its name and its numbers. Empty if none waits. */
	GString *name;
	/* The numbers are due: the name did not stand alone, as that of a parent does with -v. */
	bool awaits_numbers;
} GoOutput;

/* The length of the benchmark's name that starts @text, or 0. */
static size_t measure_name(const char *text)
{
	if (!g_str_has_prefix(text, PREFIX) || g_ascii_islower(text[strlen(PREFIX)]))
		return 0;

	const char *end = text;
	while (g_ascii_isalnum(*end) || *end == '_' || (*end & 0x80))
		end++;
	return strchr("/- \t", *end) ? strcspn(text, " \t") : 0;
}

/* The index of the first value, or 0. Text without a newline may stand before the count. */
static unsigned find_values(const GPtrArray *fields)
{
	for (unsigned i = 2; i < fields->len; i++) {
		const char *count = fields->pdata[i - 2];

		if (g_str_equal(fields->pdata[i], "ns/op"))
			return g_ascii_isdigit(count[strlen(count) - 1]) ? i - 1 : 0;
	}
	return 0;
}

static bool add_values(GoOutput *go, const GPtrArray *fields, unsigned first, GError **error)
{
	g_autofree char *full_name = g_strconcat(go->package->str, go->name->str, NULL);
	Benchmark *benchmark = benchmarks_get(go->benchmarks, go->name->str, full_name, error);

	if (!benchmark)
		return false;
	if ((fields->len - first) % 2)
		return fail(error, EINVAL, "a value has no unit");
	for (unsigned i = first; i < fields->len; i += 2) {
		const char *text = fields->pdata[i], *unit = fields->pdata[i + 1];
		double value;

		if (g_str_equal(unit, "ns/op")) {
			if (!benchmarks_add_printed_time(go->benchmarks, benchmark, text, unit,
							 error))
				return false;
		} else if (!strstr(text, "NaN") && !strstr(text, "Inf") &&
			   (!quantity_parse(text, &value, error) ||
			    !benchmark_add(benchmark, "", value, unit, error))) {
			return false;
		}
	}
	g_string_truncate(go->name, 0);
	go->awaits_numbers = false;
	return true;
}

/* A benchmark may report its own values in place of a time. */
static bool is_untimed_result(const GPtrArray *fields)
{
	bool is_result = fields->len >= 3 && fields->len % 2 && format_is_count(fields->pdata[0]);
	double value;

	for (unsigned i = 1; is_result && i < fields->len; i += 2)
		is_result = quantity_parse(fields->pdata[i], &value, NULL) &&
			    !quantity_parse(fields->pdata[i + 1], &value, NULL);
	return is_result;
}

static bool check_nothing_awaited(const GoOutput *go, GError **error)
{
	return !go->awaits_numbers ||
	       fail(error, EINVAL, "%.100s has no result up to here", go->name->str);
}

static bool read_line(GoOutput *go, const Line *line, GError **error)
{
	char *text = line->text;
	size_t length = measure_name(text);
	char *rest = text + length;

	if (g_str_has_prefix(text, "pkg: "))
		g_string_printf(go->package, "%s.", g_strchug(text + strlen("pkg: ")));
	if (strstr(text, "--- SKIP: ")) {
		go->awaits_numbers = false;
		return true;
	}
	if (length > 0) {
		if (!check_nothing_awaited(go, error))
			return false;
		g_string_append_len(g_string_truncate(go->name, 0), text, (gssize)length);
		go->awaits_numbers =
			length > strlen(PREFIX) && (strchr(rest, '\t') || line->unfinished);
	}
	if (go->name->len == 0 || (length == 0 && !strstr(rest, "ns/op")))
		return true;

	g_autoptr(GPtrArray) fields = format_split(rest, 1);
	unsigned first = find_values(fields);
	if (first == 0 && is_untimed_result(fields))
		first = 1;
	/* b.Log() prints after a file's name. */
	if (first > 0 && length == 0 && strstr(fields->pdata[0], ".go:"))
		return true;
	if (first > 0)
		return add_values(go, fields, first, error);
	return length == 0 || fields->len == 0 || !g_ascii_isdigit(*(char *)fields->pdata[0]) ||
	       !strstr(fields->pdata[fields->len - 1], "/op") ||
	       fail(error, EINVAL, "this is not a count, and values with their units");
}

/* The N of a name that ends in -N, or 0. */
static unsigned number_at_end(const char *name)
{
	const char *dash = strrchr(name, '-');

	return dash && format_is_count(dash + 1) ? g_ascii_strtoull(dash + 1, NULL, 10) : 0;
}

/*
 * Go appends GOMAXPROCS unless it is 1, so variants with other CPUs would share no name. A
 * sub-benchmark may end in a number of its own, as in Sort/size-64.
 */
static void strip_gomaxprocs(Benchmarks *benchmarks)
{
	const GPtrArray *all = benchmarks->in_order;
	unsigned number = all->len ? number_at_end(((Benchmark *)all->pdata[0])->name) : 0;
	bool certain = number == benchmarks->cpus;

	for (unsigned i = 0; i < all->len; i++) {
		const Benchmark *benchmark = all->pdata[i];

		if (number < 2 || number_at_end(benchmark->name) != number)
			return;
		certain |= !strchr(benchmark->name, '/');
	}
	for (unsigned i = 0; certain && i < all->len; i++) {
		Benchmark *benchmark = all->pdata[i];

		*strrchr(benchmark->name, '-') = '\0';
		*strrchr(benchmark->full_name, '-') = '\0';
	}
}

static bool read_text(Reader *reader, Benchmarks *benchmarks, GError **error)
{
	g_autoptr(GString) package = g_string_new(NULL);
	g_autoptr(GString) name = g_string_new(NULL);
	GoOutput go = { benchmarks, package, name, false };

	for (Line line; reader_next_line(reader, &line);)
		if (!read_line(&go, &line, error))
			return false;
	strip_gomaxprocs(benchmarks);
	return check_nothing_awaited(&go, error);
}

const HarnessFormat go_format = {
	.name = "go",
	.advice = "run go test -run '^$' -bench . without -json",
	.failure_marks = { "--- FAIL: ", "\nFAIL\t" },
	.text_marks = { PREFIX },
	.read_text = read_text,
};
