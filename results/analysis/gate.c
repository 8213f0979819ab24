#include "results/analysis/gate.h"
#include "results/model/scale.h"

#include <math.h>
#include <string.h>

const char *gate_outcome_name(GateOutcome outcome)
{
	static const char *const names[] = { "pass", "undecided", "fail" };

	return names[outcome];
}

/* A pattern leaves out what perfmnt measures of every process, such as overhead_seconds. */
static bool pattern_matches(const char *pattern, const char *metric)
{
	const MetricInfo *info = metric_find(metric);

	return g_pattern_match_simple(pattern, metric) &&
	       (!info || info->needs & (NEEDS_LOAD | NEEDS_SPIKES));
}

static bool limits_own_seconds(const GArray *limits)
{
	for (unsigned i = 0; i < limits->len; i++) {
		const Limit *limit = &g_array_index(limits, Limit, i);

		if (limit->kind == LIMIT_RELATIVE && g_str_equal(limit->metric, METRIC_OWN))
			return true;
	}
	return false;
}

static void add_checks(GArray *checks, GateCheck check, const GArray *limits)
{
	bool in_duet = check.baseline && check.baseline->run == check.variant->run &&
		       check.variant->run->criteria.duet;

	bool covers_own =
		in_duet && g_str_equal(check.metric, METRIC_CPU) && !limits_own_seconds(limits);

	/* In a duet, own_seconds stands for the wall time, and keeps added sleep from passing. */
	if (covers_own)
		g_array_append_val(checks, check);
	if (covers_own || (in_duet && g_str_equal(check.metric, METRIC_WALL)))
		check.metric = METRIC_OWN;
	if (!strchr(check.metric, '*')) {
		g_array_append_val(checks, check);
		return;
	}

	g_autoptr(GPtrArray) metrics = metric_list("", check.variant, check.baseline);
	for (unsigned i = 1; i < metrics->len; i++) {
		check.metric = metrics->pdata[i];
		if (pattern_matches(check.limit->metric, check.metric))
			g_array_append_val(checks, check);
	}
}

static void list_checks(GArray *checks, const RunData *data, const RunData *earlier,
			const GArray *limits, const Limit *limit)
{
	GateCheck blank = { .limit = limit,
			    .metric = limit->metric,
			    .value = NAN,
			    .low = NAN,
			    .high = NAN,
			    .outcome = GATE_UNDECIDED };
	unsigned before = checks->len;

	for (unsigned i = 0; i < data->variants->len; i++) {
		GateCheck check = blank;

		check.variant = data->variants->pdata[i];
		if (limit->kind == LIMIT_RELATIVE)
			check.baseline = comparison_baseline(check.variant, earlier);
		if (limit->kind != LIMIT_RELATIVE || check.baseline)
			add_checks(checks, check, limits);
	}
	if (checks->len == before)
		g_array_append_val(checks, blank);
}

static Estimate estimate_mean(const VariantData *variant, const char *metric)
{
	Statistics stats =
		samples_statistics(sample_set_find(&variant_alone(variant)->samples, metric));
	double n = (double)stats.n;

	return (Estimate){ stats.mean, stats.stddev / sqrt(n), n - 1, n };
}

static void judge_absolute(GateCheck *check, CompareMethod method)
{
	Estimate mean = estimate_mean(check->variant, check->metric);
	double margin = comparison_margin(method, mean), limit = check->limit->value;
	double excess = check->limit->kind == LIMIT_BELOW ? mean.mean - limit : limit - mean.mean;

	check->of = CHECK_MEAN;
	if (scale_is_mixed(check->variant->run->info, check->variant->run->info, check->metric))
		return;
	check->value = mean.mean;
	check->low = mean.mean - margin;
	check->high = mean.mean + margin;
	check->has_failures = check->variant->failures > 0;
	check->badness = excess + margin;
	if (excess + margin < 0)
		check->outcome = GATE_PASS;
	else if (excess - margin >= 0)
		check->outcome = GATE_FAIL;
}

static void judge_relative(GateCheck *check, CompareMethod method)
{
	Comparison comparison =
		comparison_make(check->variant, check->baseline, check->metric, method);
	/* The least and the most that the limit can come to, and what is no change. */
	double least = check->limit->value, most = least, none = 1;

	check->of = isnan(comparison.difference) ? CHECK_RATIO : CHECK_DIFFERENCE;
	check->value = comparison.ratio;
	check->low = comparison.low;
	check->high = comparison.high;
	if (check->of == CHECK_DIFFERENCE) {
		Estimate base = estimate_mean(check->baseline, check->metric);
		double margin = comparison_margin(method, base);

		check->value = comparison.difference;
		check->low = comparison.difference_low;
		check->high = comparison.difference_high;
		least *= fmax(fabs(base.mean) - margin, 0);
		most *= fabs(base.mean) + margin;
		none = 0;
	}

	double best = comparison.higher_is_better ? none - check->high : check->low - none;
	double worst = comparison.higher_is_better ? none - check->low : check->high - none;
	check->has_failures =
		variant_failed_share(check->variant) > variant_failed_share(check->baseline);
	check->badness = worst - least;
	/* A ratio that is exactly at the limit must not miss it by rounding. */
	if (worst <= least + none * 1e-12)
		check->outcome = GATE_PASS;
	else if (best > most)
		check->outcome = GATE_FAIL;
}

/* All the checks share one chance of a wrong outcome, with those of a suite's other shards. */
static unsigned family_size(const RunData *data, unsigned checks)
{
	double share = MIN(1, (double)MAX(run_data_compared(data), 1) /
				      MAX(data->criteria.shard.comparisons, 1));

	return data->criteria.shard.count ? (unsigned)ceil(checks / share - 1e-9) : checks;
}

Gate *gate_judge(const RunData *data, const RunData *earlier, const GArray *limits)
{
	Gate *gate = g_new0(Gate, 1);

	gate->checks = g_array_new(FALSE, FALSE, sizeof(GateCheck));
	for (unsigned i = 0; i < limits->len; i++)
		list_checks(gate->checks, data, earlier, limits, &g_array_index(limits, Limit, i));

	unsigned family = family_size(data, gate->checks->len);
	for (unsigned i = 0; i < gate->checks->len; i++) {
		GateCheck *check = &g_array_index(gate->checks, GateCheck, i);
		CompareMethod method = comparison_method(data, earlier, check->metric);

		method.family = family;
		if (check->variant)
			(check->baseline ? judge_relative : judge_absolute)(check, method);
		if (check->has_failures)
			check->outcome = MAX(check->outcome, GATE_UNDECIDED);
		gate->so_far = MAX(gate->so_far, check->outcome);
	}
	if (data->state != STATE_DONE)
		gate->unfinished = data;
	else if (earlier && earlier->state != STATE_DONE)
		gate->unfinished = earlier;
	gate->outcome = gate->unfinished ? MAX(gate->so_far, GATE_UNDECIDED) : gate->so_far;
	return gate;
}

Gate *gate_of_run(const RunData *data)
{
	return data->criteria.limits->len ? gate_judge(data, NULL, data->criteria.limits) : NULL;
}

void gate_free(Gate *gate)
{
	if (gate)
		g_array_unref(gate->checks);
	g_free(gate);
}
