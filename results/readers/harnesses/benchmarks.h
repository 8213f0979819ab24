/* The benchmarks that one run of a harness reported, and the metrics that they become. */
#pragma once
#include <glib.h>
#include <stdbool.h>

#define BENCHMARKS_MAX 1000
#define BENCHMARK_VALUES_MAX 100
#define BENCHMARK_NAME_BYTES_MAX 1000

typedef struct {
	/* @full_name tells it from every other. It is shown only where @name does not. */
	char *name, *full_name;
	/* Private. */
	GArray *values;
} Benchmark;

typedef struct {
	/* Of Benchmark, in the order of the output. */
	GPtrArray *in_order;
	GHashTable *by_full_name;
	/* How many CPUs the harness was allowed. */
	unsigned cpus;
	/* A sentence on the first time that was printed too coarsely, or NULL. */
	char *warning;
} Benchmarks;

/* @is_time marks NAME_seconds, the time of one operation. */
typedef void BenchmarkMetric(void *data, const char *name, double value, bool is_time);

Benchmarks *benchmarks_new(unsigned cpus);
void benchmarks_free(Benchmarks *benchmarks);
/* Adds it if it is new. Values that are given to it again are averaged. NULL past a limit. */
Benchmark *benchmarks_get(Benchmarks *benchmarks, const char *name, const char *full_name,
			  GError **error);

/* The time of one operation. @unit is a time such as "ns" or "ms/op", or a rate: "ops/us". */
bool benchmarks_add_time(Benchmarks *benchmarks, Benchmark *benchmark, double value,
			 const char *unit, GError **error);
/* The same from text, which may have too few digits. */
bool benchmarks_add_printed_time(Benchmarks *benchmarks, Benchmark *benchmark, const char *text,
				 const char *unit, GError **error);
/*
 * A further value, named after @label and @unit, either of which may be empty: "cpu" and "ns/op"
 * give NAME_cpu_seconds_per_op. One that is not finite is left out.
 */
bool benchmark_add(Benchmark *benchmark, const char *label, double value, const char *unit,
		   GError **error);

/* Calls @take for every metric. Fails if two would have one name. */
bool benchmarks_list_metrics(const Benchmarks *benchmarks, BenchmarkMetric *take, void *data,
			     GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Benchmarks, benchmarks_free)
