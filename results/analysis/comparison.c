#include "results/analysis/comparison.h"

#include <math.h>

#include "results/model/metric.h"
#include "results/model/scale.h"

const char *verdict_name(Verdict verdict)
{
	static const char *const names[] = { "NA", "same", "higher", "lower", "unclear" };

	return names[verdict];
}

/* One side's samples, and the moments of those that were used. */
typedef struct {
	const VariantData *variant;
	const Samples *samples;
	bool logarithms;
	Moments used;
} Side;

static const MeasuredIteration *iteration_at(const Side *side, unsigned index)
{
	return variant_iteration_of(side->variant, side->samples, index);
}

static double use_value(Side *side, unsigned index)
{
	double value = g_array_index(side->samples->values, double, index);

	value = side->logarithms ? log(value) : value;
	moments_add(&side->used, value);
	return value;
}

/* A round in which either side has no value is left out. */
static Estimate estimate_paired(Side *ours, Side *theirs)
{
	Moments differences = { 0 };

	for (unsigned i = 0, j = 0;
	     i < ours->samples->values->len && j < theirs->samples->values->len;) {
		unsigned our_round = iteration_at(ours, i)->round;
		unsigned their_round = iteration_at(theirs, j)->round;

		if (our_round == their_round)
			moments_add(&differences, use_value(ours, i) - use_value(theirs, j));
		i += our_round <= their_round;
		j += their_round <= our_round;
	}

	double n = (double)differences.n;
	return (Estimate){ n > 0 ? differences.mean : NAN,
			   sqrt(moments_squared_error(&differences)), n - 1, n };
}

static Estimate estimate_welch(Side *ours, Side *theirs)
{
	bool same_run = ours->variant->run == theirs->variant->run;

	for (unsigned i = 0; i < ours->samples->values->len; i++)
		use_value(ours, i);
	/* Several shards may have run the baseline, each on a machine of its own. */
	for (unsigned i = 0; i < theirs->samples->values->len; i++)
		if (!same_run || iteration_at(theirs, i)->shard == iteration_at(ours, 0)->shard)
			use_value(theirs, i);

	double u = moments_squared_error(&ours->used), v = moments_squared_error(&theirs->used);
	double n = (double)ours->used.n, m = (double)theirs->used.n;
	double share = u + v > 0 ? u / (u + v) : 0.5;
	/* The degrees of freedom are Welch and Satterthwaite's. */
	return (Estimate){ m > 0 ? ours->used.mean - theirs->used.mean : NAN, sqrt(u + v),
			   1 / (share * share / (n - 1) + (1 - share) * (1 - share) / (m - 1)),
			   n * m / (n + m) };
}

/* With Bonferroni's correction. */
double comparison_margin(CompareMethod method, Estimate estimate)
{
	double alpha = ALPHA / method.family;

	return estimate.standard_error * (method.sequential
						  ? sequential_t(alpha, estimate.df, estimate.n)
						  : student_t_above(alpha / 2, estimate.df));
}

/* Of an interval for which @none is no difference. */
static Verdict judge(double low, double high, double none, double tolerance)
{
	if (low >= none - tolerance && high <= none + tolerance)
		return VERDICT_SAME;
	if (low > none)
		return VERDICT_HIGHER;
	return high < none ? VERDICT_LOWER : VERDICT_UNCLEAR;
}

void comparison_set_ratio(Comparison *comparison, Estimate logarithm)
{
	double margin = comparison_margin(comparison->method, logarithm);

	if (!isnormal(exp(logarithm.mean)))
		return;
	comparison->ratio = exp(logarithm.mean);
	comparison->low = exp(logarithm.mean - margin);
	comparison->high = exp(logarithm.mean + margin);
	comparison->verdict =
		judge(comparison->low, comparison->high, 1, comparison->method.precision);
	comparison->standard_error = logarithm.standard_error;
	comparison->df = logarithm.df;
}

static void set_difference(Comparison *comparison, Estimate estimate, double baseline_mean)
{
	double margin = comparison_margin(comparison->method, estimate);

	if (!isfinite(estimate.mean))
		return;
	comparison->difference = estimate.mean;
	comparison->difference_low = estimate.mean - margin;
	comparison->difference_high = estimate.mean + margin;
	comparison->verdict = judge(comparison->difference_low, comparison->difference_high, 0,
				    comparison->method.precision * fabs(baseline_mean));
}

/* Whether each benchmark of @variant ran in all @count of its iterations, and is one of @other's.
 */
static bool has_only_benchmarks_of(const VariantData *variant, unsigned count,
				   const VariantData *other)
{
	for (unsigned i = 0; i < variant->samples.in_order->len; i++) {
		const Samples *samples = variant->samples.in_order->pdata[i];

		if (run_data_is_benchmark(variant->run, samples->metric) &&
		    (samples->values->len != count ||
		     !sample_set_find(&other->samples, samples->metric)))
			return false;
	}
	return true;
}

static const char *find_mismatch(const Comparison *comparison)
{
	const VariantData *ours = comparison->variant, *theirs = comparison->baseline;

	if (scale_is_mixed(ours->run->info, theirs->run->info, comparison->metric))
		return "its samples are in different units; capture the unit in a second group";
	if (g_str_equal(comparison->metric, METRIC_GEOMEAN) &&
	    (!has_only_benchmarks_of(ours, comparison->n, theirs) ||
	     !has_only_benchmarks_of(theirs, comparison->baseline_n, ours)))
		return "the two sides have different benchmarks";
	return NULL;
}

static Comparison compare_samples(const VariantData *variant, const VariantData *baseline,
				  const char *metric, CompareMethod method)
{
	Samples *a = sample_set_find(&variant->samples, metric);
	Samples *b = sample_set_find(&baseline->samples, metric);
	Comparison comparison = {
		.variant = variant,
		.baseline = baseline,
		.metric = metric,
		.method = method,
		.n = samples_statistics(a).n,
		.baseline_n = samples_statistics(b).n,
		.higher_is_better = run_data_higher_is_better(variant->run, metric) ||
				    run_data_higher_is_better(baseline->run, metric),
	};

	comparison.geomean = comparison.baseline_geomean = comparison.standard_error = NAN;
	comparison.ratio = comparison.low = comparison.high = NAN;
	comparison.difference = comparison.difference_low = comparison.difference_high = NAN;
	if (!a || !b || (comparison.mismatch = find_mismatch(&comparison)))
		return comparison;

	bool positive = samples_statistics(a).min > 0 && samples_statistics(b).min > 0;
	Side ours = { variant, a, positive, { 0 } }, theirs = { baseline, b, positive, { 0 } };
	Estimate estimate = (method.paired ? estimate_paired : estimate_welch)(&ours, &theirs);

	comparison.n = ours.used.n;
	comparison.baseline_n = theirs.used.n;
	if (!positive) {
		set_difference(&comparison, estimate, theirs.used.mean);
	} else if (theirs.used.n > 0) {
		comparison.geomean = exp(ours.used.mean);
		comparison.baseline_geomean = exp(theirs.used.mean);
		comparison_set_ratio(&comparison, estimate);
	}
	return comparison;
}

/* From this factor on, a duet's ratio may fall short by more than its interval allows for. */
#define DUET_LARGE 1.1
/* The turns overrule a duet at this much less than the usual chance of a false alarm. */
#define DISAGREEMENT_CAUTION 10
#define DUET_SLOWDOWN_MAX 2

static Estimate logarithm_of(const Comparison *comparison)
{
	return (Estimate){ log(comparison->ratio), comparison->standard_error, comparison->df,
			   (double)comparison->n };
}

/*
 * Sharing caches slows both sides, but what one needs beyond the other it does alone, at full
 * speed. So a duet understates a difference in time by the factor by which it slows the baseline.
 */
static void correct_for_sharing(Comparison *duet)
{
	double together =
		samples_statistics(sample_set_find(&duet->baseline->samples, METRIC_CPU)).median;
	double alone =
		samples_statistics(sample_set_find(&duet->baseline->alone->samples, METRIC_CPU))
			.median;
	double factor = fmin(fmax(together / alone, 1), DUET_SLOWDOWN_MAX);
	Estimate logarithm = logarithm_of(duet);

	logarithm.mean *= factor;
	logarithm.standard_error *= factor;
	comparison_set_ratio(duet, logarithm);
}

static bool disagree(const Comparison *duet, const Comparison *turns)
{
	Estimate gap = logarithm_of(turns);
	CompareMethod method = turns->method;

	gap.mean -= log(duet->ratio);
	gap.standard_error = hypot(gap.standard_error, duet->standard_error);
	method.family *= DISAGREEMENT_CAUTION;
	return fabs(gap.mean) > comparison_margin(method, gap) &&
	       fabs(gap.mean) > log1p(method.precision);
}

static Comparison compare_duets(const VariantData *variant, const VariantData *baseline,
				const char *metric, CompareMethod method)
{
	/* A wall time in a duet is mostly the partner's, so it is compared with nothing. */
	bool is_wall = g_str_equal(metric, METRIC_WALL), is_own = g_str_equal(metric, METRIC_OWN);
	Comparison duet = compare_samples(variant, baseline, is_wall ? "" : metric, method);

	duet.metric = metric;
	if (isnan(duet.ratio) || !variant->alone || !baseline->alone)
		return duet;
	if (is_own || g_str_equal(metric, METRIC_CPU))
		correct_for_sharing(&duet);

	Comparison turns = compare_samples(variant->alone, baseline->alone,
					   is_own ? METRIC_WALL : metric, method);
	bool large = duet.low > DUET_LARGE || duet.high < 1 / DUET_LARGE;

	if (large && turns.verdict != duet.verdict && !disagree(&duet, &turns)) {
		duet.source = SOURCE_DUET_LARGE;
		if (duet.ratio > 1)
			duet.high = fmax(duet.high, turns.high);
		else
			duet.low = fmin(duet.low, turns.low);
	} else if (large || disagree(&duet, &turns)) {
		turns.source = large && turns.verdict == duet.verdict ? SOURCE_TURNS_LARGE
								      : SOURCE_TURNS_DISAGREE;
		turns.variant = variant;
		turns.baseline = baseline;
		turns.metric = metric;
		return turns;
	}
	return duet;
}

Comparison comparison_make(const VariantData *variant, const VariantData *baseline,
			   const char *metric, CompareMethod method)
{
	if (variant->run == baseline->run)
		return (variant->run->criteria.duet ? compare_duets : compare_samples)(
			variant, baseline, metric, method);

	/* A duet's figures depend on its partner, so only the turns compare with another run. */
	Comparison comparison =
		compare_samples(variant_alone(variant), variant_alone(baseline), metric, method);

	comparison.variant = variant;
	comparison.baseline = baseline;
	return comparison;
}

const VariantData *comparison_baseline(const VariantData *variant, const RunData *earlier)
{
	return earlier ? run_data_variant(earlier, variant->name) : variant->baseline;
}

/* The most benchmarks that a variant has. What a harness reports is tested once for each. */
static unsigned count_benchmarks(const RunData *data, const char *metric)
{
	unsigned most = 1;

	if (!run_data_has_harness(data) || metric_find(metric))
		return 1;
	for (unsigned i = 0; i < data->variants->len; i++)
		most = MAX(
			most,
			((const VariantData *)data->variants->pdata[i])->samples.benchmark_names);
	return most;
}

CompareMethod comparison_method(const RunData *data, const RunData *earlier, const char *metric)
{
	CompareMethod method = {
		.paired = !earlier && run_data_is_interleaved(data),
		.precision = (earlier ? earlier : data)->criteria.precision,
		.sequential =
			data->criteria.sequential || (earlier && earlier->criteria.sequential),
	};

	for (unsigned i = 0; i < data->variants->len; i++)
		method.family += comparison_baseline(data->variants->pdata[i], earlier) != NULL;
	/* A shard shares its chance of a false alarm with the rest of the suite. */
	if (data->criteria.shard.count)
		method.family = MAX(method.family, data->criteria.shard.comparisons);
	method.family *= count_benchmarks(data, metric);
	return method;
}

Comparison comparison_in_run(const RunData *data, const VariantData *variant, const char *metric)
{
	return comparison_make(variant, variant->baseline, metric,
			       comparison_method(data, NULL, metric));
}

unsigned comparison_more_rounds(const Comparison *comparison)
{
	double distance = fabs(log(comparison->ratio));
	double goal = MAX(distance, log1p(comparison->method.precision) - distance);
	double n = (double)MIN(comparison->n, comparison->baseline_n);

	if (isnan(comparison->standard_error))
		return 0;
	/* Round numbers only: 1, 2, ... 9, 10, 20, ... */
	for (unsigned more = 1, step = 1; more <= 1000000; more += step) {
		Estimate then = { 0, comparison->standard_error * sqrt(n / (n + more)),
				  comparison->df * (n + more - 1) / (n - 1), n + more };

		if (comparison_margin(comparison->method, then) < goal)
			return more;
		if (more == 10 * step)
			step = more;
	}
	return 0;
}

bool comparison_is_worse(const Comparison *comparison)
{
	return comparison->verdict ==
	       (comparison->higher_is_better ? VERDICT_LOWER : VERDICT_HIGHER);
}

bool comparison_is_worse_by(const Comparison *comparison, double limit, bool higher_is_better)
{
	return higher_is_better ? comparison->high < 1 - limit : comparison->low > 1 + limit;
}

GArray *comparison_list_for(const RunData *data, const RunData *earlier, const char *metric)
{
	GArray *list = g_array_new(FALSE, FALSE, sizeof(Comparison));
	CompareMethod method = comparison_method(data, earlier, metric);
	const GPtrArray *variants = (earlier ? earlier : data)->variants;

	for (unsigned i = 0; i < variants->len; i++) {
		const VariantData *variant =
			run_data_variant(data, ((const VariantData *)variants->pdata[i])->name);
		const VariantData *baseline =
			variant ? comparison_baseline(variant, earlier) : NULL;

		if (baseline) {
			Comparison comparison = comparison_make(variant, baseline, metric, method);

			g_array_append_val(list, comparison);
		}
	}
	return list;
}

GArray *comparison_list_benchmarks(const RunData *data, const RunData *earlier)
{
	GArray *list = g_array_new(FALSE, FALSE, sizeof(Comparison));

	for (unsigned i = 0; i < data->variants->len; i++) {
		const VariantData *variant = data->variants->pdata[i];
		const VariantData *baseline = comparison_baseline(variant, earlier);
		g_autoptr(GPtrArray) metrics =
			baseline ? metric_list(METRIC_GEOMEAN, variant, baseline) : NULL;

		for (unsigned j = 0; metrics && j < metrics->len; j++) {
			const char *metric = metrics->pdata[j];

			if (!run_data_is_benchmark(data, metric))
				continue;

			Comparison comparison =
				comparison_make(variant, baseline, metric,
						comparison_method(data, earlier, metric));
			g_array_append_val(list, comparison);
		}
	}
	return list;
}

GArray *comparison_list(const RunData *data)
{
	GArray *list = g_array_new(FALSE, FALSE, sizeof(Comparison));

	for (unsigned i = 0; i < data->variants->len; i++) {
		const VariantData *variant = data->variants->pdata[i];

		if (!variant->baseline)
			continue;

		g_autoptr(GPtrArray) metrics =
			metric_list(run_data_primary(data), variant, variant->baseline);
		for (unsigned j = 0; j < metrics->len; j++) {
			Comparison comparison = comparison_in_run(data, variant, metrics->pdata[j]);

			g_array_append_val(list, comparison);
		}
	}
	return list;
}
