#include "collectors/tenancy/bpf/broker.h"
#include "fs/worker/roles.h"

typedef struct {
	Viewer viewer;
	bool knows_viewer, over;
} BrokerRole;

static void on_message(void *data, WireKind kind, GVariant *body)
{
	BrokerRole *role = data;

	if (kind != WIRE_VIEWER)
		return;
	g_variant_get(body, "(uu)", &role->viewer.uid, &role->viewer.gid);
	role->knows_viewer = true;
}

static void on_closed(void *role)
{
	((BrokerRole *)role)->over = true;
}

void role_broker(void)
{
	static const WireEvents events = { on_message, on_closed };
	BrokerRole role = { 0 };
	G_GNUC_UNUSED g_autoptr(Wire) wire = wire_new(WORKER_WIRE_FD, &events, &role);

	while (!role.knows_viewer && !role.over)
		g_main_context_iteration(NULL, TRUE);
	broker_serve(WORKER_EXTRA_FD, role.viewer, &role.over);
}
