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

static bool judge_command(Trial *trial, GError **error)
{
	trial_collect(trial);
	if (process_report(trial->command)->stopped)
		return context_fail_ended(error);
	return process_succeeded(trial->command, &trial->settings->ok_exit) ||
	       explain_failure(trial->command, error);
}

static bool run_command(Trial *trial, GError **error)
{
	if (!trial_launch(trial, NULL, NULL, error))
		return false;
	context_await(trial->context, trial->command);
	return judge_command(trial, error);
}

static bool check_undisturbed(const Trial *trial, GError **error)
{
	return !trial->disturbance || fail(error, EDISTURBED, "%s", trial->disturbance->message);
}

static bool check_output(const Process *command, GError **error)
{
	return !command || !process_stdout(command) ||
	       (output_check(process_stdout(command), error) &&
		output_check(process_stderr(command), error));
}

static bool check_metrics(const Trial *trial, GError **error)
{
	const Settings *settings = trial->settings;
	Iteration *it = trial->it;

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

bool measure(Trial *trial, GError **error)
{
	const Settings *settings = trial->settings;
	bool (*iterate)(Trial *, GError **) = settings_only_observe(settings) ? observe_iterate
					      : settings->server	      ? server_iterate
									      : run_command;
	bool measured = trial_start_addons(trial, error) && iterate(trial, error) &&
			check_undisturbed(trial, error) && check_output(trial->command, error) &&
			trial_finish_addons(trial, error) && check_metrics(trial, error);

	trial_destroy_addons(trial);
	return measured;
}

bool measure_judge(Trial *trial, GError **error)
{
	return judge_command(trial, error) && check_undisturbed(trial, error) &&
	       check_output(trial->command, error) && check_metrics(trial, error);
}
