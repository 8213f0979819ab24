#include "runner/server/server.h"

#include "runner/process/environment.h"
#include "runner/server/probe.h"
#include "runner/server/pulse-means.h"
#include "runner/server/pulse.h"
#include "runner/server/readiness.h"
#include "runner/server/validity.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/units.h"

/* A load may notice that the server has died before the launcher has told of it. */
#define EXIT_REPORT_NS (100 * NS_PER_MS)

/*
 * Some servers only log that their port is taken, and then say that they are ready. The loads
 * would measure whatever has the port. ready-port and ready-url name the server's own port, and
 * are checked with the other conditions; then a load may well go through a proxy.
 */
static bool check_load_ports(const Settings *settings, GError **error)
{
	if (settings->readiness.port || settings->readiness.url)
		return true;
	for (unsigned i = 0; i < settings->loads->len; i++) {
		const LoadSettings *load = settings->loads->pdata[i];
		unsigned port = endpoint_local_port(load->command);
		g_autoptr(Probe) probe = port ? probe_new_port(port) : NULL;

		if (probe && probe_is_listening(probe))
			return fail(error, EADDRINUSE,
				    "port %u, which [load %s] calls, is already answering before "
				    "the server has started; stop what listens there, or use "
				    "{port}; if that is a proxy, give the server's own ready-port",
				    port, load->name);
	}
	return true;
}

/* Waits until @deadline_ns, and fails as soon as the server exits. */
static bool wait_beside_server(const Trial *trial, uint64_t deadline_ns, GError **error)
{
	for (;; context_wait(deadline_ns)) {
		if (trial->context->end_requests)
			return context_fail_ended(error);
		if (process_has_ended(trial->command))
			return fail(error, ECHILD, "the server has gone");
		if (clock_now_ns() >= deadline_ns)
			return true;
	}
}

static bool run_load(Trial *trial, Launcher *launcher, const LoadSettings *load, bool last_load,
		     GError **error)
{
	g_autofree char *phase = g_strconcat("load ", load->name, NULL);

	context_set_phase(trial->context, g_intern_string(phase));
	for (unsigned i = 0; i < load->pulses; i++) {
		bool last = last_load && i + 1 == load->pulses;

		if (!wait_beside_server(trial, clock_now_ns() + load->delay_ns, error))
			return false;
		if (last)
			addons_last_pulse(trial->addons, true);

		bool ok = pulse_run(trial, launcher, load, i, error);
		if (last)
			addons_last_pulse(trial->addons, false);
		if (!ok)
			return false;
	}
	return true;
}

static bool run_loads(Trial *trial, GError **error)
{
	const GPtrArray *loads = trial->settings->loads;

	if (loads->len == 0)
		return true;

	g_autoptr(Launcher) launcher = launcher_new(trial->context->place->launcher_fd, error);
	if (!launcher)
		return false;
	for (unsigned i = 0; i < loads->len; i++) {
		if (!run_load(trial, launcher, loads->pdata[i], i + 1 == loads->len, error)) {
			wait_beside_server(trial, clock_now_ns() + EXIT_REPORT_NS, NULL);
			return false;
		}
	}
	return true;
}

/* From ready until just before the stop. */
static bool serve(Trial *trial, uint64_t ready_ns, uint64_t response_ns, GError **error)
{
	Iteration *it = trial->it;
	double startup_seconds = ns_to_seconds(MAX(ready_ns, it->start_ns) - it->start_ns);

	record_log(trial->context->record, "iteration %u ready after %s", it->number,
		   units_seconds(startup_seconds).text);
	/* With a pidfile, it is no longer the process that was started. */
	trial->env = environment_set_number(trial->env, "PERFMNT_PID",
					    process_report(trial->command)->pid);
	addons_ready(trial->addons);
	if (!run_loads(trial, error) || !process_check_followed(trial->command, error))
		return false;

	collector_set_refresh(trial->collectors);
	if (it->rss.bytes != NOT_MEASURED)
		metrics_set(it->metrics, METRIC_RSS, (double)it->rss.bytes);
	if (!settings_define_metric(trial->settings, METRIC_PSS))
		collector_set_measure_pss(trial->collectors);
	metrics_set(it->metrics, METRIC_STARTUP, startup_seconds);
	if (response_ns && !settings_define_metric(trial->settings, METRIC_FIRST_RESPONSE))
		metrics_set(it->metrics, METRIC_FIRST_RESPONSE,
			    ns_to_seconds(response_ns - it->start_ns));
	addons_stopping(trial->addons);
	return true;
}

/* When the server ended by itself, that is the cause of whatever else went wrong. */
static bool check_was_stopped(const Trial *trial, GError **error)
{
	const LaunchReport *report = process_report(trial->command);

	if (trial->context->end_requests || (report->stopped && !report->timed_out))
		return true;

	g_autofree char *end = process_describe_end(trial->command);
	g_clear_error(error);
	return fail(error, ECHILD, "the server ended before perfmnt stopped it: it %s", end);
}

bool server_iterate(Trial *trial, GError **error)
{
	if (!check_load_ports(trial->settings, error))
		return false;

	g_autoptr(Readiness) readiness =
		readiness_new(trial, &trial->settings->readiness, "the server", error);
	if (!readiness)
		return false;
	context_set_phase(trial->context, "starting");
	if (!trial_launch(trial, readiness_feed, readiness, error))
		return false;

	uint64_t ready_ns = readiness_await(readiness, trial->command, error);
	bool served =
		ready_ns && serve(trial, ready_ns, readiness_first_response_ns(readiness), error);

	context_set_phase(trial->context, "stopping");
	trial_collect(trial);
	if (!ready_ns || !check_was_stopped(trial, error) || !served)
		return false;
	if (trial->it->kind == KIND_MEASURED)
		validity_check(trial->it);
	return pulse_means_take(trial->settings, trial->it, error);
}
