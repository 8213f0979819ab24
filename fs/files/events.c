/* `events`: what a user can count is found out by a worker with that user's rights. */
#include <errno.h>

#include "fs/files/files.h"
#include "fs/log.h"
#include "fs/worker/spawn.h"
#include "util/clock.h"

#define TABLE_FRESH_NS (5 * NS_PER_S)
#define TABLE_BYTES_MAX (4 << 20)
#define TABLE_DEADLINE_SECONDS 20

typedef struct {
	Worker *worker;
	/* NULL if the worker failed. */
	char *text;
	uint64_t answered_ns;
	Waiters waiters;
} EventTable;

/* User id to EventTable. */
static GHashTable *tables;

static void set_answer(EventTable *table, const char *text)
{
	g_free(table->text);
	table->text = text ? g_strndup(text, MIN(strlen(text), TABLE_BYTES_MAX)) : NULL;
	table->worker = NULL;
	table->answered_ns = clock_now_ns();
	waiters_wake(&table->waiters);
}

static void on_message(void *data, WireKind kind, GVariant *body)
{
	EventTable *table = data;

	worker_dismiss(table->worker);
	set_answer(table, kind == WIRE_TEXT ? g_variant_get_bytestring(body) : NULL);
}

static void on_gone(void *table, const char *how)
{
	log_line("the worker that lists events %s", how);
	set_answer(table, NULL);
}

static EventTable *table_of(uid_t uid)
{
	if (!tables)
		tables = g_hash_table_new(NULL, NULL);
	if (!g_hash_table_contains(tables, GUINT_TO_POINTER(uid)))
		g_hash_table_insert(tables, GUINT_TO_POINTER(uid), g_new0(EventTable, 1));
	return g_hash_table_lookup(tables, GUINT_TO_POINTER(uid));
}

bool check_may_start_worker(const Call *call, Identity *identity, GError **error)
{
	if (!identity_read(identity, call->pid, call->uid, call->gid, error))
		return false;
	if (daemon_check_writer(call->daemon, identity, NULL))
		return daemon_check_process(call->daemon, identity, call->pid, error);
	return identity_check_process(identity, call->pid, error) &&
	       identity_check_unconfined(identity, call->pid, error);
}

static bool ask(const Call *call, EventTable *table, GError **error)
{
	static const WorkerEvents events = { on_message, on_gone };
	g_auto(Identity) identity = { 0 };

	if (!check_may_start_worker(call, &identity, error))
		return false;
	table->worker = worker_start("events", &identity, NULL, &events, table, error);
	if (table->worker)
		worker_set_deadline(table->worker, TABLE_DEADLINE_SECONDS);
	return table->worker != NULL;
}

int events_render(Call *call, GString *out)
{
	EventTable *table = table_of(call->uid);
	g_autoptr(GError) error = NULL;

	if (!table->worker && table->answered_ns + TABLE_FRESH_NS < call->arrived_ns &&
	    !ask(call, table, &error))
		return error->code;
	if (table->worker)
		return call_wait(call, &table->waiters);
	if (!table->text)
		return EIO;
	g_string_append(out, table->text);
	return 0;
}
