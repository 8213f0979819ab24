/* The counts of the spec's events, per CPU and in all. */
#include <math.h>
#include <string.h>

#include "collectors/checks/cpu-accounting.h"
#include "collectors/counters/attach.h"
#include "collectors/counters/plan.h"
#include "collectors/perf/events.h"
#include "collectors/tenancy/ledger.h"
#include "results/model/run-data.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"

static bool counters_wanted(const CollectorShared *shared)
{
	return shared->options->counters || shared->options->system_wide;
}

static void counters_close(void *state)
{
	Counters *counters = state;

	close_if_open(&counters->hardware_anchor_fd);
	g_array_unref(counters->events);
	g_ptr_array_unref(counters->inherited);
	g_ptr_array_unref(counters->all);
	g_free(counters);
}

static void *counters_open(CollectorShared *shared, GError **error)
{
	const CollectOptions *options = shared->options;

	if (options->system_wide) {
		g_autoptr(Counter) probe =
			counter_new_checked("cpu-clock", &options->cpus, COUNTER_CPUS, error);

		if (!probe) {
			g_prefix_error(error, "cannot count whatever runs on a CPU: ");
			return NULL;
		}
	}

	Counters *counters = g_new(Counters, 1);
	*counters = (Counters){
		.shared = shared,
		.events = g_array_new(FALSE, FALSE, sizeof(PlannedEvent)),
		.all = g_ptr_array_new_with_free_func((GDestroyNotify)counter_free),
		.inherited = g_ptr_array_new(),
		.hardware_anchor_fd = -1,
		.totals_only = options->totals_only && !options->system_wide,
	};
	/* Switch records may yet give way to polling, when running processes are attached. */
	if (shared->launcher || !shared->ledger || shared->ledger->kernel_clock)
		counters_plan(counters);
	return counters;
}

static void counters_begin(void *state)
{
	Counters *counters = state;

	for (unsigned i = 0; i < counters->all->len; i++) {
		/* A launcher's events have stood still since the last iteration was read. */
		if (counters->shared->options->system_wide)
			counter_read(counters->all->pdata[i]);
		counter_zero(counters->all->pdata[i]);
	}
}

static bool counters_attach(void *state, pid_t pid, GError **error G_GNUC_UNUSED)
{
	g_autoptr(Uncounted) uncounted = uncounted_new();
	g_autoptr(GError) reason = NULL;
	Counters *counters = state;

	if (!counters->planned)
		counters_plan(counters);
	if (counters->inherited->len > 0 &&
	    !counters_attach_tree(counters->shared, counters->inherited, pid,
				  &counters->totals_only, &reason))
		counters_give_up_inherited(counters, uncounted, reason->message);
	uncounted_report(uncounted, counters->shared->warnings, true);
	return true;
}

/*
 * A thread's event for one CPU is enabled while the thread runs on other CPUs too, so its own times
 * cannot give that CPU's coverage. A software event's running time can. But before Linux 6.2 the
 * kernel starts and stops software and hardware events apart, so the two times differ a little.
 */

/* By how much the two may differ, at most. */
#define LAG_PER_THREAD_NS NS_PER_MS
#define LAG_PER_SWITCH_NS (5 * NS_PER_US)
#define FULL_SHARE 0.999

/* Whether the inherited @counter ran whenever its threads did, as @clock has it. */
static bool coverage_is_full(const Counter *counter, const Counter *clock, const Ledger *ledger)
{
	uint64_t running_ns = 0, enabled_ns = 0, clock_ns = 0, switches = 0;

	for (int cpu = 0; cpu + 1 < (int)counter->latest->len; cpu++) {
		running_ns += counter_get(counter, cpu).running_ns;
		enabled_ns = MAX(enabled_ns, counter_get(counter, cpu).enabled_ns);
		clock_ns += counter_get(clock, cpu).running_ns;
		switches += ledger ? ledger_tally(ledger, cpu).switches : 0;
	}
	if (running_ns == 0 || (double)running_ns < FULL_SHARE * (double)enabled_ns)
		return false;
	/* An event that never got its turn may show a stale enabled time, so ask the clock too. */
	return clock_ns <= running_ns + switches * LAG_PER_SWITCH_NS +
				   (ledger ? MAX(ledger->births, 1) : 1) * LAG_PER_THREAD_NS;
}

/* For how long @event would have counted on @cpu, had it not taken turns with others. */
static uint64_t expected_ns(const Counters *counters, const PlannedEvent *event, int cpu)
{
	const Counter *counter = event->counter;

	if (event->supplier != FROM_COUNTER || counter_is_software(counter))
		return 0;
	if (counter->scope != COUNTER_THREADS || cpu == ANY_CPU)
		return counter_get(counter, cpu).enabled_ns;
	return event->fully_covered ? 0 : counter_get(counters->clock, cpu).running_ns;
}

static Count get_count(const Counters *counters, const PlannedEvent *event, int cpu)
{
	Count count = { .cpu = cpu, .event = event->name, .coverage = 1 };

	if (event->supplier == FROM_COUNTER)
		return counter_count(event->counter, cpu, expected_ns(counters, event, cpu));
	if (event->supplier == FROM_CLOCK) {
		count.value = (double)counter_get(counters->clock, cpu).running_ns;
		return count;
	}

	CpuTally tally = ledger_tally(counters->shared->ledger, cpu);
	count.value = (double)(event->tally == PERF_COUNT_SW_CONTEXT_SWITCHES ? tally.switches
			       : event->tally == PERF_COUNT_SW_CPU_MIGRATIONS ? tally.migrations
									      : tally.cpu_ns);
	return count;
}

static void add_count(const Counters *counters, PlannedEvent *event, int cpu)
{
	Count count = get_count(counters, event, cpu);

	if (isnan(count.value)) {
		event->missed_ns += expected_ns(counters, event, cpu);
		return;
	}
	event->total += count.value;
	event->counted_ns += expected_ns(counters, event, cpu);
	event->scaled |= count.coverage < 1;
	if (cpu != ANY_CPU && !(counters->totals_only && event_is_inherited(event)))
		g_array_append_val(counters->shared->it->counts, count);
}

/* `brief` shows only the counts that were asked for. */
static void mark_unless_asked(const CollectorShared *shared, const char *topic)
{
	if (!shared->options->events && shared->launcher)
		warnings_mark_detail(shared->it->warnings, topic);
}

static void warn_of_gaps(const CollectorShared *shared, const PlannedEvent *event)
{
	Iteration *it = shared->it;
	g_autofree char *topic = g_strconcat("unscheduled ", event->name, NULL);

	bool has_gaps = event->scaled || event->missed_ns;

	if (has_gaps && event->counter->scope == COUNTER_AT_SWITCHES)
		iteration_warn(
			it, "counter-gaps",
			"%s was not counted all the time, so it is a scaled estimate or absent "
			"(see coverage in counters.tsv): the command left its CPUs, one of "
			"them was offline, or the kernel hid a switch from BPF; run again",
			event->name);
	else if (isnan(event->total))
		iteration_warn(it, topic,
			       "%s was not counted: it never had its turn on the hardware; count "
			       "fewer events at once",
			       event->name);
	else if (has_gaps)
		iteration_warn(it, "multiplexed",
			       "events took turns on the hardware, so their counts are scaled "
			       "estimates (see coverage in counters.tsv); count fewer at once");
	mark_unless_asked(shared, "counter-gaps");
	mark_unless_asked(shared, topic);
	mark_unless_asked(shared, "multiplexed");
	if (event->supplier == FROM_COUNTER && event->counter->interrupted)
		iteration_warn(it, "counter-interrupted",
			       "a CPU went offline and came back, and its counts lack up to one "
			       "`interval` after that; run again");
}

static double clock_seconds(const Counter *clock)
{
	uint64_t running_ns = 0;

	for (int cpu = ANY_CPU; cpu + 1 < (int)clock->latest->len; cpu++)
		running_ns += counter_get(clock, cpu).running_ns;
	return ns_to_seconds(running_ns);
}

/* Whether inherited events, and switch records, have missed a part of the command. */
static bool perf_lost_track(const Counters *counters, Update update)
{
	const CollectorShared *shared = counters->shared;
	const Ledger *ledger = shared->ledger;

	if (ledger && (ledger->kernel_clock || ledger->saw_set_id))
		return ledger->saw_set_id;
	if (update != UPDATE_FINAL || !shared->launcher)
		return false;
	if (counters->clock)
		return cpu_time_exceeds(shared, clock_seconds(counters->clock));
	return ledger_is_whole(ledger) &&
	       cpu_time_exceeds(shared, ns_to_seconds(ledger_cpu_ns(ledger)));
}

static bool is_available(const Counters *counters, const PlannedEvent *event, bool lost_track)
{
	const CollectorShared *shared = counters->shared;
	bool from_tenancy = !event_is_inherited(event) && !shared->options->system_wide;

	if (event->supplier == FROM_NOWHERE)
		return false;
	if (from_tenancy && !ledger_is_whole(shared->ledger)) {
		iteration_warn(shared->it, "ledger-counts",
			       "%s and any other count that comes from the tenancy is left out, "
			       "because some switches were missed",
			       event->name);
		mark_unless_asked(shared, "ledger-counts");
		return false;
	}
	if (lost_track && !(from_tenancy && shared->ledger->kernel_clock)) {
		iteration_warn(shared->it, "perf-lost-track",
			       "%s and any other count from perf's inherited events is left out: "
			       "the command ran a set-id program, where the kernel drops them, or "
			       "left its CPUs; run the program itself, as its user, on its CPUs",
			       event->name);
		return false;
	}
	return true;
}

/* The iteration's CPUs, any other that its threads were seen on, and those of packages. */
static CpuList list_cpus(const Counters *counters)
{
	const CollectorShared *shared = counters->shared;
	CpuList cpus = shared->it->cpus;

	for (unsigned i = 0; i < counters->events->len; i++)
		if (event_at(counters, i)->counter &&
		    event_at(counters, i)->counter->parts[0].shared)
			cpu_list_unite(&cpus, &event_at(counters, i)->cpus);
	if (shared->options->system_wide)
		return cpus;
	for (unsigned cpu = 0; shared->ledger && cpu < shared->ledger->tallies->len; cpu++)
		if (ledger_tally(shared->ledger, (int)cpu).cpu_ns > 0)
			cpu_list_add(&cpus, cpu);
	for (unsigned slot = 1; counters->clock && slot < counters->clock->latest->len; slot++)
		if (counter_get(counters->clock, (int)slot - 1).running_ns > 0)
			cpu_list_add(&cpus, slot - 1);
	return cpus;
}

static const PlannedEvent *find_hardware(const Counters *counters, enum perf_hw_id id)
{
	for (unsigned i = 0; i < counters->events->len; i++) {
		const PlannedEvent *event = event_at(counters, i);

		if (event->available && event->counter &&
		    event_is_hardware(&event->counter->parts[0], id))
			return event;
	}
	return NULL;
}

static void set_instructions_per_cycle(const Counters *counters)
{
	const PlannedEvent *instructions = find_hardware(counters, PERF_COUNT_HW_INSTRUCTIONS);
	const PlannedEvent *cycles = find_hardware(counters, PERF_COUNT_HW_CPU_CYCLES);

	if (!instructions || !cycles || !cpu_list_equal(&instructions->cpus, &cycles->cpus))
		return;

	const struct perf_event_attr *a = &instructions->counter->parts[0].attr;
	const struct perf_event_attr *b = &cycles->counter->parts[0].attr;
	if (a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel)
		metrics_set(counters->shared->it->metrics, METRIC_IPC,
			    instructions->total / cycles->total);
}

static void start_total(const Counters *counters, PlannedEvent *event, bool lost_track)
{
	event->available = is_available(counters, event, lost_track);
	event->total = event->available ? 0 : NAN;
	event->counted_ns = event->missed_ns = 0;
	event->scaled = false;
	if (!event->available || !event_is_inherited(event))
		return;
	event->fully_covered =
		event->counter && !counter_is_software(event->counter) &&
		coverage_is_full(event->counter, counters->clock, counters->shared->ledger);
	if (counters->totals_only)
		add_count(counters, event, ANY_CPU);
}

static void counters_update(void *state, Update update)
{
	Counters *counters = state;
	Iteration *it = counters->shared->it;

	for (unsigned i = 0; i < counters->all->len; i++)
		counter_read(counters->all->pdata[i]);

	bool lost_track = perf_lost_track(counters, update);
	CpuList cpus = list_cpus(counters);

	g_array_set_size(it->counts, 0);
	for (unsigned i = 0; i < counters->events->len; i++)
		start_total(counters, event_at(counters, i), lost_track);
	cpu_list_foreach(cpu, &cpus)
		for (unsigned i = 0; i < counters->events->len; i++)
			if (event_at(counters, i)->available &&
			    cpu_list_has(&event_at(counters, i)->cpus, cpu))
				add_count(counters, event_at(counters, i), cpu);
	for (unsigned i = 0; i < counters->events->len; i++) {
		PlannedEvent *event = event_at(counters, i);
		double due_ns = (double)(event->counted_ns + event->missed_ns);

		if (event->missed_ns)
			event->total =
				event->counted_ns
					? round(event->total * due_ns / (double)event->counted_ns)
					: NAN;
		metrics_set(it->metrics, event->name, event->total);
		if (update == UPDATE_FINAL && event->available)
			warn_of_gaps(counters->shared, event);
	}
	if (update == UPDATE_FINAL)
		set_instructions_per_cycle(counters);
}

const Collector counters_collector = {
	.wanted = counters_wanted,
	.open = counters_open,
	.begin = counters_begin,
	.attach = counters_attach,
	.update = counters_update,
	.close = counters_close,
};
