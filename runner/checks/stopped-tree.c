/*
 * Only a parent is told that its child has stopped, and nobody that a cgroup of the command's own
 * is frozen. So the rest of the run's processes are polled, unless nothing at all is to be.
 */
#include <string.h>
#include <unistd.h>

#include "runner/checks/check.h"
#include "util/cgroup.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"
#include "util/proc.h"

#define LOOK_EVERY_MS 250
#define SHORTEST_NS (50 * NS_PER_MS)
/* With very many processes, looking takes no more than this share of one CPU. */
#define LOOK_SHARE 200

typedef struct {
	ProcessTree *process_tree;
	char *own_cgroups;
	unsigned timer;
	/* 0 between watches. */
	uint64_t begun_ns;
	/* The name of a process that was seen so during this watch, or empty. */
	char stopped[16], frozen[16];
} TreePoller;

static bool is_frozen(const TreePoller *poller, pid_t pid)
{
	g_autofree char *cgroups = io_read_value("/proc/%d/cgroup", pid);

	if (!cgroups || g_strcmp0(cgroups, poller->own_cgroups) == 0)
		return false;

	g_autoptr(Cgroup) v1 = cgroup_of(pid, "freezer"), v2 = cgroup_of(pid, NULL);
	g_autofree char *state = v1 ? cgroup_read(v1, "freezer.state") : NULL;
	g_autofree char *events = v2 ? cgroup_read(v2, "cgroup.events") : NULL;
	return g_strcmp0(state, "FROZEN") == 0 || (events && strstr(events, "frozen 1"));
}

static void look_below(TreePoller *poller, pid_t root)
{
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));

	g_array_append_val(pids, root);
	process_tree_add_descendants(poller->process_tree, pids, NULL);
	for (unsigned i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		ProcStat stat;

		if (!proc_read_stat(pid, pid, &stat) || stat.state == 'R')
			continue;
		if (stat.state == 'T')
			g_strlcpy(poller->stopped, stat.name, sizeof(poller->stopped));
		else if (is_frozen(poller, pid))
			g_strlcpy(poller->frozen, stat.name, sizeof(poller->frozen));
	}
}

static gboolean on_timer(void *data)
{
	TreePoller *poller = data;
	uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

	/* Short commands are spared the look, and one that is held up is not short for long. */
	if (poller->begun_ns && clock_now_ns() - poller->begun_ns > SHORTEST_NS)
		look_below(poller, getpid());

	uint64_t took_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	poller->timer = g_timeout_add(MAX(LOOK_EVERY_MS, took_ns * LOOK_SHARE / NS_PER_MS),
				      on_timer, poller);
	return G_SOURCE_REMOVE;
}

static void *poller_open(const RunContext *context G_GNUC_UNUSED, const Plan *plan)
{
	if (settings_only_observe(plan_settings(plan)) || !plan_settings(plan)->collect)
		return NULL;

	TreePoller *poller = g_new0(TreePoller, 1);
	poller->process_tree = process_tree_new();
	poller->own_cgroups = io_read_value("/proc/self/cgroup");
	poller->timer = g_timeout_add(LOOK_EVERY_MS, on_timer, poller);
	return poller;
}

static void poller_begin(void *state, const CheckSubject *subject G_GNUC_UNUSED)
{
	TreePoller *poller = state;

	poller->begun_ns = clock_now_ns();
	*poller->stopped = *poller->frozen = '\0';
}

static bool poller_end(void *state, const CheckSubject *subject, GError **error)
{
	TreePoller *poller = state;

	poller->begun_ns = 0;
	/* The command may have stopped it on purpose, so the sample stays. */
	if (*poller->stopped && error)
		iteration_warn(
			subject->it, "stopped process",
			"\"%s\", a process of the run, was stopped by a signal, and the times "
			"include any wait for it; unless that is meant, run again",
			poller->stopped);
	return !*poller->frozen ||
	       fail(error, EDISTURBED, "\"%s\" was paused, as its cgroup was frozen",
		    poller->frozen);
}

static void poller_close(void *state)
{
	TreePoller *poller = state;

	g_source_remove(poller->timer);
	process_tree_free(poller->process_tree);
	g_free(poller->own_cgroups);
	g_free(poller);
}

const Check stopped_tree_check = {
	.open = poller_open,
	.begin = poller_begin,
	.end = poller_end,
	.close = poller_close,
};
