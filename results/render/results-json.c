#include "results/render/results-json.h"

#include <math.h>

#include "results/analysis/gate.h"
#include "results/analysis/suite.h"
#include "results/render/json.h"

/* One entry for each measured iteration, so that all of a variant's arrays line up. */
static void put_values(GString *out, const char *key, const VariantData *variant,
		       const Samples *samples)
{
	unsigned next = 0;

	json_open(out, key, '[');
	for (unsigned position = 0; position < variant->measured->len; position++) {
		bool present = samples && next < samples->values->len &&
			       g_array_index(samples->positions, unsigned, next) == position;

		json_put_number(out, NULL,
				present ? g_array_index(samples->values, double, next++) : NAN);
	}
	json_close(out, ']');
}

static void put_iterations(GString *out, const VariantData *variant)
{
	static const char *const keys[] = { "exit_codes", "iterations", "rounds" };

	for (size_t key = 0; key < G_N_ELEMENTS(keys); key++) {
		json_open(out, keys[key], '[');
		for (unsigned i = 0; i < variant->measured->len; i++) {
			const MeasuredIteration *it =
				&g_array_index(variant->measured, MeasuredIteration, i);
			const double values[] = { it->exit_code < 0 ? NAN : (double)it->exit_code,
						  it->number, it->round };

			json_put_number(out, NULL, values[key]);
		}
		json_close(out, ']');
	}
}

static double mean_of(const VariantData *variant, const char *metric)
{
	return samples_statistics(sample_set_find(&variant->samples, metric)).mean;
}

/* Scripts for hyperfine's export know a result only by its `command`, so no two have the same. */
static char *distinct_command(const VariantData *variant)
{
	const char *command = variant->title ? variant->title : variant->command;
	const GPtrArray *variants = variant->run->variants;

	for (unsigned i = 0; i < variants->len; i++) {
		const VariantData *other = variants->pdata[i];

		if (other != variant &&
		    g_str_equal(other->title ? other->title : other->command, command))
			return g_strdup_printf("%s (%s)", command, variant->name);
	}
	return g_strdup(command);
}

static void put_hyperfine_members(GString *out, const VariantData *variant)
{
	const VariantData *alone = variant_alone(variant);
	Samples *wall = sample_set_find(&alone->samples, METRIC_WALL);
	Statistics stats = samples_statistics(wall);
	g_autofree char *command = distinct_command(variant);

	json_put_text(out, "command", command);
	json_put_number(out, "mean", stats.mean);
	json_put_number(out, "stddev", stats.stddev);
	json_put_number(out, "median", stats.median);
	json_put_number(out, "user", mean_of(alone, METRIC_USER));
	json_put_number(out, "system", mean_of(alone, METRIC_SYSTEM));
	json_put_number(out, "min", stats.min);
	json_put_number(out, "max", stats.max);
	put_values(out, "times", alone, wall);
	put_values(out, "memory_usage_byte", alone,
		   sample_set_find(&alone->samples, METRIC_RSS_PEAK));
	if (variant->params->len > 0)
		json_put_pairs(out, "parameters", variant->params);
}

static void put_statistics(GString *out, const Statistics *stats)
{
	json_put_number(out, "n", (double)stats->n);
	statistics_put(stats, out, json_put_number);
	json_put_number(out, "outliers", (double)stats->outliers);
}

static void put_metrics(GString *out, const VariantData *variant, const SampleSet *set)
{
	json_open(out, "metrics", '{');
	for (unsigned i = 0; i < set->in_order->len; i++) {
		Samples *samples = set->in_order->pdata[i];
		Statistics stats = samples_statistics(samples);

		json_open(out, samples->metric, '{');
		put_statistics(out, &stats);
		put_values(out, "values", variant, samples);
		json_close(out, '}');
	}
	json_close(out, '}');
}

static void put_variant(GString *out, const VariantData *variant)
{
	json_open(out, NULL, '{');
	json_put_text(out, "variant", variant->name);
	json_put_text(out, "baseline", variant->baseline ? variant->baseline->name : NULL);
	json_put_text(out, "command_line", variant->command);
	put_hyperfine_members(out, variant);
	put_iterations(out, variant_alone(variant));
	json_put_number(out, "failed", variant->failures);
	put_metrics(out, variant, &variant->samples);
	json_open(out, "pulses", '[');
	for (unsigned i = 0; i < variant->pulses->len; i++) {
		const PulseSamples *pulse = variant->pulses->pdata[i];

		json_open(out, NULL, '{');
		json_put_text(out, "load", pulse->load);
		json_put_bool(out, "measured", pulse->measured);
		put_metrics(out, variant, &pulse->samples);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_close(out, '}');
}

/* Leaves the object open. */
static void open_comparison(GString *out, const Comparison *comparison, const char *name,
			    const char *baseline_name)
{
	json_open(out, NULL, '{');
	json_put_text(out, "variant", name);
	json_put_text(out, "baseline", baseline_name);
	json_put_text(out, "metric", comparison->metric);
	json_put_text(out, "method", comparison->method.paired ? "paired" : "welch");
	json_put_number(out, "geomean", comparison->geomean);
	json_put_number(out, "baseline_geomean", comparison->baseline_geomean);
	json_put_number(out, "ratio", comparison->ratio);
	json_put_number(out, "low", comparison->low);
	json_put_number(out, "high", comparison->high);
	json_put_text(out, "verdict",
		      comparison->verdict == VERDICT_NA ? NULL : verdict_name(comparison->verdict));
}

static void put_comparisons(GString *out, const GArray *comparisons)
{
	g_autoptr(GArray) means = suite_means(comparisons);

	json_open(out, "comparisons", '[');
	for (unsigned i = 0; i < comparisons->len; i++) {
		const Comparison *comparison = &g_array_index(comparisons, Comparison, i);

		open_comparison(out, comparison, comparison->variant->name,
				comparison->baseline->name);
		json_put_number(out, "difference", comparison->difference);
		json_put_number(out, "difference_low", comparison->difference_low);
		json_put_number(out, "difference_high", comparison->difference_high);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_open(out, "suite", '[');
	for (unsigned i = 0; i < means->len; i++) {
		const SuiteMean *suite = &g_array_index(means, SuiteMean, i);

		open_comparison(out, &suite->mean, suite->mean.variant->level,
				suite->mean.baseline->level);
		json_put_number(out, "comparisons", suite->count);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void put_gate(GString *out, const Gate *gate)
{
	static const char *const figures[] = { "ratio", "difference", "mean" };

	json_open(out, "gate", '{');
	json_put_text(out, "outcome", gate_outcome_name(gate->outcome));
	json_open(out, "checks", '[');
	for (unsigned i = 0; i < gate->checks->len; i++) {
		const GateCheck *check = &g_array_index(gate->checks, GateCheck, i);

		json_open(out, NULL, '{');
		json_put_text(out, "metric", check->metric);
		json_put_text(out, "limit", check->limit->text);
		json_put_text(out, "variant", check->variant ? check->variant->name : NULL);
		json_put_text(out, "baseline", check->baseline ? check->baseline->name : NULL);
		json_put_text(out, "figure", figures[check->of]);
		json_put_number(out, "value", check->value);
		json_put_number(out, "low", check->low);
		json_put_number(out, "high", check->high);
		json_put_text(out, "outcome", gate_outcome_name(check->outcome));
		json_close(out, '}');
	}
	json_close(out, ']');
	json_close(out, '}');
}

void results_json_render(const RunData *data, const GArray *comparisons, GString *out)
{
	g_autoptr(Gate) gate = gate_of_run(data);

	json_open(out, NULL, '{');
	json_put_number(out, "format", g_ascii_strtod(RUN_FORMAT, NULL));
	json_put_text(out, "name", run_data_name(data));
	json_put_text(out, "state", state_name(data->state));
	json_put_text(out, "error", data->error->len ? data->error->str : NULL);
	json_put_text(out, "primary", run_data_primary(data));
	json_put_pairs(out, "info", data->info);
	json_put_pairs(out, "host", data->host);
	json_put_lines(out, "warnings", data->warnings->str);
	put_comparisons(out, comparisons);
	if (gate)
		put_gate(out, gate);
	json_open(out, "results", '[');
	for (unsigned i = 0; i < data->variants->len; i++)
		put_variant(out, data->variants->pdata[i]);
	json_close(out, ']');
	json_close(out, '}');
	json_end(out);
}
