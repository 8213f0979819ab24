/*
 * What a worker sends the daemon gives the same messages however it is cut, and every name that
 * its live views list can be found again.
 */
#include "fs/worker/wire.h"

#include <sys/socket.h>

#include "fs/store/file-map.h"
#include "fs/worker/spawn.h"
#include "tests/fuzz/fuzz.h"
#include "util/io.h"

typedef struct {
	FileMap *snapshot;
	const char *dir;
} Listing;

static void check_name(void *data, const char *name, bool is_dir)
{
	const Listing *listing = data;
	g_autofree char *path = g_build_filename(listing->dir, name, NULL);

	g_assert_cmpuint(strspn(name, "."), <, strlen(name));
	g_assert_true(is_dir ? file_map_has_dir(listing->snapshot, path)
			     : file_map_file(listing->snapshot, path) != NULL);
	if (is_dir)
		file_map_list(listing->snapshot, path, check_name,
			      &(Listing){ listing->snapshot, path });
}

static void take_message(void *messages, WireKind kind, GVariant *body)
{
	g_string_append_printf(messages, "\n%d ", kind);
	g_variant_print_string(body, messages, FALSE);
	if (kind == WIRE_VIEWS) {
		g_autoptr(GVariant) files = g_variant_get_child_value(body, 1);
		g_autoptr(GTree) snapshot = file_map_from_wire(files);

		file_map_list(snapshot, "", check_name, &(Listing){ snapshot, "" });
	} else if (kind == WIRE_TEXT || kind == WIRE_ENDED) {
		g_autofree char *sentence = worker_sentence(g_variant_get_bytestring(body));
		g_autoptr(GString) line = g_string_new(sentence);

		g_assert_null(strchr(sentence, '\n'));
		fuzz_assert_printable(line);
	}
}

static GString *receive(const char *data, size_t size, bool in_pieces)
{
	static const WireEvents events = { .message = take_message };
	GString *messages = g_string_new(NULL);
	int ends[2];

	g_assert_cmpint(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), ==, 0);

	auto_close int sender = ends[1];
	g_autoptr(Wire) wire = wire_new(ends[0], &events, messages);
	for (ssize_t sent; size > 0; data += sent, size -= sent) {
		sent = send(sender, data, in_pieces ? fuzz_piece(data, size) : size,
			    MSG_DONTWAIT | MSG_NOSIGNAL);
		if (sent < 0)
			break;
		while (g_main_context_iteration(NULL, FALSE))
			continue;
	}
	wire_drain(wire);
	return messages;
}

void fuzz_one(const char *data, size_t size)
{
	g_autoptr(GString) whole = receive(data, size, false);
	g_autoptr(GString) in_pieces = receive(data, size, true);

	g_assert_true(g_string_equal(whole, in_pieces));
}
