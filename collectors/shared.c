#include <unistd.h>

#include "collectors/collector.h"
#include "collectors/tenancy/ledger.h"
#include "util/clock.h"
#include "util/proc.h"

bool shared_has_root(const CollectorShared *shared, pid_t pid)
{
	for (unsigned i = 0; i < shared->roots->len; i++)
		if (g_array_index(shared->roots, pid_t, i) == pid)
			return true;
	return false;
}

/* Appends the descendants of those in @tree, stopping at the watched roots and at perfmnt. */
static void add_descendants(const CollectorShared *shared, GArray *tree)
{
	pid_t self = getpid();

	process_tree_refresh(shared->process_tree);
	for (unsigned done = 0; done < tree->len; done++) {
		const GArray *children = process_tree_children(shared->process_tree,
							       g_array_index(tree, pid_t, done));

		for (unsigned i = 0; children && i < children->len; i++) {
			pid_t child = g_array_index(children, pid_t, i);

			if (child != self && !shared_has_root(shared, child))
				g_array_append_val(tree, child);
		}
	}
}

GArray *shared_list_processes(const CollectorShared *shared)
{
	if (ledger_is_whole(shared->ledger))
		return ledger_list_processes(shared->ledger);
	if (shared->launcher)
		return g_array_remove_index(shared_list_new_tree(shared, shared->launcher), 0);

	GArray *tree = g_array_copy(shared->roots);
	if (tree->len > 0)
		add_descendants(shared, tree);
	return tree;
}

GArray *shared_list_new_tree(const CollectorShared *shared, pid_t pid)
{
	GArray *tree = g_array_new(FALSE, FALSE, sizeof(pid_t));

	g_array_append_val(tree, pid);
	add_descendants(shared, tree);
	return tree;
}

GArray *shared_list_new_threads(const CollectorShared *shared, pid_t pid)
{
	g_autoptr(GArray) tree = shared_list_new_tree(shared, pid);
	GArray *threads = g_array_new(FALSE, FALSE, sizeof(ThreadId));

	for (unsigned i = 0; i < tree->len; i++) {
		ThreadId id = { .pid = g_array_index(tree, pid_t, i) };
		g_autoptr(GArray) tids = proc_list_threads(id.pid);

		for (unsigned j = 0; j < tids->len; j++) {
			id.tid = g_array_index(tids, pid_t, j);
			g_array_append_val(threads, id);
		}
	}
	return threads;
}

void shared_warn_of_denied(const CollectorShared *shared, pid_t pid)
{
	warnings_add(shared->warnings, "attach-denied", 0,
		     "process %d is left out: it is not this user's to watch", pid);
}

void shared_blame(const CollectorShared *shared, pid_t pid, const char *name, uint64_t weight)
{
	Intruder suspect = { .pid = pid };

	g_strlcpy(suspect.name, name, sizeof(suspect.name));

	Intruder *intruder = g_hash_table_lookup(shared->intruders, suspect.name);
	if (!intruder) {
		intruder = g_memdup2(&suspect, sizeof(suspect));
		g_hash_table_insert(shared->intruders, intruder->name, intruder);
	}
	intruder->weight += weight;
}

uint64_t shared_own_cpu_ns(const CollectorShared *shared)
{
	return shared->shares_cpus ? clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) : 0;
}
