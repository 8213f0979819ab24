#include "fs/jobs/live.h"

#define ANSWER_DEADLINE_MS 2000

ViewGroup live_group_of(const char *name)
{
	static const char *const views[] = { "progress", "counters", "cpu", "tenancy",
					     "jit",	 "rss",	     "top", NULL };
	static const char *const results[] = { "brief",	       "summary", "results",
					       "results.json", "gate",	  NULL };

	if (g_strv_contains(views, name))
		return GROUP_VIEWS;
	return g_strv_contains(results, name) ? GROUP_RESULTS : GROUP_COUNT;
}

static gboolean on_overdue(void *data)
{
	Live *live = data;

	live->deadline_source = 0;
	live->overdue = true;
	waiters_wake(&live->waiters);
	return G_SOURCE_REMOVE;
}

Waiters *live_refresh(Live *live, ViewGroup group, Worker *supervisor, uint64_t asked_ns)
{
	if (live->overdue || (live->files && live->answered_ns + LIVE_FRESH_NS > asked_ns))
		return NULL;
	if (!live->asked) {
		live->asked = true;
		live->deadline_source = g_timeout_add(ANSWER_DEADLINE_MS, on_overdue, live);
		worker_send(supervisor, WIRE_ASK, g_variant_new_uint32(group));
	}
	return &live->waiters;
}

static void set_answer(Live *live, FileMap *files)
{
	g_clear_handle_id(&live->deadline_source, g_source_remove);
	g_clear_pointer(&live->files, g_tree_unref);
	live->files = files;
	live->answered_ns = clock_now_ns();
	live->asked = live->overdue = false;
	waiters_wake(&live->waiters);
}

void live_receive(Live *live, GVariant *files)
{
	if (live->asked)
		set_answer(live, file_map_from_wire(files));
}

void live_clear(Live *live)
{
	set_answer(live, NULL);
}
