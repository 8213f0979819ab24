/*
 * The keeper makes the changes to the machine that one run needs: its cgroup, and the isolation of
 * its CPUs. It is a process of its own, so that it can undo them however the supervisor ends, and
 * so that a mount can give it root's rights. It serves one request, on a socket of packets, and
 * undoes everything when the other end shuts down.
 */
#pragma once
#include <limits.h>
#include <stdint.h>

#include "util/cpu-list.h"

/* Its end of the socket; and in a mount's supervisor, the other end. */
#define KEEPER_FD 7

typedef enum {
	RESOURCE_CGROUP = 1,
	RESOURCE_CPU_CONTROLLER = 2,
	RESOURCE_ISOLATION = 4,
} ResourceNeeds;

typedef struct {
	uint32_t needs;
	/* What to isolate. */
	CpuList cpus;
} KeeperRequest;

typedef struct {
	int32_t errnum;
	/* A program that could not be moved, or empty. */
	char stuck[96];
	/* With @errnum a sentence; otherwise the path of the run's cgroup, or empty. */
	char text[PATH_MAX];
} KeeperReply;

/* Whether a keeper with this process's rights could meet @needs. The error names the spec's key. */
bool keeper_check(ResourceNeeds needs, bool may_isolate, GError **error);
/* A connected pair of sockets: the keeper's, and the supervisor's. False with errno set. */
bool keeper_make_sockets(int ends[2]);
/* The keeper's whole life. Trusts nothing in the request. */
void keeper_serve(bool may_isolate);
/* Undoes what killed keepers have left. @cgroup is as for run_cgroup_remove(). */
void keeper_recover(const char *cgroup);
