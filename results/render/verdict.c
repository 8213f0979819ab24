#include "results/render/verdict.h"

#include <math.h>
#include <string.h>

#include "results/model/metric.h"
#include "results/model/scale.h"
#include "results/render/benchmark-verdict.h"
#include "results/render/gate-text.h"

/* With more variants than this, the headlines name only the best and the worst. */
#define SENTENCES_MAX 6

static char *say_difference(const Comparison *comparison, const char *name,
			    const char *baseline_name, bool higher_is_better)
{
	bool up = comparison->verdict == VERDICT_HIGHER;
	Label size, range;

	verdict_size(comparison, &size, &range);
	if (strcmp(comparison->metric, METRIC_WALL) == 0 && !higher_is_better)
		return g_strdup_printf("%s is %s %s than %s (%s)", name, size.text,
				       up ? "slower" : "faster", baseline_name, range.text);
	if (verdict_is_of_speed(comparison))
		return g_strdup_printf("%s is %s %s than %s in %s (%s)", name, size.text,
				       up ? "slower" : "faster", baseline_name, comparison->metric,
				       range.text);
	return g_strdup_printf("%s is %s than %s: %s is %s %s (%s)", name,
			       up == higher_is_better ? "better" : "worse", baseline_name,
			       comparison->metric, size.text, up ? "higher" : "lower", range.text);
}

/* It does for a small difference between plain commands that keep a CPU busy for some time slices.
 */
static bool duet_would_help(const Comparison *comparison)
{
	const VariantData *variant = comparison->variant;
	double wall = samples_statistics(sample_set_find(&variant->samples, METRIC_WALL)).median;
	double cpu = samples_statistics(sample_set_find(&variant->samples, METRIC_CPU)).median;

	return variant->run == comparison->baseline->run && !variant->run->criteria.duet &&
	       !sample_set_find(&variant->samples, METRIC_STARTUP) &&
	       (g_str_equal(comparison->metric, METRIC_WALL) ||
		g_str_equal(comparison->metric, METRIC_CPU)) &&
	       fabs(log(comparison->ratio)) < 0.1 && cpu > 0.02 && cpu > 0.4 * wall;
}

unsigned verdict_more_rounds(const Comparison *comparison)
{
	const GArray *limits = comparison->variant->run->criteria.limits;

	return limits && limits->len > 0 ? 0 : comparison_more_rounds(comparison);
}

static char *say_unclear(const Comparison *comparison, const char *name, const char *baseline_name)
{
	GString *out = g_string_new(NULL);
	unsigned more = verdict_more_rounds(comparison);

	g_string_printf(out, "unclear: %s has %s times the %s of %s", name,
			verdict_ratio(comparison).text, comparison->metric, baseline_name);
	if (isnan(comparison->low))
		g_string_append_printf(out, ", but %s no interval; run more iterations",
				       MIN(comparison->n, comparison->baseline_n) > 1
					       ? "so few samples give"
					       : "one sample gives");
	else
		g_string_append_printf(out, " (%s)", verdict_interval(comparison).text);
	if (more)
		g_string_append_printf(out, "; about %u more %s needed", more,
				       more == 1 ? "round" : "rounds");
	if (!isnan(comparison->low) && duet_would_help(comparison))
		g_string_append(out, "; try a duet (--duet, or order = duet)");
	return g_string_free(out, FALSE);
}

/* For a difference that is shown, or is unclear. */
static char *say_without_ratio(const Comparison *comparison, const char *name,
			       const char *baseline_name)
{
	g_autofree char *lead =
		comparison->verdict == VERDICT_UNCLEAR
			? g_strdup_printf("unclear: %s against %s", name, baseline_name)
			: g_strdup_printf("%s is %s than %s", name,
					  comparison_is_worse(comparison) ? "worse" : "better",
					  baseline_name);

	return g_strdup_printf(
		"%s: %s differs by %s (%s); there is no ratio, as not every value of %s is above 0",
		lead, comparison->metric, verdict_ratio(comparison).text,
		isnan(comparison->difference_low) ? "no interval"
						  : verdict_interval(comparison).text,
		comparison->metric);
}

static char *say_why_not(const Comparison *comparison, const char *name, const char *baseline_name)
{
	const char *metric = comparison->metric;
	Samples *ours = sample_set_find(&comparison->variant->samples, metric);
	Samples *theirs = sample_set_find(&comparison->baseline->samples, metric);
	g_autofree char *why = NULL;

	if (comparison->variant->run->criteria.duet && g_str_equal(metric, METRIC_WALL))
		why = g_strdup("in a duet, see " METRIC_OWN);
	else if (!ours || !theirs)
		why = g_strdup_printf("%s has no measured %s", ours ? baseline_name : name, metric);
	else if (comparison->mismatch)
		why = g_strdup_printf("%s has no verdict, as %s", metric, comparison->mismatch);
	else if (comparison->n == 0)
		why = g_strdup_printf("no round has %s for both", metric);
	return g_strdup_printf("%s cannot be compared with %s: %s", name, baseline_name,
			       why ? why : "the ratio is out of range");
}

static char *say_verdict(const Comparison *comparison, const char *name, const char *baseline_name,
			 bool higher_is_better)
{
	if (!isnan(comparison->difference) && comparison->verdict != VERDICT_SAME)
		return say_without_ratio(comparison, name, baseline_name);
	switch (comparison->verdict) {
	case VERDICT_NA:
		return say_why_not(comparison, name, baseline_name);
	case VERDICT_UNCLEAR:
		return say_unclear(comparison, name, baseline_name);
	case VERDICT_SAME:
		return g_strdup_printf("no difference within %s between %s and %s in %s",
				       format_setting_percent(comparison->method.precision).text,
				       name, baseline_name, comparison->metric);
	default:
		return say_difference(comparison, name, baseline_name, higher_is_better);
	}
}

/* The iterations that are left may be only the lucky ones. */
static void append_failures(GString *out, const VariantData *variant, const char *name)
{
	if (variant->failures > 0)
		g_string_append_printf(out, "; %u of %u iterations%s%s failed", variant->failures,
				       variant->failures + variant->measured->len,
				       name ? " of " : "", name ? name : "");
}

char *verdict_sentence(const Comparison *comparison, const char *name, const char *baseline_name,
		       bool higher_is_better)
{
	g_autofree char *verdict = say_verdict(comparison, name, baseline_name, higher_is_better);
	GString *out = g_string_new(verdict);

	if (comparison->source == SOURCE_TURNS_LARGE || comparison->source == SOURCE_TURNS_DISAGREE)
		g_string_append(out, ", by the rounds that took turns");
	append_failures(out, comparison->variant, name);
	append_failures(out, comparison->baseline, baseline_name);
	return g_string_free(out, FALSE);
}

/* `perfmnt bench` numbers its commands, and a bare number would pass for a figure. */
static char *name_level(const VariantData *variant)
{
	bool is_number = variant->level[strspn(variant->level, G_CSET_DIGITS)] == '\0';

	return g_strconcat(is_number && variant->title ? "command " : "", variant->level, NULL);
}

char *verdict_suite_sentence(const SuiteMean *suite)
{
	const Comparison *mean = &suite->mean;
	g_autofree char *name = name_level(mean->variant);
	g_autofree char *baseline_name = name_level(mean->baseline);
	g_autofree char *verdict =
		mean->verdict == VERDICT_NA
			? g_strdup_printf("none for %s against %s, as one of them has no ratio",
					  name, baseline_name)
			: say_verdict(mean, name, baseline_name, mean->higher_is_better);

	return g_strdup_printf("geometric mean of %u: %s", suite->count, verdict);
}

static char *say_mean(const RunData *data)
{
	const VariantData *variant = data->variants->pdata[0];
	const char *primary = run_data_primary(data);
	Statistics stats = samples_statistics(sample_set_find(&variant->samples, primary));
	Label mean = metric_format(primary, stats.mean);

	if (stats.n == 0)
		return g_strdup_printf("%s was not measured", primary);
	if (scale_is_mixed(data->info, data->info, primary))
		return g_strdup_printf("%s has no mean, as its samples are in different units; "
				       "capture the unit in a second group",
				       primary);
	if (stats.n == 1)
		return g_strdup_printf("%s: %s (one iteration, so no interval)", primary,
				       mean.text);
	if (isnan(statistics_margin(&stats)))
		return g_strdup_printf("%s: %s (mean of %zu)", primary, mean.text, stats.n);

	Label margin = format_percent(statistics_margin(&stats));
	Label low = metric_format(primary, stats.ci95_low),
	      high = metric_format(primary, stats.ci95_high);

	if (stats.min >= 0 && stats.ci95_low < 0)
		return g_strdup_printf(
			"%s: %s (mean of %zu; the 95%% interval, ±%s, is too wide to tell)",
			primary, mean.text, stats.n, margin.text);
	if (strcmp(low.text, high.text) == 0)
		return g_strdup_printf("%s: %s ±%s (mean of %zu, and its 95%% interval)", primary,
				       mean.text, margin.text, stats.n);
	return g_strdup_printf("%s: %s ±%s (mean of %zu; 95%% interval %s to %s)", primary,
			       mean.text, margin.text, stats.n, low.text, high.text);
}

static char *say_single(const RunData *data)
{
	g_autofree char *mean = say_mean(data);
	GString *out = g_string_new(mean);

	append_failures(out, data->variants->pdata[0], NULL);
	return g_string_free(out, FALSE);
}

static void add_sentence(GPtrArray *lines, const char *lead, const Comparison *comparison)
{
	g_autofree char *sentence =
		verdict_sentence(comparison, variant_title(comparison->variant),
				 variant_title(comparison->baseline), comparison->higher_is_better);

	g_ptr_array_add(lines, g_strconcat(lead, sentence, NULL));
}

static unsigned count_worse(const GArray *comparisons)
{
	unsigned worse = 0;

	for (unsigned i = 0; i < comparisons->len; i++)
		worse += comparison_is_worse(&g_array_index(comparisons, Comparison, i));
	return worse;
}

/* Where even the @best ratio to the one baseline is on the bad side, the baseline is the news. */
static void add_best(const GArray *comparisons, const Comparison *best, GPtrArray *lines)
{
	const char *baseline = variant_title(best->baseline);
	bool is_behind = best->higher_is_better ? best->ratio < 1 : best->ratio > 1;

	if (!is_behind || best->variant->run->criteria.compare_by) {
		add_sentence(lines, "best ratio: ", best);
		return;
	}
	g_ptr_array_add(
		lines,
		count_worse(comparisons) == comparisons->len
			? g_strdup_printf("the baseline, %s, is the best of %u", baseline,
					  comparisons->len + 1)
			: g_strdup_printf("no variant is shown to be better than the baseline, %s",
					  baseline));
	add_sentence(lines, "closest: ", best);
}

static void add_extremes(const GArray *comparisons, GPtrArray *lines)
{
	const Comparison *lowest = &g_array_index(comparisons, Comparison, 0), *highest = lowest;

	for (unsigned i = 0; i < comparisons->len; i++) {
		const Comparison *comparison = &g_array_index(comparisons, Comparison, i);

		if (isnan(lowest->ratio) || comparison->ratio < lowest->ratio)
			lowest = comparison;
		if (isnan(highest->ratio) || comparison->ratio > highest->ratio)
			highest = comparison;
	}
	add_best(comparisons, lowest->higher_is_better ? highest : lowest, lines);
	add_sentence(lines, "worst ratio: ", lowest->higher_is_better ? lowest : highest);
}

/* The worst ratio may be only the noisiest, so a suite names what is shown to be worse. */
static void add_worse(const GArray *comparisons, GPtrArray *lines)
{
	g_autoptr(GString) names = g_string_new(NULL);
	unsigned worse = 0;

	for (unsigned i = 0; i < comparisons->len; i++) {
		const Comparison *comparison = &g_array_index(comparisons, Comparison, i);

		if (comparison_is_worse(comparison) && worse++ < SENTENCES_MAX)
			g_string_append_printf(names, "%s %s", names->len ? ";" : ":",
					       variant_title(comparison->variant));
	}
	g_ptr_array_add(lines, g_strdup_printf("shown to be worse in %u of %u%s%s", worse,
					       comparisons->len, names->str,
					       worse > SENTENCES_MAX ? "; ..." : ""));
}

/* CPU time misses what a variant spends asleep or on I/O. */
static void add_waits(const RunData *data, const GArray *by_cpu, GPtrArray *lines)
{
	for (unsigned i = 0, told = 0; i < by_cpu->len && told < SENTENCES_MAX; i++) {
		const Comparison *cpu = &g_array_index(by_cpu, Comparison, i);
		Comparison own = comparison_in_run(data, cpu->variant, METRIC_OWN);

		if ((own.verdict == VERDICT_HIGHER && own.low > cpu->high) ||
		    (own.verdict == VERDICT_LOWER && own.high < cpu->low)) {
			add_sentence(lines, "with its waits, ", &own);
			told++;
		}
	}
}

static void add_comparisons(const RunData *data, GPtrArray *lines)
{
	g_autoptr(GArray) comparisons = comparison_list_for(data, NULL, run_data_primary(data));
	g_autoptr(GArray) means = suite_means(comparisons);

	for (unsigned i = 0; i < MIN(means->len, SENTENCES_MAX); i++)
		g_ptr_array_add(lines, verdict_suite_sentence(&g_array_index(means, SuiteMean, i)));
	if (comparisons->len == 0)
		g_ptr_array_add(lines, g_strdup("no variant has a baseline to be compared with"));
	for (unsigned i = 0; i < comparisons->len && comparisons->len <= SENTENCES_MAX; i++)
		add_sentence(lines, "", &g_array_index(comparisons, Comparison, i));
	if (data->criteria.duet && g_str_equal(run_data_primary(data), METRIC_CPU))
		add_waits(data, comparisons, lines);
	if (comparisons->len > SENTENCES_MAX)
		add_extremes(comparisons, lines);
	if (comparisons->len > SENTENCES_MAX && data->criteria.compare_by)
		add_worse(comparisons, lines);
}

/* A mean can hide the one benchmark that got slower, so it comes after them. */
static void add_benchmarks(const RunData *data, GPtrArray *lines)
{
	g_autoptr(GArray) comparisons = comparison_list_benchmarks(data, NULL);
	bool by_mean = g_str_equal(run_data_primary(data), METRIC_GEOMEAN);

	if (!by_mean)
		add_comparisons(data, lines);
	benchmark_verdict_sentences(comparisons, lines);
	if (by_mean)
		add_comparisons(data, lines);
}

GPtrArray *verdict_headlines(const RunData *data)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	const char *state = state_name(data->state);
	g_autoptr(Gate) gate = gate_of_run(data);

	if (data->state != STATE_DONE && g_str_has_prefix(data->error->str, state))
		g_ptr_array_add(lines, g_strdup(data->error->str));
	else if (data->state != STATE_DONE && data->error->len > 0)
		g_ptr_array_add(lines, g_strdup_printf("%s: %s", state, data->error->str));
	else if (data->state != STATE_DONE)
		g_ptr_array_add(lines, g_strdup_printf("%s: these are the results so far", state));

	if (data->of_kind[KIND_MEASURED] == 0)
		g_ptr_array_add(lines, g_strdup(state_is_final(data->state)
							? "no iteration was measured"
							: "no measured iteration has ended yet"));
	else if (data->variants->len == 1)
		g_ptr_array_add(lines, say_single(data));
	else if (run_data_has_harness(data))
		add_benchmarks(data, lines);
	else
		add_comparisons(data, lines);
	if (gate)
		gate_sentences(gate, true, lines);
	return lines;
}

char *verdict_outline(const RunData *data)
{
	GString *out = g_string_new(NULL);
	unsigned measured = data->of_kind[KIND_MEASURED];
	const char *cpus = pairs_get(data->info, "cpus");
	double seconds = run_data_seconds(data);

	g_string_printf(out, "%u measured %s", measured,
			measured == 1 ? "iteration" : "iterations");
	if (data->variants->len > 1)
		g_string_append_printf(out, " of %u %s variants", data->variants->len,
				       data->criteria.duet	       ? "duet"
				       : run_data_is_interleaved(data) ? "interleaved"
								       : "grouped");
	for (IterationKind kind = KIND_WARMUP; kind < KIND_COUNT; kind++)
		if (data->of_kind[kind])
			g_string_append_printf(out, ", %u %s", data->of_kind[kind],
					       iteration_kind_name(kind));
	if (data->cut_short)
		g_string_append_printf(out, ", %u cut short", data->cut_short);
	if (data->criteria.shard.count)
		g_string_append_printf(out, ", as shard %u/%u", data->criteria.shard.number,
				       data->criteria.shard.count);
	if (cpus && g_ascii_isdigit(*cpus))
		g_string_append_printf(out, ", on %s %s", strpbrk(cpus, ",-") ? "CPUs" : "CPU",
				       cpus);
	if (seconds > 0)
		g_string_append_printf(out, ", in %s", units_seconds(seconds).text);
	return g_string_free(out, FALSE);
}

const char *verdict_drift_caution(const RunData *data)
{
	if (data->variants->len < 2 || run_data_is_interleaved(data))
		return NULL;
	return "the variants ran one after the other, so a drift of the machine can pass for a "
	       "difference; order = interleaved rules that out";
}
