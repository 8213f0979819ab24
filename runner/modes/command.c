#include "runner/modes/command.h"

#include <math.h>

#include "runner/modes/observe.h"
#include "runner/server/server.h"
#include "runner/spec/pattern.h"
#include "util/error.h"

static bool explain_failure(const Process *command, GError **error)
{
	g_autofree char *end = process_describe_end(command);
	const LaunchReport *report = process_report(command);
	int code = process_exit_code(command);

	/* From 126 on, a status is a shell's way to say that the program did not run, or crashed.
	 */
	if (code < 0 || code >= 126 || report->timed_out || report->survivors)
		return fail(error, EIO, "the command %s", end);
	return fail(error, EIO, "the command %s (if that status is fine, list it in \"ok-exit\")",
		    end);
}

static bool judge_command(Step *step, GError **error)
{
	step_collect(step);
	if (process_report(step->command)->stopped)
		return context_fail_ended(error);
	return process_succeeded(step->command, &step->settings->ok_exit) ||
	       explain_failure(step->command, error);
}

static bool run_command(Step *step, GError **error)
{
	if (!step_launch(step, NULL, NULL, error))
		return false;
	context_await(step->context, step->command);
	return judge_command(step, error);
}

static bool check_undisturbed(const Step *step, GError **error)
{
	return !step->disturbance || fail(error, EDISTURBED, "%s", step->disturbance->message);
}

static bool check_output(const Process *command, GError **error)
{
	return !command || !process_stdout(command) ||
	       (output_check(process_stdout(command), error) &&
		output_check(process_stderr(command), error));
}

static bool check_metrics(const Step *step, GError **error)
{
	const Settings *settings = step->settings;
	Iteration *it = step->it;

	if (it->kind != KIND_MEASURED)
		return true;
	for (unsigned i = 0; i < settings->metrics->len; i++) {
		const MetricSettings *metric = settings->metrics->pdata[i];

		if (!isnan(metrics_get(it->metrics, metric->name)))
			continue;

		g_autofree char *topic = g_strconcat("metric ", metric->name, NULL);
		iteration_warn(it, topic,
			       "%s was not measured: no line of output matches \"%.200s\"",
			       metric->name, pattern_text(metric->pattern));
	}
	return !isnan(metrics_get(it->metrics, settings->primary)) ||
	       fail(error, ENODATA,
		    "the primary metric, %s, was not measured; see the warnings, or set "
		    "\"primary\" to "
		    "another",
		    settings->primary);
}

bool measure(Step *step, GError **error)
{
	const Settings *settings = step->settings;
	bool (*iterate)(Step *, GError **) = settings_only_observe(settings) ? observe_iterate
					     : settings->server		     ? server_iterate
									     : run_command;
	bool measured = step_start_addons(step, error) && iterate(step, error) &&
			check_undisturbed(step, error) && check_output(step->command, error) &&
			step_finish_addons(step, error) && check_metrics(step, error);

	step_destroy_addons(step);
	return measured;
}

bool measure_judge(Step *step, GError **error)
{
	return judge_command(step, error) && check_undisturbed(step, error) &&
	       check_output(step->command, error) && check_metrics(step, error);
}
