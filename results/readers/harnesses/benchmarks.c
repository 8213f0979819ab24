#include "results/readers/harnesses/benchmarks.h"

#include <math.h>
#include <string.h>

#include "results/model/metric.h"
#include "util/error.h"
#include "util/quantity.h"

#define TIME_SUFFIX "_seconds"
/* With fewer, rounding alone can hide a difference of 1%, or fake one. */
#define DIGITS_LEAST 3

typedef struct {
	/* What follows the benchmark's name in the metric's. */
	char *suffix;
	double mean;
	unsigned count;
} BenchmarkValue;

static void benchmark_free(void *data)
{
	Benchmark *benchmark = data;

	for (unsigned i = 0; i < benchmark->values->len; i++)
		g_free(g_array_index(benchmark->values, BenchmarkValue, i).suffix);
	g_array_unref(benchmark->values);
	g_free(benchmark->name);
	g_free(benchmark->full_name);
	g_free(benchmark);
}

Benchmarks *benchmarks_new(unsigned cpus)
{
	Benchmarks *benchmarks = g_new0(Benchmarks, 1);

	benchmarks->in_order = g_ptr_array_new_with_free_func(benchmark_free);
	benchmarks->by_full_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	benchmarks->cpus = cpus;
	return benchmarks;
}

void benchmarks_free(Benchmarks *benchmarks)
{
	if (!benchmarks)
		return;
	g_hash_table_unref(benchmarks->by_full_name);
	g_ptr_array_unref(benchmarks->in_order);
	g_free(benchmarks->warning);
	g_free(benchmarks);
}

static bool check_room(const Benchmarks *benchmarks, const char *name, const char *full_name,
		       GError **error)
{
	if (!*name)
		return fail(error, EINVAL, "a benchmark has no name");
	if (MAX(strlen(name), strlen(full_name)) > BENCHMARK_NAME_BYTES_MAX)
		return fail(error, EFBIG, "a name is past the limit of %d bytes; shorten it",
			    BENCHMARK_NAME_BYTES_MAX);
	return benchmarks->in_order->len < BENCHMARKS_MAX ||
	       fail(error, EFBIG,
		    "past the limit of %d benchmarks; choose fewer with the harness's filter",
		    BENCHMARKS_MAX);
}

Benchmark *benchmarks_get(Benchmarks *benchmarks, const char *name, const char *full_name,
			  GError **error)
{
	Benchmark *benchmark = g_hash_table_lookup(benchmarks->by_full_name, full_name);

	if (benchmark || !check_room(benchmarks, name, full_name, error))
		return benchmark;
	benchmark = g_new(Benchmark, 1);
	*benchmark = (Benchmark){ g_strdup(name), g_strdup(full_name),
				  g_array_new(FALSE, FALSE, sizeof(BenchmarkValue)) };
	g_ptr_array_add(benchmarks->in_order, benchmark);
	g_hash_table_insert(benchmarks->by_full_name, g_strdup(full_name), benchmark);
	return benchmark;
}

static bool add_value(Benchmark *benchmark, const char *suffix, double value, GError **error)
{
	for (unsigned i = 0; i < benchmark->values->len; i++) {
		BenchmarkValue *known = &g_array_index(benchmark->values, BenchmarkValue, i);

		if (strcmp(known->suffix, suffix) == 0) {
			known->count++;
			known->mean += value / known->count - known->mean / known->count;
			return true;
		}
	}
	if (benchmark->values->len == BENCHMARK_VALUES_MAX)
		return fail(error, EFBIG, "%.100s is past the limit of %d values; report fewer",
			    benchmark->name, BENCHMARK_VALUES_MAX);

	BenchmarkValue added = { g_strdup(suffix), value, 1 };
	g_array_append_val(benchmark->values, added);
	return true;
}

/* Converts both halves of @unit, and names the result: "MB/s" gives "_bytes_per_second". */
static void append_unit(GString *suffix, double *value, const char *unit)
{
	const char *slash = strchr(unit, '/');
	g_autofree char *above = g_strndup(unit, strcspn(unit, "/"));
	const char *name = dimension_name(quantity_convert(value, above));
	double seconds = 1;

	if (name || (*above && strcmp(above, "#") != 0))
		g_string_append_printf(suffix, "_%s", name ? name : above);
	if (slash && quantity_convert(&seconds, slash + 1) == DIMENSION_SECONDS) {
		*value /= seconds;
		g_string_append(suffix, "_per_second");
	} else if (slash) {
		g_string_append_printf(suffix, "_per_%s", slash + 1);
	}
}

bool benchmark_add(Benchmark *benchmark, const char *label, double value, const char *unit,
		   GError **error)
{
	g_autoptr(GString) suffix = g_string_new(NULL);

	if (*label)
		g_string_printf(suffix, "_%.100s", label);
	append_unit(suffix, &value, unit);
	g_strdelimit(suffix->str, " \t", '_');
	/* That ending is how a run's benchmarks are told from their further values. */
	if (g_str_has_suffix(suffix->str, TIME_SUFFIX))
		g_string_append(g_string_truncate(suffix, suffix->len - strlen("onds")), "s");
	return !isfinite(value) || suffix->len == 0 ||
	       add_value(benchmark, suffix->str, value, error);
}

static void warn_of_digits(Benchmarks *benchmarks, const Benchmark *benchmark, const char *text,
			   const char *unit, const char *effect)
{
	if (!benchmarks->warning)
		benchmarks->warning = g_strdup_printf(
			"%.100s is printed as %.40s %.20s, which %s; have the harness use a finer "
			"unit, or JSON, or do more in each operation",
			benchmark->name, text, unit, effect);
}

bool benchmarks_add_time(Benchmarks *benchmarks, Benchmark *benchmark, double value,
			 const char *unit, GError **error)
{
	g_autoptr(GString) kind = g_string_new(NULL);

	append_unit(kind, &value, unit);

	bool is_rate = g_str_equal(kind->str, "_ops_per_second");
	if (!is_rate && !g_str_equal(kind->str, "_seconds") &&
	    !g_str_equal(kind->str, "_seconds_per_op"))
		return fail(error, EINVAL, "\"%.40s\" is not a unit of time", unit);
	if (value == 0) {
		warn_of_digits(benchmarks, benchmark, "about 0", unit, "gives no value");
		return true;
	}
	if (value < 0 || !isnormal(value) || !isnormal(1 / value))
		return fail(error, EINVAL, "the time of %.100s is not a positive number",
			    benchmark->name);
	return add_value(benchmark, TIME_SUFFIX, is_rate ? 1 / value : value, error) &&
	       (!is_rate || add_value(benchmark, kind->str, value, error));
}

bool benchmarks_add_printed_time(Benchmarks *benchmarks, Benchmark *benchmark, const char *text,
				 const char *unit, GError **error)
{
	unsigned digits = 0;
	double value;

	if (!quantity_parse(text, &value, error))
		return false;
	for (const char *c = text; *c && *c != 'e'; c++)
		digits += g_ascii_isdigit(*c) && (digits > 0 || *c != '0');
	if (digits > 0 && digits < DIGITS_LEAST)
		warn_of_digits(benchmarks, benchmark, text, unit,
			       "has too few digits to show a small difference");
	return benchmarks_add_time(benchmarks, benchmark, value, unit, error);
}

/* A metric's name is one word of valid UTF-8, and none of perfmnt's own. */
static char *name_metric(const char *stem, const char *suffix)
{
	g_autofree char *raw = g_strconcat(stem, suffix, NULL);
	g_autofree char *name = g_utf8_make_valid(raw, -1);

	for (char *c = name; *c; c++)
		if (*c == ' ' || g_ascii_iscntrl(*c))
			*c = '_';
	return g_strconcat(metric_find(name) ? "bench_" : "", name, NULL);
}

bool benchmarks_list_metrics(const Benchmarks *benchmarks, BenchmarkMetric *take, void *data,
			     GError **error)
{
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) shared = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) metrics =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (unsigned i = 0; i < benchmarks->in_order->len; i++) {
		const Benchmark *benchmark = benchmarks->in_order->pdata[i];

		if (!g_hash_table_add(names, benchmark->name))
			g_hash_table_add(shared, benchmark->name);
	}
	for (unsigned i = 0; i < benchmarks->in_order->len; i++) {
		const Benchmark *benchmark = benchmarks->in_order->pdata[i];
		const char *stem = g_hash_table_contains(shared, benchmark->name)
					   ? benchmark->full_name
					   : benchmark->name;

		for (unsigned j = 0; j < benchmark->values->len; j++) {
			BenchmarkValue value = g_array_index(benchmark->values, BenchmarkValue, j);
			char *name = name_metric(stem, value.suffix);

			if (!g_hash_table_add(metrics, name))
				return fail(
					error, EINVAL,
					"two benchmarks would give the metric %.200s; rename one",
					name);
			take(data, name, value.mean, g_str_equal(value.suffix, TIME_SUFFIX));
		}
	}
	return true;
}
