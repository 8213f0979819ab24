#include "runner/server/load-result.h"

#include <math.h>

#include "runner/spec/rates.h"
#include "util/error.h"

/* A load that ends this soon and reports a longer time has printed a report that it had saved. */
#define SAVED_REPORT_SECONDS 0.5

typedef struct {
	const LoadReport *report;
	const LoadSettings *load;
	const Settings *settings;
	Iteration *it;
	Pulse *pulse;
	/* What the user's [metrics] found in the load's output: anything at all, and the rate. */
	bool has_own_metric, has_own_rate;
} LoadResult;

static double value_of(const LoadResult *result, const char *name)
{
	return metrics_get(result->pulse->metrics, name);
}

static void add_unless_present(const LoadResult *result, const char *name, double value)
{
	if (isnan(value_of(result, name)))
		metrics_set(result->pulse->metrics, name, value);
}

static void add_figures(const LoadResult *result)
{
	const LoadReport *report = result->report;

	add_unless_present(result, METRIC_THROUGHPUT, report->throughput_rps);
	for (int i = 0; i < LATENCY_COUNT; i++)
		add_unless_present(result, latency_metric(i), report->latency_seconds[i]);
	add_unless_present(result, METRIC_ERRORS, report->errors);
	add_unless_present(result, METRIC_REQUESTS, report->requests);
}

static double count_successes(const LoadResult *result)
{
	return value_of(result, METRIC_REQUESTS) - fmax(value_of(result, METRIC_ERRORS), 0);
}

/* NULL if few enough failed. */
static char *describe_errors(const LoadResult *result)
{
	double errors = value_of(result, METRIC_ERRORS), max_errors = result->settings->max_errors;
	double requests = value_of(result, METRIC_REQUESTS);
	const char *how = result->report->failures;

	if (requests == 0)
		return g_strdup("the server answered no request");
	/* For a tool whose output is read by [metrics], they may be known only by their rate. */
	if (isnan(requests))
		requests =
			round(value_of(result, METRIC_THROUGHPUT) * value_of(result, METRIC_WALL));
	if (!(errors / requests > max_errors))
		return NULL;
	return g_strdup_printf("%.0f of %.0f requests failed (%.3g%%, and max-errors is %g%%)%s%s",
			       errors, requests, 100 * errors / requests, 100 * max_errors,
			       how ? ", " : "", how ? how : "");
}

/* With room for the rounding of a printed rate and a printed time. */
static double most_requests(double rate, double seconds)
{
	return (rate + 0.05) * (1.05 * seconds + 0.01);
}

static double fewest_requests(double rate, double seconds)
{
	return (rate - 0.05) * (0.95 * seconds - 0.01);
}

/* NULL if the printed rate fits the requests, the time that the tool printed, and the pulse's. */
static char *describe_contradiction(const LoadResult *result)
{
	const LoadReport *report = result->report;
	double rate = report->tool ? report->rate_rps : value_of(result, METRIC_THROUGHPUT);
	double requests = report->tool ? report->counted : count_successes(result);
	double seconds = value_of(result, METRIC_WALL);
	/* The pulse may be longer than the load, by a tool's start and warm-up, but not shorter. */
	bool too_many = requests > most_requests(rate, seconds + 1);

	if (requests > most_requests(rate, report->seconds) ||
	    requests < fewest_requests(rate, report->seconds)) {
		seconds = report->seconds;
	} else if (!(rate == 0 && requests > 0) && !(too_many && seconds > SAVED_REPORT_SECONDS)) {
		if (too_many)
			iteration_warn(
				result->it, "load-saved-report",
				"[load %s] ran for only %s, and printed a report of %s; make "
				"sure that the report is of this pulse",
				result->pulse->load, units_seconds(seconds).text,
				units_seconds(requests / rate).text);
		return NULL;
	}
	return g_strdup_printf("its rate of %s a second contradicts its %.0f requests in %s; check "
			       "the load's output and its machine's clock",
			       units_exact(rate).text, requests, units_seconds(seconds).text);
}

static void withdraw_figures(const LoadResult *result)
{
	metrics_set(result->pulse->metrics, METRIC_THROUGHPUT, NAN);
	for (int i = 0; i < LATENCY_COUNT; i++)
		metrics_set(result->pulse->metrics, latency_metric(i), NAN);
}

static void explain_missing_latencies(const LoadResult *result)
{
	const LoadTool *tool = result->report->tool;
	g_autoptr(GString) names = g_string_new(NULL);

	for (int i = 0; tool && i < LATENCY_COUNT; i++)
		if (isnan(value_of(result, latency_metric(i))) &&
		    ((tool->latencies & 1U << i) ||
		     g_strcmp0(result->settings->primary, latency_metric(i)) == 0))
			g_string_append_printf(names, "%s%s", names->len ? ", " : "",
					       latency_metric(i));
	if (tool && names->len)
		iteration_warn(result->it, tool->latency_advice, "[load %s] gave no %s: %s",
			       result->pulse->load, names->str, tool->latency_advice);
}

static void explain_unchecked_errors(const LoadResult *result)
{
	double errors = value_of(result, METRIC_ERRORS);

	if (isnan(errors) && !isnan(value_of(result, METRIC_THROUGHPUT)) &&
	    !settings_define_metric(result->settings, METRIC_ERRORS))
		iteration_warn(
			result->it, "load-errors-unchecked",
			"the errors of [load %s] were not checked, so its throughput_rps may "
			"count requests that failed; give `errors` a pattern in [metrics]",
			result->pulse->load);
	if (result->has_own_rate && result->report->throughput_rps < result->report->rate_rps)
		iteration_warn(
			result->it, "load-errors-counted",
			"throughput_rps is what its pattern found, and the rate of %s counts "
			"requests that failed; drop the pattern to have them taken out",
			result->report->tool->name);
}

static void explain_choice_of_report(const LoadResult *result)
{
	const LoadReport *report = result->report;

	if (report->reports > 1)
		iteration_warn(result->it, "load-reports",
			       "[load %s] printed %u reports, and only the last counts; give each "
			       "its own [load]",
			       result->pulse->load, report->reports);
	if (report->note)
		iteration_warn(result->it, report->note, "in [load %s], %s", result->pulse->load,
			       report->note);
}

static char *describe_missing_rate(const LoadReport *report)
{
	g_autofree char *tools = load_tools_list();

	if (report->tool)
		return g_strdup("it reported no rate of good answers");
	if (report->fault)
		return g_strdup_printf("%s; mend the load's command, or give throughput_rps and "
				       "errors patterns in [metrics]",
				       report->fault);
	return g_strdup_printf("its output is not that of %s; give throughput_rps a pattern in "
			       "[metrics], or choose another primary",
			       tools);
}

static bool check_throughput(const LoadResult *result, GError **error)
{
	const LoadReport *report = result->report;
	const char *primary = result->settings->primary;
	const MetricInfo *info = metric_find(primary);
	bool needed = g_str_equal(primary, METRIC_THROUGHPUT) || result->load->rates ||
		      (report->fault && info && (info->needs & NEEDS_LOAD) &&
		       !settings_define_metric(result->settings, primary));

	if (!isnan(value_of(result, METRIC_THROUGHPUT)))
		return true;
	/* A pattern may yet match in the server's output. */
	if (!result->load->rates && settings_define_metric(result->settings, METRIC_THROUGHPUT))
		return true;
	/* It is no load tool, and is there for what it prints, as a single curl may be. */
	if (!result->load->rates && !report->tool && !report->fault && result->has_own_metric)
		return true;

	g_autofree char *reason = describe_missing_rate(report);
	if (needed)
		return fail(error, ENODATA, "%s", reason);
	if (report->tool || report->fault)
		iteration_warn(result->it, "load-no-rate", "[load %s] gave no throughput_rps: %s",
			       result->pulse->load, reason);
	return true;
}

bool load_result_add(const LoadReport *report, const LoadSettings *load, const Settings *settings,
		     Iteration *it, GError **error)
{
	LoadResult result = { report, load, settings, it,
			      .pulse = &g_array_index(it->pulses, Pulse, it->pulses->len - 1) };
	const Pulse *pulse = result.pulse;

	for (unsigned i = 0; i < pulse->metrics->len; i++)
		result.has_own_metric |= settings_define_metric(
			settings, g_array_index(pulse->metrics, Metric, i).name);
	result.has_own_rate = !isnan(value_of(&result, METRIC_THROUGHPUT));
	add_figures(&result);
	if (pulse->measured)
		explain_choice_of_report(&result);

	g_autofree char *fault = describe_errors(&result);
	if (fault && load_is_sweep(load)) {
		withdraw_figures(&result);
		return true;
	}
	if (!fault)
		fault = describe_contradiction(&result);
	if (fault) {
		withdraw_figures(&result);
		if (pulse->measured)
			return fail(error, EIO, "%s", fault);
		iteration_warn(it, "warm-up-errors", "in unmeasured pulse %u of [load %s], %s",
			       it->pulses->len, pulse->load, fault);
		return true;
	}
	/* The server's time covers every report, and the requests only the last. */
	if (report->reports <= 1)
		add_unless_present(&result, METRIC_CPU_PER_REQUEST,
				   value_of(&result, METRIC_CPU) / count_successes(&result));
	if (!pulse->measured)
		return true;
	explain_missing_latencies(&result);
	explain_unchecked_errors(&result);
	return check_throughput(&result, error);
}
