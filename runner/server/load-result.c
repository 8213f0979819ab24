#include "runner/server/load-result.h"

#include <math.h>

#include "util/error.h"

static void add_unless_present(GArray *metrics, const char *name, double value)
{
	if (isnan(metrics_get(metrics, name)))
		metrics_set(metrics, name, value);
}

void load_result_add(const LoadReport *report, GArray *metrics)
{
	add_unless_present(metrics, "throughput_rps", report->throughput_rps);
	for (int i = 0; i < LATENCY_COUNT; i++)
		add_unless_present(metrics, latency_metric(i), report->latency_seconds[i]);
	add_unless_present(metrics, "errors", report->errors);
	add_unless_present(metrics, "requests", report->requests);
}

/* For a tool whose output is read by [metrics], the requests may be known only by their rate. */
static double count_requests(const GArray *metrics)
{
	double requests = metrics_get(metrics, "requests");

	if (isnan(requests))
		requests = round(metrics_get(metrics, "throughput_rps") *
				 metrics_get(metrics, "wall_seconds"));
	return requests;
}

static const char *name_main_cause(const LoadReport *report, double errors)
{
	if (report->bad_status > errors / 2)
		return ", with an error status; check the URL";
	if (report->bad_length > errors / 2)
		return ", by being of another length than the first; if pages vary, give ab -l";
	if (report->tool == LOAD_TOOL_WRK)
		return ", by socket errors or timeouts";
	return "";
}

/* NULL if few enough failed. */
static char *describe_errors(const LoadReport *report, const GArray *metrics, double max_errors)
{
	double errors = metrics_get(metrics, "errors"), requests = count_requests(metrics);

	if (metrics_get(metrics, "requests") == 0)
		return g_strdup("the server answered no request");
	if (!(errors / requests > max_errors))
		return NULL;
	return g_strdup_printf("%.0f of %.0f requests failed (%.3g%%, and max-errors is %g%%)%s",
			       errors, requests, 100 * errors / requests, 100 * max_errors,
			       name_main_cause(report, errors));
}

static void explain_missing_latencies(const LoadReport *report, const Pulse *pulse, Iteration *it)
{
	static const char *const reasons[] = {
		[LOAD_TOOL_WRK] = "wrk prints percentiles only with --latency, and leaves out "
				  "answers that come after its --timeout",
		[LOAD_TOOL_AB] = "ab prints percentiles in whole milliseconds; wrk resolves less",
		[LOAD_TOOL_JMETER] = "JMeter's summary has only a mean and a maximum, in whole "
				     "milliseconds",
	};
	g_autoptr(GString) names = g_string_new(NULL);

	for (int i = 0; i < LATENCY_COUNT; i++)
		if (isnan(metrics_get(pulse->metrics, latency_metric(i))))
			g_string_append_printf(names, "%s%s", names->len ? ", " : "",
					       latency_metric(i));
	if (names->len && report->tool != LOAD_TOOL_UNKNOWN)
		iteration_warn(it, reasons[report->tool], "[load %s] gave no %s: %s", pulse->load,
			       names->str, reasons[report->tool]);
}

static bool has_pattern_for(const Settings *settings, const char *name)
{
	for (unsigned i = 0; i < settings->metrics->len; i++)
		if (g_str_equal(((const MetricSettings *)settings->metrics->pdata[i])->name, name))
			return true;
	return false;
}

static bool check_throughput(const LoadReport *report, const Settings *settings, Iteration *it,
			     const Pulse *pulse, GError **error)
{
	const char *reason =
		report->tool == LOAD_TOOL_UNKNOWN
			? "its output is not that of wrk, wrk2, ab or JMeter; give throughput_rps "
			  "a pattern in [metrics], or choose another primary"
			: "it reported no rate of good answers";

	/* A pattern may yet match in the server's output. */
	if (!isnan(metrics_get(pulse->metrics, "throughput_rps")) ||
	    has_pattern_for(settings, "throughput_rps"))
		return true;
	if (g_strcmp0(settings->primary, "throughput_rps") == 0)
		return fail(error, ENODATA, "%s", reason);
	if (report->tool != LOAD_TOOL_UNKNOWN)
		iteration_warn(it, "load-no-rate", "[load %s] gave no throughput_rps: %s",
			       pulse->load, reason);
	return true;
}

bool load_result_judge(const LoadReport *report, const Settings *settings, Iteration *it,
		       GError **error)
{
	const Pulse *pulse = &g_array_index(it->pulses, Pulse, it->pulses->len - 1);
	g_autofree char *errors = describe_errors(report, pulse->metrics, settings->max_errors);

	if (errors) {
		metrics_set(pulse->metrics, "throughput_rps", NAN);
		for (int i = 0; i < LATENCY_COUNT; i++)
			metrics_set(pulse->metrics, latency_metric(i), NAN);
		if (pulse->measured)
			return fail(error, EIO, "%s", errors);
		iteration_warn(it, "warm-up-errors", "in unmeasured pulse %u of [load %s], %s",
			       it->pulses->len, pulse->load, errors);
	}
	if (!pulse->measured)
		return true;
	if (report->reports > 1)
		iteration_warn(it, "load-reports",
			       "[load %s] printed %u reports, and only the last counts; give each "
			       "its own [load]",
			       pulse->load, report->reports);
	explain_missing_latencies(report, pulse, it);
	return check_throughput(report, settings, it, pulse, error);
}
