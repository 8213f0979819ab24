#include "results/why/causes.h"

#include <math.h>

#include "results/analysis/comparison.h"
#include "results/why/charges.h"

/* The chance of naming any cause where there is none. */
#define FALSE_ALARM 0.02
/* A cause is at least this share of the time. */
#define SHARE_MIN 0.01
/* Enough for some hundreds of samples. */
#define SECONDS_WANTED 1.0
/* Of a measured difference. */
#define NAMED_SHARE_WANTED 0.85

/* One cause in every explained iteration of the baseline, and then of the variant. */
typedef struct {
	Cause key;
	/* The program to show, which is the one that had the most of it at once. */
	Cause largest;
	bool is_named;
	double values[];
} CauseSeries;

typedef struct {
	/* Of the baseline, which may have none, and of the variant. */
	unsigned before, after;
	/* A set of CauseSeries; and the same in the order in which they were first seen. */
	GHashTable *by_key;
	GPtrArray *series;
} CauseTable;

static CauseTable table_new(unsigned before, unsigned after)
{
	return (CauseTable){ before, after, g_hash_table_new(cause_hash, cause_equal),
			     g_ptr_array_new_with_free_func(g_free) };
}

static void table_clear(CauseTable *table)
{
	g_hash_table_unref(table->by_key);
	g_ptr_array_unref(table->series);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CauseTable, table_clear)

static CauseSeries *table_find(CauseTable *table, Cause key)
{
	CauseSeries *series = g_hash_table_lookup(table->by_key, &key);

	if (!series) {
		series = g_malloc0(sizeof(*series) +
				   sizeof(double) * (table->before + table->after));
		series->key = series->largest = key;
		series->largest.seconds = 0;
		g_hash_table_add(table->by_key, series);
		g_ptr_array_add(table->series, series);
	}
	return series;
}

static const Cause *cause_at(const VariantData *variant, unsigned index)
{
	return &g_array_index(variant->causes, Cause, index);
}

/* Programs that are not in the set @shared, unless that is NULL, count as one. */
static void table_add(CauseTable *table, const VariantData *variant, unsigned offset,
		      GHashTable *shared)
{
	for (unsigned i = 0; i < variant->causes->len; i++) {
		const Cause *cause = cause_at(variant, i);
		bool is_shared = !shared || g_hash_table_contains(shared, cause->program);
		CauseSeries *series =
			table_find(table, (Cause){ cause->state, is_shared ? cause->program : NULL,
						   .function = cause->function });

		series->values[offset + cause->iteration] += cause->seconds;
		if (cause->seconds >= series->largest.seconds)
			series->largest = *cause;
	}
}

static void add_series(const CauseTable *table, CauseSeries *sum, const CauseSeries *series)
{
	for (unsigned i = 0; i < table->before + table->after; i++)
		sum->values[i] += series->values[i];
}

static Moments moments_of(const double *values, unsigned count)
{
	Moments moments = { 0 };

	for (unsigned i = 0; i < count; i++)
		moments_add(&moments, values[i]);
	return moments;
}

/* By Welch's method, with the chance @alpha that the interval misses. */
static CauseEstimate estimate(const CauseTable *table, const CauseSeries *series, double alpha)
{
	Moments before = moments_of(series->values, table->before);
	Moments after = moments_of(series->values + table->before, table->after);
	double a = table->before ? moments_squared_error(&before) : 0,
	       b = moments_squared_error(&after);
	double df = (a + b) * (a + b) /
		    (b * b / (table->after - 1) + (a > 0 ? a * a / (table->before - 1) : 0));
	double margin = a + b > 0 ? student_t_above(alpha / 2, df) * sqrt(a + b) : a + b;
	CauseEstimate result = { .cause = series->largest };

	result.cause.seconds = table->after ? after.mean - before.mean : NAN;
	result.low = result.cause.seconds - margin;
	result.high = result.cause.seconds + margin;
	/* No time is below zero. */
	if (!table->before && result.low < 0)
		result.low = 0;
	return result;
}

static int largest_first(const void *left, const void *right)
{
	double a = fabs(((const CauseEstimate *)left)->cause.seconds);
	double b = fabs(((const CauseEstimate *)right)->cause.seconds);

	return (a < b) - (a > b);
}

GArray *causes_of_variant(const VariantData *variant)
{
	GArray *causes = g_array_new(FALSE, FALSE, sizeof(CauseEstimate));
	g_auto(CauseTable) table = table_new(0, variant->explained);

	table_add(&table, variant, 0, NULL);
	for (unsigned i = 0; i < table.series->len; i++) {
		CauseEstimate cause = estimate(&table, table.series->pdata[i], ALPHA);

		g_array_append_val(causes, cause);
	}
	g_array_sort(causes, largest_first);
	return causes;
}

/* @baseline may be NULL. */
static CauseEstimate estimate_total(const VariantData *variant, const VariantData *baseline,
				    double alpha)
{
	g_auto(CauseTable) table =
		table_new(baseline ? baseline->explained : 0, variant->explained);
	CauseSeries *total = table_find(&table, (Cause){ 0 });

	for (unsigned i = 0; baseline && i < baseline->causes->len; i++)
		total->values[cause_at(baseline, i)->iteration] += cause_at(baseline, i)->seconds;
	for (unsigned i = 0; i < variant->causes->len; i++)

		total->values[table.before + cause_at(variant, i)->iteration] +=
			cause_at(variant, i)->seconds;
	return estimate(&table, total, alpha);
}

CauseEstimate causes_total(const VariantData *variant)
{
	return estimate_total(variant, NULL, ALPHA);
}

/* Two builds may have two names, so only a name that both variants run tells programs apart. */
static GHashTable *find_shared_programs(const VariantData *variant, const VariantData *baseline)
{
	g_autoptr(GHashTable) of_baseline = g_hash_table_new(NULL, NULL);
	GHashTable *shared = g_hash_table_new(NULL, NULL);

	for (unsigned i = 0; i < baseline->causes->len; i++)

		g_hash_table_add(of_baseline, (void *)cause_at(baseline, i)->program);
	for (unsigned i = 0; i < variant->causes->len; i++)

		if (g_hash_table_contains(of_baseline, cause_at(variant, i)->program))
			g_hash_table_add(shared, (void *)cause_at(variant, i)->program);
	return shared;
}

static bool is_candidate(const CauseTable *table, const CauseSeries *series, double least_seconds)
{
	return series->key.state != thread_state_name(THREAD_UNEXPLAINED) &&
	       fmax(moments_of(series->values, table->before).mean,
		    moments_of(series->values + table->before, table->after).mean) >= least_seconds;
}

/* The candidates share the chance @alpha of a false alarm, by Bonferroni's rule. */
static void name_causes(const CauseTable *table, double alpha, double least_seconds, GArray *causes)
{
	unsigned candidates = 0;

	for (unsigned i = 0; i < table->series->len; i++)
		candidates += is_candidate(table, table->series->pdata[i], least_seconds);
	for (unsigned i = 0; i < table->series->len; i++) {
		CauseSeries *series = table->series->pdata[i];

		if (!is_candidate(table, series, least_seconds))
			continue;

		CauseEstimate strict = estimate(table, series, alpha / candidates);
		series->is_named = (strict.low > 0 || strict.high < 0) &&
				   fabs(strict.cause.seconds) >= least_seconds;
		if (series->is_named) {
			CauseEstimate cause = estimate(table, series, ALPHA);

			g_array_append_val(causes, cause);
		}
	}
}

/* What is left of each state may stand out, though none of its functions does. */
static CauseTable sum_unnamed(const CauseTable *table)
{
	CauseTable sums = table_new(table->before, table->after);

	for (unsigned i = 0; i < table->series->len; i++) {
		const CauseSeries *series = table->series->pdata[i];
		CauseSeries *sum = table_find(&sums, (Cause){ .state = series->key.state });

		if (series->is_named)
			continue;
		add_series(&sums, sum, series);
		if (series->largest.seconds > sum->largest.seconds)
			sum->largest = series->largest;
		sum->largest.function = g_intern_static_string(FUNCTION_MANY);
	}
	return sums;
}

CauseDifference causes_compare(const VariantData *variant, const VariantData *baseline)
{
	g_autoptr(GHashTable) shared = find_shared_programs(variant, baseline);
	g_auto(CauseTable) table = table_new(baseline->explained, variant->explained);
	double least_seconds = SHARE_MIN * fmax(causes_total(variant).cause.seconds,
						causes_total(baseline).cause.seconds);
	CauseEstimate strict = estimate_total(variant, baseline, FALSE_ALARM / 2);
	CauseDifference difference = {
		.total = estimate_total(variant, baseline, ALPHA),
		.totals_differ = strict.low > 0 || strict.high < 0,
		.causes = g_array_new(FALSE, FALSE, sizeof(CauseEstimate)),
	};

	table_add(&table, baseline, 0, shared);
	table_add(&table, variant, table.before, shared);
	name_causes(&table, FALSE_ALARM * 3 / 4, least_seconds, difference.causes);

	g_auto(CauseTable) sums = sum_unnamed(&table);
	name_causes(&sums, FALSE_ALARM / 4, least_seconds, difference.causes);
	g_array_sort(difference.causes, largest_first);
	return difference;
}

void cause_difference_clear(CauseDifference *difference)
{
	g_clear_pointer(&difference->causes, g_array_unref);
}

static bool is_unaccounted(const VariantData *variant)
{
	const VariantData *baseline = variant->baseline;

	if (!baseline || baseline->explained == 0)
		return false;

	Verdict verdict =
		comparison_in_run(variant->run, variant, run_data_primary(variant->run)).verdict;
	if (verdict != VERDICT_HIGHER && verdict != VERDICT_LOWER)
		return false;

	g_auto(CauseDifference) difference = causes_compare(variant, baseline);
	double named_seconds = 0;
	for (unsigned i = 0; i < difference.causes->len; i++) {
		const Cause *cause = &g_array_index(difference.causes, CauseEstimate, i).cause;

		named_seconds += strcmp(cause->function, FUNCTION_MANY) != 0 ? cause->seconds : 0;
	}
	return !(named_seconds / difference.total.cause.seconds >= NAMED_SHARE_WANTED);
}

bool causes_want_more(const VariantData *const *variants, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		const VariantData *variant = variants[i];
		/* A server has been sampled for a whole pulse. */
		bool is_brief =
			!variant->explained_by_request &&
			causes_total(variant).cause.seconds * variant->explained < SECONDS_WANTED;

		if (variant->explained > 0 && (is_brief || is_unaccounted(variant)))
			return true;
	}
	return false;
}
