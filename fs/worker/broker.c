#include "collectors/tenancy/bpf/broker.h"
#include "fs/worker/roles.h"

typedef struct {
	Viewer viewer;
	bool knows_viewer, over;
} Order;

static void on_message(void *data, WireKind kind, GVariant *body)
{
	Order *order = data;

	if (kind != WIRE_VIEWER)
		return;
	g_variant_get(body, "(uu)", &order->viewer.uid, &order->viewer.gid);
	order->knows_viewer = true;
}

static void on_closed(void *order)
{
	((Order *)order)->over = true;
}

void role_broker(void)
{
	static const WireEvents events = { on_message, on_closed };
	Order order = { 0 };
	g_autoptr(Wire) wire = wire_new(WORKER_WIRE_FD, &events, &order);

	while (!order.knows_viewer && !order.over)
		g_main_context_iteration(NULL, TRUE);
	broker_serve(WORKER_BPF_FD, order.viewer, &order.over);
}
