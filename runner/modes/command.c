#include "runner/modes/command.h"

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

bool command_judge(const Trial *trial, GError **error)
{
	if (process_report(trial->command)->stopped)
		return context_fail_ended(error);
	return process_succeeded(trial->command, &trial->settings->ok_exit) ||
	       explain_failure(trial->command, error);
}

bool command_iterate(Trial *trial, GError **error)
{
	if (!trial_launch(trial, NULL, NULL, error))
		return false;
	bool flushed = context_flush(trial->context, error);

	context_await(trial->context, trial->command);
	trial_collect(trial);
	return flushed && command_judge(trial, error);
}
