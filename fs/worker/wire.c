#include "fs/worker/wire.h"

#include <errno.h>
#include <glib-unix.h>
#include <poll.h>
#include <stdint.h>
#include <sys/socket.h>

#include "util/io.h"

typedef struct {
	uint32_t kind, size;
} WireHeader;

struct wire {
	int fd;
	const WireEvents *events;
	void *data;
	unsigned read_source, write_source;
	/* The message that is arriving, and how much of it has, the header included. */
	WireHeader header;
	char *body;
	size_t received;
	/* NULL while nothing waits to be sent. */
	GByteArray *unsent;
	size_t sent;
};

static const char *const types[WIRE_KIND_COUNT] = {
	[WIRE_WRITER] = "(iay)",
	[WIRE_FEED] = "ay",
	[WIRE_CHECK] = "()",
	[WIRE_ORIGIN] = WIRE_ORIGIN_TYPE,
	[WIRE_CHECKED] = "(iayayuayaytu)",
	[WIRE_START] = ("(ayayxay" WIRE_ORIGIN_TYPE ")"),
	[WIRE_END] = "u",
	[WIRE_ASK] = "u",
	[WIRE_VIEWS] = "(ua(ayay))",
	[WIRE_RECOVER] = "(uay)",
	[WIRE_ENDED] = "ay",
	[WIRE_TEXT] = "ay",
	[WIRE_VIEWER] = "(uu)",
	[WIRE_HISTORY] = "(ayayay)",
};

static void drop_unsent(Wire *wire)
{
	g_clear_handle_id(&wire->write_source, g_source_remove);
	g_clear_pointer(&wire->unsent, g_byte_array_unref);
	wire->sent = 0;
}

static void shut(Wire *wire)
{
	drop_unsent(wire);
	g_clear_handle_id(&wire->read_source, g_source_remove);
	g_clear_pointer(&wire->body, g_free);
	close_if_open(&wire->fd);
}

static bool hang_up(Wire *wire)
{
	shut(wire);
	if (wire->events->closed)
		wire->events->closed(wire->data);
	return false;
}

static void deliver(Wire *wire)
{
	WireKind kind = wire->header.kind;
	char *bytes = g_steal_pointer(&wire->body);
	g_autoptr(GVariant) body = g_variant_ref_sink(g_variant_new_from_data(
		G_VARIANT_TYPE(types[kind]), bytes, wire->header.size, FALSE, g_free, bytes));

	wire->received = 0;
	wire->events->message(wire->data, kind, body);
}

/* Delivers one message. False if no whole one has arrived. */
static bool receive(Wire *wire)
{
	while (wire->fd >= 0) {
		size_t total = sizeof(WireHeader) + (wire->body ? wire->header.size : 0);
		char *next = wire->body ? wire->body + (wire->received - sizeof(WireHeader))
					: (char *)&wire->header + wire->received;

		if (wire->received < total) {
			ssize_t size = recv(wire->fd, next, total - wire->received, MSG_DONTWAIT);

			if (size < 0 && errno == EAGAIN)
				return false;
			if (size <= 0)
				return hang_up(wire);
			wire->received += size;
		} else if (wire->body) {
			deliver(wire);
			return true;
		} else if (wire->header.kind < WIRE_KIND_COUNT &&
			   wire->header.size <= WIRE_BYTES_MAX) {
			wire->body = g_malloc(wire->header.size + 1);
		} else {
			return hang_up(wire);
		}
	}
	return false;
}

static gboolean on_readable(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *wire)
{
	receive(wire);
	return G_SOURCE_CONTINUE;
}

static void send_some(Wire *wire)
{
	ssize_t size = send(wire->fd, wire->unsent->data + wire->sent,
			    wire->unsent->len - wire->sent, MSG_DONTWAIT | MSG_NOSIGNAL);

	if (size > 0)
		wire->sent += size;
	/* receive() reports a closed socket, once it has delivered the messages still in it. */
	if (wire->sent == wire->unsent->len || (size < 0 && errno != EAGAIN))
		drop_unsent(wire);
}

static gboolean on_writable(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *wire)
{
	send_some(wire);
	return G_SOURCE_CONTINUE;
}

Wire *wire_new(int fd, const WireEvents *events, void *data)
{
	Wire *wire = g_new(Wire, 1);

	*wire = (Wire){ .fd = fd, .events = events, .data = data };
	wire->read_source = g_unix_fd_add(fd, G_IO_IN, on_readable, wire);
	return wire;
}

void wire_free(Wire *wire)
{
	if (wire)
		shut(wire);
	g_free(wire);
}

void wire_send(Wire *wire, WireKind kind, GVariant *body)
{
	g_autoptr(GVariant) held = g_variant_ref_sink(body);
	WireHeader header = { kind, g_variant_get_size(held) };

	g_assert(g_variant_is_of_type(held, G_VARIANT_TYPE(types[kind])));
	if (wire->fd < 0)
		return;
	if (!wire->unsent)
		wire->unsent = g_byte_array_new();
	g_byte_array_append(wire->unsent, (const void *)&header, sizeof(header));
	if (header.size > 0)
		g_byte_array_append(wire->unsent, g_variant_get_data(held), header.size);
	send_some(wire);
	if (wire->unsent && !wire->write_source)
		wire->write_source = g_unix_fd_add(wire->fd, G_IO_OUT, on_writable, wire);
}

void wire_flush(Wire *wire)
{
	while (wire->unsent) {
		poll(&(struct pollfd){ .fd = wire->fd, .events = POLLOUT }, 1, -1);
		send_some(wire);
	}
}

void wire_drain(Wire *wire)
{
	/* The worker may have passed the socket to a process that never stops writing. */
	if (wire->fd >= 0)
		shutdown(wire->fd, SHUT_RD);
	while (receive(wire))
		continue;
}

GVariant *wire_bytes(const void *data, size_t size)
{
	return g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, data, size, 1);
}
