/* Pauses, collections, safepoints and heap of the watched HotSpot JVMs, from their own counters. */
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "collectors/collector.h"
#include "collectors/jvm/jvm.h"
#include "collectors/jvm/perf-data.h"
#include "results/model/metric.h"
#include "util/error.h"
#include "util/io.h"

/* Every JVM has more once it runs. This spares other programs the reading of their mappings. */
#define THREADS_LEAST 6

/* A process with that many threads, which may be a JVM. */
typedef struct {
	pid_t pid;
	/* -1 for another program, and once it has exited. */
	int fd;
	/* When watching began, and at the latest look. Zeros for another program. */
	PerfData first, latest;
	/* The number of the latest look at which it was alive. */
	unsigned seen;
	bool was_read;
} JvmCandidate;

typedef struct {
	CollectorShared *shared;
	/* JvmCandidate by pid, for this iteration. */
	GHashTable *candidates;
	unsigned looks;
	/* The pids of the JVMs whose file was once found removed or damaged. */
	GHashTable *doubted;
	/* A total that lacked one JVM's share would be wrong, so there is none. */
	bool incomplete;
	/* Whether any iteration has had the metrics. */
	bool has_measured;
} JvmCounters;

static bool counters_wanted(const CollectorShared *shared)
{
	return shared->options->jvm;
}

static void candidate_free(void *data)
{
	close_if_open(&((JvmCandidate *)data)->fd);
	g_free(data);
}

static void *counters_open(CollectorShared *shared, G_GNUC_UNUSED GError **error)
{
	JvmCounters *counters = g_new0(JvmCounters, 1);

	counters->shared = shared;
	counters->candidates = g_hash_table_new_full(NULL, NULL, NULL, candidate_free);
	counters->doubted = g_hash_table_new(NULL, NULL);
	return counters;
}

static void counters_close(void *state)
{
	g_hash_table_unref(((JvmCounters *)state)->candidates);
	g_hash_table_unref(((JvmCounters *)state)->doubted);
	g_free(state);
}

static void give_up(JvmCounters *counters, pid_t pid, const GError *cause)
{
	counters->incomplete = true;
	iteration_warn(
		counters->shared->it, "jvm-counters",
		"GC pauses, safepoints and the heap were not measured, because of JVM %d: %s", pid,
		cause->message);
}

static bool has_many_threads(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
	struct stat status;

	return stat(path, &status) == 0 && status.st_nlink >= THREADS_LEAST + 2;
}

/* NULL if it is too early, or too late, to tell. */
static JvmCandidate *add_candidate(JvmCounters *counters, pid_t pid)
{
	JvmKind kind = jvm_kind(pid);
	JvmCandidate candidate = { .pid = pid, .fd = -1 };
	g_autoptr(GError) error = NULL;

	if (kind == JVM_OPENJ9)
		fail(&error, ENOTSUP, "it is OpenJ9, and only HotSpot shares such counters");
	if (kind == JVM_HOTSPOT && (candidate.fd = perf_data_open(pid, &error)) >= 0 &&
	    !(candidate.was_read = perf_data_read(candidate.fd, &candidate.latest, &error)))
		close_if_open(&candidate.fd);
	if (error && (error->code == EAGAIN || error->code == ESRCH))
		return NULL;
	/* A JVM that is exiting has removed its file, and one that is starting may have half
	 * written it. So each gets a second look. */
	if (error && (error->code == ESTALE || error->code == EINVAL) &&
	    g_hash_table_add(counters->doubted, GINT_TO_POINTER(pid)))
		return NULL;
	if (error)
		give_up(counters, pid, error);

	JvmCandidate *added = g_memdup2(&candidate, sizeof(candidate));
	g_hash_table_insert(counters->candidates, GINT_TO_POINTER(pid), added);
	return added;
}

/* With @from_now, what a new JVM has counted so far is left out. */
static void look_at(JvmCounters *counters, const GArray *pids, bool from_now)
{
	for (unsigned i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		JvmCandidate *candidate =
			g_hash_table_lookup(counters->candidates, GINT_TO_POINTER(pid));

		if (!candidate && has_many_threads(pid)) {
			candidate = add_candidate(counters, pid);
			if (candidate && from_now)
				candidate->first = candidate->latest;
		}
		if (candidate)
			candidate->seen = counters->looks;
	}
}

static void counters_begin(void *state)
{
	JvmCounters *counters = state;

	g_hash_table_remove_all(counters->candidates);
	g_hash_table_remove_all(counters->doubted);
	counters->incomplete = false;
	if (counters->shared->roots->len > 0) {
		g_autoptr(GArray) pids = shared_list_processes(counters->shared);

		look_at(counters, pids, true);
	}
}

static bool counters_attach(void *state, pid_t pid, G_GNUC_UNUSED GError **error)
{
	JvmCounters *counters = state;
	g_autoptr(GArray) pids = shared_list_new_tree(counters->shared, pid);

	look_at(counters, pids, true);
	return true;
}

/* The open file has the last values of a JVM that has exited, however it did. */
static void read_again(JvmCounters *counters, JvmCandidate *jvm, bool last)
{
	g_autoptr(GError) error = NULL;
	PerfData now;

	if (perf_data_read(jvm->fd, &now, &error) &&
	    (now.gc_count < jvm->latest.gc_count ||
	     now.gc_pause_seconds < jvm->latest.gc_pause_seconds ||
	     now.safepoint_seconds < jvm->latest.safepoint_seconds))
		fail(&error, EINVAL, "its counters went down; let nothing else write to its file");
	if (error)
		give_up(counters, jvm->pid, error);
	else
		jvm->latest = now;
	if (error || last || (kill(jvm->pid, 0) < 0 && errno == ESRCH))
		close_if_open(&jvm->fd);
}

/* The heap is that of the JVMs that were seen last. False if there has been none. */
static bool add_up(JvmCounters *counters, bool last, PerfData *total)
{
	unsigned latest_seen = 0;
	bool any = false;
	GHashTableIter iter;
	JvmCandidate *jvm;

	*total = (PerfData){ 0 };
	g_hash_table_iter_init(&iter, counters->candidates);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&jvm)) {
		if (!jvm->was_read)
			continue;
		if (jvm->fd >= 0)
			read_again(counters, jvm, last);
		total->gc_pause_seconds +=
			jvm->latest.gc_pause_seconds - jvm->first.gc_pause_seconds;
		total->gc_count += jvm->latest.gc_count - jvm->first.gc_count;
		total->safepoint_seconds +=
			jvm->latest.safepoint_seconds - jvm->first.safepoint_seconds;
		if (jvm->seen > latest_seen)
			total->heap_used_bytes = 0;
		if (jvm->seen >= latest_seen)
			total->heap_used_bytes += jvm->latest.heap_used_bytes;
		latest_seen = MAX(latest_seen, jvm->seen);
		any = true;
	}
	return any;
}

static void explain_missed(const JvmCounters *counters)
{
	const CollectorShared *shared = counters->shared;

	for (unsigned i = 0; i < shared->it->threads->len; i++) {
		const Thread *thread = shared->it->threads->pdata[i];

		if (strcmp(thread->name, "VM Thread") == 0 &&
		    !g_hash_table_contains(counters->candidates, GINT_TO_POINTER(thread->pid)))
			warnings_add_or_note(
				shared->warnings, counters->has_measured, "jvm-missed",
				"a JVM ended before perfmnt could open its counters, so its GC "
				"pauses, safepoints and heap are left out; set a shorter "
				"\"interval\"");
	}
}

static void counters_update(void *state, Update update)
{
	JvmCounters *counters = state;
	GArray *metrics = counters->shared->it->metrics;
	PerfData total;

	counters->looks++;
	if (update != UPDATE_FINAL || !counters->shared->launcher) {
		g_autoptr(GArray) pids = shared_list_processes(counters->shared);

		look_at(counters, pids, false);
	}
	if (add_up(counters, update == UPDATE_FINAL, &total)) {
		if (counters->incomplete)
			total = (PerfData){ NAN, NAN, NAN, NAN, 0 };
		metrics_set(metrics, METRIC_GC_PAUSE, round(total.gc_pause_seconds * 1e9) / 1e9);
		metrics_set(metrics, METRIC_GC_COUNT, total.gc_count);
		metrics_set(metrics, METRIC_SAFEPOINT, round(total.safepoint_seconds * 1e9) / 1e9);
		metrics_set(metrics, METRIC_HEAP_USED, total.heap_used_bytes);
		counters->has_measured = true;
	}
	if (update == UPDATE_FINAL && !counters->incomplete)
		explain_missed(counters);
}

const Collector jvm_collector = {
	.wanted = counters_wanted,
	.open = counters_open,
	.begin = counters_begin,
	.attach = counters_attach,
	.update = counters_update,
	.close = counters_close,
};
