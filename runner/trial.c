#include "runner/trial.h"

#include <string.h>

#include "runner/checks/checks.h"
#include "runner/process/environment.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/units.h"

static const Addon *const addons[ADDONS_MAX] = { &profile_addon, &snapshot_addon, &spikes_addon };

ProcessOptions trial_options(const Trial *trial, const char *command)
{
	const Settings *settings = trial->settings;

	return (ProcessOptions){
		.command = command,
		.dir = settings->dir,
		.env = trial->env,
		.umask = trial->context->origin->umask,
		.cpus = settings->attach ? &trial->context->own_cpus : &settings->cpus.list,
		.keep_bytes = settings->output == OUTPUT_KEEP ? settings->output_limit_bytes : 0,
		.stop_signal = settings->stop_signal,
		.stop_timeout_ns = settings->stop_timeout_ns,
	};
}

static bool needs_pid(const Trial *trial)
{
	for (size_t i = 0; i < ADDONS_MAX; i++)
		if (trial->addon_states[i])
			return true;
	return trial->settings->server;
}

void trial_begin_watch(Trial *trial)
{
	checks_begin(trial);
	trial->it->started_unix_us = g_get_real_time();
	trial->it->start_ns = clock_now_ns();
	collector_set_begin(trial->collectors, trial->it);
	trial->watching = true;
}

void trial_end_watch(Trial *trial, uint64_t end_ns)
{
	trial->it->end_ns = end_ns;
	collector_set_end(trial->collectors);
	trial->watching = false;
	checks_end(trial);
}

static void await_start(Trial *trial)
{
	const LaunchReport *report = process_report(trial->command);

	while (!report->pid && !process_has_ended(trial->command))
		context_wait(NO_DEADLINE);
	if (process_has_ended(trial->command))
		return;
	trial->it->start_ns = report->start_ns;
	if (trial->settings->server)
		trial->env = environment_set_number(trial->env, "PERFMNT_PID", report->pid);
	trial_tell_process(trial, report->pid);
}

static void read_lines(void *data, const char *lines, size_t size)
{
	const Trial *trial = data;

	metric_scan_feed(trial->scan, lines, size);
	if (trial->reader)
		trial->reader(trial->reader_data, lines, size);
}

bool trial_prepare(Trial *trial, GError **error)
{
	const Settings *settings = trial->settings;
	ProcessOptions options = trial_options(trial, settings->command);

	options.subject = settings->server ? "the server" : "the command";
	options.shell = settings->shell;
	options.input = settings->input;
	options.memory_nodes = &settings->memory_nodes;
	options.reader = trial->reader || settings->metrics->len ? read_lines : NULL;
	options.reader_data = trial;
	options.timeout_ns = settings->timeout_ns;
	options.report_start = needs_pid(trial);
	options.expect_next = trial->overlaps;
	if (trial->addon_context.env)
		options.env = trial->addon_context.env;

	trial->scan = metric_scan_new(settings->metrics);
	trial->command = process_new(&options, error);
	return trial->command && (trial->dir_fd < 0 || !options.keep_bytes ||
				  process_save_output(trial->command, trial->dir_fd, "", error));
}

bool trial_go(Trial *trial, GError **error)
{
	trial_begin_watch(trial);
	if (!process_launch(trial->command, trial->launcher, error)) {
		trial_end_watch(trial, clock_now_ns());
		return false;
	}
	if (needs_pid(trial))
		await_start(trial);
	return true;
}

bool trial_launch(Trial *trial, OutputLines *reader, void *data, GError **error)
{
	trial->reader = reader;
	trial->reader_data = data;
	return trial_prepare(trial, error) && trial_go(trial, error);
}

static void warn_of_output(const Trial *trial, const Output *output, const char *name)
{
	OutputFacts facts = output ? output_facts(output) : (OutputFacts){ 0 };

	if (facts.cut && trial->dir_fd >= 0 && trial->settings->output == OUTPUT_KEEP)
		iteration_warn(trial->it, name,
			       "only the first %s of %s's %s were kept; see \"output-limit\"",
			       units_bytes((double)trial->settings->output_limit_bytes).text, name,
			       units_bytes((double)facts.bytes).text);
	if (facts.filled)
		iteration_warn(
			trial->it, "output filled",
			"the command wrote faster than perfmnt could read, and may have waited; "
			"set \"output = discard\", or have it print less");
	if (facts.skipped_long_line)
		iteration_warn(trial->it, "output line",
			       "a line of %s was past the limit of 1 MiB, and no pattern saw it",
			       name);
}

static void warn_of_end(const Trial *trial, const LaunchReport *report)
{
	if (report->leftovers)
		iteration_warn(trial->it, "leftovers",
			       "the command left %u process%s running, such as \"%s\", which "
			       "perfmnt ended; "
			       "have it wait for them, or start them in \"setup\"",
			       report->leftovers, report->leftovers == 1 ? "" : "es",
			       report->leftover_name);
	if (report->killed && !trial->context->end_requests)
		iteration_warn(
			trial->it, "killed",
			"a process ignored SIG%s for %s and was killed, so its last output may be "
			"lost; see \"stop-signal\" and \"stop-timeout\"",
			sigabbrev_np(trial->settings->stop_signal)
				? sigabbrev_np(trial->settings->stop_signal)
				: "RT",
			units_seconds(ns_to_seconds(trial->settings->stop_timeout_ns)).text);
	process_warn_of_refusal(trial->command, trial->it->warnings, trial->it->number);
	warn_of_output(trial, process_stdout(trial->command), "stdout");
	warn_of_output(trial, process_stderr(trial->command), "stderr");
}

void trial_land(Trial *trial)
{
	const LaunchReport *report = process_report(trial->command);
	Iteration *it = trial->it;

	process_stop(trial->command);
	context_await(trial->context, trial->command);

	it->exit_code = process_exit_code(trial->command);
	if (it->exit_code >= 0) {
		it->start_ns = report->start_ns;
		it->rss.peak_bytes = report->rss_peak_bytes;
		metrics_set(it->metrics, "wall_seconds",
			    ns_to_seconds(report->end_ns - report->start_ns));
		metrics_set(it->metrics, "user_seconds", ns_to_seconds(report->user_ns));
		metrics_set(it->metrics, "system_seconds", ns_to_seconds(report->system_ns));
		metrics_set(it->metrics, "cpu_seconds",
			    ns_to_seconds(report->user_ns + report->system_ns));
		metrics_set(it->metrics, "rss_peak_bytes", (double)report->rss_peak_bytes);
	}
	trial_end_watch(trial, report->end_ns);
}

void trial_collect(Trial *trial)
{
	if (trial->watching)
		trial_land(trial);
	trial->env = g_environ_unsetenv(trial->env, "PERFMNT_PID");
	process_drain(trial->command);
	metric_scan_apply(trial->scan, trial->it->metrics, trial->it);
	warn_of_end(trial, process_report(trial->command));
}

bool trial_start_addons(Trial *trial, GError **error)
{
	for (size_t i = 0; i < ADDONS_MAX; i++) {
		if (!addons[i]->wanted(trial->settings, trial->it->kind))
			continue;
		if (!trial->addon_context.env)
			trial->addon_context.env = g_strdupv(trial->env);
		trial->addon_states[i] = addons[i]->start(&trial->addon_context, error);
		if (!trial->addon_states[i])
			return false;
	}
	return true;
}

bool trial_finish_addons(Trial *trial, GError **error)
{
	for (size_t i = 0; i < ADDONS_MAX; i++)
		if (trial->addon_states[i] && addons[i]->finish &&
		    !addons[i]->finish(trial->addon_states[i], error))
			return false;
	return true;
}

void trial_destroy_addons(Trial *trial)
{
	for (size_t i = 0; i < ADDONS_MAX; i++)
		if (trial->addon_states[i])
			addons[i]->destroy(g_steal_pointer(&trial->addon_states[i]));
	g_clear_pointer(&trial->addon_context.env, g_strfreev);
}

void trial_tell_process(Trial *trial, pid_t pid)
{
	for (size_t i = 0; i < ADDONS_MAX; i++)
		if (trial->addon_states[i] && addons[i]->process)
			addons[i]->process(trial->addon_states[i], pid);
}

void trial_tell_ready(Trial *trial)
{
	for (size_t i = 0; i < ADDONS_MAX; i++)
		if (trial->addon_states[i] && addons[i]->ready)
			addons[i]->ready(trial->addon_states[i]);
}

void trial_tell_last_pulse(Trial *trial, bool begins)
{
	for (size_t i = 0; i < ADDONS_MAX; i++)
		if (trial->addon_states[i] && addons[i]->last_pulse)
			addons[i]->last_pulse(trial->addon_states[i], begins);
}

void trial_tell_stopping(Trial *trial)
{
	for (size_t i = 0; i < ADDONS_MAX; i++)
		if (trial->addon_states[i] && addons[i]->stopping)
			addons[i]->stopping(trial->addon_states[i]);
}
