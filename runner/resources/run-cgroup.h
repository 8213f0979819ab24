/*
 * The cgroup v2 that a run with limits gets, below the cgroup that perfmnt was started in:
 *
 *   BASE/perfmnt-others/             BASE's processes, as a cgroup with controllers can hold none
 *   BASE/perfmnt-run.ID/             Delegated to the run's user. Locked for as long as it is in
 * use BASE/perfmnt-run.ID/supervisor/  The supervisor, its launchers, hooks, loads and services
 *   BASE/perfmnt-run.ID/N/           The command of iteration N
 *
 * The last run to end leaves BASE as it was.
 */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <sys/socket.h>

/* Whether this process could make one, with the cpu controller if @cpu. Changes nothing. */
bool run_cgroup_check(bool cpu, GError **error);
/* Makes one, and moves @supervisor into it. Gives its path, with *@lock_fd set; or NULL. */
char *run_cgroup_create(bool cpu, const struct ucred *supervisor, int *lock_fd, GError **error);
/* While the result is open, that cgroup is in use. -1 with errno set. */
int run_cgroup_lock(const char *path);
/* Removes the one at @path, which may be NULL, and any that is no longer in use. */
void run_cgroup_remove(const char *path);
