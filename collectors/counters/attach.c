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
} CounterAttachment;

static Window *add_window(CounterAttachment *attachment, pid_t tid)
{
	Window *window = g_new0(Window, 1);

	g_hash_table_insert(attachment->windows, GINT_TO_POINTER(tid), window);
	return window;
}

static bool open_thread(CounterAttachment *attachment, ThreadId id, GError **error)
{
	Window *window = add_window(attachment, id.tid);
	g_autoptr(GError) reason = NULL;

	window->from_ns = clock_now_ns();
	for (unsigned i = 0; i < attachment->counters->len && !reason; i++)
		counter_open(attachment->counters->pdata[i], id.tid, attachment->cpus, false,
			     &reason);
	window->until_ns = clock_now_ns();
	if (reason && reason->code == EACCES)
		shared_warn_of_denied(attachment->shared, id.pid);
	return !reason || reason->code == ESRCH || reason->code == EACCES ||
	       fail(error, reason->code, "%s", reason->message);
}

typedef enum {
	INHERITED_NONE,
	INHERITED_ALL,
	INHERITED_UNKNOWN,
} Inheritance;

static Inheritance find_inheritance(const CounterAttachment *attachment, pid_t tid)
{
	const Ledger *ledger = attachment->shared->ledger;
	const Track *track = ledger && ledger->exact ? ledger_find(ledger, tid) : NULL;

	if (!track || !track->creator)
		return INHERITED_UNKNOWN;

	const Window *window =
		g_hash_table_lookup(attachment->windows, GINT_TO_POINTER(track->creator));
	if (!window)
		return INHERITED_UNKNOWN;
	if (track->born_ns < window->from_ns)
		return INHERITED_NONE;
	return track->born_ns > window->until_ns + BIRTH_LAG_NS ? INHERITED_ALL : INHERITED_UNKNOWN;
}

static bool has_exited(const CounterAttachment *attachment, pid_t tid)
{
	const Ledger *ledger = attachment->shared->ledger;

	return ledger && ledger->exact && !ledger_find(ledger, tid);
}

static bool open_new_threads(CounterAttachment *attachment, pid_t root, bool *more, GError **error)
{
	g_autoptr(GArray) threads = shared_list_new_threads(attachment->shared, root);

	if (attachment->shared->ledger)
		tenancy_update_ledger(attachment->shared->tenancy);
	*more = false;
	for (unsigned i = 0; i < threads->len; i++) {
		ThreadId id = g_array_index(threads, ThreadId, i);

		if (g_hash_table_contains(attachment->windows, GINT_TO_POINTER(id.tid)) ||
		    has_exited(attachment, id.tid))
			continue;

		Inheritance inheritance = find_inheritance(attachment, id.tid);
		if (inheritance == INHERITED_NONE) {
			*more = true;
			if (!open_thread(attachment, id, error))
				return false;
		} else {
			attachment->doubtful += inheritance == INHERITED_UNKNOWN;
			add_window(attachment, id.tid);
		}
	}
	return true;
}

static bool choose_cpus(CounterAttachment *attachment, size_t threads, GError **error)
{
	size_t budget = perf_event_budget(), least = threads * attachment->counters->len;
	size_t wanted = least * cpu_list_count(&attachment->shared->options->cpus);

	if (least > budget)
		return fail(error, EMFILE,
			    "%zu threads need %zu file descriptors; raise `ulimit -n`", threads,
			    least);
	if (attachment->shared->options->totals_only)
		return true;
	if (wanted <= budget)
		attachment->cpus = &attachment->shared->options->cpus;
	else
		warnings_add(attachment->shared->warnings, "totals-only", 0,
			     "events are counted in all, not per CPU, which would need %zu file "
			     "descriptors; count fewer events, or raise `ulimit -n`",
			     wanted);
	warnings_mark_detail(attachment->shared->warnings, "totals-only");
	return true;
}

bool counters_attach_tree(CollectorShared *shared, GPtrArray *counters, pid_t root,
			  bool *totals_only, GError **error)
{
	g_autoptr(GArray) threads = shared_list_new_threads(shared, root);
	g_autoptr(GHashTable) windows = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	CounterAttachment attachment = { .shared = shared,
					 .counters = counters,
					 .windows = windows };
	bool more = true;

	if (!choose_cpus(&attachment, threads->len, error))
		return false;
	*totals_only |= !attachment.cpus;
	for (unsigned i = 0; i < threads->len; i++)
		if (!open_thread(&attachment, g_array_index(threads, ThreadId, i), error))
			return false;
	for (unsigned round = 0; more && round < ROUNDS_MAX; round++)
		if (!open_new_threads(&attachment, root, &more, error))
			return false;
	if (attachment.doubtful)
		warnings_add(shared->warnings, "attach-doubt", 0,
			     "%u threads started during the attachment, and the counters may lack "
			     "their share",
			     attachment.doubtful);
	return true;
}
