#include "runner/trial.h"

#include <string.h>

#include "runner/checks/checks.h"
#include "runner/process/environment.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/units.h"

static const Addon *const addons[ADDONS_MAX] = { &profile_addon, &snapshot_addon, &spikes_addon };

ProcessOptions step_options(const Step *step, const char *command)
{
	const Settings *settings = step->settings;

	return (ProcessOptions){
		.command = command,
		.dir = settings->dir,
		.env = step->env,
		.umask = step->context->origin->umask,
		.cpus = settings->attach ? &step->context->own_cpus : &settings->cpus.list,
		.keep_bytes = settings->output == OUTPUT_KEEP ? settings->output_limit_bytes : 0,
		.stop_signal = settings->stop_signal,
		.stop_timeout_ns = settings->stop_timeout_ns,
	};
}

static bool needs_pid(const Step *step)
{
	for (size_t i = 0; i < ADDONS_MAX; i++)
		if (step->addon_states[i])
			return true;
	return step->settings->server;
}

void step_begin_watch(Step *step)
{
	checks_begin(step);
	step->it->started_unix_us = g_get_real_time();
	step->it->start_ns = clock_now_ns();
	watch_begin(step->watch, step->it);
	step->watching = true;
}

void step_end_watch(Step *step, uint64_t end_ns)
{
	step->it->end_ns = end_ns;
	watch_end(step->watch);
	step->watching = false;
	checks_end(step);
}

static void await_start(Step *step)
{
	const LaunchReport *report = process_report(step->command);

	while (!report->pid && !process_has_ended(step->command))
		context_wait(NO_DEADLINE);
	if (process_has_ended(step->command))
		return;
	step->it->start_ns = report->start_ns;
	if (step->settings->server)
		step->env = environment_set_number(step->env, "PERFMNT_PID", report->pid);
	step_tell_process(step, report->pid);
}

static void read_lines(void *data, const char *lines, size_t size)
{
	const Step *step = data;

	metric_scan_feed(step->scan, lines, size);
	if (step->reader)
		step->reader(step->reader_data, lines, size);
}

bool step_prepare(Step *step, GError **error)
{
	const Settings *settings = step->settings;
	ProcessOptions options = step_options(step, settings->command);

	options.subject = settings->server ? "the server" : "the command";
	options.shell = settings->shell;
	options.input = settings->input;
	options.memory_nodes = &settings->memory_nodes;
	options.reader = step->reader || settings->metrics->len ? read_lines : NULL;
	options.reader_data = step;
	options.timeout_ns = settings->timeout_ns;
	options.report_start = needs_pid(step);
	options.expect_next = step->overlaps;
	if (step->addon_context.env)
		options.env = step->addon_context.env;

	step->scan = metric_scan_new(settings->metrics);
	step->command = process_new(&options, error);
	return step->command && (step->dir_fd < 0 || !options.keep_bytes ||
				 process_save_output(step->command, step->dir_fd, "", error));
}

bool step_go(Step *step, GError **error)
{
	step_begin_watch(step);
	if (!process_launch(step->command, step->launcher, error)) {
		step_end_watch(step, clock_now_ns());
		return false;
	}
	if (needs_pid(step))
		await_start(step);
	return true;
}

bool step_launch(Step *step, OutputLines *reader, void *data, GError **error)
{
	step->reader = reader;
	step->reader_data = data;
	return step_prepare(step, error) && step_go(step, error);
}

static void warn_of_output(const Step *step, const Output *output, const char *name)
{
	OutputFacts facts = output ? output_facts(output) : (OutputFacts){ 0 };

	if (facts.cut && step->dir_fd >= 0 && step->settings->output == OUTPUT_KEEP)
		iteration_warn(step->it, name,
			       "only the first %s of %s's %s were kept; see \"output-limit\"",
			       units_bytes((double)step->settings->output_limit_bytes).text, name,
			       units_bytes((double)facts.bytes).text);
	if (facts.filled)
		iteration_warn(
			step->it, "output filled",
			"the command wrote faster than perfmnt could read, and may have waited; "
			"set \"output = discard\", or have it print less");
	if (facts.skipped_long_line)
		iteration_warn(step->it, "output line",
			       "a line of %s was past the limit of 1 MiB, and no pattern saw it",
			       name);
}

static void warn_of_end(const Step *step, const LaunchReport *report)
{
	if (report->leftovers)
		iteration_warn(step->it, "leftovers",
			       "the command left %u process%s running, such as \"%s\", which "
			       "perfmnt ended; "
			       "have it wait for them, or start them in \"setup\"",
			       report->leftovers, report->leftovers == 1 ? "" : "es",
			       report->leftover_name);
	if (report->killed && !step->context->end_requests)
		iteration_warn(
			step->it, "killed",
			"a process ignored SIG%s for %s and was killed, so its last output may be "
			"lost; see \"stop-signal\" and \"stop-timeout\"",
			sigabbrev_np(step->settings->stop_signal)
				? sigabbrev_np(step->settings->stop_signal)
				: "RT",
			units_seconds(ns_to_seconds(step->settings->stop_timeout_ns)).text);
	process_warn_of_refusal(step->command, step->it->warnings, step->it->number);
	warn_of_output(step, process_stdout(step->command), "stdout");
	warn_of_output(step, process_stderr(step->command), "stderr");
}

void step_land(Step *step)
{
	const LaunchReport *report = process_report(step->command);
	Iteration *it = step->it;

	process_stop(step->command);
	context_await(step->context, step->command);

	it->exit_code = process_exit_code(step->command);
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
	step_end_watch(step, report->end_ns);
}

void step_collect(Step *step)
{
	if (step->watching)
		step_land(step);
	step->env = g_environ_unsetenv(step->env, "PERFMNT_PID");
	process_drain(step->command);
	metric_scan_apply(step->scan, step->it->metrics, step->it);
	warn_of_end(step, process_report(step->command));
}

bool step_start_addons(Step *step, GError **error)
{
	for (size_t i = 0; i < ADDONS_MAX; i++) {
		if (!addons[i]->wanted(step->settings, step->it->kind))
			continue;
		if (!step->addon_context.env)
			step->addon_context.env = g_strdupv(step->env);
		step->addon_states[i] = addons[i]->start(&step->addon_context, error);
		if (!step->addon_states[i])
			return false;
	}
	return true;
}

bool step_finish_addons(Step *step, GError **error)
{
	for (size_t i = 0; i < ADDONS_MAX; i++)
		if (step->addon_states[i] && addons[i]->finish &&
		    !addons[i]->finish(step->addon_states[i], error))
			return false;
	return true;
}

void step_destroy_addons(Step *step)
{
	for (size_t i = 0; i < ADDONS_MAX; i++)
		if (step->addon_states[i])
			addons[i]->destroy(g_steal_pointer(&step->addon_states[i]));
	g_clear_pointer(&step->addon_context.env, g_strfreev);
}

void step_tell_process(Step *step, pid_t pid)
{
	for (size_t i = 0; i < ADDONS_MAX; i++)
		if (step->addon_states[i] && addons[i]->process)
			addons[i]->process(step->addon_states[i], pid);
}

void step_tell_ready(Step *step)
{
	for (size_t i = 0; i < ADDONS_MAX; i++)
		if (step->addon_states[i] && addons[i]->ready)
			addons[i]->ready(step->addon_states[i]);
}

void step_tell_last_pulse(Step *step, bool begins)
{
	for (size_t i = 0; i < ADDONS_MAX; i++)
		if (step->addon_states[i] && addons[i]->last_pulse)
			addons[i]->last_pulse(step->addon_states[i], begins);
}

void step_tell_stopping(Step *step)
{
	for (size_t i = 0; i < ADDONS_MAX; i++)
		if (step->addon_states[i] && addons[i]->stopping)
			addons[i]->stopping(step->addon_states[i]);
}
