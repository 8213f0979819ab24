/* Who submitted a run, and from where: what its commands inherit. Only they get any of it. */
#pragma once
#include <sys/types.h>

#include "util/topology.h"

/* Everything in it is borrowed. */
typedef struct {
	/* Absolute. */
	const char *dir;
	/* NAME=VALUE strings, and a NULL after the last. */
	const char *const *env;
	mode_t umask;
	/* The submitting process, which `attach` never matches, nor its ancestors. */
	pid_t pid;
	/* The CPUs that perfmnt chooses from (see topology_with_isolated()), and the machine that
	 * they are in. */
	CpuList allowed;
	const Topology *topology;
	/* NULL, or the commits that its revisions named at submission; see plan_commits(). */
	const char *const *commits;
} Origin;
