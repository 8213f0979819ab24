/*
 * A freeze of perfmnt's cgroup, as by `docker pause`. It sends no signal, but v2 flags the file
 * cgroup.events as changed. Under v1 only a waiting launcher notices: see launcher/main.c.
 */
#include <poll.h>
#include <unistd.h>

#include "runner/checks/check.h"
#include "util/cgroup.h"
#include "util/error.h"
#include "util/io.h"

static void *freezer_open(const RunContext *context G_GNUC_UNUSED, const Plan *plan G_GNUC_UNUSED)
{
	g_autoptr(Cgroup) cgroup = cgroup_of(getpid(), NULL);
	struct pollfd events = { cgroup ? cgroup_open(cgroup, "cgroup.events") : -1, POLLPRI, 0 };
	uint64_t frozen;

	if (events.fd >= 0 && cgroup_read_count(events.fd, "frozen", &frozen))
		return g_memdup2(&events, sizeof(events));
	close_if_open(&events.fd);
	return NULL;
}

/* The file's other line cannot change while perfmnt is in the cgroup. Reading clears the flag. */
static bool has_been_frozen(struct pollfd *events)
{
	uint64_t frozen;

	return poll(events, 1, 0) > 0 && cgroup_read_count(events->fd, "frozen", &frozen);
}

static void freezer_begin(void *state, const CheckSubject *subject G_GNUC_UNUSED)
{
	has_been_frozen(state);
}

static bool freezer_end(void *state, const CheckSubject *subject G_GNUC_UNUSED, GError **error)
{
	return !has_been_frozen(state) ||
	       fail(error, EDISTURBED, "the run was paused, as its cgroup was frozen");
}

static void freezer_close(void *state)
{
	close_if_open(&((struct pollfd *)state)->fd);
	g_free(state);
}

const Check freezer_check = {
	.open = freezer_open,
	.begin = freezer_begin,
	.end = freezer_end,
	.close = freezer_close,
};
