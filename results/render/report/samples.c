#include "results/model/metric.h"
#include "results/render/report/parts.h"
#include "results/render/report/report.h"
#include "results/render/verdict.h"
#include <math.h>

/* A cell is one metric of one variant. */
#define CELLS_MAX 1000
#define METRICS_MAX 100
#define POINTS_MAX 24000
#define POINTS_PER_CELL_MAX 500
#define PULSES_MAX 60
#define COMMAND_CHARS_MAX 20000
#define NAME_CHARS_MAX 40000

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

static void put_statistics(GString *out, const Statistics *stats)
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

static void put_comparison(GString *out, const RunData *data, const VariantData *variant,
			   const char *metric)
{
	Comparison comparison = comparison_in_run(data, variant, metric);

	if (isnan(comparison.ratio))
		return;
	json_open(out, "versus", '{');
	json_put_rounded(out, "ratio", comparison.ratio);
	json_put_rounded(out, "low", comparison.low);
	json_put_rounded(out, "high", comparison.high);
	json_put_text(out, "text", verdict_ratio(&comparison).text);
	json_put_text(out, "interval", verdict_interval(&comparison).text);
	json_put_text(out, "verdict", verdict_name(comparison.verdict));
	json_close(out, '}');
}

static void put_cell(GString *out, const RunData *data, const VariantData *variant,
		     const char *metric, unsigned room)
{
	Samples *samples = sample_set_find(&variant->samples, metric);
	Statistics stats = samples_statistics(samples);

	if (!samples) {
		json_put_text(out, NULL, NULL);
		return;
	}
	json_open(out, NULL, '{');
	put_statistics(out, &stats);
	json_put_rounded(out, "stddev", stats.stddev);
	json_put_rounded(out, "min", stats.min);
	json_put_rounded(out, "median", stats.median);
	json_put_rounded(out, "max", stats.max);
	json_put_number(out, "outliers", (double)stats.outliers);
	put_points(out, variant, samples, room);
	if (variant->baseline)
		put_comparison(out, data, variant, metric);
	json_close(out, '}');
}

static void put_pulse_mean(GString *out, const char *key, const PulseSamples *pulse,
			   const char *metric)
{
	Statistics stats = samples_statistics(sample_set_find(&pulse->samples, metric));

	if (stats.n == 0)
		return;
	json_open(out, key, '{');
	put_statistics(out, &stats);
	json_close(out, '}');
}

static void put_pulses(GString *out, const VariantData *variant, const char *metric)
{
	unsigned count = variant->pulses->len, stride = (count + PULSES_MAX - 1) / PULSES_MAX;

	json_put_number(out, "pulseCount", count);
	json_open(out, "pulses", '[');
	/* The last is always among them: it is the one that is measured. */
	for (unsigned i = (count - 1) % stride; i < count; i += stride) {
		const PulseSamples *pulse = variant->pulses->pdata[i];

		json_open(out, NULL, '{');
		json_put_number(out, "number", i + 1);
		json_put_cut(out, "load", pulse->load, 24);
		json_put_bool(out, "measured", pulse->measured);
		put_pulse_mean(out, "main", pulse, metric);
		put_pulse_mean(out, "jit", pulse, METRIC_JIT_CPU);
		json_close(out, '}');
	}
	json_close(out, ']');
}

void report_put_metric(GString *out, const char *metric)
{
	static const char *const units[] = { "count", "seconds", "nanoseconds", "bytes", "rate" };

	json_put_cut(out, "name", metric, 100);
	json_put_text(out, "unit", units[metric_unit(metric)]);
}

static void put_metrics(GString *out, const RunData *data, const GPtrArray *metrics)
{
	json_open(out, "metrics", '[');
	for (unsigned i = 0; i < metrics->len; i++) {
		json_open(out, NULL, '{');
		report_put_metric(out, metrics->pdata[i]);
		json_put_bool(out, "higherIsBetter",
			      run_data_higher_is_better(data, metrics->pdata[i]));
		json_close(out, '}');
	}
	json_close(out, ']');
}

/* Of the first variant that has pulses; NULL if none has. */
static const char *put_pulse_metric(GString *out, const RunData *data)
{
	for (unsigned i = 0; i < data->variants->len; i++) {
		const char *metric =
			metric_of_pulses(run_data_primary(data), data->variants->pdata[i]);

		if (metric) {
			json_open(out, "pulseMetric", '{');
			report_put_metric(out, metric);
			json_close(out, '}');
			return metric;
		}
	}
	return NULL;
}

void report_put_samples(GString *out, const RunData *data)
{
	g_autoptr(GPtrArray) metrics = list_all_metrics(data);
	unsigned count = MAX(data->variants->len, 1);
	unsigned shown = MIN(metrics->len, CLAMP(CELLS_MAX / count, 1, METRICS_MAX));
	unsigned room = MIN(POINTS_MAX / (count * MAX(shown, 1)), POINTS_PER_CELL_MAX);
	const char *pulse_metric = put_pulse_metric(out, data);

	json_put_number(out, "metricCount", metrics->len);
	g_ptr_array_set_size(metrics, (int)shown);
	put_metrics(out, data, metrics);
	json_open(out, "variants", '[');
	for (unsigned i = 0; i < data->variants->len; i++) {
		const VariantData *variant = data->variants->pdata[i];

		json_open(out, NULL, '{');
		json_put_cut(out, "name", variant->name, MIN(NAME_CHARS_MAX / count, 255));
		json_put_cut(out, "command", variant->command,
			     MIN(COMMAND_CHARS_MAX / count, 2000));
		json_open(out, "cells", '[');
		for (unsigned j = 0; j < shown; j++)
			put_cell(out, data, variant, metrics->pdata[j], room);
		json_close(out, ']');
		if (i < REPORT_DETAILS_MAX && variant->pulses->len > 0)
			put_pulses(out, variant, pulse_metric);
		json_close(out, '}');
	}
	json_close(out, ']');
}
