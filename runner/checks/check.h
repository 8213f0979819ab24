/*
 * A look at whether something outside the run has touched an iteration: one file, and one row in
 * checks.c. Checks run under `collect = none` too, so they cost no more than a few system calls.
 */
#pragma once
#include "runner/context.h"

/* What a check sees of an iteration. @launcher and @command are NULL if nothing was started. */
typedef struct {
	const RunContext *context;
	const Settings *settings;
	Iteration *it;
	const Launcher *launcher;
	const Process *command;
	/* The directory of the command's own cgroup, or NULL. */
	const char *cgroup;
} CheckSubject;

/* Any member may be NULL. Without `open`, the state is NULL. */
typedef struct {
	/* Once a run. Private state, or NULL if this run or this host has nothing to check. */
	void *(*open)(const RunContext *context, const Plan *plan);
	/* Just before the watch of an iteration begins. */
	void (*begin)(void *state, const CheckSubject *subject);
	/* Just after it has ended. False, with EDISTURBED, to leave the sample out. @error is NULL
	 * if an earlier check has done so. */
	bool (*end)(void *state, const CheckSubject *subject, GError **error);
	/*
	 * When the iteration is over, hooks and all, whether or not it was watched. @failure is
	 * NULL if it went well. False to fail it, or to give its failure a truer cause.
	 */
	bool (*review)(void *state, const CheckSubject *subject, const GError *failure,
		       GError **error);
	void (*close)(void *state);
} Check;

extern const Check suspend_check, freezer_check, pause_check, hotplug_check, affinity_check,
	stopped_tree_check, oom_check, quota_check, isolation_check;
