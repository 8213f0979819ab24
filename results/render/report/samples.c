/* Every metric of every variant: its statistics, its samples and its comparison. */
#include <math.h>

#include "results/render/lineup.h"
#include "results/render/report/parts.h"
#include "results/render/verdict.h"

/* A cell is one metric of one variant. */
#define CELLS_MAX 1200
#define POINTS_MAX 24000
#define POINTS_PER_CELL_MAX 500

/* @primary first, and then those of each variant in turn. */
static GPtrArray *list_all_metrics(const RunData *data)
{
	GPtrArray *all = g_ptr_array_new();
	g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);

	for (unsigned i = 0; i < data->variants->len; i++) {
		g_autoptr(GPtrArray) own =
			metric_list(run_data_primary(data), data->variants->pdata[i], NULL);

		for (unsigned j = 0; j < own->len; j++)
			if (g_hash_table_add(listed, own->pdata[j]))
				g_ptr_array_add(all, own->pdata[j]);
	}
	return all;
}

void report_put_mean(GString *out, const Statistics *stats)
{
	json_put_number(out, "n", (double)stats->n);
	json_put_rounded(out, "mean", stats->mean);
	json_put_rounded(out, "low", stats->ci95_low);
	json_put_rounded(out, "high", stats->ci95_high);
}

/* Evenly spaced ones keep the distribution's shape, and the two extremes keep its range. */
static void put_points(GString *out, const VariantData *variant, Samples *samples, unsigned room)
{
	Statistics stats = samples_statistics(samples);
	unsigned stride = (samples->values->len + room - 1) / room;
	bool has_min = false, has_max = false;

	json_open(out, "points", '[');
	for (unsigned i = 0; i < samples->values->len; i++) {
		double value = g_array_index(samples->values, double, i);
		bool is_min = value == stats.min, is_max = value == stats.max;

		if (i % stride != 0 && !(is_min && !has_min) && !(is_max && !has_max))
			continue;
		has_min |= is_min;
		has_max |= is_max;
		json_open(out, NULL, '[');
		json_put_number(out, NULL, variant_iteration_of(variant, samples, i)->number);
		json_put_rounded(out, NULL, value);
		json_close(out, ']');
	}
	json_close(out, ']');
}

static void put_comparison(GString *out, const Comparison *comparison)
{
	g_autofree char *text = g_strconcat(verdict_ratio(comparison).text,
					    isnan(comparison->ratio) ? "" : "x", NULL);

	json_open(out, "versus", '{');
	json_put_rounded(out, "ratio", comparison->ratio);
	json_put_rounded(out, "low", comparison->low);
	json_put_rounded(out, "high", comparison->high);
	json_put_text(out, "text", text);
	json_put_text(out, "interval", verdict_interval(comparison).text);
	json_put_text(out, "verdict", verdict_name(comparison->verdict));
	json_close(out, '}');
}

/* For a ratio that is not made of the samples that the page shows. */
static void put_rounds(GString *out, const Comparison *comparison, bool took_turns)
{
	json_open(out, "paired", '{');
	json_put_bool(out, "tookTurns", took_turns);
	json_put_number(out, "rounds", (double)comparison->n);
	json_put_rounded(out, "geomean", comparison->geomean);
	json_put_rounded(out, "baseline", comparison->baseline_geomean);
	json_close(out, '}');
}

static void put_versus(GString *out, const VariantData *variant, const char *metric)
{
	Comparison comparison = comparison_in_run(variant->run, variant, metric);

	if (isnan(comparison.ratio) && isnan(comparison.difference))
		return;
	put_comparison(out, &comparison);
	if (comparison.source == SOURCE_TURNS_DISAGREE || comparison.source == SOURCE_TURNS_LARGE)
		put_rounds(out, &comparison, true);
	else if (comparison.method.paired && !isnan(comparison.ratio) &&
		 (comparison.n < lineup_statistics(variant, metric).n ||
		  comparison.n < lineup_statistics(variant->baseline, metric).n))
		put_rounds(out, &comparison, false);
}

static void put_cell(GString *out, const VariantData *variant, const char *metric, unsigned room)
{
	Samples *samples = sample_set_find(&variant->samples, metric);
	Statistics stats = samples_statistics(samples);

	if (!samples) {
		json_put_text(out, NULL, NULL);
		return;
	}
	json_open(out, NULL, '{');
	report_put_mean(out, &stats);
	json_put_rounded(out, "stddev", stats.stddev);
	json_put_rounded(out, "min", stats.min);
	json_put_rounded(out, "median", stats.median);
	json_put_rounded(out, "max", stats.max);
	json_put_rounded(out, "geomean", stats.geomean);
	json_put_number(out, "outliers", (double)stats.outliers);
	put_points(out, variant, samples, room);
	if (variant->baseline)
		put_versus(out, variant, metric);
	json_close(out, '}');
}

void report_put_cells(GString *out, const VariantData *variant, const GPtrArray *metrics)
{
	json_open(out, "cells", '[');
	for (unsigned i = 0; i < metrics->len; i++)
		put_cell(out, variant, metrics->pdata[i],
			 MIN(POINTS_MAX / (variant->run->variants->len * metrics->len),
			     POINTS_PER_CELL_MAX));
	json_close(out, ']');
}

void report_put_metric(GString *out, const char *metric)
{
	static const char *const units[] = { "count", "seconds", "nanoseconds", "bytes", "rate" };

	json_put_name(out, "name", metric, 120);
	json_put_text(out, "unit", units[metric_unit(metric)]);
}

static void put_suite(GString *out, const RunData *data, const char *metric)
{
	g_autoptr(GArray) comparisons = comparison_list_for(data, NULL, metric);
	g_autoptr(GArray) means = suite_means(comparisons);

	json_open(out, "suite", '[');
	for (unsigned i = 0; i < means->len; i++) {
		const SuiteMean *suite = &g_array_index(means, SuiteMean, i);

		if (isnan(suite->mean.ratio))
			continue;
		json_open(out, NULL, '{');
		report_put_variant(out, "variant", suite->mean.variant);
		json_put_number(out, "count", suite->count);
		put_comparison(out, &suite->mean);
		json_close(out, '}');
	}
	json_close(out, ']');
}

GPtrArray *report_put_metrics(GString *out, const RunData *data)
{
	GPtrArray *metrics = list_all_metrics(data);

	json_put_number(out, "metricCount", metrics->len);
	g_ptr_array_set_size(metrics,
			     (int)MIN(metrics->len, CELLS_MAX / MAX(data->variants->len, 2)));
	json_open(out, "metrics", '[');
	for (unsigned i = 0; i < metrics->len; i++) {
		json_open(out, NULL, '{');
		report_put_metric(out, metrics->pdata[i]);
		json_put_bool(out, "higherIsBetter",
			      run_data_higher_is_better(data, metrics->pdata[i]));
		json_put_bool(out, "isBenchmark", run_data_is_benchmark(data, metrics->pdata[i]));
		if (data->criteria.compare_by)
			put_suite(out, data, metrics->pdata[i]);
		json_close(out, '}');
	}
	json_close(out, ']');
	return metrics;
}
