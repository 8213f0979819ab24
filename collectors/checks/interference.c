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
#define SHORT_MATTERS_SHARE 0.1
/* What a new process may wait for its parent to leave the CPU. */
#define START_WAIT_SECONDS 0.0002
#define ROUNDING_SECONDS 0.02
/* A search reads every thread of the machine. */
#define SEARCHES_PER_RUN_MAX 8

typedef struct {
	uint64_t time_ns;
	ProcStatTimes cpus;
	/* Of the command, and of perfmnt and the services if they share the CPUs. */
	double own_seconds;
} CpuReading;

/* Over the iterations that were each too short to judge. Their rounding errors cancel out. */
typedef struct {
	double others_seconds, capacity_seconds;
	unsigned readings;
} ShortTotals;

typedef struct {
	CollectorShared *shared;
	/* By /proc/stat, and by the waits of a lone thread, which are exact but miss some work. */
	ShortTotals ticks, waits;
	/* The variants whose latest iteration was too short to be worth the reading of /proc/stat.
	 */
	GHashTable *short_variants;
	bool started, warned;
	CpuReading start, previous;
	unsigned searches;
} Interference;

static bool interference_wanted(const CollectorShared *shared)
{
	return shared->launcher && shared_is_sampled(shared);
}

static void *interference_open(CollectorShared *shared, GError **error G_GNUC_UNUSED)
{
	Interference *interference = g_new0(Interference, 1);

	interference->shared = shared;
	interference->short_variants = g_hash_table_new(NULL, NULL);
	return interference;
}

static void interference_close(void *state)
{
	g_hash_table_unref(((Interference *)state)->short_variants);
	g_free(state);
}

/* Where on its CPUs a service ran is not known, so all of its time counts. */
static uint64_t services_cpu_ns(const CollectorShared *shared)
{
	uint64_t cpu_ns = 0;

	for (unsigned i = 0; shared->services && i < shared->services->len; i++) {
		const RunningService *service = &g_array_index(shared->services, RunningService, i);

		if (cpu_list_overlaps(&service->cpus, &shared->it->cpus))
			cpu_ns += shared_service_cpu_ns(shared, service);
	}
	return cpu_ns;
}

static bool is_of_service(const CollectorShared *shared, pid_t pid)
{
	for (unsigned i = 0; shared->services && i < shared->services->len; i++) {
		g_autoptr(GArray) pids = shared_list_service(
			shared, &g_array_index(shared->services, RunningService, i));

		if (proc_list_has(pids, pid))
			return true;
	}
	return false;
}

static bool take_reading(const Interference *interference, CpuReading *reading)
{
	reading->own_seconds = ns_to_seconds(shared_own_cpu_ns(interference->shared) +
					     services_cpu_ns(interference->shared));
	reading->time_ns = clock_now_ns();
	return proc_stat_read(&interference->shared->it->cpus, &reading->cpus);
}

static void start(Interference *interference, double command_seconds)
{
	interference->started = take_reading(interference, &interference->start);
	interference->start.own_seconds += command_seconds;
	interference->previous = interference->start;
}

static void interference_begin(void *state)
{
	Interference *interference = state;

	interference->started = false;
	interference->shared->stolen_ns = 0;
	g_hash_table_remove_all(interference->shared->other_programs);
	if (!g_hash_table_contains(interference->short_variants, interference->shared->it->variant))
		start(interference, 0);
}

static double capacity_seconds(const Iteration *it, const CpuReading *from, const CpuReading *to)
{
	return ns_to_seconds(to->time_ns - from->time_ns) * cpu_list_count(&it->cpus);
}

static double difference_seconds(uint64_t from_ns, uint64_t to_ns)
{
	return ns_to_seconds(to_ns) - ns_to_seconds(from_ns);
}

static double foreign_seconds(const Iteration *it, const CpuReading *from, const CpuReading *to)
{
	double own = to->own_seconds - from->own_seconds;
	double busy = capacity_seconds(it, from, to) -
		      difference_seconds(from->cpus.idle_ns, to->cpus.idle_ns);

	/* On a busy machine the readings are taken well before the start and after the end. */
	if (it->end_ns)
		busy = fmin(busy,
			    ns_to_seconds(it->end_ns - it->start_ns) * cpu_list_count(&it->cpus));
	return fmax(0, busy - own);
}

/* Waking from idle is neither idle time nor any task's, so the busy ticks must confirm it. */
static bool matters(const Iteration *it, const CpuReading *from, const CpuReading *to)
{
	double ticked = difference_seconds(from->cpus.busy_ns, to->cpus.busy_ns) -
			(to->own_seconds - from->own_seconds);

	return fmin(foreign_seconds(it, from, to), ticked) >
	       MATTERS_SHARE * capacity_seconds(it, from, to) +
		       ROUNDING_SECONDS * sqrt(cpu_list_count(&it->cpus));
}

static void note_if_runnable(const CollectorShared *shared, pid_t pid)
{
	g_autoptr(GArray) tids = proc_list_threads(pid);
	ProcStat thread, process;

	for (unsigned i = 0; i < tids->len; i++)
		if (proc_read_stat(pid, g_array_index(tids, pid_t, i), &thread) &&
		    thread.state == 'R' && cpu_list_has(&shared->it->cpus, thread.cpu) &&
		    proc_read_stat(pid, pid, &process))
			shared_blame(shared, pid, process.name, 1);
}

static void search_for_others(Interference *interference)
{
	const CollectorShared *shared = interference->shared;

	if (interference->warned || interference->searches++ >= SEARCHES_PER_RUN_MAX)
		return;

	g_autoptr(GArray) all = proc_list_processes();
	g_autoptr(GArray) ours = proc_list_descendants(shared->launcher);

	for (unsigned i = 0; i < all->len; i++) {
		pid_t pid = g_array_index(all, pid_t, i);

		if (pid != getpid() && pid != shared->launcher && !proc_list_has(ours, pid))
			note_if_runnable(shared, pid);
	}
}

static const OtherProgram *busiest_other(const CollectorShared *shared)
{
	const OtherProgram *busiest = NULL;
	OtherProgram *other;
	GHashTableIter iter;

	for (g_hash_table_iter_init(&iter, shared->other_programs);
	     g_hash_table_iter_next(&iter, NULL, (void **)&other);)
		if ((!busiest || other->weight > busiest->weight) &&
		    !is_of_service(shared, other->pid))
			busiest = other;
	return busiest;
}

static void warn(Interference *interference, double seconds, double capacity)
{
	Iteration *it = interference->shared->it;

	g_autoptr(GString) who = g_string_new(NULL);

	if (!busiest_other(interference->shared))
		search_for_others(interference);

	const OtherProgram *busiest = busiest_other(interference->shared);
	bool stolen = ns_to_seconds(interference->shared->stolen_ns) > seconds / 2;
	if (stolen)
		g_string_append(who, ", mostly the hypervisor's");
	else if (busiest && busiest->pid)
		g_string_append_printf(who, ", above all %s (pid %d)", busiest->name, busiest->pid);
	else if (busiest)
		g_string_append_printf(who, ", above all %s", busiest->name);
	iteration_warn(it, "foreign-cpu", "other work took %s (%.0f%%) of the pinned CPUs%s; %s",
		       units_seconds(seconds).text, 100 * seconds / capacity, who->str,
		       stolen ? "use a machine whose CPUs are not shared"
			      : "stop it, or choose other `cpus`");
	interference->warned = true;
}

/* On its own CPUs, and with the processes that nobody waited for. */
static double command_seconds(const CollectorShared *shared)
{
	double waited = metrics_get(shared->it->metrics, METRIC_CPU);
	uint64_t here_ns = 0, away_ns = 0;

	if (!ledger_is_whole(shared->ledger))
		return waited;
	for (unsigned cpu = 0; cpu < shared->ledger->tallies->len; cpu++)
		*(cpu_list_has(&shared->it->cpus, cpu) ? &here_ns : &away_ns) +=
			ledger_tally(shared->ledger, (int)cpu).cpu_ns;

	double stolen = shared->ledger->kernel_clock ? 0 : ns_to_seconds(shared->stolen_ns);
	return fmax(waited - ns_to_seconds(away_ns), ns_to_seconds(here_ns) - stolen);
}

/* What other work surely took: a lone thread's wait for its CPU, less throttling. Or NaN. */
static double lone_wait_seconds(const CollectorShared *shared)
{
	const Iteration *it = shared->it;
	const Thread *lone = it->threads->len == 1 ? it->threads->pdata[0] : NULL;
	double throttled = fmax(metrics_get(it->metrics, METRIC_THROTTLED), 0), waited = NAN;

	if (lone && lone->preempted_ns != NOT_MEASURED)
		waited = ns_to_seconds(lone->preempted_ns);
	/* Where threads are polled, only a lone one has this. */
	else if (!ledger_is_whole(shared->ledger))
		waited = metrics_get(it->metrics, METRIC_RUNQUEUE) - START_WAIT_SECONDS;
	return isnan(waited) || services_cpu_ns(shared) > 0 ? NAN : fmax(waited - throttled, 0);
}

static void add_to_totals(Interference *interference, ShortTotals *totals, double others_seconds,
			  double capacity)
{
	unsigned cpus = cpu_list_count(&interference->shared->it->cpus);

	totals->others_seconds += others_seconds;
	totals->capacity_seconds += capacity;
	if (!interference->warned &&
	    totals->others_seconds > SHORT_MATTERS_SHARE * totals->capacity_seconds +
					     ROUNDING_SECONDS * sqrt(1 + totals->readings * cpus))
		warn(interference, totals->others_seconds, totals->capacity_seconds);
}

static void add_short_iteration(Interference *interference)
{
	const Iteration *it = interference->shared->it;
	double capacity = ns_to_seconds(it->end_ns - it->start_ns) * cpu_list_count(&it->cpus);
	double waited = lone_wait_seconds(interference->shared);
	CpuReading now;

	if (interference->started && take_reading(interference, &now)) {
		double idle =
			difference_seconds(interference->start.cpus.idle_ns, now.cpus.idle_ns);
		double ticked =
			difference_seconds(interference->start.cpus.busy_ns, now.cpus.busy_ns);
		double own = now.own_seconds + command_seconds(interference->shared) -
			     interference->start.own_seconds;

		interference->ticks.readings++;
		add_to_totals(interference, &interference->ticks,
			      fmin(capacity - idle, ticked) - own, capacity);
	}
	if (!isnan(waited))
		add_to_totals(interference, &interference->waits, waited, capacity);
}

static void interference_update(void *state, Update update)
{
	Interference *interference = state;
	Iteration *it = interference->shared->it;
	uint64_t now_ns = clock_now_ns();
	CpuReading now;

	/* The partner would pass for other work. */
	if (it->in_duet)
		return;
	if (update == UPDATE_FINAL && it->end_ns - it->start_ns < SHORTEST_NS / 10)
		g_hash_table_add(interference->short_variants, (char *)it->variant);
	else if (update == UPDATE_FINAL)
		g_hash_table_remove(interference->short_variants, it->variant);
	else if (!interference->started)
		start(interference, command_seconds(interference->shared));
	if (update == UPDATE_FINAL && it->end_ns - it->start_ns < SHORTEST_NS) {
		metrics_set(it->metrics, METRIC_FOREIGN_CPU, NAN);
		add_short_iteration(interference);
		return;
	}
	if (!interference->started || now_ns < interference->start.time_ns + SHORTEST_NS ||
	    !take_reading(interference, &now))
		return;
	interference->shared->stolen_ns =
		MAX(now.cpus.steal_ns, interference->start.cpus.steal_ns) -
		interference->start.cpus.steal_ns;
	now.own_seconds += command_seconds(interference->shared);

	metrics_set(it->metrics, METRIC_FOREIGN_CPU,
		    foreign_seconds(it, &interference->start, &now));
	if (update == UPDATE_FINAL && matters(it, &interference->start, &now))
		warn(interference, foreign_seconds(it, &interference->start, &now),
		     capacity_seconds(it, &interference->start, &now));
	/* The other program may have gone by the end. */
	if (update == UPDATE_SAMPLE && !busiest_other(interference->shared) &&
	    matters(it, &interference->previous, &now))
		search_for_others(interference);
	if (update == UPDATE_SAMPLE && now.time_ns >= interference->previous.time_ns + SHORTEST_NS)
		interference->previous = now;
}

const Collector interference_collector = {
	.wanted = interference_wanted,
	.open = interference_open,
	.begin = interference_begin,
	.update = interference_update,
	.close = interference_close,
};
