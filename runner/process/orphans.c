#include "runner/process/orphans.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/proc.h"

#define PATIENCE_NS (30 * NS_PER_S)

GArray *orphans_adopt(void)
{
	siginfo_t child;

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	/* A shell hands its children over when it execs, as with `perfmnt run <(...)`. */
	if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0)
		return proc_list_descendants(getpid());
	return g_array_new(FALSE, FALSE, sizeof(pid_t));
}

static bool holds(const GArray *pids, pid_t pid)
{
	for (unsigned i = 0; i < pids->len; i++)
		if (g_array_index(pids, pid_t, i) == pid)
			return true;
	return false;
}

/* Only a child's pid is sure to stay its own, so the tree is taken a level at a time. */
static bool kill_children(const GArray *inherited)
{
	g_autoptr(GArray) pids = proc_list_descendants(getpid());
	bool any = false;

	for (unsigned i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		pid_t reaped = holds(inherited, pid) ? -1 : waitpid(pid, NULL, WNOHANG);

		any |= reaped > 0 || (reaped == 0 && kill(pid, SIGKILL) == 0);
	}
	return any;
}

void orphans_kill(const GArray *inherited)
{
	uint64_t deadline_ns = clock_now_ns() + PATIENCE_NS;

	while (kill_children(inherited) && clock_now_ns() < deadline_ns)
		g_usleep(2000);
}
