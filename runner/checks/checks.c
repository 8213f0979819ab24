#include "runner/checks/checks.h"

#include "util/error.h"

/* Of those that find something, the first gives the reason: so the most exact come first. */
static const Check *const registry[] = {
	&oom_check,	 &suspend_check,      &freezer_check, &pause_check,	&hotplug_check,
	&affinity_check, &stopped_tree_check, &quota_check,   &isolation_check,
};

struct checks {
	struct {
		const Check *check;
		void *state;
	} open[G_N_ELEMENTS(registry)];
	size_t count;
};

Checks *checks_new(const RunContext *context, const Plan *plan)
{
	Checks *checks = g_new0(Checks, 1);

	for (size_t i = 0; i < G_N_ELEMENTS(registry); i++) {
		void *state = registry[i]->open ? registry[i]->open(context, plan) : NULL;

		if (registry[i]->open && !state)
			continue;
		checks->open[checks->count].check = registry[i];
		checks->open[checks->count++].state = state;
	}
	return checks;
}

void checks_free(Checks *checks)
{
	for (size_t i = 0; checks && i < checks->count; i++)
		if (checks->open[i].check->close)
			checks->open[i].check->close(checks->open[i].state);
	g_free(checks);
}

void checks_begin(const Checks *checks, CheckSubject subject)
{

	for (size_t i = 0; i < checks->count; i++)
		if (checks->open[i].check->begin)
			checks->open[i].check->begin(checks->open[i].state, &subject);
}

GError *checks_end(const Checks *checks, CheckSubject subject)
{
	GError *disturbance = NULL;

	for (size_t i = 0; i < checks->count; i++)
		if (checks->open[i].check->end)
			checks->open[i].check->end(checks->open[i].state, &subject,
						   disturbance ? NULL : &disturbance);

	/* What was observed cannot be had again. */
	if (disturbance && settings_only_observe(subject.settings)) {
		iteration_warn(subject.it, "disturbed",
			       "%s, so the observation has a gap and may have run long; for "
			       "whole figures, observe again",
			       disturbance->message);
		g_clear_error(&disturbance);
	}
	return disturbance;
}

GError *checks_review(const Checks *checks, CheckSubject subject, const GError *failure)
{

	GError *cause = NULL;

	for (size_t i = 0; i < checks->count; i++)
		if (checks->open[i].check->review)
			checks->open[i].check->review(checks->open[i].state, &subject, failure,
						      cause ? NULL : &cause);
	return cause;
}
