/* The unmeasured shell commands of a run, and what they leave running. */
#pragma once
#include "runner/context.h"

Hooks *hooks_new(RunContext *context);
/* Ends whatever they left running, in the way that @settings says. Accepts NULL. */
void hooks_free(Hooks *hooks, const Settings *settings);

/*
 * Runs options->command, unless that is NULL, as the hook @key. A request that abandons the
 * iteration stops it, with context_fail_ended().
 */
bool hooks_run(Hooks *hooks, const char *key, const ProcessOptions *options, GError **error);
/* The same for a hook that tidies up: only a further request to end stops it. */
bool hooks_run_closing(Hooks *hooks, const char *key, const ProcessOptions *options,
		       GError **error);
