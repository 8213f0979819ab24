#include "runner/server/pulse.h"

#include <math.h>

#include "runner/process/metric-scan.h"
#include "runner/server/load-meter.h"
#include "runner/server/load-result.h"
#include "runner/server/sweep.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/units.h"

typedef struct {
	Trial *trial;
	const LoadSettings *load;
	/* Among the pulses of that load. */
	unsigned index;
	Pulse *pulse;
	LoadOutput *output;
	MetricScan *scan;
	LoadMeter meter;
	/* Of Metric: the server's totals when the pulse began. */
	GArray *before;
	Process *process;
} PulseRun;

static void pulse_run_clear(PulseRun *run)
{
	process_free(run->process);
	metric_scan_free(run->scan);
	load_output_free(run->output);
	g_array_unref(run->before);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PulseRun, pulse_run_clear)

static void take_lines(void *data, const char *lines, size_t size)
{
	PulseRun *run = data;

	load_output_feed(run->output, lines, size);
	metric_scan_feed(run->scan, lines, size);
}

static bool start_load(PulseRun *run, Launcher *launcher, GError **error)
{
	const Trial *trial = run->trial;
	g_autofree char *number = g_strdup_printf("%u", trial->it->pulses->len);
	g_autofree char *prefix = g_strdup_printf("pulses/%s/", number);
	g_autofree char *subject = g_strdup_printf("[load %s]", run->load->name);
	g_auto(GStrv) env = g_environ_setenv(g_strdupv(trial->env), "PERFMNT_PULSE", number, TRUE);
	g_autofree char *command = sweep_command(run->load, run->index, error);
	ProcessOptions options = trial_options(trial, command);

	if (!command)
		return false;
	options.subject = subject;
	options.env = env;
	options.cpus = &run->load->cpus.list;
	/* `output = discard` is for a talkative server. A load's output is the evidence. */
	options.keep_bytes = trial->settings->output_limit_bytes;
	options.reader = take_lines;
	options.reader_data = run;
	load_meter_init(&run->meter, launcher_pid(launcher));
	run->process = process_start(launcher, &options, error);
	return run->process && (trial->dir_fd < 0 ||
				process_save_output(run->process, trial->dir_fd, prefix, error));
}

static bool await_load(PulseRun *run, GError **error)
{
	const RunContext *context = run->trial->context;

	while (!process_has_ended(run->process) && !context->end_requests) {
		if (process_has_ended(run->trial->command))
			return fail(error, ECHILD, "the server has gone");
		context_wait(run->meter.due_ns);
		load_meter_poll(&run->meter);
	}
	if (!context_await(context, run->process))
		return context_fail_ended(error);
	if (!process_check_cpus(run->process, error))
		return false;
	if (process_succeeded(run->process, NULL))
		return true;

	g_autofree char *end = process_describe_end(run->process);
	return fail(error, EIO, "it %s", end);
}

/* The collectors give totals so far, so a pulse's share of each is a difference. */
static void add_server_metrics(PulseRun *run)
{
	const Iteration *it = run->trial->it;

	for (unsigned i = 0; i < it->metrics->len; i++) {
		const Metric *total = &g_array_index(it->metrics, Metric, i);
		double before = metrics_get(run->before, total->name);

		if (settings_define_metric(run->trial->settings, total->name))
			continue;
		if (metric_has_trait(total->name, TRAIT_LEVEL)) {
			metrics_set(run->pulse->metrics, total->name, total->value);
			continue;
		}
		if (isnan(before) && metric_has_trait(total->name, TRAIT_STARTS_ABSENT))
			before = 0;
		if (isnan(before))
			continue;

		double share = fmax(total->value - before, 0);
		/* Below a nanosecond there is only the subtraction's rounding error. */
		if (g_str_has_suffix(total->name, "_seconds"))
			share = round(share * 1e9) / 1e9;
		metrics_set(run->pulse->metrics, total->name, share);
	}
	if (it->rss.bytes != NOT_MEASURED)
		metrics_set(run->pulse->metrics, METRIC_RSS, (double)it->rss.bytes);
}

static void add_load_use(PulseRun *run)
{
	const LaunchReport *end = process_report(run->process);
	const CpuList *cpus = &run->load->cpus.list;
	Iteration *it = run->trial->it;
	GArray *metrics = run->pulse->metrics;

	run->pulse->start_ns = end->start_ns - it->start_ns;
	run->pulse->end_ns = end->end_ns - it->start_ns;
	metrics_set(metrics, METRIC_WALL, ns_to_seconds(end->end_ns - end->start_ns));
	metrics_set(metrics, "load_cpu_seconds", ns_to_seconds(end->user_ns + end->system_ns));
	/* On CPUs that they share, neither of the two can be called the busier. */
	if (!cpu_list_overlaps(cpus, &it->cpus))
		metrics_set(metrics, "load_busy_ratio",
			    load_meter_busy_ratio(&run->meter, end, cpus));
	else if (run->pulse->measured)
		iteration_warn(
			it, "load-shares-cpus",
			"[load %s] shares CPUs with the server, so each slows the other; give "
			"it cpus of its own",
			run->load->name);
}

static bool measure(PulseRun *run, Launcher *launcher, GError **error)
{
	Trial *trial = run->trial;

	collector_set_refresh(trial->collectors);
	g_array_append_vals(run->before, trial->it->metrics->data, trial->it->metrics->len);
	run->pulse->start_ns = clock_now_ns() - trial->it->start_ns;

	bool ended = start_load(run, launcher, error) && await_load(run, error);
	run->pulse->end_ns = clock_now_ns() - trial->it->start_ns;
	if (!ended)
		return false;
	collector_set_refresh(trial->collectors);

	LoadReport report = load_output_report(run->output);
	metric_scan_apply(run->scan, run->pulse->metrics, trial->it);
	add_server_metrics(run);
	add_load_use(run);
	return load_result_add(&report, run->load, trial->settings, trial->it, error) &&
	       (!run->load->rates ||
		sweep_judge_step(run->load, run->index, trial->it,
				 report.tool ? report.tool->latency_advice : NULL, error)) &&
	       process_check_output(run->process, error);
}

bool pulse_run(Trial *trial, Launcher *launcher, const LoadSettings *load, unsigned index,
	       GError **error)
{
	g_auto(PulseRun) run = {
		.trial = trial,
		.load = load,
		.index = index,
		.pulse = iteration_add_pulse(trial->it, load->name,
					     load->pulses - index <= load->measure_last),
		.output = load_output_new(),
		.scan = metric_scan_new(trial->settings->metrics),
		.before = g_array_new(FALSE, FALSE, sizeof(Metric)),
	};
	unsigned number = trial->it->pulses->len;

	if (!measure(&run, launcher, error)) {
		if (!trial->context->end_requests)
			g_prefix_error(error, "[load %s] failed in pulse %u: ", load->name, number);
		return false;
	}
	record_log(trial->context->record, "iteration %u pulse %u of %s ended: throughput_rps %s",
		   trial->it->number, number, load->name,
		   units_exact(metrics_get(run.pulse->metrics, METRIC_THROUGHPUT)).text);
	return true;
}
