/* A server's pulses and the steps of its load's rate, as means over the measured iterations. */
#include <math.h>

#include "results/readers/load-output.h"
#include "results/render/report/parts.h"
#include "results/render/steps.h"

/* For all variants together, and for one. */
#define PULSES_MAX 720
#define PULSES_PER_VARIANT_MAX 200

static void put_pulse_mean(GString *out, const char *key, const PulseSamples *pulse,
			   const char *metric)
{
	Statistics stats = samples_statistics(sample_set_find(&pulse->samples, metric));

	if (stats.n == 0)
		return;
	json_open(out, key, '{');
	report_put_mean(out, &stats);
	json_close(out, '}');
}

static bool is_measured(const VariantData *variant, unsigned index)
{
	return index < variant->pulses->len &&
	       ((const PulseSamples *)variant->pulses->pdata[index])->measured;
}

/* The first and the last number of each stretch. */
static void put_measured(GString *out, const VariantData *variant)
{
	json_open(out, "measuredPulses", '[');
	for (unsigned i = 0; i < variant->pulses->len; i++) {
		if (!is_measured(variant, i))
			continue;
		json_open(out, NULL, '[');
		json_put_number(out, NULL, i + 1);
		while (is_measured(variant, i + 1))
			i++;
		json_put_number(out, NULL, i + 1);
		json_close(out, ']');
	}
	json_close(out, ']');
}

static void put_step(GString *out, const StepRow *step)
{
	json_open(out, NULL, '{');
	json_put_cut(out, "load", step->load, 24);
	json_put_rounded(out, "target", step->target_rps);
	json_put_rounded(out, "achieved", step->throughput_rps);
	json_put_number(out, "iterations", (double)step->iterations);
	json_put_number(out, "held", (double)step->held);
	json_open(out, "latencies", '{');
	for (int i = 0; i < LATENCY_COUNT; i++)
		if (!isnan(step->latency_seconds[i]))
			json_put_rounded(out, latency_metric(i), step->latency_seconds[i]);
	json_close(out, '}');
	json_close(out, '}');
}

static void put_steps(GString *out, const VariantData *variant, unsigned room)
{
	g_autoptr(GArray) steps = steps_list(variant);
	unsigned stride = (steps->len + room - 1) / room;

	json_put_number(out, "stepCount", steps->len);
	json_open(out, "steps", '[');
	for (unsigned i = stride ? (steps->len - 1) % stride : 0; i < steps->len; i += stride)
		put_step(out, &g_array_index(steps, StepRow, i));
	json_close(out, ']');
}

void report_put_pulses(GString *out, const VariantData *variant, const char *metric, unsigned count)
{
	unsigned room = MIN(PULSES_MAX / count, PULSES_PER_VARIANT_MAX);
	unsigned all = variant->pulses->len, stride = (all + room - 1) / room;

	json_put_number(out, "pulseCount", all);
	json_open(out, "pulses", '[');
	/* The last is always among them: it is measured. */
	for (unsigned i = (all - 1) % stride; i < all; i += stride) {
		const PulseSamples *pulse = variant->pulses->pdata[i];

		json_open(out, NULL, '{');
		json_put_number(out, "number", i + 1);
		json_put_cut(out, "load", pulse->load, 24);
		put_pulse_mean(out, "main", pulse, metric);
		put_pulse_mean(out, "jit", pulse, METRIC_JIT_CPU);
		json_close(out, '}');
	}
	json_close(out, ']');
	put_measured(out, variant);
	put_steps(out, variant, room);
}

const char *report_put_pulse_metric(GString *out, const RunData *data)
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
