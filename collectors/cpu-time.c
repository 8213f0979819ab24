/* CPU time where wait4() cannot give it: while a command runs, and for attached processes. */
#include "collectors/collector.h"
#include "collectors/tenancy/ledger.h"
#include "util/clock.h"
#include "util/proc.h"

typedef struct {
	int64_t user_ns, system_ns;
} Times;

typedef struct {
	/* With the children that it has waited for. */
	Times times;
	pid_t parent;
} Process;

typedef struct {
	Scene *scene;
	/* Process by pid, as last read. */
	GHashTable *processes;
	/* Of the processes that have gone, less what all had used before they were attached. */
	Times settled;
} Usage;

static bool usage_wanted(const Scene *scene G_GNUC_UNUSED)
{
	return true;
}

static GHashTable *process_table_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static void *usage_open(Scene *scene, GError **error G_GNUC_UNUSED)
{
	Usage *usage = g_new0(Usage, 1);

	usage->scene = scene;
	usage->processes = process_table_new();
	return usage;
}

static void usage_close(void *state)
{
	g_hash_table_unref(((Usage *)state)->processes);
	g_free(state);
}

static void usage_begin(void *state)
{
	Usage *usage = state;

	g_hash_table_remove_all(usage->processes);
	usage->settled = (Times){ 0 };
}

static void add_times(Times *sum, Times times, int sign)
{
	sum->user_ns += sign * times.user_ns;
	sum->system_ns += sign * times.system_ns;
}

/* NULL if it has gone, or is in the table already. */
static Process *read_into(GHashTable *table, pid_t pid)
{
	ProcStat stat;

	if (g_hash_table_contains(table, GINT_TO_POINTER(pid)) || !proc_read_stat(pid, 0, &stat))
		return NULL;

	Process *process = g_new(Process, 1);
	*process = (Process){ { (int64_t)(stat.user_ns + stat.children_user_ns),
				(int64_t)(stat.system_ns + stat.children_system_ns) },
			      stat.parent };
	g_hash_table_insert(table, GINT_TO_POINTER(pid), process);
	return process;
}

static bool usage_attach(void *state, pid_t pid, GError **error G_GNUC_UNUSED)
{
	Usage *usage = state;
	g_autoptr(GArray) tree = scene_list_new_tree(usage->scene, pid);

	for (unsigned i = 0; i < tree->len; i++) {
		const Process *process = read_into(usage->processes, g_array_index(tree, pid_t, i));

		if (process)
			add_times(&usage->settled, process->times, -1);
	}
	return true;
}

/* The time of a process that has gone is in its parent's figures, if that is watched. */
static Times read_times(Usage *usage)
{
	g_autoptr(GArray) pids = scene_list_processes(usage->scene);
	g_autoptr(GHashTable) before = g_steal_pointer(&usage->processes);
	GHashTableIter iter;
	Process *process;
	void *pid;

	usage->processes = process_table_new();
	for (unsigned i = 0; i < pids->len; i++)
		read_into(usage->processes, g_array_index(pids, pid_t, i));
	for (g_hash_table_iter_init(&iter, before);
	     g_hash_table_iter_next(&iter, &pid, (void **)&process);) {
		/* A zombie is no longer listed, but has not been waited for either. */
		read_into(usage->processes, GPOINTER_TO_INT(pid));
		if (!g_hash_table_contains(usage->processes, pid) &&
		    !g_hash_table_contains(before, GINT_TO_POINTER(process->parent)))
			add_times(&usage->settled, process->times, 1);
	}

	Times times = usage->settled;
	for (g_hash_table_iter_init(&iter, usage->processes);
	     g_hash_table_iter_next(&iter, NULL, (void **)&process);)
		add_times(&times, process->times, 1);
	return (Times){ MAX(times.user_ns, 0), MAX(times.system_ns, 0) };
}

/* /proc counts in hundredths of a second, so it only splits a better total where there is one. */
static void set_times(Usage *usage)
{
	const Scene *scene = usage->scene;
	GArray *metrics = scene->it->metrics;
	Times times = scene->launcher && ledger_is_whole(scene->ledger) ? (Times){ 0 }
									: read_times(usage);
	uint64_t ticked_ns = (uint64_t)(times.user_ns + times.system_ns);
	double cpu = ns_to_seconds(ledger_is_whole(scene->ledger) ? ledger_cpu_ns(scene->ledger)
								  : ticked_ns);
	double system = ticked_ns ? cpu * (double)times.system_ns / (double)ticked_ns : 0;

	metrics_set(metrics, "cpu_seconds", cpu);
	if (scene->launcher)
		return;
	metrics_set(metrics, "user_seconds", cpu - system);
	metrics_set(metrics, "system_seconds", system);
}

static void usage_update(void *state, Update update)
{
	Usage *usage = state;
	const Scene *scene = usage->scene;

	if (scene_has_processes(scene) && (update != UPDATE_FINAL || !scene->launcher))
		set_times(usage);
}

const Collector usage_collector = {
	.wanted = usage_wanted,
	.open = usage_open,
	.begin = usage_begin,
	.attach = usage_attach,
	.update = usage_update,
	.close = usage_close,
};
