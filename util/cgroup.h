/* The cgroup that a process is in, and its files. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct cgroup Cgroup;

/*
 * In the v1 hierarchy that has @controller, or else in that of v2, which is also what a NULL
 * @controller asks for. NULL if it is not mounted where this process can see it.
 */
Cgroup *cgroup_of(pid_t pid, const char *controller);
/* Accepts NULL. */
void cgroup_free(Cgroup *cgroup);
/* As /proc/PID/cgroup spells it. Borrowed, until the next cgroup_ascend(). */
const char *cgroup_name(const Cgroup *cgroup);
bool cgroup_is_v1(const Cgroup *cgroup);
/* Makes it its parent. False at the top of what is mounted, which may be a container's cgroup. */
bool cgroup_ascend(Cgroup *cgroup);

/* The text of one of its files, stripped of outer white space. Or NULL. */
char *cgroup_read(const Cgroup *cgroup, const char *file);
/* For a file that is read often. Or -1. */
int cgroup_open(const Cgroup *cgroup, const char *file);
/* Reads @fd afresh, for the number after @key on a `key value` line. False if there is none. */
bool cgroup_read_count(int fd, const char *key, uint64_t *count);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cgroup, cgroup_free)
