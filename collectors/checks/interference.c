/* What else ran on a command's CPUs: the time that they were not idle, less the command's own. */
#include <math.h>
#include <unistd.h>

#include "collectors/collector.h"
#include "collectors/proc-stat.h"
#include "collectors/tenancy/ledger.h"
#include "util/clock.h"
#include "util/proc.h"
#include "util/units.h"

#define SHORTEST_NS (100 * NS_PER_MS)
/* It matters from this share of the CPUs' time on, beyond what the rounding in /proc explains. */
#define MATTERS_SHARE 0.05
#define ROUNDING_SECONDS 0.02
/* A search reads every thread of the machine. */
#define SEARCHES_PER_RUN_MAX 8

typedef struct {
	uint64_t time_ns;
	CpuTimes cpus;
	/* Of the command, and of perfmnt if it shares the CPUs. */
	double own_seconds;
} Mark;

typedef struct {
	Scene *scene;
	/* The variants whose latest iteration was too short to be worth the reading of /proc/stat.
	 */
	GHashTable *short_variants;
	bool started, warned;
	Mark start, previous;
	unsigned searches;
} Foreign;

static bool foreign_wanted(const Scene *scene)
{
	return scene->launcher && scene_is_sampled(scene);
}

static void *foreign_open(Scene *scene, GError **error G_GNUC_UNUSED)
{
	Foreign *foreign = g_new0(Foreign, 1);

	foreign->scene = scene;
	foreign->short_variants = g_hash_table_new(NULL, NULL);
	return foreign;
}

static void foreign_close(void *state)
{
	g_hash_table_unref(((Foreign *)state)->short_variants);
	g_free(state);
}

static bool take_mark(const Foreign *foreign, Mark *mark)
{
	mark->own_seconds = ns_to_seconds(scene_own_cpu_ns(foreign->scene));
	mark->time_ns = clock_now_ns();
	return cpu_times_read(&foreign->scene->it->cpus, &mark->cpus);
}

static void start(Foreign *foreign, double command_seconds)
{
	foreign->started = take_mark(foreign, &foreign->start);
	foreign->start.own_seconds += command_seconds;
	foreign->previous = foreign->start;
}

static void foreign_begin(void *state)
{
	Foreign *foreign = state;

	foreign->started = false;
	foreign->scene->stolen_ns = 0;
	g_hash_table_remove_all(foreign->scene->intruders);
	if (!g_hash_table_contains(foreign->short_variants, foreign->scene->it->variant))
		start(foreign, 0);
}

static double capacity_seconds(const Iteration *it, const Mark *from, const Mark *to)
{
	return ns_to_seconds(to->time_ns - from->time_ns) * cpu_list_count(&it->cpus);
}

static double difference_seconds(uint64_t from_ns, uint64_t to_ns)
{
	return ns_to_seconds(to_ns) - ns_to_seconds(from_ns);
}

static double foreign_seconds(const Iteration *it, const Mark *from, const Mark *to)
{
	double own = to->own_seconds - from->own_seconds;
	double busy = capacity_seconds(it, from, to) -
		      difference_seconds(from->cpus.idle_ns, to->cpus.idle_ns);

	/* On a busy machine the marks are taken well before the start and after the end. */
	if (it->end_ns)
		busy = fmin(busy,
			    ns_to_seconds(it->end_ns - it->start_ns) * cpu_list_count(&it->cpus));
	return fmax(0, busy - own);
}

/* Waking from idle is neither idle time nor any task's, so the ticks must bear the figure out. */
static bool matters(const Iteration *it, const Mark *from, const Mark *to)
{
	double ticked = difference_seconds(from->cpus.busy_ns, to->cpus.busy_ns) -
			(to->own_seconds - from->own_seconds);

	return fmin(foreign_seconds(it, from, to), ticked) >
	       MATTERS_SHARE * capacity_seconds(it, from, to) +
		       ROUNDING_SECONDS * sqrt(cpu_list_count(&it->cpus));
}

static void blame_if_runnable(const Scene *scene, pid_t pid)
{
	g_autoptr(GArray) tids = proc_list_threads(pid);
	ProcStat thread, process;

	for (unsigned i = 0; i < tids->len; i++)
		if (proc_read_stat(pid, g_array_index(tids, pid_t, i), &thread) &&
		    thread.state == 'R' && cpu_list_has(&scene->it->cpus, thread.cpu) &&
		    proc_read_stat(pid, pid, &process))
			scene_blame(scene, pid, process.name, 1);
}

static void search_for_intruders(Foreign *foreign)
{
	const Scene *scene = foreign->scene;

	if (foreign->warned || foreign->searches++ >= SEARCHES_PER_RUN_MAX)
		return;

	g_autoptr(GArray) all = proc_list_processes();
	g_autoptr(GArray) ours = proc_list_descendants(scene->launcher);
	g_autoptr(GHashTable) innocent = g_hash_table_new(NULL, NULL);

	for (unsigned i = 0; i < ours->len; i++)
		g_hash_table_add(innocent, GINT_TO_POINTER(g_array_index(ours, pid_t, i)));
	for (unsigned i = 0; i < all->len; i++) {
		pid_t pid = g_array_index(all, pid_t, i);

		if (pid != getpid() && pid != scene->launcher &&
		    !g_hash_table_contains(innocent, GINT_TO_POINTER(pid)))
			blame_if_runnable(scene, pid);
	}
}

static const Intruder *worst_intruder(const Scene *scene)
{
	const Intruder *worst = NULL;
	Intruder *intruder;
	GHashTableIter iter;

	for (g_hash_table_iter_init(&iter, scene->intruders);
	     g_hash_table_iter_next(&iter, NULL, (void **)&intruder);)
		if (!worst || intruder->weight > worst->weight)
			worst = intruder;
	return worst;
}

static void warn(Foreign *foreign, const Mark *end)
{
	Iteration *it = foreign->scene->it;
	double seconds = foreign_seconds(it, &foreign->start, end);

	g_autoptr(GString) who = g_string_new(NULL);

	if (!worst_intruder(foreign->scene))
		search_for_intruders(foreign);

	const Intruder *worst = worst_intruder(foreign->scene);
	bool stolen = ns_to_seconds(foreign->scene->stolen_ns) > seconds / 2;
	if (stolen)
		g_string_append(who, ", mostly the hypervisor's");
	else if (worst && worst->pid)
		g_string_append_printf(who, ", above all %s (pid %d)", worst->name, worst->pid);
	else if (worst)
		g_string_append_printf(who, ", above all %s", worst->name);
	iteration_warn(it, "foreign-cpu", "other work took %s (%.0f%%) of the pinned CPUs%s; %s",
		       units_seconds(seconds).text,
		       100 * seconds / capacity_seconds(it, &foreign->start, end), who->str,
		       stolen ? "use a machine whose CPUs are not shared"
			      : "stop it, or choose other `cpus`");
	foreign->warned = true;
}

/* On its own CPUs, and with the processes that nobody waited for. */
static double command_seconds(const Scene *scene)
{
	double waited = metrics_get(scene->it->metrics, "cpu_seconds");
	uint64_t here_ns = 0, away_ns = 0;

	if (!ledger_is_whole(scene->ledger))
		return waited;
	for (unsigned cpu = 0; cpu < scene->ledger->tallies->len; cpu++)
		*(cpu_list_has(&scene->it->cpus, cpu) ? &here_ns : &away_ns) +=
			ledger_tally(scene->ledger, (int)cpu).cpu_ns;

	double stolen = scene->ledger->kernel_clock ? 0 : ns_to_seconds(scene->stolen_ns);
	return fmax(waited - ns_to_seconds(away_ns), ns_to_seconds(here_ns) - stolen);
}

static void foreign_update(void *state, Update update)
{
	Foreign *foreign = state;
	Iteration *it = foreign->scene->it;
	uint64_t now_ns = clock_now_ns();
	Mark now;

	if (update == UPDATE_FINAL && it->end_ns - it->start_ns < SHORTEST_NS / 10)
		g_hash_table_add(foreign->short_variants, (char *)it->variant);
	else if (update == UPDATE_FINAL)
		g_hash_table_remove(foreign->short_variants, it->variant);
	else if (!foreign->started)
		start(foreign, command_seconds(foreign->scene));
	if (!foreign->started || now_ns < foreign->start.time_ns + SHORTEST_NS ||
	    !take_mark(foreign, &now))
		return;
	if (update == UPDATE_FINAL && it->end_ns - it->start_ns < SHORTEST_NS) {
		metrics_set(it->metrics, "foreign_cpu_seconds", NAN);
		return;
	}
	foreign->scene->stolen_ns =
		MAX(now.cpus.steal_ns, foreign->start.cpus.steal_ns) - foreign->start.cpus.steal_ns;
	now.own_seconds += command_seconds(foreign->scene);

	metrics_set(it->metrics, "foreign_cpu_seconds", foreign_seconds(it, &foreign->start, &now));
	if (update == UPDATE_FINAL && matters(it, &foreign->start, &now))
		warn(foreign, &now);
	/* The culprit may have gone by the end. */
	if (update == UPDATE_SAMPLE && !worst_intruder(foreign->scene) &&
	    matters(it, &foreign->previous, &now))
		search_for_intruders(foreign);
	if (update == UPDATE_SAMPLE && now.time_ns >= foreign->previous.time_ns + SHORTEST_NS)
		foreign->previous = now;
}

const Collector foreign_collector = {
	.wanted = foreign_wanted,
	.open = foreign_open,
	.begin = foreign_begin,
	.update = foreign_update,
	.close = foreign_close,
};
