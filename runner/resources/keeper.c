#include "runner/resources/keeper.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "runner/resources/isolate.h"
#include "runner/resources/run-cgroup.h"
#include "util/error.h"
#include "util/io.h"

#define LOCK_RETRY_MS 100

typedef struct {
	KeeperRequest request;
	/* As the kernel vouches for it. */
	struct ucred supervisor;
	KeeperReply reply;
	int journal_fd, cgroup_fd;
} Keeper;

bool keeper_check(ResourceNeeds needs, bool may_isolate, GError **error)
{
	if ((needs & RESOURCE_CGROUP) &&
	    !run_cgroup_check(needs & RESOURCE_CPU_CONTROLLER, error)) {
		g_prefix_error(error, "\"%s\" cannot be set: ",
			       needs & RESOURCE_CPU_CONTROLLER ? "cpu-limit" : "memory-limit");
		return false;
	}
	if (!(needs & RESOURCE_ISOLATION))
		return true;
	if (!may_isolate)
		return fail(error, EPERM,
			    "\"isolate\" is not allowed on this shared mount; its administrator "
			    "can set `isolate = yes` under [access] in perfmnt.conf");
	if (isolate_check(error))
		return true;
	g_prefix_error(error, "\"isolate\" cannot be used: ");
	return false;
}

bool keeper_make_sockets(int ends[2])
{
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return false;
	setsockopt(ends[0], SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int));
	return true;
}

static bool receive_request(Keeper *keeper)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(struct ucred))];
	} control = { .room = { 0 } };
	struct iovec part = { &keeper->request, sizeof(keeper->request) };
	struct msghdr message = { .msg_iov = &part,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };

	if (TEMP_FAILURE_RETRY(recvmsg(KEEPER_FD, &message, 0)) != sizeof(keeper->request) ||
	    control.header.cmsg_type != SCM_CREDENTIALS)
		return false;
	memcpy(&keeper->supervisor, CMSG_DATA(&control.header), sizeof(keeper->supervisor));
	return true;
}

/* A second request counts as the end too. @timeout_ms is -1 for none. */
static bool run_has_ended(int timeout_ms)
{
	return TEMP_FAILURE_RETRY(poll(&(struct pollfd){ KEEPER_FD, POLLIN, 0 }, 1, timeout_ms)) !=
	       0;
}

static bool isolate(Keeper *keeper, GError **error)
{
	g_autoptr(GString) stuck = g_string_new(NULL);
	CpuList rest = isolate_rest(&keeper->request.cpus);

	if (cpu_list_is_empty(&rest))
		return fail(error, EINVAL,
			    "\"isolate\" leaves no CPU to other programs; choose fewer `cpus`");
	while ((keeper->journal_fd = isolate_lock(error)) < 0) {
		if ((*error)->code != EWOULDBLOCK || run_has_ended(LOCK_RETRY_MS))
			return false;
		g_clear_error(error);
	}
	if (!isolate_begin(keeper->journal_fd, &keeper->request.cpus, keeper->supervisor.pid, stuck,
			   error))
		return false;
	g_strlcpy(keeper->reply.stuck, stuck->str, sizeof(keeper->reply.stuck));
	return true;
}

static bool provide(Keeper *keeper, bool may_isolate, GError **error)
{
	ResourceNeeds needs = keeper->request.needs;

	if (!keeper_check(needs, may_isolate, error) ||
	    ((needs & RESOURCE_ISOLATION) && !isolate(keeper, error)))
		return false;
	if (!(needs & RESOURCE_CGROUP))
		return true;

	g_autofree char *path = run_cgroup_create(needs & RESOURCE_CPU_CONTROLLER,
						  &keeper->supervisor, &keeper->cgroup_fd, error);
	g_strlcpy(keeper->reply.text, path ? path : "", sizeof(keeper->reply.text));
	return path != NULL;
}

void keeper_serve(bool may_isolate)
{
	Keeper keeper = { .journal_fd = -1, .cgroup_fd = -1 };
	g_autoptr(GError) error = NULL;
	sigset_t signals;

	/* What ends the supervisor, such as Ctrl-C or `killall perfmnt`, must spare it. */
	sigfillset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	prctl(PR_SET_NAME, "perfmnt-keeper");
	setsid();

	if (receive_request(&keeper)) {
		if (!provide(&keeper, may_isolate, &error)) {
			keeper.reply.errnum = error->code;
			g_strlcpy(keeper.reply.text, error->message, sizeof(keeper.reply.text));
		}
		send(KEEPER_FD, &keeper.reply, sizeof(keeper.reply), MSG_NOSIGNAL);
		run_has_ended(-1);
	}
	close_if_open(&keeper.journal_fd);
	close_if_open(&keeper.cgroup_fd);
	keeper_recover(*keeper.reply.text && !error ? keeper.reply.text : NULL);
}

void keeper_recover(const char *cgroup)
{
	isolate_undo();
	run_cgroup_remove(cgroup);
}
