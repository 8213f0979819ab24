/* What it means for an iteration that the supervisor, a launcher or a launcher's child paused. */
#include <math.h>

#include "runner/checks/check.h"
#include "runner/process/pauses.h"
#include "util/error.h"

#define SUPERVISOR_STOPPED "perfmnt was stopped by a signal, such as Ctrl-Z"

typedef struct {
	Pauses begun, reviewed;
} Marks;

static void *pause_open(const RunContext *context G_GNUC_UNUSED, const Plan *plan G_GNUC_UNUSED)
{
	return g_new0(Marks, 1);
}

static void pause_begin(void *state, const CheckSubject *subject G_GNUC_UNUSED)
{
	((Marks *)state)->begun = pauses_so_far();
}

static bool has_filled(const Output *output)
{
	return output && output_facts(output).filled;
}

/* A launcher times a plain command, which needs the supervisor only to read its output. */
static bool needs_supervisor(const CheckSubject *subject)
{
	return !subject->command || subject->settings->server || subject->settings->services->len ||
	       has_filled(process_stdout(subject->command)) ||
	       has_filled(process_stderr(subject->command));
}

static bool pause_end(void *state, const CheckSubject *subject, GError **error)
{
	const Pauses *begun = &((Marks *)state)->begun;
	Pauses now = pauses_so_far();

	if (now.of_others != begun->of_others)
		return fail(error, EDISTURBED, "%s", now.latest);
	if (now.of_supervisor == begun->of_supervisor)
		return true;
	if (needs_supervisor(subject))
		return fail(error, EDISTURBED, SUPERVISOR_STOPPED);

	/* It is read when the supervisor learns of the end, which may have been long after. */
	metrics_set(subject->it->metrics, METRIC_FOREIGN_CPU, NAN);
	iteration_warn(subject->it, "supervisor stopped",
		       SUPERVISOR_STOPPED "; the command ran on and its times hold, but whatever "
					  "perfmnt samples has a gap");
	return true;
}

/* The start-timeout of a service runs out too, and that is before the watch. */
static bool pause_review(void *state, const CheckSubject *subject G_GNUC_UNUSED,
			 const GError *failure, GError **error)
{
	Marks *marks = state;
	unsigned before = marks->reviewed.of_supervisor;

	marks->reviewed = pauses_so_far();
	return !failure || failure->code != ETIMEDOUT || marks->reviewed.of_supervisor == before ||
	       fail(error, EDISTURBED, SUPERVISOR_STOPPED);
}

const Check pause_check = {
	.open = pause_open,
	.begin = pause_begin,
	.end = pause_end,
	.review = pause_review,
	.close = g_free,
};
