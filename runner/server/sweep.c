#include "runner/server/sweep.h"

#include <math.h>

#include "runner/spec/expand.h"
#include "runner/spec/rates.h"
#include "util/error.h"

/* Of the target. A load tool loses a little at its start, and some draw their gaps at random. */
#define ACHIEVED_SHARE 0.95
#define OVERSHOT_SHARE 1.5

static const char *rate_at(const LoadSettings *load, unsigned index)
{
	return load->rates[load_is_sweep(load) ? index : 0];
}

static const char *look_up_rate(void *rate, const char *name)
{
	return g_str_equal(name, "rate") ? rate : NULL;
}

char *sweep_command(const LoadSettings *load, unsigned index, GError **error)
{
	if (!load->rates)
		return g_strdup(load->command);
	return expand(load->command, look_up_rate, (char *)rate_at(load, index), error);
}

static bool is_achieved(const Pulse *pulse)
{
	return metrics_get(pulse->metrics, METRIC_THROUGHPUT) >=
	       ACHIEVED_SHARE * metrics_get(pulse->metrics, METRIC_TARGET_RATE);
}

static bool meets(const HoldSetting *hold, const Pulse *pulse)
{
	double value = hold->metric ? metrics_get(pulse->metrics, hold->metric) : NAN;

	return !hold->metric || (hold->is_floor ? value > hold->limit : value < hold->limit);
}

/* Why a step did not hold. */
static char *describe_miss(const LoadSettings *load, const Pulse *pulse)
{
	Label target =
		metric_format(METRIC_TARGET_RATE, metrics_get(pulse->metrics, METRIC_TARGET_RATE));
	double achieved = metrics_get(pulse->metrics, METRIC_THROUGHPUT);
	const char *metric = load->hold.metric;

	if (isnan(achieved))
		return g_strdup_printf("at %s too many requests failed", target.text);
	if (!is_achieved(pulse))
		return g_strdup_printf("at %s only %s were achieved", target.text,
				       metric_format(METRIC_THROUGHPUT, achieved).text);
	return g_strdup_printf("at %s %s was %s", target.text, metric,
			       metric_format(metric, metrics_get(pulse->metrics, metric)).text);
}

bool sweep_judge_step(const LoadSettings *load, unsigned index, Iteration *it, const char *advice,
		      GError **error)
{
	const Pulse *pulse = &g_array_index(it->pulses, Pulse, it->pulses->len - 1);
	double target = g_ascii_strtod(rate_at(load, index), NULL);
	double achieved = metrics_get(pulse->metrics, METRIC_THROUGHPUT);
	const char *metric = load->hold.metric;

	metrics_set(pulse->metrics, METRIC_TARGET_RATE, target);
	if (!pulse->measured)
		return true;
	if (metric && is_achieved(pulse) && isnan(metrics_get(pulse->metrics, metric)))
		return fail(error, ENODATA, "\"hold\" needs %s, which the pulse lacks: %s", metric,
			    advice ? advice : "give it a pattern in [metrics], or hold another");
	metrics_set(pulse->metrics, METRIC_STEP_HELD,
		    is_achieved(pulse) && meets(&load->hold, pulse));

	if (achieved > OVERSHOT_SHARE * target)
		iteration_warn(
			it, "rate-overshot",
			"[load %s] was to send %s and sent %s; {rate} is for all its clients "
			"together, and the tool may take a rate for each",
			load->name, metric_format(METRIC_TARGET_RATE, target).text,
			metric_format(METRIC_THROUGHPUT, achieved).text);
	if (!load_is_sweep(load) && !load->hold.metric && !is_achieved(pulse)) {
		g_autofree char *miss = describe_miss(load, pulse);

		iteration_warn(it, "rate-missed",
			       "[load %s] did not reach its rate: %s; lower it, or give the load "
			       "more connections",
			       load->name, miss);
	}
	return true;
}

static double target_of(const Pulse *pulse)
{
	return metrics_get(pulse->metrics, METRIC_TARGET_RATE);
}

static void warn_of_shape(const LoadSettings *load, const Pulse *best, const Pulse *lowest_miss,
			  Iteration *it)
{
	Label rate = metric_format(METRIC_MAX_RATE, target_of(best));

	if (!lowest_miss) {
		iteration_warn(it, "sweep-top",
			       "every rate of [load %s] held, so the server can do %s or more; "
			       "extend \"rate\"",
			       load->name, rate.text);
	} else if (target_of(lowest_miss) < target_of(best)) {
		g_autofree char *miss = describe_miss(load, lowest_miss);

		iteration_warn(it, "sweep-gap",
			       "[load %s] held %s but not every lower rate: %s; warm the server up "
			       "first, or use longer pulses",
			       load->name, rate.text, miss);
	}
}

bool sweep_conclude(const Settings *settings, Iteration *it, GError **error)
{
	const LoadSettings *load = rates_find_search(settings);
	const Pulse *best = NULL, *lowest_miss = NULL;

	for (unsigned i = 0; load && i < it->pulses->len; i++) {
		const Pulse *pulse = &g_array_index(it->pulses, Pulse, i);

		if (!pulse->measured || !g_str_equal(pulse->load, load->name))
			continue;
		if (metrics_get(pulse->metrics, METRIC_STEP_HELD) != 1) {
			if (!lowest_miss || target_of(pulse) < target_of(lowest_miss))
				lowest_miss = pulse;
		} else if (!best || target_of(pulse) > target_of(best)) {
			best = pulse;
		}
	}
	/* A single rate holds only if every pulse at it did. */
	if (best && (load_is_sweep(load) || !lowest_miss)) {
		metrics_set(it->metrics, METRIC_MAX_RATE, target_of(best));
		metrics_set(it->metrics, METRIC_THROUGHPUT,
			    metrics_get(best->metrics, METRIC_THROUGHPUT));
		if (load_is_sweep(load) && it->kind == KIND_MEASURED)
			warn_of_shape(load, best, lowest_miss, it);
		return true;
	}
	if (!lowest_miss || it->kind != KIND_MEASURED)
		return true;

	g_autofree char *miss = describe_miss(load, lowest_miss);
	g_autofree char *sentence = g_strdup_printf(
		"no rate of [load %s] held: %s; start \"rate\" lower", load->name, miss);

	if (g_str_equal(settings->primary, METRIC_MAX_RATE))
		return fail(error, ERANGE, "%s", sentence);
	iteration_warn(it, "sweep-none", "%s", sentence);
	return true;
}
