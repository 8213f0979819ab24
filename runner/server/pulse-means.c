#include "runner/server/pulse-means.h"

#include <math.h>

#include "runner/server/load-result.h"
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

/* With @in_all, there is no mean if one of the reports lacks it: the rest would be biased. */
static void take_mean(Iteration *it, const char *name, bool in_all)
{
	const char *first_load = NULL, *other_load = NULL;
	unsigned count = 0;
	double sum = 0;

	for (unsigned i = 0; i < it->pulses->len; i++) {
		const Pulse *pulse = &g_array_index(it->pulses, Pulse, i);
		double value = metrics_get(pulse->metrics, name);

		if (!pulse->measured || (isnan(value) && !(in_all && has_report(pulse))))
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

/* What only an unmeasured load printed is the value of its last pulse. */
static void take_unmeasured(Iteration *it, const char *name)
{
	double value = NAN;

	for (unsigned i = 0; i < it->pulses->len; i++) {
		const Pulse *pulse = &g_array_index(it->pulses, Pulse, i);
		double printed = metrics_get(pulse->metrics, name);

		if (!isnan(printed) && pulse->measured)
			return;
		if (!isnan(printed))
			value = printed;
	}
	metrics_set(it->metrics, name, value);
}

static bool check_throughput(const Settings *settings, const Iteration *it, GError **error)
{
	return !g_str_equal(settings->primary, METRIC_THROUGHPUT) ||
	       !isnan(metrics_get(it->metrics, METRIC_THROUGHPUT)) ||
	       settings_has_metric(settings, METRIC_THROUGHPUT) ||
	       fail(error, ENODATA,
		    "no measured load printed a rate; set `primary` to one of [metrics], or "
		    "`measure-last = 1` in a [load] that runs a load tool");
}

bool pulse_means_take(const Settings *settings, Iteration *it, GError **error)
{
	for (const MetricInfo *info = metric_table; info->name; info++)
		if ((info->needs & NEEDS_LOAD) && !(info->needs & NEEDS_PATTERN) &&
		    !settings_has_metric(settings, info->name))
			take_mean(it, info->name, true);
	/* Each of the user's may belong to one load only. */
	for (unsigned i = 0; i < settings->metrics->len; i++) {
		const char *name = ((const MetricSettings *)settings->metrics->pdata[i])->name;

		take_mean(it, name, false);
		/* The throughput or the latency of a warm-up is no result. */
		if (isnan(metrics_get(it->metrics, name)) && !comes_from_load_tools(name))
			take_unmeasured(it, name);
	}
	return check_throughput(settings, it, error);
}
