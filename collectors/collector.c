#include <unistd.h>

#include "collectors/collector.h"
#include "collectors/tenancy/ledger.h"
#include "util/clock.h"
#include "util/proc.h"

bool shared_has_root(const CollectorShared *shared, pid_t pid)
{
	return proc_list_has(shared->roots, pid);
}

/* Appends the descendants of those in @tree, stopping at the watched roots and at perfmnt. */
static void add_descendants(const CollectorShared *shared, GArray *tree)
{
	g_autoptr(GArray) except = g_array_copy(shared->roots);
	pid_t self = getpid();

	process_tree_add_descendants(shared->process_tree, tree, g_array_append_val(except, self));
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
	OtherProgram seen = { .pid = pid };

	g_strlcpy(seen.name, name, sizeof(seen.name));

	OtherProgram *other = g_hash_table_lookup(shared->other_programs, seen.name);
	if (!other) {
		other = g_memdup2(&seen, sizeof(seen));
		g_hash_table_insert(shared->other_programs, other->name, other);
	}
	other->weight += weight;
}

GArray *shared_list_service(const CollectorShared *shared, const RunningService *service)
{
	return g_array_remove_index(shared_list_new_tree(shared, service->launcher), 0);
}

/* A process that has exited is in the figures of the one that waited for it, in clock ticks. */
uint64_t shared_service_cpu_ns(const CollectorShared *shared, const RunningService *service)
{
	g_autoptr(GArray) pids = shared_list_new_tree(shared, service->launcher);
	uint64_t cpu_ns = 0;

	for (unsigned i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		struct timespec time;
		clockid_t clock;
		ProcStat stat;

		if (proc_read_stat(pid, pid, &stat))
			cpu_ns += stat.children_user_ns + stat.children_system_ns;
		if (pid != service->launcher && clock_getcpuclockid(pid, &clock) == 0 &&
		    clock_gettime(clock, &time) == 0)
			cpu_ns += (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
	}
	return cpu_ns;
}

uint64_t shared_own_cpu_ns(const CollectorShared *shared)
{
	return shared->shares_cpus ? clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) : 0;
}
