/*
 * Every command of a run has PERFMNT_SUPERVISOR in its environment, and while the run lives it is
 * a descendant of that process, because the supervisor and its launchers are subreapers. A
 * process that has the variable and no such ancestor has outlived its run.
 */
#include <string.h>
#include <unistd.h>

#include "runner/server/server.h"
#include "util/io.h"
#include "util/proc.h"

#define NAMED_MAX 5
#define ENVIRON_BYTES_MAX (4 << 20)
/* Pids may be reused while the chain is followed. */
#define ANCESTORS_MAX 1000

/* 0 if no run started it, or if it is not this user's to look into. */
static pid_t supervisor_of(pid_t pid)
{
	static const char prefix[] = "PERFMNT_SUPERVISOR=";
	g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid);
	g_autoptr(GString) env = io_read_at(AT_FDCWD, path, ENVIRON_BYTES_MAX, NULL);

	for (size_t at = 0; env && at < env->len; at += strlen(env->str + at) + 1)
		if (g_str_has_prefix(env->str + at, prefix))
			return (pid_t)g_ascii_strtoll(env->str + at + strlen(prefix), NULL, 10);
	return 0;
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

void leftovers_warn(const RunContext *context, const Settings *settings)
{
	if (settings_only_observe(settings))
		return;

	g_autoptr(GArray) pids = proc_list_processes();
	g_autoptr(GString) names = g_string_new(NULL);
	unsigned count = 0;

	for (unsigned i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i), supervisor = supervisor_of(pid);
		ProcStat stat;

		if (supervisor <= 0 || pid == getpid() || !has_outlived(pid, supervisor) ||
		    !proc_read_stat(pid, pid, &stat))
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
