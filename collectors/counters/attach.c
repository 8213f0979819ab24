/*
 * A thread that starts after its creator's counters were opened inherits them, and must not get
 * more. One that started just before needs its own. Only its creator and its time of birth tell
 * the two apart, and the ledger has those.
 */
#include "collectors/counters/attach.h"

#include "collectors/counters/counter.h"
#include "collectors/perf/perf-event.h"
#include "collectors/tenancy/ledger.h"
#include "collectors/tenancy/tenancy.h"
#include "util/clock.h"
#include "util/error.h"

#define ROUNDS_MAX 8
/* A thread inherits its events a little before its birth is recorded. */
#define BIRTH_LAG_NS (50 * NS_PER_US)

/* While a thread's counters were being opened. */
typedef struct {
	uint64_t from_ns, until_ns;
} Window;

typedef struct {
	CollectorShared *shared;
	GPtrArray *counters;
	/* NULL for ANY_CPU. */
	const CpuList *cpus;
	/* Window by tid, of each thread that has been dealt with. Zeros if it inherited. */
	GHashTable *windows;
	unsigned doubtful;
} Walk;

static Window *add_window(Walk *walk, pid_t tid)
{
	Window *window = g_new0(Window, 1);

	g_hash_table_insert(walk->windows, GINT_TO_POINTER(tid), window);
	return window;
}

static bool open_thread(Walk *walk, ThreadId id, GError **error)
{
	Window *window = add_window(walk, id.tid);
	g_autoptr(GError) reason = NULL;

	window->from_ns = clock_now_ns();
	for (unsigned i = 0; i < walk->counters->len && !reason; i++)
		counter_open(walk->counters->pdata[i], id.tid, walk->cpus, false, &reason);
	window->until_ns = clock_now_ns();
	if (reason && reason->code == EACCES)
		shared_warn_of_denied(walk->shared, id.pid);
	return !reason || reason->code == ESRCH || reason->code == EACCES ||
	       fail(error, reason->code, "%s", reason->message);
}

typedef enum {
	INHERITED_NONE,
	INHERITED_ALL,
	INHERITED_UNKNOWN,
} Inheritance;

static Inheritance find_inheritance(const Walk *walk, pid_t tid)
{
	const Ledger *ledger = walk->shared->ledger;
	const Track *track = ledger && ledger->exact ? ledger_find(ledger, tid) : NULL;

	if (!track || !track->creator)
		return INHERITED_UNKNOWN;

	const Window *window = g_hash_table_lookup(walk->windows, GINT_TO_POINTER(track->creator));
	if (!window)
		return INHERITED_UNKNOWN;
	if (track->born_ns < window->from_ns)
		return INHERITED_NONE;
	return track->born_ns > window->until_ns + BIRTH_LAG_NS ? INHERITED_ALL : INHERITED_UNKNOWN;
}

static bool has_exited(const Walk *walk, pid_t tid)
{
	const Ledger *ledger = walk->shared->ledger;

	return ledger && ledger->exact && !ledger_find(ledger, tid);
}

static bool open_latecomers(Walk *walk, pid_t root, bool *more, GError **error)
{
	g_autoptr(GArray) threads = shared_list_new_threads(walk->shared, root);

	if (walk->shared->ledger)
		tenancy_update_ledger(walk->shared->tenancy);
	*more = false;
	for (unsigned i = 0; i < threads->len; i++) {
		ThreadId id = g_array_index(threads, ThreadId, i);

		if (g_hash_table_contains(walk->windows, GINT_TO_POINTER(id.tid)) ||
		    has_exited(walk, id.tid))
			continue;

		Inheritance inheritance = find_inheritance(walk, id.tid);
		if (inheritance == INHERITED_NONE) {
			*more = true;
			if (!open_thread(walk, id, error))
				return false;
		} else {
			walk->doubtful += inheritance == INHERITED_UNKNOWN;
			add_window(walk, id.tid);
		}
	}
	return true;
}

static bool choose_cpus(Walk *walk, size_t threads, GError **error)
{
	size_t budget = perf_event_budget(), least = threads * walk->counters->len;
	size_t wanted = least * cpu_list_count(&walk->shared->options->cpus);

	if (least > budget)
		return fail(error, EMFILE,
			    "%zu threads need %zu file descriptors; raise `ulimit -n`", threads,
			    least);
	if (walk->shared->options->totals_only)
		return true;
	if (wanted <= budget)
		walk->cpus = &walk->shared->options->cpus;
	else
		warnings_add(walk->shared->warnings, "totals-only", 0,
			     "events are counted in all, not per CPU, which would need %zu file "
			     "descriptors; count fewer events, or raise `ulimit -n`",
			     wanted);
	return true;
}

bool counters_attach_tree(CollectorShared *shared, GPtrArray *counters, pid_t root,
			  bool *totals_only, GError **error)
{
	g_autoptr(GArray) threads = shared_list_new_threads(shared, root);
	g_autoptr(GHashTable) windows = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	Walk walk = { .shared = shared, .counters = counters, .windows = windows };
	bool more = true;

	if (!choose_cpus(&walk, threads->len, error))
		return false;
	*totals_only |= !walk.cpus;
	for (unsigned i = 0; i < threads->len; i++)
		if (!open_thread(&walk, g_array_index(threads, ThreadId, i), error))
			return false;
	for (unsigned round = 0; more && round < ROUNDS_MAX; round++)
		if (!open_latecomers(&walk, root, &more, error))
			return false;
	if (walk.doubtful)
		warnings_add(shared->warnings, "attach-doubt", 0,
			     "%u threads started during the attachment, and the counters may lack "
			     "their share",
			     walk.doubtful);
	return true;
}
