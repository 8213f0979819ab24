#include "collectors/profile/attach.h"

#include "collectors/perf/perf-event.h"
#include "util/error.h"
#include "util/proc.h"

/* Each pass finds the threads that were started, during the last, by threads not yet followed. */
#define PASSES_MAX 4

typedef struct {
	const AttachTarget *target;
	GHashTable *tids;
	/* Descriptors that can be opened before it is time to count again. */
	size_t budget;
} Attachment;

static bool follow_threads(Attachment *attachment, pid_t pid, GError **error)
{
	g_autoptr(GArray) tids = proc_list_threads(pid);
	unsigned cpus = sampler_ring_count(attachment->target->sampler);

	for (unsigned i = 0; i < tids->len; i++) {
		pid_t tid = g_array_index(tids, pid_t, i);

		if (!g_hash_table_add(attachment->tids, GINT_TO_POINTER(tid)))
			continue;
		if (attachment->budget < cpus)
			attachment->budget = perf_event_budget();
		if (attachment->budget < cpus)
			return fail(error, EMFILE,
				    "its %u threads need a descriptor for each of %u CPUs; raise "
				    "`ulimit -n`, or let perfmnt start it",
				    tids->len, cpus);
		attachment->budget -= cpus;
		if (!sampler_follow(attachment->target->sampler, tid, error))
			return false;
	}
	return true;
}

static bool is_followed(const AttachTarget *target, pid_t pid)
{
	const Process *process = processes_find(target->processes, pid);

	return process && process->followed;
}

static void attach_process(Attachment *attachment, pid_t pid, bool first_pass)
{
	const AttachTarget *target = attachment->target;
	unsigned before = g_hash_table_size(attachment->tids);
	g_autoptr(GError) error = NULL;

	if (!follow_threads(attachment, pid, &error) && first_pass)
		notes_add(target->notes, "attach", "process %d is missing, in whole or in part: %s",
			  pid, error->message);
	/* Second, so that no change falls between /proc and the records. */
	processes_adopt(target->processes, pid);
	sampler_drain(target->sampler, target->sink);

	Process *process = processes_find(target->processes, pid);
	if (process && g_hash_table_size(attachment->tids) == before)
		process->followed = true;
}

void attach_tree(const AttachTarget *target, pid_t root)
{
	g_autoptr(GHashTable) tids = g_hash_table_new(NULL, NULL);
	Attachment attachment = { .target = target, .tids = tids };

	sampler_drain(target->sampler, target->sink);
	if (is_followed(target, root))
		return;
	for (unsigned pass = 0; pass < PASSES_MAX; pass++) {
		g_autoptr(GArray) pids = g_array_prepend_val(proc_list_descendants(root), root);
		unsigned before = g_hash_table_size(tids);

		for (unsigned i = 0; i < pids->len; i++)
			if (!is_followed(target, g_array_index(pids, pid_t, i)))
				attach_process(&attachment, g_array_index(pids, pid_t, i),
					       pass == 0);
		if (g_hash_table_size(tids) == before)
			return;
	}
}
