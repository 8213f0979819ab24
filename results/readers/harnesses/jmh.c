/* JMH: its JSON, or the table "Benchmark  (PARAM)...  Mode  Cnt  Score  Error  Units" at its end.
 */
#include <string.h>

#include "results/readers/harnesses/format.h"
#include "util/error.h"
#include "util/quantity.h"

/* Before JMH 1.37, the labels of profilers and percentiles had this in or before them. */
#define MIDDLE_DOT "\u00b7"

/* Its name is Class.method/PARAM:VALUE. The package and the mode are added where they matter. */
static Benchmark *get_benchmark(Benchmarks *benchmarks, const char *method, const GString *params,
				const char *mode, GError **error)
{
	const char *dot = strrchr(method, '.');
	const char *before = dot ? memrchr(method, '.', dot - method) : NULL;
	g_autofree char *name = g_strconcat(before ? before + 1 : method, params->str, NULL);
	g_autofree char *full_name = g_strconcat(method, params->str, "/", mode, NULL);

	return benchmarks_get(benchmarks, name, full_name, error);
}

static bool add_secondary(Benchmark *benchmark, const char *label, double score, const char *unit,
			  GError **error)
{
	const char *dot = strstr(label, MIDDLE_DOT);

	/* A rate of allocation is neither good nor bad: gc.alloc.rate.norm has bytes for each op.
	 */
	return g_str_equal(unit, "MB/sec") ||
	       benchmark_add(benchmark, dot ? dot + strlen(MIDDLE_DOT) : label, score, unit, error);
}

/* In the order of their names, as in the table. */
static bool append_params(GString *out, json_t *params, GError **error)
{
	g_autoptr(GSList) keys = NULL;
	const char *key;
	json_t *value;

	json_object_foreach(params, key, value)
	{
		keys = g_slist_prepend(keys, (char *)key);
	}
	keys = g_slist_sort(keys, (GCompareFunc)strcmp);
	for (const GSList *next = keys; next; next = next->next) {
		const char *text = json_string_value(json_object_get(params, next->data));

		if (!text)
			return fail(error, EINVAL, "the parameter %.100s is not a string",
				    (char *)next->data);
		g_string_append_printf(out, "/%s:%s", (char *)next->data, text);
	}
	return true;
}

static bool read_entry(json_t *entry, Benchmarks *benchmarks, GError **error)
{
	g_autoptr(GString) params = g_string_new(NULL);
	const char *method, *mode, *unit, *key;
	double score;
	json_t *value;

	if (json_unpack(entry, "{s:s, s:s, s:{s:F, s:s}}", "benchmark", &method, "mode", &mode,
			"primaryMetric", "score", &score, "scoreUnit", &unit) < 0)
		return fail(error, EINVAL,
			    "an entry lacks its benchmark, mode, score or scoreUnit");
	if (!append_params(params, json_object_get(entry, "params"), error))
		return false;

	Benchmark *benchmark = get_benchmark(benchmarks, method, params, mode, error);
	if (!benchmark || !benchmarks_add_time(benchmarks, benchmark, score, unit, error))
		return false;
	json_object_foreach(json_object_get(entry, "secondaryMetrics"), key, value)
	{
		if (json_unpack(value, "{s:F, s:s}", "score", &score, "scoreUnit", &unit) == 0 &&
		    !add_secondary(benchmark, key, score, unit, error))
			return false;
	}
	return true;
}

static bool read_json(json_t *document, Benchmarks *benchmarks, GError **error)
{
	for (size_t i = 0; i < json_array_size(document); i++)
		if (!read_entry(json_array_get(document, i), benchmarks, error))
			return false;
	return true;
}

/* The index of a row's mode, or 0. */
static unsigned find_mode(const GPtrArray *fields)
{
	static const char *const modes[] = { "thrpt", "avgt", "sample", "ss", NULL };

	for (unsigned i = fields->len; i-- > 1;)
		if (g_strv_contains(modes, fields->pdata[i]))
			return i;
	return 0;
}

/*
 * From the fields after the mode: the count unless it is 1, the score and any error, and the
 * unit. A score below 0.0005 is written as a power of ten, for which this gives "0".
 */
static char *find_score(char **fields, unsigned count, GError **error)
{
	unsigned at = count > 2 && format_is_count(fields[0]);

	if (count < 2 || !g_ascii_isgraph(*fields[count - 1]) ||
	    g_ascii_isdigit(*fields[count - 1])) {
		fail(error, EINVAL, "this is not a score and its unit");
		return NULL;
	}
	if (*fields[at] == '?' || (*fields[at] & 0x80))
		return g_strdup("0");

	char *score = g_strndup(fields[at], strcspn(fields[at], " "));
	/* The point follows the locale, and digits are never grouped. */
	if (!strchr(score, '.') && strchr(score, ',') == strrchr(score, ','))
		g_strdelimit(score, ",", '.');
	return score;
}

/* @header has the fields of the table's first line. */
static bool read_row(char *text, const GPtrArray *header, Benchmarks *benchmarks, GError **error)
{
	g_autoptr(GPtrArray) fields = format_split(text, 2);
	g_autoptr(GString) params = g_string_new(NULL);
	unsigned mode = find_mode(fields);

	if (mode == 0)
		return true;
	if (mode >= header->len || !g_str_equal(header->pdata[mode], "Mode"))
		return fail(error, EINVAL, "its parameters do not match those of the header");
	for (unsigned i = 1; i < mode; i++) {
		const char *key = header->pdata[i];

		if (!g_str_equal(fields->pdata[i], "N/A"))
			g_string_append_printf(params, "/%.*s:%s", (int)strcspn(key + 1, ")"),
					       key + 1, (char *)fields->pdata[i]);
	}

	g_autofree char *score =
		find_score((char **)fields->pdata + mode + 1, fields->len - mode - 1, error);
	const char *unit = fields->pdata[fields->len - 1];
	char *label = fields->pdata[0];
	const char *method = strsep(&label, ":");
	Benchmark *benchmark =
		score ? get_benchmark(benchmarks, method, params, fields->pdata[mode], error)
		      : NULL;
	double value;

	if (!benchmark)
		return false;
	if (!label)
		return benchmarks_add_printed_time(benchmarks, benchmark, score, unit, error);
	return g_str_equal(score, "0") || !quantity_parse(score, &value, NULL) ||
	       add_secondary(benchmark, label, value, unit, error);
}

static bool read_text(Reader *reader, Benchmarks *benchmarks, GError **error)
{
	g_autofree char *header_text = NULL;
	g_autoptr(GPtrArray) header = NULL;

	for (Line line; reader_next_line(reader, &line);) {
		/* Maven and sbt put "[INFO] " or "[info] " before each line. */
		char *text =
			line.text + (g_ascii_strncasecmp(line.text, "[info] ", 7) == 0 ? 7 : 0);

		if (g_str_has_prefix(text, "Benchmark") && g_str_has_suffix(text, "Units") &&
		    strstr(text, "Mode") && strstr(text, "Score")) {
			g_free(header_text);
			g_clear_pointer(&header, g_ptr_array_unref);
			header_text = g_strdup(text);
			header = format_split(header_text, 2);
		} else if (header && !read_row(text, header, benchmarks, error)) {
			return false;
		}
	}
	return true;
}

const HarnessFormat jmh_format = {
	.name = "jmh",
	.advice = "run it with -rf json -rff out.json && cat out.json",
	.failure_marks = { "<failure", "<forked VM failed" },
	.text_marks = { "Units" },
	.read_text = read_text,
	.json_key = "\"primaryMetric\"",
	.json_start = '[',
	.read_json = read_json,
};
