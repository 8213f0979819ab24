/* A supervisor's side of `memory-limit`, `cpu-limit` and `isolate`. See keeper.h for the other. */
#pragma once
#include "runner/context.h"
#include "runner/resources/keeper.h"

/* What the run needs of a keeper; 0 if it needs none. */
ResourceNeeds resources_needed(const Plan *plan);
/* From now on the keeper is the one on the socket @fd, and none is started. */
void resources_use_keeper(int fd);

/* Waits until the run has them. May move this process to another cgroup. NULL on error. */
Resources *resources_acquire(RunContext *context, GError **error);
/* Waits until the machine is as it was. Accepts NULL. */
void resources_release(Resources *resources);

/*
 * Makes the cgroup for the command of @iteration, with the limits in @settings. *@path is NULL if
 * no variant has a limit. The caller passes it to cgroup_remove(), and frees it.
 */
bool resources_make_cgroup(const Resources *resources, const Settings *settings, unsigned iteration,
			   char **path, GError **error);
