#include "fs/worker/roles.h"
#include "results/history/history-files.h"

#define PART_BYTES (1 << 20)

typedef struct {
	Wire *wire;
	bool over;
} HistoryRole;

static void send_in_parts(Wire *wire, const GString *text)
{
	for (size_t sent = 0; sent < text->len; sent += PART_BYTES) {
		wire_send(wire, WIRE_TEXT,
			  wire_bytes(text->str + sent, MIN(PART_BYTES, text->len - sent)));
		wire_flush(wire);
	}
	wire_send(wire, WIRE_ENDED, g_variant_new_bytestring(""));
	wire_flush(wire);
}

static void on_message(void *data, WireKind kind, GVariant *body)
{
	HistoryRole *role = data;
	const char *series, *file, *names;

	if (kind != WIRE_HISTORY)
		return;
	g_variant_get(body, "(^&ay^&ay^&ay)", &series, &file, &names);

	g_auto(GStrv) runs = g_strsplit(names, " ", -1);
	g_autoptr(History) history = history_new(series, WORKER_EXTRA_FD);
	g_autoptr(GString) text = g_string_new(NULL);

	/* A run that cannot be read is being removed, or is damaged. */
	for (char **run = runs; *run; run++)
		history_add(history, WORKER_DIR_FD, *run, *run, series, NULL);
	history_analyse(history);
	history_file_find(file)->render(history, text);
	send_in_parts(role->wire, text);
	role->over = true;
}

static void on_closed(void *role)
{
	((HistoryRole *)role)->over = true;
}

void role_read_history(void)
{
	static const WireEvents events = { on_message, on_closed };
	HistoryRole role = { 0 };

	role.wire = wire_new(WORKER_WIRE_FD, &events, &role);
	while (!role.over)
		g_main_context_iteration(NULL, TRUE);
	wire_free(role.wire);
}
