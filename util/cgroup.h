/* The cgroup that a process is in, and its files. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Holds the processes of its parent while a run has limits: see runner/resources/run-cgroup.h. */
#define CGROUP_OTHERS "perfmnt-others"

typedef struct cgroup Cgroup;

/*
 * In the v1 hierarchy that has @controller, or else in that of v2, which is also what a NULL
 * @controller asks for. NULL if it is not mounted where this process can see it. For a process in
 * CGROUP_OTHERS it is the parent of that.
 */
Cgroup *cgroup_of(pid_t pid, const char *controller);
/* Accepts NULL. */
void cgroup_free(Cgroup *cgroup);
/* As /proc/PID/cgroup spells it. Borrowed, until the next cgroup_ascend(). */
const char *cgroup_name(const Cgroup *cgroup);
bool cgroup_is_v1(const Cgroup *cgroup);
/* Makes it its parent. False at the top of what is mounted, which may be a container's cgroup. */
bool cgroup_ascend(Cgroup *cgroup);

/* The path of one of its files, or with NULL of its directory. The caller owns it. */
char *cgroup_path(const Cgroup *cgroup, const char *file);
/* The text of one of its files, stripped of outer white space. Or NULL. */
char *cgroup_read(const Cgroup *cgroup, const char *file);
/* For a file that is read often. Or -1. */
int cgroup_open(const Cgroup *cgroup, const char *file);
/* Reads @fd afresh, for the number after @key on a `key value` line. False if there is none. */
bool cgroup_read_count(int fd, const char *key, uint64_t *count);

/* These take the path of a cgroup's directory. */
bool cgroup_read_count_at(const char *dir, const char *file, const char *key, uint64_t *count);
bool cgroup_write(const char *dir, const char *file, const char *value, GError **error);
/* Kills its processes, and removes it with the cgroups below it. Gives up after ten seconds. */
bool cgroup_remove(const char *dir);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cgroup, cgroup_free)
