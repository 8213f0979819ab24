#include "results/model/run-data.h"

#include <math.h>
#include <string.h>

#define FAILURES_KEPT 5

static void samples_free(void *data)
{
	Samples *samples = data;

	g_array_unref(samples->values);
	g_array_unref(samples->positions);
	g_free(samples);
}

static void sample_set_init(SampleSet *set)
{
	set->in_order = g_ptr_array_new_with_free_func(samples_free);
	set->by_metric = g_hash_table_new(g_str_hash, g_str_equal);
}

static void sample_set_clear(SampleSet *set)
{
	g_hash_table_unref(set->by_metric);
	g_ptr_array_unref(set->in_order);
}

Samples *sample_set_find(const SampleSet *set, const char *metric)
{
	return g_hash_table_lookup(set->by_metric, metric);
}

static bool is_benchmark_name(const char *metric)
{
	return g_str_has_suffix(metric, "_seconds") && !metric_find(metric);
}

static Samples *sample_set_start(SampleSet *set, const char *metric)
{
	Samples *samples = g_new0(Samples, 1);

	samples->metric = metric;
	samples->values = g_array_new(FALSE, FALSE, sizeof(double));
	samples->positions = g_array_new(FALSE, FALSE, sizeof(unsigned));
	set->benchmark_names += is_benchmark_name(metric);
	g_ptr_array_add(set->in_order, samples);
	g_hash_table_insert(set->by_metric, (char *)metric, samples);
	return samples;
}

static void sample_set_add(SampleSet *set, const GArray *metrics, unsigned position)
{
	for (unsigned i = 0; i < metrics->len; i++) {
		const Metric *metric = &g_array_index(metrics, Metric, i);
		Samples *samples = sample_set_find(set, metric->name);

		if (!samples)
			samples = sample_set_start(set, metric->name);
		g_array_append_val(samples->values, metric->value);
		g_array_append_val(samples->positions, position);
	}
}

Statistics samples_statistics(Samples *samples)
{
	if (!samples)
		return statistics_describe(NULL, 0);
	if (samples->cached.n != samples->values->len)
		samples->cached = statistics_describe(&g_array_index(samples->values, double, 0),
						      samples->values->len);
	return samples->cached;
}

const char *variant_title(const VariantData *variant)
{
	return variant->title ? variant->title : variant->name;
}

bool variant_shares_shard(const VariantData *variant, const VariantData *other)
{
	if (variant->measured->len == 0 || other->measured->len == 0)
		return true;
	for (unsigned i = 0; i < other->measured->len; i++)
		if (g_array_index(other->measured, MeasuredIteration, i).shard ==
		    g_array_index(variant->measured, MeasuredIteration, 0).shard)
			return true;
	return false;
}

double variant_failed_share(const VariantData *variant)
{
	return (double)variant->failures / MAX(variant->failures + variant->measured->len, 1);
}

const MeasuredIteration *variant_iteration_of(const VariantData *variant, const Samples *samples,
					      unsigned index)
{
	return &g_array_index(variant->measured, MeasuredIteration,
			      g_array_index(samples->positions, unsigned, index));
}

static void pulse_samples_free(void *data)
{
	sample_set_clear(&((PulseSamples *)data)->samples);
	g_free(data);
}

static void variant_free(void *data)
{
	VariantData *variant = data;

	g_free(variant->name);
	g_free(variant->command);
	if (variant->alone)
		variant_free(variant->alone);
	g_free(variant->title);
	g_array_unref(variant->params);
	g_array_unref(variant->measured);
	sample_set_clear(&variant->samples);
	g_ptr_array_unref(variant->pulses);
	g_array_unref(variant->causes);
	g_free(variant);
}

static void failure_clear(void *data)
{
	g_free(((Failure *)data)->reason);
}

RunData *run_data_new(void)
{
	RunData *data = g_new0(RunData, 1);

	data->error = g_string_new(NULL);
	data->warnings = g_string_new(NULL);
	data->info = pairs_new();
	data->host = pairs_new();
	criteria_init(&data->criteria);
	data->variants = g_ptr_array_new_with_free_func(variant_free);
	data->variants_by_name = g_hash_table_new(g_str_hash, g_str_equal);
	data->failures = g_array_new(FALSE, FALSE, sizeof(Failure));
	g_array_set_clear_func(data->failures, failure_clear);
	return data;
}

void run_data_free(RunData *data)
{
	if (!data)
		return;
	g_free(data->label);
	g_string_free(data->error, TRUE);
	g_string_free(data->warnings, TRUE);
	g_array_unref(data->info);
	g_array_unref(data->host);
	criteria_clear(&data->criteria);
	g_hash_table_unref(data->variants_by_name);
	g_ptr_array_unref(data->variants);
	g_array_unref(data->failures);
	g_free(data);
}

static VariantData *variant_new(const RunData *data, const char *name, const char *command)
{
	VariantData *variant = g_new0(VariantData, 1);

	variant->run = data;
	variant->name = g_strdup(name);
	variant->command = g_strdup(command ? command : "");
	variant->params = pairs_new();
	variant->measured = g_array_new(FALSE, FALSE, sizeof(MeasuredIteration));
	variant->causes = g_array_new(FALSE, FALSE, sizeof(Cause));
	sample_set_init(&variant->samples);
	variant->pulses = g_ptr_array_new_with_free_func(pulse_samples_free);
	return variant;
}

static VariantData *ensure_alone(VariantData *variant)
{
	if (!variant->alone)
		variant->alone = variant_new(variant->run, variant->name, variant->command);
	return variant->alone;
}

const VariantData *variant_alone(const VariantData *variant)
{
	return variant->alone ? variant->alone : variant;
}

VariantData *run_data_add_variant(RunData *data, const char *name, const char *command)
{
	VariantData *variant = variant_new(data, name, command);

	variant->baseline = data->variants->len ? data->variants->pdata[0] : NULL;
	g_ptr_array_add(data->variants, variant);
	g_hash_table_insert(data->variants_by_name, variant->name, variant);
	return variant;
}

VariantData *run_data_variant(const RunData *data, const char *name)
{
	return g_hash_table_lookup(data->variants_by_name, name);
}

static PulseSamples *pulse_samples_at(VariantData *variant, unsigned index, const Pulse *pulse)
{
	if (index == variant->pulses->len) {
		PulseSamples *added = g_new0(PulseSamples, 1);

		added->load = pulse->load;
		added->measured = pulse->measured;
		sample_set_init(&added->samples);
		g_ptr_array_add(variant->pulses, added);
	}
	return variant->pulses->pdata[index];
}

static void add_measured(VariantData *variant, const Iteration *it)
{
	MeasuredIteration measured = { it->number, it->round, it->exit_code,
				       variant->run->criteria.shard.number };
	unsigned index = variant->measured->len;

	g_array_append_val(variant->measured, measured);
	sample_set_add(&variant->samples, it->metrics, index);
	for (unsigned i = 0; i < it->pulses->len; i++) {
		const Pulse *pulse = &g_array_index(it->pulses, Pulse, i);

		sample_set_add(&pulse_samples_at(variant, i, pulse)->samples, pulse->metrics,
			       index);
	}
}

/* @causes are of @iterations more explained iterations. */
static void add_causes(VariantData *variant, const GArray *causes, unsigned iterations,
		       bool by_request)
{
	for (unsigned i = 0; i < causes->len; i++) {
		Cause cause = g_array_index(causes, Cause, i);

		cause.iteration += variant->explained;
		g_array_append_val(variant->causes, cause);
	}
	variant->explained += iterations;
	variant->explained_by_request |= by_request;
}

void run_data_add(RunData *data, const Iteration *it)
{
	VariantData *variant = run_data_variant(data, it->variant);

	g_assert(variant);
	data->iterations++;
	data->last_iteration = it->number;
	if (it->kind == KIND_MEASURED || variant->measured->len == 0)
		variant->shown_iteration = it->number;
	if (it->cut_short) {
		data->cut_short++;
		return;
	}
	data->of_kind[it->kind]++;
	if (it->kind == KIND_MEASURED) {
		data->last_measured = it->number;
		add_measured(variant, it);
	}
	if (it->kind == KIND_EXPLAINED && it->causes->len > 0)
		add_causes(variant, it->causes, 1, it->pulses->len > 0);
	if (it->kind == KIND_ALONE)
		add_measured(ensure_alone(variant), it);
	if (it->kind != KIND_FAILED)
		return;
	variant->failures++;
	if (data->failures->len < FAILURES_KEPT) {
		Failure failure = { it->number, variant, g_strdup(it->failure ? it->failure : "") };

		g_array_append_val(data->failures, failure);
	}
}

static void sample_set_append(SampleSet *set, const SampleSet *other, unsigned first_position)
{
	for (unsigned i = 0; i < other->in_order->len; i++) {
		const Samples *from = other->in_order->pdata[i];
		Samples *to = sample_set_find(set, from->metric);

		if (!to)
			to = sample_set_start(set, from->metric);
		g_array_append_vals(to->values, from->values->data, from->values->len);
		for (unsigned j = 0; j < from->positions->len; j++) {
			unsigned position =
				first_position + g_array_index(from->positions, unsigned, j);

			g_array_append_val(to->positions, position);
		}
	}
}

static void append_samples(VariantData *to, const VariantData *from, unsigned rounds)
{
	sample_set_append(&to->samples, &from->samples, to->measured->len);
	for (unsigned i = 0; i < from->pulses->len; i++) {
		const PulseSamples *pulse = from->pulses->pdata[i];
		Pulse like = { .load = pulse->load, .measured = pulse->measured };

		sample_set_append(&pulse_samples_at(to, i, &like)->samples, &pulse->samples,
				  to->measured->len);
	}
	for (unsigned i = 0; i < from->measured->len; i++) {
		MeasuredIteration it = g_array_index(from->measured, MeasuredIteration, i);

		it.round += rounds;
		g_array_append_val(to->measured, it);
	}
	add_causes(to, from->causes, from->explained, from->explained_by_request);
	to->failures += from->failures;
}

static void append_variant(RunData *data, const VariantData *from, unsigned rounds)
{
	VariantData *to = run_data_variant(data, from->name);

	if (!to) {
		to = run_data_add_variant(data, from->name, from->command);
		to->title = g_strdup(from->title);
		g_array_unref(to->params);
		to->params = g_array_ref(from->params);
	}
	append_samples(to, from, rounds);
	if (from->alone)
		append_samples(ensure_alone(to), from->alone, rounds);
}

static unsigned last_round(const VariantData *variant)
{
	const GArray *measured = variant->measured;

	return measured->len ? g_array_index(measured, MeasuredIteration, measured->len - 1).round
			     : 0;
}

void run_data_append(RunData *data, const RunData *other)
{
	unsigned rounds = 0;

	for (unsigned i = 0; i < data->variants->len; i++) {
		const VariantData *variant = data->variants->pdata[i];

		rounds = MAX(rounds, MAX(last_round(variant), last_round(variant_alone(variant))));
	}
	for (unsigned i = 0; i < other->variants->len; i++)
		append_variant(data, other->variants->pdata[i], rounds);
	for (unsigned i = 0; i < other->failures->len && data->failures->len < FAILURES_KEPT; i++) {
		Failure failure = g_array_index(other->failures, Failure, i);

		failure.variant = run_data_variant(data, failure.variant->name);
		failure.reason = g_strdup(failure.reason);
		g_array_append_val(data->failures, failure);
	}
	for (IterationKind kind = 0; kind < KIND_COUNT; kind++)
		data->of_kind[kind] += other->of_kind[kind];
	data->iterations += other->iterations;
	data->cut_short += other->cut_short;
}

unsigned run_data_compared(const RunData *data)
{
	unsigned count = 0;

	for (unsigned i = 0; i < data->variants->len; i++)
		count += ((const VariantData *)data->variants->pdata[i])->baseline != NULL;
	return count;
}

const char *run_data_name(const RunData *data)
{
	return pairs_get_or(data->info, "name", "unnamed");
}

const char *run_data_primary(const RunData *data)
{
	return data->criteria.primary;
}

double run_data_precision(const RunData *data)
{
	return data->criteria.precision;
}

bool run_data_is_interleaved(const RunData *data)
{
	return data->criteria.interleaved;
}

bool run_data_higher_is_better(const RunData *data, const char *metric)
{
	const char *const *listed = (const char *const *)data->criteria.higher_is_better;

	return metric_has_trait(metric, TRAIT_HIGHER_IS_BETTER) ||
	       (listed && g_strv_contains(listed, metric)) ||
	       (g_str_has_suffix(metric, "_per_second") && run_data_has_harness(data));
}

bool run_data_has_harness(const RunData *data)
{
	return pairs_get(data->info, "harness");
}

bool run_data_is_benchmark(const RunData *data, const char *metric)
{
	return is_benchmark_name(metric) && run_data_has_harness(data);
}

int64_t timestamp_parse_us(const char *text)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);

	if (!time)
		return 0;
	/* GLib reads the seconds as a double and cuts them off, which can lose a microsecond. */
	return g_date_time_to_unix(time) * G_USEC_PER_SEC +
	       (int64_t)(g_date_time_get_microsecond(time) + 500) / 1000 * 1000;
}

double run_data_seconds(const RunData *data)
{
	int64_t started = timestamp_parse_us(pairs_get_or(data->info, "started", ""));
	int64_t ended = timestamp_parse_us(pairs_get_or(data->info, "ended", ""));

	return started && ended >= started ? (double)(ended - started) / 1e6 : NAN;
}

static int by_rank(const void *a, const void *b)
{
	return metric_rank(*(const char *const *)a) - metric_rank(*(const char *const *)b);
}

static void add_names(GPtrArray *names, const VariantData *from, const VariantData *unless_in,
		      const char *primary)
{
	for (unsigned i = 0; i < from->samples.in_order->len; i++) {
		const char *metric = ((const Samples *)from->samples.in_order->pdata[i])->metric;

		if (strcmp(metric, primary) != 0 &&
		    !(unless_in && sample_set_find(&unless_in->samples, metric)))
			g_ptr_array_add(names, (char *)metric);
	}
}

GPtrArray *metric_list(const char *primary, const VariantData *variant, const VariantData *other)
{
	GPtrArray *names = g_ptr_array_new();

	add_names(names, variant, NULL, primary);
	if (other)
		add_names(names, other, variant, primary);
	g_ptr_array_sort(names, by_rank);
	g_ptr_array_insert(names, 0, (char *)primary);
	return names;
}

const char *metric_of_pulses(const char *primary, const VariantData *variant)
{
	if (variant->pulses->len == 0)
		return NULL;

	const PulseSamples *last = variant->pulses->pdata[variant->pulses->len - 1];
	if (sample_set_find(&last->samples, primary))
		return primary;
	if (sample_set_find(&last->samples, METRIC_THROUGHPUT) || last->samples.in_order->len == 0)
		return METRIC_THROUGHPUT;
	return ((const Samples *)last->samples.in_order->pdata[0])->metric;
}
