/*
 * Moves every other program's threads off some CPUs, and gives them back their affinity. A cpuset
 * partition would be simpler, but Linux 6.1 forgets the affinity of the tasks that it has moved.
 *
 * Each mask is written to a journal in /run before it is changed, so that any later process can
 * undo it. The journal's lock lets one run on the machine isolate at a time.
 */
#pragma once
#include <sys/types.h>

#include "util/cpu-list.h"

/* Whether this process has the rights, and sees all of the machine's processes. */
bool isolate_check(GError **error);
/* The CPUs that other programs are left with. */
CpuList isolate_rest(const CpuList *cpus);
/* Opens and locks the journal, and undoes what it holds. -1 on error: EWOULDBLOCK while in use. */
int isolate_lock(GError **error);
/* Leaves @supervisor alone. Adds to @stuck the name of a program that could not be moved. */
bool isolate_begin(int journal_fd, const CpuList *cpus, pid_t supervisor, GString *stuck,
		   GError **error);
/* Undoes what the journal holds, unless it is locked. */
void isolate_undo(void);
