#include "results/spikes/spikes.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "results/spikes/bulk.h"
#include "results/spikes/durations.h"
#include "results/spikes/share.h"
#include "util/error.h"
#include "util/text.h"

#define UNUSED_THRESHOLDS_SHOWN 5

#define add_note(spikes, ...) g_ptr_array_add((spikes)->notes, g_strdup_printf(__VA_ARGS__))

void spikes_free(Spikes *spikes)
{
	if (!spikes)
		return;
	g_clear_pointer(&spikes->traces, g_ptr_array_unref);
	g_ptr_array_unref(spikes->notes);
	g_free(spikes->functions);
	g_free(spikes->title);
	g_free(spikes);
}

static int by_name(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* The functions that have a complete call in any trace, sorted and borrowed, then a NULL. */
static const char **list_names(const Spikes *spikes, unsigned *count)
{
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);

	for (unsigned t = 0; t < spikes->traces->len; t++) {
		const Trace *trace = spikes->traces->pdata[t];
		g_autofree bool *called = g_new0(bool, trace->names->len);

		for (size_t i = 0; i < trace->count; i++)
			called[trace->calls[i].function] = true;
		for (unsigned i = 0; i < trace->names->len; i++)
			if (called[i])
				g_hash_table_add(names, trace->names->pdata[i]);
	}

	const char **list = (const char **)g_hash_table_get_keys_as_array(names, count);
	qsort(list, *count, sizeof(*list), by_name);
	return list;
}

/* Gives the calls of all traces the same function numbers, counts them, and finds their span. */
static void merge(Spikes *spikes, const char **names)
{
	uint64_t first_ns = UINT64_MAX, last_ns = 0;

	for (unsigned t = 0; t < spikes->traces->len; t++) {
		Trace *trace = spikes->traces->pdata[t];
		g_autofree unsigned *numbers = g_new(unsigned, trace->names->len);

		for (unsigned i = 0; i < trace->names->len; i++) {
			const char **name =
				bsearch(&trace->names->pdata[i], names, spikes->function_count,
					sizeof(*names), by_name);

			numbers[i] = name ? name - names : 0;
		}
		for (size_t i = 0; i < trace->count; i++) {
			TracedCall *call = &trace->calls[i];

			call->function = numbers[call->function];
			spikes->functions[call->function].calls++;
			first_ns = MIN(first_ns, call->start_ns);
			last_ns = MAX(last_ns, call_end_ns(call));
		}
	}

	uint64_t span_ns = MAX(last_ns - first_ns, SPIKES_BUCKETS);
	for (unsigned i = 0; i <= SPIKES_BUCKETS; i++)
		spikes->edges_ns[i] = first_ns + span_ns / SPIKES_BUCKETS * i +
				      span_ns % SPIKES_BUCKETS * i / SPIKES_BUCKETS;
}

unsigned spikes_bucket_at(const Spikes *spikes, uint64_t time_ns)
{
	const uint64_t *edges = spikes->edges_ns;
	double share = (double)(time_ns - edges[0]) / (double)(edges[SPIKES_BUCKETS] - edges[0]);
	unsigned bucket = MIN((unsigned)(share * SPIKES_BUCKETS), SPIKES_BUCKETS - 1);

	while (time_ns < edges[bucket])
		bucket--;
	while (bucket < SPIKES_BUCKETS - 1 && time_ns >= edges[bucket + 1])
		bucket++;
	return bucket;
}

/* Fills @durations with those of the first function, then those of the second, and so on. */
static void group_durations(const Spikes *spikes, uint64_t *durations)
{
	g_autofree uint64_t **next = g_new(uint64_t *, spikes->function_count);

	for (unsigned f = 0; f < spikes->function_count; f++) {
		next[f] = durations;
		durations += spikes->functions[f].calls;
	}
	for (unsigned t = 0; t < spikes->traces->len; t++) {
		const Trace *trace = spikes->traces->pdata[t];

		for (size_t i = 0; i < trace->count; i++)
			*next[trace->calls[i].function]++ = trace->calls[i].duration_ns;
	}
}

static double threshold_ns(const SpikeFunction *function, const uint64_t *durations,
			   const Threshold *threshold)
{
	long double squares = 0;

	if (!threshold || (threshold->stdev && function->calls < 2))
		return NAN;
	if (!threshold->stdev)
		return threshold->value;
	for (size_t i = 0; i < function->calls; i++) {
		double deviation = (double)durations[i] - function->mean_ns;

		squares += deviation * deviation;
	}
	return function->mean_ns +
	       threshold->value * sqrt((double)(squares / (function->calls - 1)));
}

static void describe(SpikeFunction *function, uint64_t *durations, const SpikesOptions *options)
{
	size_t count = function->calls;
	uint64_t sum = 0, carries = 0, max_ns = 0;

	for (size_t i = 0; i < count; i++) {
		carries += __builtin_add_overflow(sum, durations[i], &sum);
		max_ns = MAX(max_ns, durations[i]);
	}
	function->max_ns = max_ns;
	function->mean_ns = (double)((0x1p64L * carries + sum) / count);
	function->threshold_ns = threshold_ns(function, durations,
					      thresholds_find(options->thresholds, function->name));
	function->over_from_ns = function->threshold_ns < 0x1p63
					 ? (uint64_t)ceil(function->threshold_ns)
					 : UINT64_MAX;

	Percentile chosen = durations_percentile(durations, count, options->percentile);
	function->percentile_ns = chosen.value;
	function->outlier_from_ns = chosen.floor + 1;
	function->p99_ns = durations_percentile(durations, count, 99).value;
	function->p50_ns = durations_percentile(durations, count, 50).value;
}

static void count_spikes(Spikes *spikes)
{
	for (unsigned t = 0; t < spikes->traces->len; t++) {
		const Trace *trace = spikes->traces->pdata[t];

		for (size_t i = 0; i < trace->count; i++) {
			const TracedCall *call = &trace->calls[i];
			unsigned kind = spikes_kind(spikes, call);

			if (!kind)
				continue;

			SpikeFunction *function = &spikes->functions[call->function];
			SpikeCounts *bucket =
				&function->buckets[spikes_bucket_at(spikes, call->start_ns)];
			bool outlier = kind & SPIKE_OUTLIER, over = kind & SPIKE_OVER_THRESHOLD;

			bucket->outliers += outlier;
			bucket->over_threshold += over;
			function->total.outliers += outlier;
			function->total.over_threshold += over;
		}
	}
}

static void list_longest(SpikeFunction *function, uint64_t *durations, uint64_t count)
{
	function->listed_from_ns =
		durations_select(durations, function->calls, function->calls - count);
	function->listed_ties = count;
	for (size_t i = 0; i < function->calls; i++)
		function->listed_ties -= durations[i] > function->listed_from_ns;
}

/* A low threshold makes every call a spike, so the list is limited to each function's longest. */
static void choose_listed(Spikes *spikes, uint64_t *durations)
{
	g_autofree uint64_t *demands = g_new(uint64_t, spikes->function_count);
	uint64_t unlisted = 0;

	for (unsigned f = 0; f < spikes->function_count; f++)
		demands[f] = MAX(spikes->functions[f].total.outliers,
				 spikes->functions[f].total.over_threshold);

	uint64_t cap = share_cap(demands, spikes->function_count, SPIKES_LISTED_MAX);
	for (unsigned f = 0; f < spikes->function_count; f++) {
		SpikeFunction *function = &spikes->functions[f];

		function->listed_from_ns = MIN(function->outlier_from_ns, function->over_from_ns);
		function->listed_ties = UINT64_MAX;
		if (demands[f] > cap) {
			list_longest(function, durations, cap);
			unlisted += demands[f] - cap;
		}
		durations += function->calls;
	}
	if (unlisted)
		add_note(spikes,
			 "outliers.tsv lists only the %" PRIu64 " longest calls of each function, "
			 "and leaves out %" PRIu64 "; all counts are complete",
			 cap, unlisted);
}

static bool measure(Spikes *spikes, const SpikesOptions *options, GError **error)
{
	g_autofree uint64_t *durations = bulk_resize(NULL, spikes->calls, sizeof(uint64_t));
	uint64_t *own = durations;

	if (!durations)
		return fail(error, ENOMEM,
			    "out of memory for %" PRIu64 " calls; analyse fewer files at a time",
			    spikes->calls);
	group_durations(spikes, durations);
	for (unsigned f = 0; f < spikes->function_count; f++) {
		describe(&spikes->functions[f], own, options);
		own += spikes->functions[f].calls;
	}
	count_spikes(spikes);
	choose_listed(spikes, durations);
	return true;
}

/* A misspelt name would otherwise pass for a function that was never slow. */
static void note_unused_thresholds(Spikes *spikes, const Thresholds *thresholds, const char **names)
{
	unsigned count, unused = 0;
	g_autofree const char **wanted =
		(const char **)g_hash_table_get_keys_as_array(thresholds->by_function, &count);
	g_autoptr(GString) list = g_string_new(NULL);

	qsort(wanted, count, sizeof(*wanted), by_name);
	for (unsigned i = 0; i < count; i++) {
		if (g_str_equal(wanted[i], "*") ||
		    bsearch(&wanted[i], names, spikes->function_count, sizeof(*names), by_name) ||
		    ++unused > UNUSED_THRESHOLDS_SHOWN)
			continue;

		const char *nearest = text_nearest(wanted[i], names);
		g_string_append_printf(list, "%s\"%.100s\"", list->len ? ", " : "", wanted[i]);
		if (nearest)
			g_string_append_printf(list, " (did you mean \"%s\"?)", nearest);
	}
	if (unused > UNUSED_THRESHOLDS_SHOWN)
		g_string_append_printf(list, " and %u more", unused - UNUSED_THRESHOLDS_SHOWN);
	if (unused)
		add_note(spikes, "there is a threshold but no complete call for %s", list->str);
}

static bool count_calls(Spikes *spikes, GError **error)
{
	const char *cause = NULL;

	for (unsigned t = 0; t < spikes->traces->len; t++) {
		const Trace *trace = spikes->traces->pdata[t];

		if (trace->faults > 0 && spikes->faults == 0)
			cause = trace->errors->str;
		spikes->calls += trace->count;
		spikes->faults += trace->faults;
	}
	if (spikes->calls > 0)
		return true;
	if (cause)
		return fail(error, ENODATA, "the trace holds no complete call; %.*s",
			    (int)strcspn(cause, "\n"), cause);
	return fail(error, ENODATA, "the trace holds no complete call; there are no records in %s",
		    spikes->traces->len == 1 ? ((const Trace *)spikes->traces->pdata[0])->label
					     : "its files");
}

Spikes *spikes_analyse(const SpikesOptions *options, GError **error)
{
	const TraceOptions loading = { options->thresholds->units_per_second, options->jobs,
				       options->clean_dir_fd, options->progress };
	g_autoptr(Spikes) spikes = g_new0(Spikes, 1);

	spikes->title = g_strdup(options->title);
	spikes->percentile = options->percentile;
	spikes->notes = g_ptr_array_new_with_free_func(g_free);
	spikes->traces = traces_load(options->sources, &loading, spikes->notes, error);
	if (!spikes->traces || !count_calls(spikes, error))
		return NULL;

	g_autofree const char **names = list_names(spikes, &spikes->function_count);
	if (spikes->function_count > TRACE_FUNCTIONS_MAX) {
		fail(error, EFBIG,
		     "the files have %u functions, more than the limit of %d; give fewer at a time",
		     spikes->function_count, TRACE_FUNCTIONS_MAX);
		return NULL;
	}
	spikes->functions = g_new0(SpikeFunction, spikes->function_count);
	for (unsigned f = 0; f < spikes->function_count; f++)
		spikes->functions[f].name = names[f];
	merge(spikes, names);
	note_unused_thresholds(spikes, options->thresholds, names);
	return measure(spikes, options, error) ? g_steal_pointer(&spikes) : NULL;
}

static int by_interest(const void *left, const void *right)
{
	const SpikeFunction *a = *(const SpikeFunction *const *)left;
	const SpikeFunction *b = *(const SpikeFunction *const *)right;

	if (a->total.over_threshold != b->total.over_threshold)
		return a->total.over_threshold > b->total.over_threshold ? -1 : 1;
	if (a->max_ns != b->max_ns)
		return a->max_ns > b->max_ns ? -1 : 1;
	return strcmp(a->name, b->name);
}

const SpikeFunction **spikes_rank(const Spikes *spikes)
{
	const SpikeFunction **ranked = g_new(const SpikeFunction *, spikes->function_count);

	for (unsigned f = 0; f < spikes->function_count; f++)
		ranked[f] = &spikes->functions[f];
	qsort(ranked, spikes->function_count, sizeof(*ranked), by_interest);
	return ranked;
}
