#include "runner/server/pulse-means.h"

#include <math.h>

#include "runner/server/sweep.h"
#include "runner/spec/rates.h"
#include "util/error.h"

static bool comes_from_load_tools(const char *name)
{
	const MetricInfo *info = metric_find(name);

	return info && (info->needs & NEEDS_LOAD);
}

/* False for a load that is no load tool, such as a single curl. */
static bool has_report(const Pulse *pulse)
{
	return !isnan(metrics_get(pulse->metrics, METRIC_THROUGHPUT)) ||
	       !isnan(metrics_get(pulse->metrics, METRIC_REQUESTS));
}

static bool is_percentile(const char *name)
{
	return g_regex_match_simple("(^|[_.-])(p\\d+|median|percentile)([_.-]|$)|^latency_max_",
				    name, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* The steps of a sweep are at different rates, so a mean over them would be of no rate at all. */
static bool counts_in_means(const Settings *settings, const Pulse *pulse)
{
	const LoadSettings *search = rates_find_search(settings);

	return pulse->measured &&
	       !(search && load_is_sweep(search) && g_str_equal(search->name, pulse->load));
}

/* With @in_all, there is no mean if one of the reports lacks it: the rest would be biased. */
static void take_mean(const Settings *settings, Iteration *it, const char *name, bool in_all)
{
	const char *first_load = NULL, *other_load = NULL;
	unsigned count = 0;
	double sum = 0;

	for (unsigned i = 0; i < it->pulses->len; i++) {
		const Pulse *pulse = &g_array_index(it->pulses, Pulse, i);
		double value = metrics_get(pulse->metrics, name);

		if (!counts_in_means(settings, pulse) ||
		    (isnan(value) && !(in_all && has_report(pulse))))
			continue;
		if (count++ == 0)
			first_load = pulse->load;
		if (pulse->load != first_load)
			other_load = pulse->load;
		sum += value;
	}
	if (count == 0 || isnan(sum))
		return;
	if (!other_load || !is_percentile(name))
		metrics_set(it->metrics, name, sum / count);
	else
		iteration_warn(it, "load-percentiles",
			       "[load %s] and [load %s] are both measured, and percentiles of "
			       "different loads have no mean; tables/pulses.tsv has those of each, "
			       "or measure only one",
			       first_load, other_load);
}

/* For max.NAME and min.NAME. */
static void take_extreme(Iteration *it, const char *name, double (*choose)(double, double))
{
	double value = NAN;

	for (unsigned i = 0; i < it->pulses->len; i++) {
		const Pulse *pulse = &g_array_index(it->pulses, Pulse, i);

		if (pulse->measured)
			value = choose(value, metrics_get(pulse->metrics, name));
	}
	if (!isnan(value))
		metrics_set(it->metrics, name, value);
}

/* Whether the output that @metrics come from had a match. A count is 0 where there was none. */
static bool is_matched(const MetricSettings *metric, const GArray *metrics)
{
	double value = metrics_get(metrics, metric->name);

	return metric->combine == COMBINE_COUNT ? value > 0 : !isnan(value);
}

/* The measured pulses come first, then the server's output, and then the last other pulse. */
static void take_own(const Settings *settings, Iteration *it, const MetricSettings *metric)
{
	const Pulse *unmeasured = NULL;
	bool measured = false;

	for (unsigned i = 0; i < it->pulses->len; i++) {
		const Pulse *pulse = &g_array_index(it->pulses, Pulse, i);

		if (!is_matched(metric, pulse->metrics))
			continue;
		measured |= pulse->measured;
		unmeasured = pulse;
	}
	if (measured && (metric->combine == COMBINE_MAX || metric->combine == COMBINE_MIN))
		take_extreme(it, metric->name, metric->combine == COMBINE_MAX ? fmax : fmin);
	else if (measured)
		take_mean(settings, it, metric->name, false);
	/* The throughput or the latency of a warm-up is no result. */
	else if (unmeasured && !is_matched(metric, it->metrics) &&
		 !comes_from_load_tools(metric->name))
		metrics_set(it->metrics, metric->name,
			    metrics_get(unmeasured->metrics, metric->name));
}

static bool check_throughput(const Settings *settings, const Iteration *it, GError **error)
{
	return !g_str_equal(settings->primary, METRIC_THROUGHPUT) ||
	       !isnan(metrics_get(it->metrics, METRIC_THROUGHPUT)) ||
	       settings_define_metric(settings, METRIC_THROUGHPUT) ||
	       fail(error, ENODATA,
		    "no measured load printed a rate; set `primary` to one of [metrics], or "
		    "`measure-last = 1` in a [load] that runs a load tool");
}

bool pulse_means_take(const Settings *settings, Iteration *it, GError **error)
{
	if (!sweep_conclude(settings, it, error))
		return false;
	for (const MetricInfo *info = metric_table; info->name; info++)
		if ((info->needs & NEEDS_LOAD) && !(info->needs & NEEDS_PATTERN) &&
		    !settings_define_metric(settings, info->name))
			take_mean(settings, it, info->name, true);
	for (unsigned i = 0; i < settings->metrics->len; i++)
		take_own(settings, it, settings->metrics->pdata[i]);
	return check_throughput(settings, it, error);
}
