#include "collectors/tenancy/bpf/session.h"

#include <errno.h>
#include <glib-unix.h>
#include <linux/capability.h>
#include <poll.h>
#include <sys/socket.h>

#include "collectors/tenancy/bpf/program.h"
#include "util/error.h"
#include "util/io.h"
#include "util/proc.h"

#define BROKER_TIMEOUT_MS 20000

static struct {
	struct {
		BpfReceive *receive;
		void *data;
	} trees[BPF_TREES_MAX], waits;
	unsigned tree_count;
	/* Without a broker. */
	BpfProgram *program;

	bool has_broker;
	/* -1 once the broker has gone. */
	int broker_fd;
	unsigned source;
	_Alignas(BpfMessage) char inbox[2 * BPF_PAYLOAD_BYTES_MAX];
	BpfMessage reply;
	size_t inbox_bytes;
	bool has_reply;
} session;

static void dispatch(G_GNUC_UNUSED void *data, const BpfMessage *message)
{
	bool of_thread = message->kind == BPF_MESSAGE_THREAD;
	bool for_all = of_thread && message->thread.kind == REPORT_OTHER_WORK;
	unsigned owner = of_thread ? message->thread.thread.tree : message->count.tree;

	if (message->kind == BPF_MESSAGE_REPLY) {
		session.reply = *message;
		session.has_reply = true;
		return;
	}
	if (message->kind == BPF_MESSAGE_WAITS) {
		session.waits.receive(session.waits.data, message);
		return;
	}
	for (unsigned tree = 0; tree < BPF_TREES_MAX; tree++)
		if (session.trees[tree].receive && (for_all || tree == owner))
			session.trees[tree].receive(session.trees[tree].data, message);
}

static void drop_broker(void)
{
	g_clear_handle_id(&session.source, g_source_remove);
	close_if_open(&session.broker_fd);
}

static void receive_from_broker(void)
{
	ssize_t size = recv(session.broker_fd, session.inbox + session.inbox_bytes,
			    sizeof(session.inbox) - session.inbox_bytes, MSG_DONTWAIT);

	if (size == 0 || (size < 0 && errno != EAGAIN))
		drop_broker();
	session.inbox_bytes += MAX(size, 0);

	size_t used = 0;
	while (session.inbox_bytes - used >= sizeof(BpfMessage)) {
		const BpfMessage *message = (const void *)(session.inbox + used);

		if (session.inbox_bytes - used < sizeof(*message) + message->payload_bytes)
			break;
		dispatch(NULL, message);
		used += sizeof(*message) + message->payload_bytes;
	}
	session.inbox_bytes -= used;
	memmove(session.inbox, session.inbox + used, session.inbox_bytes);
}

static gboolean on_readable(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition,
			    G_GNUC_UNUSED void *data)
{
	receive_from_broker();
	return G_SOURCE_CONTINUE;
}

static bool ask_broker(const BpfRequest *request, uint64_t *value, GError **error)
{
	struct pollfd readable = { .fd = session.broker_fd, .events = POLLIN };

	session.has_reply = false;
	if (send(session.broker_fd, request, sizeof(*request), MSG_NOSIGNAL) != sizeof(*request))
		drop_broker();
	while (!session.has_reply && session.broker_fd >= 0) {
		if (poll(&readable, 1, BROKER_TIMEOUT_MS) == 0)
			drop_broker();
		else
			receive_from_broker();
	}
	if (!session.has_reply)
		return fail(error, ECHILD,
			    "the daemon's BPF worker was killed, or does not answer");
	*value = session.reply.reply.value;
	return session.reply.reply.errnum == 0 ||
	       fail(error, session.reply.reply.errnum, "%s", session.reply.reply.clause);
}

bool session_request(const BpfRequest *request, uint64_t *value, GError **error)
{
	uint64_t unused;

	return session.has_broker
		       ? ask_broker(request, value ? value : &unused, error)
		       : program_handle(session.program, request, value ? value : &unused, error);
}

void session_use_broker(int fd)
{
	session.has_broker = true;
	session.broker_fd = fd;
	session.source = g_unix_fd_add(fd, G_IO_IN, on_readable, NULL);
}

/* Capabilities within a user namespace do not count. Only the first one maps every uid. */
static bool has_capabilities(void)
{
	const uint64_t admin = 1ULL << CAP_SYS_ADMIN, pair = 1ULL << CAP_BPF | 1ULL << CAP_PERFMON;
	g_autofree char *status = io_read_value("/proc/self/status");
	g_autofree char *text = status ? proc_status_field(status, "CapEff") : NULL;
	g_autofree char *uids = io_read_value("/proc/self/uid_map");
	uint64_t held = text ? g_ascii_strtoull(text, NULL, 16) : 0;

	return ((held & admin) || (held & pair) == pair) &&
	       (!uids || g_str_has_suffix(uids, " 4294967295"));
}

bool session_has_rights(void)
{
	return session.has_broker || has_capabilities();
}

static void free_unused_program(void)
{
	if (session.tree_count == 0 && !session.waits.receive)
		g_clear_pointer(&session.program, program_free);
}

/* For a request that loads a program. */
static bool load(const BpfRequest *request, GError **error)
{
	if (!session_has_rights())
		return fail(error, EPERM,
			    "it needs root, or CAP_BPF and CAP_PERFMON, or a mount made by root");
	if (!session.has_broker && !session.program)
		session.program = program_new((Viewer){ 0 }, dispatch, NULL);
	if (session_request(request, NULL, error))
		return true;
	free_unused_program();
	return false;
}

int session_open_tree(bool attaches, BpfReceive *receive, void *data, GError **error)
{
	BpfRequest request = { .kind = BPF_REQUEST_LOAD, .attaches = attaches };
	int tree = 0;

	if (session.tree_count == BPF_TREES_MAX) {
		fail(error, EFBIG, "it watches at most %d commands at once", BPF_TREES_MAX);
		return -1;
	}
	cpu_list_get_affinity(&request.cpus, 0);
	if (session.tree_count == 0 && !load(&request, error))
		return -1;
	while (session.trees[tree].receive)
		tree++;
	session.trees[tree].receive = receive;
	session.trees[tree].data = data;
	session.tree_count++;
	return tree;
}

void session_close_tree(unsigned tree)
{
	session.trees[tree].receive = NULL;
	if (--session.tree_count > 0)
		return;
	session_request(&(BpfRequest){ .kind = BPF_REQUEST_UNLOAD }, NULL, NULL);
	free_unused_program();
}

bool session_start_waits(const BpfRequest *request, BpfReceive *receive, void *data, GError **error)
{
	if (!load(request, error))
		return false;
	session.waits.receive = receive;
	session.waits.data = data;
	return true;
}

void session_stop_waits(void)
{
	session_request(&(BpfRequest){ .kind = BPF_REQUEST_WAITS_STOP }, NULL, NULL);
	session.waits.receive = NULL;
	free_unused_program();
}
