#include "fs/fuse/hold.h"

#include "util/clock.h"

#define HOLD_NS (150 * NS_PER_MS)

typedef struct {
	pid_t pid;
	const Node *dir;
	const char *name;
	uint64_t until_ns;
	Hold hold;
} Held;

/* Of Held. Each request drops the expired ones, so that an idle daemon needs no timer. */
static GHashTable *by_key;
static GQueue by_age;

static unsigned hash_held(const void *data)
{
	const Held *held = data;

	return g_str_hash(held->name) ^ g_direct_hash(held->dir) ^ (unsigned)held->pid;
}

static gboolean same_key(const void *a, const void *b)
{
	const Held *x = a, *y = b;

	return x->pid == y->pid && x->dir == y->dir && g_str_equal(x->name, y->name);
}

static void expire(uint64_t now_ns)
{
	if (!by_key)
		by_key = g_hash_table_new(hash_held, same_key);
	for (Held *held; (held = g_queue_peek_head(&by_age)) && held->until_ns < now_ns;) {
		if (g_hash_table_lookup(by_key, held) == held)
			g_hash_table_remove(by_key, held);
		node_unref(held->hold.node, 1);
		g_free(g_queue_pop_head(&by_age));
	}
}

Hold *hold_find(const Call *call, const Node *dir, const char *name)
{
	expire(call->arrived_ns);

	Held *held =
		g_hash_table_lookup(by_key, &(Held){ .pid = call->pid, .dir = dir, .name = name });
	return held ? &held->hold : NULL;
}

Hold *hold_add(const Call *call, Node *node)
{
	Held *held = g_new(Held, 1);

	*held = (Held){
		.pid = call->pid,
		.dir = node->parent,
		.name = node->name,
		.until_ns = clock_now_ns() + HOLD_NS,
		.hold.node = node_ref(node),
	};
	expire(call->arrived_ns);
	g_hash_table_add(by_key, held);
	g_queue_push_tail(&by_age, held);
	return &held->hold;
}
