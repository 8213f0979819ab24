/* The resident memory of the watched processes. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>

#include "collectors/collector.h"
#include "collectors/tenancy/ledger.h"
#include "util/error.h"
#include "util/io.h"
#include "util/proc.h"

typedef struct {
	uint64_t bytes, peak_bytes;
} Resident;

typedef struct {
	const CollectorShared *shared;
	/* The highest mark that a sample has shown of any one process. */
	uint64_t peak_bytes;
} Memory;

static bool memory_wanted(const CollectorShared *shared)
{
	/* Only a command's peak comes from elsewhere. */
	return shared->options->memory || !shared->launcher;
}

static void *memory_open(CollectorShared *shared, GError **error G_GNUC_UNUSED)
{
	Memory *memory = g_new0(Memory, 1);

	memory->shared = shared;
	return memory;
}

static void memory_begin(void *state)
{
	((Memory *)state)->peak_bytes = NOT_MEASURED;
}

static bool read_thread(pid_t pid, pid_t tid, Resident *resident)
{
	g_autofree char *status = io_read_value("/proc/%d/task/%d/status", pid, tid);
	g_autofree char *now = status ? proc_status_field(status, "VmRSS") : NULL;
	g_autofree char *peak = status ? proc_status_field(status, "VmHWM") : NULL;

	if (!now || !peak)
		return false;
	*resident = (Resident){ strtoull(now, NULL, 10) << 10, strtoull(peak, NULL, 10) << 10 };
	return true;
}

static bool read_process(pid_t pid, Resident *resident)
{
	if (read_thread(pid, pid, resident))
		return true;

	/* A main thread that has exited shows no memory, though the others live on. */
	g_autoptr(GArray) tids = proc_list_threads(pid);
	return tids->len > 1 && read_thread(pid, g_array_index(tids, pid_t, 1), resident);
}

static void raise_to(uint64_t *mark, uint64_t bytes)
{
	if (bytes != NOT_MEASURED && (*mark == NOT_MEASURED || bytes > *mark))
		*mark = bytes;
}

/* False if no process is left to read. */
static bool sample(Memory *memory)
{
	const CollectorShared *shared = memory->shared;
	g_autoptr(GArray) pids = shared_list_processes(shared);
	Iteration *it = shared->it;
	uint64_t bytes = 0;

	for (unsigned i = 0; i < pids->len; i++) {
		Resident resident;

		if (!read_process(g_array_index(pids, pid_t, i), &resident))
			continue;
		bytes += resident.bytes;
		raise_to(&memory->peak_bytes, resident.peak_bytes);
	}
	if (bytes > 0 && shared->options->memory) {
		it->rss.bytes = bytes;
		raise_to(&it->rss.tree_peak_bytes, bytes);
	}
	return bytes > 0;
}

/* 0 for a process that has gone. A main thread that has exited shows no memory, but others do. */
static bool read_pss(pid_t pid, uint64_t *bytes, GError **error)
{
	g_autoptr(GArray) tids = proc_list_threads(pid);

	*bytes = 0;
	for (unsigned i = 0; i < tids->len && *bytes == 0; i++) {
		g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/smaps_rollup", pid,
							g_array_index(tids, pid_t, i));
		g_autoptr(GError) cause = NULL;
		g_autoptr(GString) text = io_read_at(AT_FDCWD, path, 1 << 16, &cause);
		g_autofree char *kib = text ? proc_status_field(text->str, "Pss") : NULL;

		if (cause && cause->code != ESRCH && cause->code != ENOENT)
			return fail(error, cause->code, "%s", cause->message);
		*bytes = kib ? strtoull(kib, NULL, 10) << 10 : 0;
	}
	return true;
}

double memory_sum_rss(const GArray *pids)
{
	uint64_t sum = 0;
	Resident resident;

	for (unsigned i = 0; i < pids->len; i++)
		if (read_process(g_array_index(pids, pid_t, i), &resident))
			sum += resident.bytes;
	return sum > 0 ? (double)sum : NAN;
}

double memory_sum_pss(const GArray *pids, GError **error)
{
	uint64_t sum = 0, bytes;

	for (unsigned i = 0; i < pids->len; i++) {
		if (!read_pss(g_array_index(pids, pid_t, i), &bytes, error))
			return NAN;
		sum += bytes;
	}
	return sum > 0 ? (double)sum : NAN;
}

void memory_measure_pss(const CollectorShared *shared)
{
	g_autoptr(GError) error = NULL;

	if (!shared->options->memory)
		return;

	g_autoptr(GArray) pids = shared_list_processes(shared);
	metrics_set(shared->it->metrics, METRIC_PSS, memory_sum_pss(pids, &error));
	if (error)
		warnings_add_or_note(
			shared->warnings, g_str_equal(shared->options->primary, METRIC_PSS), "pss",
			METRIC_PSS " is left out: %s; submit the run as root", error->message);
}

static bool memory_attach(void *state, pid_t pid G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
	Memory *memory = state;

	/* The first process may be gone before the first sample. */
	if (memory->shared->roots->len == 1)
		sample(memory);
	return true;
}

static void memory_update(void *state, Update update)
{
	Memory *memory = state;
	const CollectorShared *shared = memory->shared;
	Iteration *it = shared->it;
	bool alive = (update != UPDATE_FINAL || !shared->launcher) && sample(memory);

	/* wait4()'s figure lags by what the kernel holds back on each CPU, so a sample may top it.
	 */
	raise_to(&it->rss.peak_bytes, memory->peak_bytes);

	/* A command that was too short to sample may have had many processes at once. */
	if (it->rss.tree_peak_bytes != NOT_MEASURED ||
	    (shared->options->memory && shared->ledger && shared->ledger->exact &&
	     shared->ledger->births == 1))
		raise_to(&it->rss.tree_peak_bytes, it->rss.peak_bytes);
	if (update != UPDATE_FINAL)
		return;
	if (it->rss.peak_bytes != NOT_MEASURED)
		metrics_set(it->metrics, METRIC_RSS_PEAK, (double)it->rss.peak_bytes);
	if (alive)
		memory_measure_pss(shared);
	if (alive && shared->options->memory)
		metrics_set(it->metrics, METRIC_RSS, (double)it->rss.bytes);
}

const Collector memory_collector = {
	.wanted = memory_wanted,
	.open = memory_open,
	.begin = memory_begin,
	.attach = memory_attach,
	.update = memory_update,
	.close = g_free,
};
