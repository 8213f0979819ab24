/*
 * Every command of a run has PERFMNT_SUPERVISOR in its environment, and while the run lives it is
 * a descendant of that process, because the supervisor and its launchers are subreapers. A
 * process that has the variable and no such ancestor has outlived its run.
 */
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/server/server.h"
#include "util/clock.h"
#include "util/io.h"
#include "util/proc.h"

#define NAMED_MAX 5
#define ENVIRON_BYTES_MAX (4 << 20)
/* Pids may be reused while the chain is followed. */
#define ANCESTORS_MAX 1000
#define PATIENCE_NS (10 * NS_PER_S)

/* NULL if it has none, or if it is not this user's to look into. @prefix ends with "=". */
static char *variable_of(pid_t pid, const char *prefix)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid);
	g_autoptr(GString) env = io_read_at(AT_FDCWD, path, ENVIRON_BYTES_MAX, NULL);

	for (size_t at = 0; env && at < env->len; at += strlen(env->str + at) + 1)
		if (g_str_has_prefix(env->str + at, prefix))
			return g_strdup(env->str + at + strlen(prefix));
	return NULL;
}

/* As it knows itself: the run may be in a container. */
static pid_t innermost_pid(pid_t pid)
{
	g_autofree char *status = io_read_value("/proc/%d/status", pid);
	g_autofree char *pids = status ? proc_status_field(status, "NSpid") : NULL;
	const char *last = pids ? strrchr(pids, '\t') : NULL;

	return last ? (pid_t)g_ascii_strtoll(last, NULL, 10) : pid;
}

/* In doubt, as when an ancestor has just gone or is hidden, it has not. */
static bool has_outlived(pid_t pid, pid_t supervisor)
{
	ProcStat stat;

	for (int i = 0; i < ANCESTORS_MAX && proc_read_stat(pid, pid, &stat); i++) {
		pid = stat.parent;
		if (pid == 0)
			return true;
		if (pid == supervisor || innermost_pid(pid) == supervisor)
			return false;
	}
	return false;
}

static bool is_leftover(pid_t pid)
{
	g_autofree char *text = variable_of(pid, "PERFMNT_SUPERVISOR=");
	pid_t supervisor = text ? (pid_t)g_ascii_strtoll(text, NULL, 10) : 0;

	return supervisor > 0 && pid != getpid() && has_outlived(pid, supervisor);
}

void leftovers_warn(const RunContext *context, const Settings *settings)
{
	if (settings_only_observe(settings))
		return;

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
		warnings_add(record_warnings(context->record), "earlier-benchmark", 0,
			     "a process from an earlier benchmark is still running, and may hold "
			     "CPU time, memory or a port: %s; end it and run again",
			     names->str);
}

/* By its PERFMNT_FILES, which lies in the directory of its run, under whatever name. */
static bool belongs_to(pid_t pid, const struct stat *run)
{
	g_autofree char *path = variable_of(pid, "PERFMNT_FILES=");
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
	/* One look can miss a process that is being forked, or is in the middle of an exec. */
	for (unsigned clean_looks = 0; clean_looks < 2 && clock_now_ns() < deadline_ns;) {
		clean_looks = kill_leftovers(&run) ? 0 : clean_looks + 1;
		g_usleep(10000);
	}
}
