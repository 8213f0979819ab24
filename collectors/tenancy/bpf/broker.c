#include "collectors/tenancy/bpf/broker.h"

#include <glib-unix.h>
#include <sys/socket.h>

#include "collectors/tenancy/bpf/program.h"
#include "util/io.h"

#define UNSENT_BYTES_MAX (64 << 10)

typedef struct {
	int fd;
	BpfProgram *program;
	GByteArray *unsent;
	bool *over;
} Broker;

/* This blocks while the supervisor does not read, which holds up only that one run. */
static void flush(Broker *broker)
{
	*broker->over |= !io_write_all(broker->fd, broker->unsent->data, broker->unsent->len);
	g_byte_array_set_size(broker->unsent, 0);
}

static void forward(void *data, const BpfMessage *message)
{
	Broker *broker = data;

	g_byte_array_append(broker->unsent, (const void *)message,
			    sizeof(*message) + message->payload_bytes);
	if (broker->unsent->len >= UNSENT_BYTES_MAX)
		flush(broker);
}

static gboolean on_request(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
	g_autoptr(GError) error = NULL;
	Broker *broker = data;
	BpfRequest request;
	BpfMessage reply;

	if (recv(fd, &request, sizeof(request), MSG_WAITALL) != sizeof(request)) {
		*broker->over = true;
		return G_SOURCE_CONTINUE;
	}
	/* Like the supervisor, it keeps off the measured CPUs. */
	if (request.kind == BPF_REQUEST_LOAD)
		cpu_list_set_affinity(&request.cpus, 0);
	memset(&reply, 0, sizeof(reply));
	reply.kind = BPF_MESSAGE_REPLY;
	if (!program_handle(broker->program, &request, &reply.reply.value, &error)) {
		reply.reply.errnum = error->code;
		g_strlcpy(reply.reply.clause, error->message, sizeof(reply.reply.clause));
	}
	forward(broker, &reply);
	return G_SOURCE_CONTINUE;
}

void broker_serve(int fd, Viewer viewer, bool *over)
{
	Broker broker = { .fd = fd, .unsent = g_byte_array_new(), .over = over };
	unsigned source = g_unix_fd_add(fd, G_IO_IN, on_request, &broker);

	broker.program = program_new(viewer, forward, &broker);
	while (!*over) {
		g_main_context_iteration(NULL, TRUE);
		flush(&broker);
	}
	g_source_remove(source);
	program_free(broker.program);
	g_byte_array_unref(broker.unsent);
}
