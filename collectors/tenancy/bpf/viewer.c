#include "collectors/tenancy/bpf/viewer.h"

#include <errno.h>
#include <unistd.h>

#include "collectors/perf/perf-event.h"
#include "util/error.h"
#include "util/io.h"
#include "util/proc.h"

/* An effective uid other than root's also takes away the effective capabilities. */
static bool become(Viewer viewer)
{
	return setegid(viewer.gid) == 0 && seteuid(viewer.uid) == 0;
}

static void become_root_again(void)
{
	if (seteuid(0) < 0 || setegid(getgid()) < 0)
		g_error("cannot regain root's ids: %s", g_strerror(errno));
}

/* The kernel guards these links by the rule that guards perf events. An exited thread has none. */
static int inspect(pid_t pid)
{
	g_autoptr(GArray) tids = proc_list_threads(pid);
	char target[64];

	for (unsigned i = 0; i < tids->len; i++) {
		g_autofree char *link = g_strdup_printf("/proc/%d/task/%d/ns/pid", pid,
							g_array_index(tids, pid_t, i));

		if (readlink(link, target, sizeof(target)) >= 0)
			return 0;
		if (errno != ENOENT && errno != ESRCH)
			return EACCES;
	}
	return ESRCH;
}

bool viewer_may_watch(Viewer viewer, pid_t pid, GError **error)
{
	if (viewer.uid == 0)
		return true;

	int errnum = become(viewer) ? inspect(pid) : EACCES;
	become_root_again();
	return errnum == 0 || fail(error, errnum, "process %d is not this user's to watch", pid);
}

bool viewer_may_count(Viewer viewer, struct perf_event_attr attr, int cpu, GError **error)
{
	if (viewer.uid == 0)
		return true;
	attr.disabled = 1;

	auto_close int fd = become(viewer) ? perf_event_open_fd(&attr, 0, cpu) : -1;
	become_root_again();
	return fd >= 0 || fail(error, EACCES, "this user may not count that event");
}
