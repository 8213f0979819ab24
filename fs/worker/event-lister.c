#include "collectors/perf/events.h"
#include "fs/worker/roles.h"

void role_list_events(void)
{
	/* The main loop never runs, so nothing is received. */
	static const WireEvents events = { 0 };
	g_autoptr(Wire) wire = wire_new(WORKER_WIRE_FD, &events, NULL);
	g_autoptr(GString) table = g_string_new(NULL);

	events_render_table(table);
	wire_send(wire, WIRE_TEXT, g_variant_new_bytestring(table->str));
	wire_flush(wire);
}
