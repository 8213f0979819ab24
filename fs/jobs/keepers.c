#include "fs/jobs/keepers.h"

#include <errno.h>
#include <unistd.h>

#include "fs/worker/spawn.h"
#include "util/error.h"
#include "util/io.h"

struct lent_keeper {
	/* Of the keeper and its supervisor. */
	unsigned alive;
};

static bool may_isolate(const DaemonState *daemon, uid_t uid)
{
	return uid == 0 || !daemon->shared || daemon->config->isolate;
}

bool keepers_check(const DaemonState *daemon, uid_t uid, ResourceNeeds needs, GError **error)
{
	g_autoptr(GError) cause = NULL;

	return keeper_check(needs, may_isolate(daemon, uid), &cause) ||
	       fail(error, EPERM, "%s", cause->message);
}

static bool start(const char *role, int fd, const WorkerEvents *events, void *data)
{
	return worker_start(role, &(Identity){ .uid = geteuid(), .gid = getegid() },
			    &(RunDescriptors){ -1, -1, fd }, events, data, NULL);
}

/* The keeper may have been killed. Another one, with no socket, only undoes what is left. */
void keepers_release(LentKeeper *keeper)
{
	if (--keeper->alive > 0)
		return;
	g_free(keeper);
	start("keep", -1, NULL, NULL);
}

static void on_gone(void *keeper, G_GNUC_UNUSED const char *how)
{
	keepers_release(keeper);
}

LentKeeper *keepers_start(const DaemonState *daemon, uid_t uid, int *fd)
{
	static const WorkerEvents events = { .gone = on_gone };
	LentKeeper *keeper = g_new(LentKeeper, 1);
	int ends[2] = { -1, -1 };

	/* If it does not start, the supervisor finds the socket closed, and fails the run. */
	keeper->alive = 1 + (keeper_make_sockets(ends) &&
			     start(may_isolate(daemon, uid) ? "keep-isolate" : "keep", ends[0],
				   &events, keeper));
	close_if_open(&ends[0]);
	*fd = ends[1];
	return keeper;
}
