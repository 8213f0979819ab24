#include "runner/trial.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "runner/checks/checks.h"
#include "runner/hooks.h"
#include "runner/kept-files.h"
#include "runner/process/environment.h"
#include "runner/resources/resources.h"
#include "runner/spec/pattern.h"
#include "runner/spec/port.h"
#include "util/cgroup.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"
#include "util/text.h"
#include "util/units.h"

/* Replaces {port}, {files} and {snapshot-args}, where the variant uses them. */
static bool resolve_settings(Trial *trial, GError **error)
{
	const Variant *variant = trial->variant;
	Moment moment = { trial->port, trial->files_path,
			  .snapshot = trial->it->kind == KIND_SNAPSHOT };

	if (variant->uses_port || variant->uses_files || moment.snapshot)
		trial->settings = variant_resolve(variant, plan_spec(trial->context->plan), &moment,
						  &(ResolveTotals){ 0 }, error);
	return trial->settings;
}

static char **make_environment(const Trial *trial, const TrialOptions *options)
{
	char **env = environment_new(trial->context->origin, trial->settings);
	/* As hyperfine counts, for the commands that were written for it. */
	g_autofree char *count =
		options->round ? g_strdup_printf("%u", options->round - 1)
			       : g_strdup_printf("%s-%u", iteration_kind_name(options->kind),
						 options->warmups);

	env = g_environ_setenv(env, "PERFMNT_VARIANT", trial->variant->name, TRUE);
	env = g_environ_setenv(env, "PERFMNT_FILES", trial->files_path, TRUE);
	env = environment_set_number(env, "PERFMNT_ITERATION", trial->it->number);
	env = g_environ_setenv(env, "HYPERFINE_ITERATION", count, TRUE);
	return environment_pad(env, trial->context->random);
}

Trial *trial_new(RunContext *context, const TrialOptions *options, GError **error)
{
	const Variant *variant = options->variant;
	g_autoptr(Trial) trial = g_new(Trial, 1);

	*trial = (Trial){
		.context = context,
		.variant = variant,
		.settings = variant->settings,
		.port = options->port,
		.dir_fd = -1,
		.stdout_fd = -1,
		.it = iteration_new(options->number, variant->name, options->kind,
				    record_warnings(context->record)),
	};
	trial->it->round = options->round;
	trial->it->started_unix_us = g_get_real_time();
	if (variant->uses_port && !trial->port && !(trial->port = port_find_free(error)))
		return NULL;
	if (options->kept &&
	    (trial->dir_fd = record_iteration_dir(context->record, options->number, error)) < 0)
		return NULL;
	trial->files_path = kept_files_open(context->place, options->number, options->kept, error);
	if (!trial->files_path || !resolve_settings(trial, error))
		return NULL;
	trial->it->cpus = trial->settings->cpus.list;
	trial->env = make_environment(trial, options);
	return g_steal_pointer(&trial);
}

void trial_free(Trial *trial)
{
	if (!trial)
		return;
	addons_free(trial->addons);
	process_free(trial->command);
	if (trial->cgroup)
		cgroup_remove(trial->cgroup);
	g_free(trial->cgroup);
	metric_scan_free(trial->scan);
	harness_output_free(trial->harness);
	g_clear_pointer(&trial->it, iteration_free);
	g_clear_error(&trial->disturbance);
	if (trial->settings != trial->variant->settings)
		settings_free((Settings *)trial->settings);
	g_strfreev(trial->env);
	if (trial->stdout_path)
		unlink(trial->stdout_path);
	g_free(trial->stdout_path);
	close_if_open(&trial->stdout_fd);
	close_if_open(&trial->dir_fd);
	g_free(trial->files_path);
	g_free(trial);
}

ProcessOptions trial_options(const Trial *trial, const char *command)
{
	const Settings *settings = trial->settings;

	return (ProcessOptions){
		.command = command,
		.shell.argv = settings->shell.argv,
		.dir = settings->dir,
		.env = trial->env,
		.umask = trial->context->origin->umask,
		.cpus = settings->attach ? &trial->context->own_cpus : &settings->cpus.list,
		/* A pipe's last lines are at hand for a message, however little is kept. */
		.keep_bytes = settings->output == OUTPUT_KEEP ? settings->output_limit_bytes
							      : settings->output == OUTPUT_PIPE,
		.stop_signal = settings->stop_signal,
		.stop_timeout_ns = settings->stop_timeout_ns,
	};
}

bool trial_run_hook(const Trial *trial, const char *key, const char *command, GError **error)
{
	ProcessOptions options = trial_options(trial, command);

	options.inherits_output = trial->settings->output == OUTPUT_INHERIT;
	if (command)
		context_set_phase(trial->context, key);
	return hooks_run(trial->context->hooks, key, &options, error);
}

void trial_run_closing_hook(const Trial *trial, const char *key, const char *command)
{
	ProcessOptions options = trial_options(trial, command);
	g_autoptr(GError) error = NULL;

	options.inherits_output = trial->settings->output == OUTPUT_INHERIT;
	if (command)
		context_set_phase(trial->context, key);
	if (!hooks_run_closing(trial->context->hooks, key, &options, &error))
		iteration_warn(trial->it, key, "%s", error->message);
}

static bool run_hook_for_addon(void *data, const char *key, const char *command, pid_t pid)
{
	const Trial *trial = data;
	const char *phase = trial->context->progress.phase;
	g_auto(GStrv) env = environment_set_number(g_strdupv(trial->env), "PERFMNT_PID", pid);
	ProcessOptions options = trial_options(trial, command);
	g_autoptr(GError) error = NULL;

	options.env = env;
	context_set_phase(trial->context, key);
	if (!hooks_run(trial->context->hooks, key, &options, &error) && error->code != ECANCELED)
		iteration_warn(trial->it, key, "%s", error->message);
	context_set_phase(trial->context, phase);
	return !error;
}

static bool start_addons(Trial *trial, WatchedLauncher *watched, GError **error)
{
	const RunContext *context = trial->context;
	const Variant *baseline = plan_variants(context->plan)->pdata[trial->variant->baseline];
	AddonContext view = {
		.settings = trial->settings,
		.it = trial->it,
		.record = context->record,
		.run_dir_fd = context->place->dir_fd,
		.files_path = trial->files_path,
		.keep = trial->dir_fd >= 0,
		.cancelled = &context->abandons_iteration,
		.env = trial->env,
		.launcher = trial->launcher ? launcher_pid(trial->launcher) : 0,
		.baseline = baseline == trial->variant ? NULL : baseline->name,
		.all_cpus = plan_cpus(context->plan),
		.recorder = &watched->recorder,
		.run_hook = run_hook_for_addon,
		.hook_data = trial,
	};

	trial->addons = addons_start(&view, error);
	return trial->addons;
}

static bool needs_pid(const Trial *trial)
{
	return trial->settings->server || addons_env(trial->addons);
}

static void read_lines(void *data, const char *lines, size_t size)
{
	const Trial *trial = data;

	metric_scan_feed(trial->scan, lines, size);
	if (trial->reader)
		trial->reader(trial->reader_data, lines, size);
}

static void read_harness_lines(void *data, const char *lines, size_t size)
{
	harness_output_feed(((const Trial *)data)->harness, lines, size);
	read_lines(data, lines, size);
}

static bool copy_stdout(Trial *trial, ProcessOptions *options, GError **error)
{
	const RunPlace *place = trial->context->place;
	g_autofree char *path = g_strdup_printf(SCRATCH_PATH "/stdout.%u", trial->it->number);

	trial->stdout_path = g_build_filename(place->path, path, NULL);
	options->copy_fd = trial->stdout_fd = io_create_at(place->dir_fd, path, error);
	options->copy_bytes = MAX(trial->settings->files_limit_bytes, 1);
	return trial->stdout_fd >= 0;
}

static bool prepare_command(Trial *trial, GError **error)
{
	const Settings *settings = trial->settings;
	const char *source = collector_set_tenancy_source(trial->collectors);
	ProcessOptions options = trial_options(trial, settings->command);

	if (!resources_make_cgroup(trial->context->resources, settings, trial->it->number,
				   &trial->cgroup, error))
		return false;
	options.cgroup = trial->cgroup;
	options.subject = settings->server ? "the server" : "the command";
	options.shell = settings->shell;
	options.input = settings->input;
	options.inherits_output = settings->output == OUTPUT_INHERIT;
	options.output_file = settings->output_file;
	options.memory_nodes = &settings->memory_nodes;
	options.reader = settings->server || settings->metrics->len ? read_lines : NULL;
	options.reader_data = trial;
	/* The other kinds of iteration give no samples. */
	if (settings->format && trial->it->kind <= KIND_COLD) {
		trial->harness = harness_output_new();
		options.reader = read_lines;
		options.stdout_reader = read_harness_lines;
	}
	options.timeout_ns = settings->timeout_ns;
	options.detaches = settings->readiness.pidfile;
	options.stay_awake = trial->context->overlaps;
	options.report_start = needs_pid(trial);
	options.report_clocks =
		trial->it->in_duet || (!g_str_equal(source, "bpf") && !g_str_equal(source, "none"));
	if (addons_env(trial->addons))
		options.env = addons_env(trial->addons);
	if ((settings->check || settings->same_output) && !copy_stdout(trial, &options, error))
		return false;
	trial->scan = metric_scan_new(settings->metrics);
	trial->command = process_new(&options, error);
	return trial->command &&
	       (trial->dir_fd < 0 || !options.keep_bytes || settings->output != OUTPUT_KEEP ||
		process_save_output(trial->command, trial->dir_fd, "", error));
}

bool trial_prepare(Trial *trial, WatchedLauncher *watched, GError **error)
{
	g_assert(trial->state == TRIAL_NEW);
	trial->state = TRIAL_PREPARED;
	trial->collectors = watched->collectors;
	trial->launcher = watched->launcher;
	return start_addons(trial, watched, error) &&
	       (!trial->launcher || prepare_command(trial, error));
}

static CheckSubject check_subject(const Trial *trial)
{
	return (CheckSubject){ trial->context,	trial->settings, trial->it,
			       trial->launcher, trial->command,	 trial->cgroup };
}

void trial_begin_watch(Trial *trial)
{
	g_assert(trial->state == TRIAL_PREPARED);
	trial->state = TRIAL_RUNNING;
	checks_begin(trial->context->checks, check_subject(trial));
	trial->it->started_unix_us = g_get_real_time();
	trial->it->start_ns = clock_now_ns();
	collector_set_use_cgroup(trial->collectors, trial->cgroup);
	collector_set_use_services(trial->collectors, trial->context->services);
	collector_set_begin(trial->collectors, trial->it);
}

void trial_end_watch(Trial *trial, uint64_t end_ns)
{
	g_assert(trial->state == TRIAL_RUNNING);
	trial->state = TRIAL_ENDED;
	trial->it->end_ns = end_ns;
	collector_set_end(trial->collectors);
	trial->disturbance = checks_end(trial->context->checks, check_subject(trial));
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
	addons_process(trial->addons, report->pid);
}

bool trial_launch(Trial *trial, OutputLines *reader, void *data, GError **error)
{
	trial->reader = reader;
	trial->reader_data = data;
	trial_begin_watch(trial);
	if (!process_launch(trial->command, trial->launcher, error)) {
		trial_end_watch(trial, clock_now_ns());
		return false;
	}
	if (needs_pid(trial))
		await_start(trial);
	return true;
}

static void warn_of_output(const Trial *trial, const Output *output, const char *name)
{
	OutputFacts facts = output ? output_facts(output) : (OutputFacts){ 0 };

	if (facts.cut && trial->dir_fd >= 0 && trial->settings->output == OUTPUT_KEEP) {
		iteration_warn(trial->it, name,
			       "only the first %s of %s's %s were kept; see \"output-limit\"",
			       units_bytes((double)trial->settings->output_limit_bytes).text, name,
			       units_bytes((double)facts.bytes).text);
		warnings_mark_detail(trial->it->warnings, name);
	}
	if (facts.filled)
		iteration_warn(
			trial->it, "output filled",
			"the command wrote faster than perfmnt could read, and may have waited; "
			"have it print less, or write to a file");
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

/* Switch records show a wait for a CPU only after a preemption. The kernel's own count has all. */
static void add_wake_up_waits(Iteration *it, const LaunchReport *report)
{
	for (unsigned i = 0; report->main_runqueue_ns && i < it->threads->len; i++) {
		const Thread *thread = it->threads->pdata[i];

		if (thread->tid == report->pid && thread->preempted_ns < report->main_runqueue_ns)
			metrics_set(it->metrics, METRIC_RUNQUEUE,
				    metrics_get(it->metrics, METRIC_RUNQUEUE) +
					    ns_to_seconds(report->main_runqueue_ns -
							  thread->preempted_ns));
	}
}

/* A name that is not reserved stands for what [metrics] says, if that has it. */
static void yield_to_patterns(const Trial *trial)
{
	for (unsigned i = 0; i < trial->settings->metrics->len; i++)
		metrics_set(trial->it->metrics,
			    ((const MetricSettings *)trial->settings->metrics->pdata[i])->name,
			    NAN);
}

void trial_collect(Trial *trial)
{
	const LaunchReport *report = process_report(trial->command);
	Iteration *it = trial->it;

	process_stop(trial->command);
	context_await(trial->context, trial->command);

	it->exit_code = process_exit_code(trial->command);
	if (it->exit_code >= 0) {
		it->start_ns = report->start_ns;
		it->rss.peak_bytes = report->rss_peak_bytes;
		metrics_set(it->metrics, METRIC_WALL,
			    ns_to_seconds(report->end_ns - report->start_ns));
		metrics_set(it->metrics, METRIC_USER, ns_to_seconds(report->user_ns));
		metrics_set(it->metrics, METRIC_SYSTEM, ns_to_seconds(report->system_ns));
		metrics_set(it->metrics, METRIC_CPU,
			    ns_to_seconds(report->user_ns + report->system_ns));
		metrics_set(it->metrics, METRIC_RSS_PEAK, (double)report->rss_peak_bytes);
		metrics_set(it->metrics, METRIC_READ, (double)report->read_bytes);
		metrics_set(it->metrics, METRIC_WRITE, (double)report->write_bytes);
	}
	if (launch_had_one_thread(report))
		metrics_set(it->metrics, METRIC_RUNQUEUE, ns_to_seconds(report->main_runqueue_ns));
	trial_end_watch(trial, report->end_ns);
	add_wake_up_waits(it, report);
	trial->env = g_environ_unsetenv(trial->env, "PERFMNT_PID");
	yield_to_patterns(trial);
	metric_scan_apply(trial->scan, it->metrics, it);
	warn_of_end(trial, report);
}

static bool check_primary(const Iteration *it, const Settings *settings, GError **error)
{
	const char *primary = settings->primary, *nearest = NULL;

	if (!isnan(metrics_get(it->metrics, primary)))
		return true;
	/* The name of a benchmark cannot be checked until its harness has run. */
	if (settings->format && !metric_find(primary)) {
		g_autofree const char **names = g_new0(const char *, it->metrics->len + 1);

		for (unsigned i = 0; i < it->metrics->len; i++)
			names[i] = g_array_index(it->metrics, Metric, i).name;
		nearest = text_nearest(primary, names);
	}
	if (nearest)
		return fail(error, ENODATA,
			    "the primary metric, %s, was not measured; did you mean \"%s\"?",
			    primary, nearest);
	return fail(error, ENODATA,
		    "the primary metric, %s, was not measured; see the warnings, or set "
		    "\"primary\" to another",
		    primary);
}

/* The pulses may have a metric that has no mean, such as a latency at each of several rates. */
static bool was_found(const Iteration *it, const char *name)
{
	for (unsigned i = 0; i < it->pulses->len; i++) {
		const Pulse *pulse = &g_array_index(it->pulses, Pulse, i);

		if (pulse->measured && !isnan(metrics_get(pulse->metrics, name)))
			return true;
	}
	return !isnan(metrics_get(it->metrics, name));
}

static bool check_metrics(const Trial *trial, GError **error)
{
	const Settings *settings = trial->settings;
	Iteration *it = trial->it;

	if (it->kind != KIND_MEASURED)
		return true;
	for (unsigned i = 0; i < settings->metrics->len; i++) {
		const MetricSettings *metric = settings->metrics->pdata[i];

		if (was_found(it, metric->name))
			continue;

		g_autofree char *topic = g_strconcat("metric ", metric->name, NULL);
		iteration_warn(it, topic,
			       "%s was not measured: no line of output matches \"%.200s\"",
			       metric->name, pattern_text(metric->pattern));
	}
	return check_primary(it, settings, error);
}

static bool run_check_hook(Trial *trial, GError **error)
{
	if (!trial->settings->check)
		return true;
	trial->env = g_environ_setenv(trial->env, "PERFMNT_STDOUT", trial->stdout_path, TRUE);
	return trial_run_hook(trial, "check", trial->settings->check, error);
}

bool trial_finish(Trial *trial, GError **error)
{
	g_assert(trial->state == TRIAL_ENDED);
	if (trial->disturbance)
		return fail(error, EDISTURBED, "%s", trial->disturbance->message);
	return process_check_output(trial->command, error) && addons_finish(trial->addons, error) &&
	       run_check_hook(trial, error) &&
	       (!trial->harness ||
		harness_output_apply(trial->harness, trial->settings->format, trial->it, error)) &&
	       check_metrics(trial, error);
}

GError *trial_review(Trial *trial, const GError *failure)
{
	if (failure && failure->code == ECANCELED)
		return g_error_copy(failure);

	GError *cause = checks_review(trial->context->checks, check_subject(trial), failure);

	if (!cause)
		cause = g_steal_pointer(&trial->disturbance);
	return cause || !failure ? cause : g_error_copy(failure);
}
