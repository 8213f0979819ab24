#include "results/render/steps.h"

#include <math.h>

#include "results/readers/load-output.h"
#include "results/tables/columns.h"

#define STEP(field) offsetof(StepRow, field)

static const Column columns[] = {
	{ "variant", COLUMN_TEXT, STEP(variant) },
	{ "load", COLUMN_TEXT, STEP(load) },
	{ METRIC_TARGET_RATE, COLUMN_REAL, STEP(target_rps) },
	{ "iterations", COLUMN_TOTAL, STEP(iterations) },
	{ "held", COLUMN_TOTAL, STEP(held) },
	{ METRIC_THROUGHPUT, COLUMN_REAL, STEP(throughput_rps) },
	{ METRIC_ERRORS, COLUMN_REAL, STEP(errors) },
	{ "latency_mean_seconds", COLUMN_REAL, STEP(latency_seconds[LATENCY_MEAN]) },
	{ "latency_p50_seconds", COLUMN_REAL, STEP(latency_seconds[LATENCY_P50]) },
	{ "latency_p90_seconds", COLUMN_REAL, STEP(latency_seconds[LATENCY_P90]) },
	{ "latency_p99_seconds", COLUMN_REAL, STEP(latency_seconds[LATENCY_P99]) },
	{ "latency_p999_seconds", COLUMN_REAL, STEP(latency_seconds[LATENCY_P999]) },
	{ "latency_max_seconds", COLUMN_REAL, STEP(latency_seconds[LATENCY_MAX]) },
	{ .name = NULL },
};

static const Table table = { .path = STEPS_PATH, .columns = columns };

static Statistics statistics_of(const PulseSamples *pulse, const char *metric)
{
	return samples_statistics(sample_set_find(&pulse->samples, metric));
}

GArray *steps_list(const VariantData *variant)
{
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(StepRow));

	for (unsigned i = 0; i < variant->pulses->len; i++) {
		const PulseSamples *pulse = variant->pulses->pdata[i];
		Statistics held = statistics_of(pulse, METRIC_STEP_HELD);
		StepRow row = {
			.variant = variant->name,
			.load = pulse->load,
			.target_rps = statistics_of(pulse, METRIC_TARGET_RATE).min,
			.iterations = held.n,
			.throughput_rps = statistics_of(pulse, METRIC_THROUGHPUT).mean,
			.errors = statistics_of(pulse, METRIC_ERRORS).mean,
		};

		if (held.n == 0 || isnan(row.target_rps))
			continue;
		row.held = (uint64_t)round(CLAMP(held.mean, 0, 1) * (double)held.n);
		for (int j = 0; j < LATENCY_COUNT; j++)
			row.latency_seconds[j] = statistics_of(pulse, latency_metric(j)).mean;
		g_array_append_val(rows, row);
	}
	return rows;
}

bool steps_exist(const RunData *data)
{
	for (unsigned i = 0; i < data->variants->len; i++) {
		g_autoptr(GArray) rows = steps_list(data->variants->pdata[i]);

		if (rows->len > 0)
			return true;
	}
	return false;
}

void steps_render(const RunData *data, GString *out)
{
	table_put_header(out, &table);
	for (unsigned i = 0; i < data->variants->len; i++) {
		g_autoptr(GArray) rows = steps_list(data->variants->pdata[i]);

		for (unsigned j = 0; j < rows->len; j++)
			table_put_row(out, &table, &g_array_index(rows, StepRow, j));
	}
}
