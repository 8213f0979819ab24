#include "runner/checks/checks.h"

#include "runner/checks/check.h"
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

void checks_begin(const Trial *trial)
{
	const Checks *checks = trial->context->checks;

	for (size_t i = 0; i < checks->count; i++)
		if (checks->open[i].check->begin)
			checks->open[i].check->begin(checks->open[i].state, trial);
}

void checks_end(Trial *trial)
{
	const Checks *checks = trial->context->checks;

	for (size_t i = 0; i < checks->count; i++)
		if (checks->open[i].check->end)
			checks->open[i].check->end(checks->open[i].state, trial,
						   trial->disturbance ? NULL : &trial->disturbance);

	/* What was observed cannot be had again. */
	if (trial->disturbance && settings_only_observe(trial->settings)) {
		iteration_warn(trial->it, "disturbed",
			       "%s, so the observation has a gap and may have run long; for "
			       "whole figures, observe again",
			       trial->disturbance->message);
		g_clear_error(&trial->disturbance);
	}
}

GError *checks_review(Trial *trial, const GError *failure)
{
	const Checks *checks = trial->context->checks;
	GError *cause = NULL;

	if (failure && failure->code == ECANCELED)
		return NULL;
	for (size_t i = 0; i < checks->count; i++)
		if (checks->open[i].check->review)
			checks->open[i].check->review(checks->open[i].state, trial, failure,
						      cause ? NULL : &cause);
	return cause ? cause : g_steal_pointer(&trial->disturbance);
}
