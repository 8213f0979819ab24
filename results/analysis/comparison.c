#include "results/analysis/comparison.h"

#include <math.h>

#include "results/model/metric.h"

/* The logarithm of a ratio. */
typedef struct {
	double mean, standard_error, df;
} Estimate;

const char *verdict_name(Verdict verdict)
{
	static const char *const names[] = { "NA", "same", "higher", "lower", "unclear" };

	return names[verdict];
}

static double log_at(const Samples *samples, unsigned index)
{
	return log(g_array_index(samples->values, double, index));
}

static void note_sides(Comparison *comparison, const Moments *ours, const Moments *theirs)
{
	comparison->n = ours->n;
	comparison->baseline_n = theirs->n;
	comparison->geomean = ours->n ? exp(ours->mean) : NAN;
	comparison->baseline_geomean = theirs->n ? exp(theirs->mean) : NAN;
}

/* A round in which either side has no value is left out. */
static Estimate estimate_paired(Comparison *comparison, const Samples *a, const Samples *b)
{
	Moments ours = { 0 }, theirs = { 0 }, differences = { 0 };

	for (unsigned i = 0, j = 0; i < a->values->len && j < b->values->len;) {
		unsigned our_round = variant_iteration_of(comparison->variant, a, i)->round;
		unsigned their_round = variant_iteration_of(comparison->baseline, b, j)->round;

		if (our_round == their_round) {
			double our_log = log_at(a, i), their_log = log_at(b, j);

			moments_add(&ours, our_log);
			moments_add(&theirs, their_log);
			moments_add(&differences, our_log - their_log);
		}
		i += our_round <= their_round;
		j += their_round <= our_round;
	}
	note_sides(comparison, &ours, &theirs);
	return (Estimate){ differences.n ? differences.mean : NAN,
			   sqrt(moments_squared_error(&differences)), (double)differences.n - 1 };
}

static Moments moments_of_logs(const Samples *samples)
{
	Moments moments = { 0 };

	for (unsigned i = 0; i < samples->values->len; i++)
		moments_add(&moments, log_at(samples, i));
	return moments;
}

static Estimate estimate_welch(Comparison *comparison, const Samples *a, const Samples *b)
{
	Moments ours = moments_of_logs(a), theirs = moments_of_logs(b);
	double u = moments_squared_error(&ours), v = moments_squared_error(&theirs);
	double share = u + v > 0 ? u / (u + v) : 0.5;

	note_sides(comparison, &ours, &theirs);
	/* The degrees of freedom are Welch and Satterthwaite's. */
	return (Estimate){ ours.mean - theirs.mean, sqrt(u + v),
			   1 / (share * share / ((double)ours.n - 1) +
				(1 - share) * (1 - share) / ((double)theirs.n - 1)) };
}

static Verdict judge(const Comparison *comparison)
{
	double precision = comparison->method.precision;

	if (comparison->low >= 1 - precision && comparison->high <= 1 + precision)
		return VERDICT_SAME;
	if (comparison->low > 1)
		return VERDICT_HIGHER;
	return comparison->high < 1 ? VERDICT_LOWER : VERDICT_UNCLEAR;
}

/* Bonferroni's correction. */
static double critical_t(CompareMethod method, double df)
{
	return student_t_above(ALPHA / 2 / method.family, df);
}

Comparison comparison_make(const VariantData *variant, const VariantData *baseline,
			   const char *metric, CompareMethod method)
{
	Comparison comparison = {
		.variant = variant,
		.baseline = baseline,
		.metric = metric,
		.method = method,
		.geomean = NAN,
		.baseline_geomean = NAN,
		.ratio = NAN,
		.low = NAN,
		.high = NAN,
		.standard_error = NAN,
	};
	Samples *a = sample_set_find(&variant->samples, metric);
	Samples *b = sample_set_find(&baseline->samples, metric);

	comparison.n = samples_statistics(a).n;
	comparison.baseline_n = samples_statistics(b).n;
	if (!(samples_statistics(a).min > 0 && samples_statistics(b).min > 0))
		return comparison;

	Estimate estimate = (method.paired ? estimate_paired : estimate_welch)(&comparison, a, b);
	if (!isnormal(exp(estimate.mean)))
		return comparison;

	double half = critical_t(method, estimate.df) * estimate.standard_error;
	comparison.ratio = exp(estimate.mean);
	comparison.low = exp(estimate.mean - half);
	comparison.high = exp(estimate.mean + half);
	comparison.verdict = judge(&comparison);
	comparison.standard_error = estimate.standard_error;
	comparison.df = estimate.df;
	return comparison;
}

Comparison comparison_in_run(const RunData *data, const VariantData *variant, const char *metric)
{
	CompareMethod method = {
		.paired = run_data_is_interleaved(data),
		.family = data->variants->len - 1,
		.precision = run_data_precision(data),
	};

	return comparison_make(variant, data->variants->pdata[0], metric, method);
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
		double t =
			critical_t(comparison->method, comparison->df * (n + more - 1) / (n - 1));

		if (t * comparison->standard_error * sqrt(n / (n + more)) < goal)
			return more;
		if (more == 10 * step)
			step = more;
	}
	return 0;
}

bool comparison_is_worse_by(const Comparison *comparison, double limit, bool higher_is_better)
{
	return higher_is_better ? comparison->high < 1 - limit : comparison->low > 1 + limit;
}

GArray *comparison_list(const RunData *data)
{
	GArray *list = g_array_new(FALSE, FALSE, sizeof(Comparison));

	for (unsigned i = 1; i < data->variants->len; i++) {
		const VariantData *baseline = data->variants->pdata[0];
		const VariantData *variant = data->variants->pdata[i];
		g_autoptr(GPtrArray) metrics =
			metric_list(run_data_primary(data), variant, baseline);

		for (unsigned j = 0; j < metrics->len; j++) {
			Comparison comparison = comparison_in_run(data, variant, metrics->pdata[j]);

			g_array_append_val(list, comparison);
		}
	}
	return list;
}
