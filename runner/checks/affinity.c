/* Whether the command and the supervisor still have the CPUs that they were pinned to. */
#include <string.h>

#include "runner/checks/check.h"
#include "runner/process/cpu-loss.h"

static bool has_own_cpus(const RunContext *context, CpuList *now)
{
	return !cpu_list_get_affinity(now, 0) || memcmp(now, &context->own_cpus, sizeof(*now)) == 0;
}

/* Before Linux 6.2, any change to a cpuset undoes the pinning of its tasks, so it is done again. */
static void affinity_begin(void *state G_GNUC_UNUSED, const CheckSubject *subject)
{
	const RunContext *context = subject->context;
	CpuList now;

	if (has_own_cpus(context, &now))
		return;
	cpu_list_set_affinity(&context->own_cpus, 0);
	if (!subject->launcher || has_own_cpus(context, &now) ||
	    !cpu_list_overlaps(&now, &subject->it->cpus) ||
	    cpu_list_overlaps(&context->own_cpus, &subject->it->cpus))
		return;

	g_autofree char *loss = cpu_loss_describe(&context->own_cpus, &now);
	iteration_warn(subject->it, "own cpus",
		       "perfmnt has lost its own CPUs, and now disturbs the command's: %s", loss);
}

static bool affinity_end(void *state G_GNUC_UNUSED, const CheckSubject *subject, GError **error)
{
	return !subject->command || process_check_cpus(subject->command, error);
}

const Check affinity_check = { .begin = affinity_begin, .end = affinity_end };
