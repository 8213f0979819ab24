/*
 * Every command of a run has PERFMNT_SUPERVISOR in its environment, and while the run lives it is
 * a descendant of that process, because the supervisor and its launchers are subreapers. A
 * process that has the variable and no such ancestor has outlived its run.
 */
#include "runner/leftovers.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/proc-view.h"
#include "util/proc.h"

#define NAMED_MAX 5
/* Pids may be reused while the chain is followed. */
#define ANCESTORS_MAX 1000
#define PATIENCE_NS (10 * NS_PER_S)

/* NULL if it has none, or if this user may not read its environment. */
static char *variable_of(pid_t pid, const char *name)
{
	g_auto(GStrv) env = proc_view_environment(pid);

	return g_strdup(g_environ_getenv(env, name));
}

/* False in doubt, as when an ancestor has just exited or is hidden. */
static bool has_outlived(pid_t pid, pid_t supervisor)
{
	ProcStat stat;
	pid_t own_pid;
	uid_t uid;

	for (int i = 0; i < ANCESTORS_MAX && proc_read_stat(pid, pid, &stat); i++) {
		pid = stat.parent;
		if (pid == 0)
			return true;
		/* The variable holds a pid of the run's own namespace, which may be a container's.
		 */
		if (pid == supervisor ||
		    (proc_view_identity(pid, &own_pid, &uid) && own_pid == supervisor))
			return false;
	}
	return false;
}

static bool is_leftover(pid_t pid)
{
	g_autofree char *text = variable_of(pid, "PERFMNT_SUPERVISOR");
	pid_t supervisor = text ? (pid_t)g_ascii_strtoll(text, NULL, 10) : 0;

	return supervisor > 0 && pid != getpid() && has_outlived(pid, supervisor);
}

void leftovers_warn(Warnings *warnings)
{
	g_autoptr(GArray) pids = proc_list_processes();
	g_autoptr(GString) names = g_string_new(NULL);
	unsigned count = 0;

	for (unsigned i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		ProcStat stat;

		if (!is_leftover(pid) || !proc_read_stat(pid, pid, &stat))
			continue;
		if (count++ < NAMED_MAX)
			g_string_append_printf(names, "%s%s (pid %d)", names->len ? ", " : "",
					       stat.name, pid);
	}
	if (count > NAMED_MAX)
		g_string_append_printf(names, " and %u more", count - NAMED_MAX);
	if (count > 0)
		warnings_add(warnings, "earlier-benchmark", 0,
			     "a process from an earlier benchmark is still running, and may hold "
			     "CPU time, memory or a port: %s; end it and run again",
			     names->str);
}

/* Its PERFMNT_FILES lies in the directory of its run, which may be known by another path. */
static bool belongs_to(pid_t pid, const struct stat *run)
{
	g_autofree char *path = variable_of(pid, "PERFMNT_FILES");
	struct stat dir;

	for (char *slash; path && (slash = strrchr(path, '/'));) {
		*slash = '\0';
		if (stat(path, &dir) == 0 && dir.st_dev == run->st_dev && dir.st_ino == run->st_ino)
			return true;
	}
	return false;
}

static bool kill_leftovers(const struct stat *run)
{
	g_autoptr(GArray) pids = proc_list_processes();
	bool any = false;

	for (unsigned i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);

		if (!is_leftover(pid) || !belongs_to(pid, run))
			continue;

		/* Its descendants may have dropped their environment. */
		g_autoptr(GArray) tree = g_array_prepend_val(proc_list_descendants(pid), pid);
		for (unsigned j = 0; j < tree->len; j++)
			any |= kill(g_array_index(tree, pid_t, j), SIGKILL) == 0;
	}
	return any;
}

void leftovers_end(int run_dir_fd)
{
	uint64_t deadline_ns = clock_now_ns() + PATIENCE_NS;
	struct stat run;

	/* A run that was still queued has started nothing. */
	if (faccessat(run_dir_fd, "tables", F_OK, 0) < 0 || fstat(run_dir_fd, &run) < 0)
		return;
	/* One scan can miss a process that is being forked, or is in the middle of an exec. */
	for (unsigned clean_scans = 0; clean_scans < 2 && clock_now_ns() < deadline_ns;) {
		clean_scans = kill_leftovers(&run) ? 0 : clean_scans + 1;
		g_usleep(10000);
	}
}
