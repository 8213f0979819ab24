/* CPU time and I/O where wait4() cannot give them: while a command runs, and for attached
 * processes. */
#include "collectors/collector.h"
#include "collectors/tenancy/ledger.h"
#include "util/clock.h"
#include "util/io.h"
#include "util/proc.h"
#include <math.h>

typedef struct {
	int64_t user_ns, system_ns, read_bytes, write_bytes;
} Consumption;

typedef struct {
	/* With the children that it has waited for. */
	Consumption times;
	pid_t parent;
} AttachedProcess;

typedef struct {
	CollectorShared *shared;
	/* AttachedProcess by pid, as last read. */
	GHashTable *processes;
	/* Of the processes that have gone, less what all had used before they were attached. */
	Consumption settled;
	bool has_io;
} CpuTimeCollector;

static bool cpu_time_wanted(const CollectorShared *shared G_GNUC_UNUSED)
{
	return true;
}

static GHashTable *process_table_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static void *cpu_time_open(CollectorShared *shared, GError **error G_GNUC_UNUSED)
{
	CpuTimeCollector *cpu_time = g_new0(CpuTimeCollector, 1);

	cpu_time->shared = shared;
	cpu_time->processes = process_table_new();
	return cpu_time;
}

static void cpu_time_close(void *state)
{
	g_hash_table_unref(((CpuTimeCollector *)state)->processes);
	g_free(state);
}

static void cpu_time_begin(void *state)
{
	CpuTimeCollector *cpu_time = state;

	g_hash_table_remove_all(cpu_time->processes);
	cpu_time->settled = (Consumption){ 0 };
}

static void add_times(Consumption *sum, Consumption times, int sign)
{
	sum->user_ns += sign * times.user_ns;
	sum->system_ns += sign * times.system_ns;
	sum->read_bytes += sign * times.read_bytes;
	sum->write_bytes += sign * times.write_bytes;
}

/* Only attached processes need it. False if the kernel does not tell. */
static bool read_io(pid_t pid, Consumption *times)
{
	g_autofree char *io = io_read_value("/proc/%d/io", pid);
	g_autofree char *in = io ? proc_status_field(io, "read_bytes") : NULL;
	g_autofree char *out = io ? proc_status_field(io, "write_bytes") : NULL;

	if (!in || !out)
		return false;
	times->read_bytes = g_ascii_strtoll(in, NULL, 10);
	times->write_bytes = g_ascii_strtoll(out, NULL, 10);
	return true;
}

/* NULL if it has gone, or is in the table already. */
static AttachedProcess *read_into(CpuTimeCollector *cpu_time, pid_t pid,
				  const AttachedProcess *before)
{
	GHashTable *table = cpu_time->processes;
	ProcStat stat;

	if (g_hash_table_contains(table, GINT_TO_POINTER(pid)) || !proc_read_stat(pid, 0, &stat))
		return NULL;

	AttachedProcess *process = g_new(AttachedProcess, 1);
	*process = (AttachedProcess){ { (int64_t)(stat.user_ns + stat.children_user_ns),
					(int64_t)(stat.system_ns + stat.children_system_ns), 0, 0 },
				      stat.parent };
	if (!cpu_time->shared->launcher && read_io(pid, &process->times)) {
		cpu_time->has_io = true;
	} else if (before) {
		/* Only root may read a zombie's. */
		process->times.read_bytes = before->times.read_bytes;
		process->times.write_bytes = before->times.write_bytes;
	}
	g_hash_table_insert(table, GINT_TO_POINTER(pid), process);
	return process;
}

static bool cpu_time_attach(void *state, pid_t pid, GError **error G_GNUC_UNUSED)
{
	CpuTimeCollector *cpu_time = state;
	g_autoptr(GArray) tree = shared_list_new_tree(cpu_time->shared, pid);

	for (unsigned i = 0; i < tree->len; i++) {
		const AttachedProcess *process =
			read_into(cpu_time, g_array_index(tree, pid_t, i), NULL);

		if (process)
			add_times(&cpu_time->settled, process->times, -1);
	}
	return true;
}

/* The time of a process that has gone is in its parent's figures, if that is watched. */
static Consumption read_times(CpuTimeCollector *cpu_time)
{
	g_autoptr(GArray) pids = shared_list_processes(cpu_time->shared);
	g_autoptr(GHashTable) before = g_steal_pointer(&cpu_time->processes);
	GHashTableIter iter;
	AttachedProcess *process;
	void *pid;

	cpu_time->processes = process_table_new();
	for (unsigned i = 0; i < pids->len; i++) {
		pid = GINT_TO_POINTER(g_array_index(pids, pid_t, i));
		read_into(cpu_time, GPOINTER_TO_INT(pid), g_hash_table_lookup(before, pid));
	}
	for (g_hash_table_iter_init(&iter, before);
	     g_hash_table_iter_next(&iter, &pid, (void **)&process);) {
		/* A zombie is no longer listed, but has not been waited for either. */
		read_into(cpu_time, GPOINTER_TO_INT(pid), process);
		if (!g_hash_table_contains(cpu_time->processes, pid) &&
		    !g_hash_table_contains(before, GINT_TO_POINTER(process->parent)))
			add_times(&cpu_time->settled, process->times, 1);
	}

	Consumption times = cpu_time->settled;
	for (g_hash_table_iter_init(&iter, cpu_time->processes);
	     g_hash_table_iter_next(&iter, NULL, (void **)&process);)
		add_times(&times, process->times, 1);
	return (Consumption){ MAX(times.user_ns, 0), MAX(times.system_ns, 0),
			      MAX(times.read_bytes, 0), MAX(times.write_bytes, 0) };
}

/* /proc counts in hundredths of a second, so it only splits a better total where there is one. */
static void set_times(CpuTimeCollector *cpu_time)
{
	const CollectorShared *shared = cpu_time->shared;
	GArray *metrics = shared->it->metrics;
	Consumption times = shared->launcher && ledger_is_whole(shared->ledger)
				    ? (Consumption){ 0 }
				    : read_times(cpu_time);
	uint64_t ticked_ns = (uint64_t)(times.user_ns + times.system_ns);
	double cpu = ns_to_seconds(ledger_is_whole(shared->ledger) ? ledger_cpu_ns(shared->ledger)
								   : ticked_ns);
	double system = ticked_ns ? cpu * (double)times.system_ns / (double)ticked_ns : 0;

	metrics_set(metrics, METRIC_CPU, cpu);
	if (shared->launcher)
		return;
	metrics_set(metrics, METRIC_USER, cpu - system);
	metrics_set(metrics, METRIC_SYSTEM, system);
	metrics_set(metrics, METRIC_READ, cpu_time->has_io ? (double)times.read_bytes : NAN);
	metrics_set(metrics, METRIC_WRITE, cpu_time->has_io ? (double)times.write_bytes : NAN);
}

static void cpu_time_update(void *state, Update update)
{
	CpuTimeCollector *cpu_time = state;
	const CollectorShared *shared = cpu_time->shared;

	if (shared_has_processes(shared) && (update != UPDATE_FINAL || !shared->launcher))
		set_times(cpu_time);
}

const Collector cpu_time_collector = {
	.wanted = cpu_time_wanted,
	.open = cpu_time_open,
	.begin = cpu_time_begin,
	.attach = cpu_time_attach,
	.update = cpu_time_update,
	.close = cpu_time_close,
};
