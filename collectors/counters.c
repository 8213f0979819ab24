/*
 * The spec's events, per CPU. Each new thread pays for every event that it inherits, so what the
 * ledger or another event's running time can supply is not opened at all.
 */
#include <math.h>

#include "collectors/collector.h"
#include "collectors/counter.h"
#include "collectors/counters-attach.h"
#include "collectors/events.h"
#include "collectors/excuses.h"
#include "collectors/perf-event.h"
#include "collectors/tenancy/ledger.h"
#include "util/error.h"

typedef enum {
	FROM_NOWHERE,
	FROM_COUNTER,
	FROM_CLOCK,
	FROM_LEDGER,
} Origin;

typedef struct {
	const char *name;
	Origin origin;
	/* For FROM_COUNTER. Borrowed. */
	Counter *counter;
	/* For FROM_LEDGER: a PERF_COUNT_SW_ number. */
	uint64_t tally;
} Event;

typedef struct {
	Scene *scene;
	bool planned;
	GArray *events;
	/* Of Counter. */
	GPtrArray *open;
	/*
	 * A software event, whose running time is how long the threads ran on a CPU. An event's own
	 * enabled time will not do: some kernels include the time on other CPUs.
	 */
	Counter *clock;
	/* Some threads are counted on ANY_CPU, so there are only totals. */
	bool totals_only;
} Counters;

static bool counters_wanted(const Scene *scene)
{
	return scene->options->counters || scene->options->system_wide;
}

static bool ledger_supplies(const Scene *scene, const EventCode *code)
{
	if (!scene->ledger || !scene->ledger->exact || scene->options->system_wide ||
	    code->attr.type != PERF_TYPE_SOFTWARE || code->mode_chosen)
		return false;
	switch (code->attr.config) {
	case PERF_COUNT_SW_CONTEXT_SWITCHES:
	case PERF_COUNT_SW_CPU_MIGRATIONS:
		return true;
	case PERF_COUNT_SW_TASK_CLOCK:
		return scene->ledger->kernel_clock;
	case PERF_COUNT_SW_PAGE_FAULTS:
		return scene->ledger->counts_faults;
	default:
		return false;
	}
}

static Counter *add_counter(Counters *counters, const char *name, GError **error)
{
	const Scene *scene = counters->scene;
	const CollectOptions *options = scene->options;
	g_autoptr(Counter) counter = counter_new(name, &options->cpus, options->system_wide, error);

	if (!counter)
		return NULL;
	if (options->system_wide || scene->launcher) {
		if (cpu_list_count(&options->cpus) > perf_event_budget()) {
			g_autofree char *reason =
				perf_event_explain(EMFILE, &counter->code.attr, 0);

			fail(error, EMFILE, "%s", reason);
			return NULL;
		}
		if (!counter_open(counter, options->system_wide ? -1 : scene->launcher,
				  &options->cpus, !options->system_wide, error))
			return NULL;
	}
	if (!counters->clock && counter->code.attr.type == PERF_TYPE_SOFTWARE)
		counters->clock = counter;
	counters->scene->hardware_events += !options->system_wide && !counter_is_software(counter);
	g_ptr_array_add(counters->open, counter);
	return g_steal_pointer(&counter);
}

static bool plan_event(Counters *counters, Event *event, GError **error)
{
	EventCode code;

	if (!event_encode(event->name, &code, error))
		return false;
	if (ledger_supplies(counters->scene, &code)) {
		event->origin = FROM_LEDGER;
		event->tally = code.attr.config;
	} else if (code.attr.type == PERF_TYPE_SOFTWARE &&
		   code.attr.config == PERF_COUNT_SW_TASK_CLOCK &&
		   !counters->scene->options->system_wide) {
		event->origin = FROM_CLOCK;
	} else {
		event->counter = add_counter(counters, event->name, error);
		event->origin = event->counter ? FROM_COUNTER : FROM_NOWHERE;
	}
	return event->origin != FROM_NOWHERE;
}

static bool needs_clock(const Event *event)
{
	return event->origin == FROM_CLOCK ||
	       (event->origin == FROM_COUNTER && !counter_is_software(event->counter));
}

static void plan_clock(Counters *counters, Excuses *excuses)
{
	for (unsigned i = 0; i < counters->events->len && !counters->clock; i++) {
		Event *event = &g_array_index(counters->events, Event, i);
		g_autoptr(GError) reason = NULL;

		if (!needs_clock(event) || add_counter(counters, "task-clock", &reason))
			continue;
		excuses_add(excuses, event->name, reason->message);
		event->origin = FROM_NOWHERE;
	}
}

static void warn_of_user_only(const Counters *counters)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (unsigned i = 0; i < counters->open->len; i++) {
		const Counter *counter = counters->open->pdata[i];

		if (counter->user_only)
			g_string_append_printf(names, names->len ? ", %s" : "%s", counter->name);
	}
	if (names->len)
		warnings_add(counters->scene->warnings, "user-only", 0,
			     "%s: counted in user mode only; kernel.perf_event_paranoid at 1 or "
			     "lower, or root, would add the kernel's share",
			     names->str);
}

static void plan(Counters *counters)
{
	Scene *scene = counters->scene;
	const char *const *names = scene->options->events ? scene->options->events : events_default;
	g_autoptr(Excuses) excuses = excuses_new();

	counters->planned = true;
	for (; *names; names++) {
		Event event = { .name = g_intern_string(*names) };
		g_autoptr(GError) reason = NULL;

		if (plan_event(counters, &event, &reason))
			g_array_append_val(counters->events, event);
		else if (scene->options->events || !events_is_optional(event.name) ||
			 reason->code == EMFILE)
			excuses_add(excuses, event.name, reason->message);
	}
	if (!scene->options->system_wide) {
		plan_clock(counters, excuses);
		scene->inherited_events +=
			counters->open->len * cpu_list_count(&scene->options->cpus);
	}
	excuses_warn(excuses, scene->warnings);
	warn_of_user_only(counters);
}

static void counters_close(void *state)
{
	Counters *counters = state;

	g_array_unref(counters->events);
	g_ptr_array_unref(counters->open);
	g_free(counters);
}

static void *counters_open(Scene *scene, GError **error)
{
	if (scene->options->system_wide) {
		g_autoptr(Counter) trial =
			counter_new("cpu-clock", &scene->options->cpus, true, error);

		if (!trial) {
			g_prefix_error(error, "cannot count whatever runs on a CPU: ");
			return NULL;
		}
	}

	Counters *counters = g_new0(Counters, 1);
	counters->scene = scene;
	counters->events = g_array_new(FALSE, FALSE, sizeof(Event));
	counters->open = g_ptr_array_new_with_free_func((GDestroyNotify)counter_free);
	/* For running processes, what the ledger supplies is known only after the attachment. */
	if (scene->launcher || scene->options->system_wide)
		plan(counters);
	return counters;
}

static void counters_begin(void *state)
{
	Counters *counters = state;

	for (unsigned i = 0; i < counters->open->len; i++) {
		/* A launcher's events have stood still since the last iteration was read. */
		if (counters->scene->options->system_wide)
			counter_read(counters->open->pdata[i]);
		counter_zero(counters->open->pdata[i]);
	}
}

static void give_up_counters(Counters *counters, const char *reason)
{
	g_autoptr(Excuses) excuses = excuses_new();

	for (unsigned i = 0; i < counters->events->len; i++) {
		Event *event = &g_array_index(counters->events, Event, i);

		if (event->origin != FROM_COUNTER && event->origin != FROM_CLOCK)
			continue;
		excuses_add(excuses, event->name, reason);
		event->origin = FROM_NOWHERE;
	}
	counters->clock = NULL;
	g_ptr_array_set_size(counters->open, 0);
	excuses_warn(excuses, counters->scene->warnings);
}

static bool counters_attach(void *state, pid_t pid, GError **error G_GNUC_UNUSED)
{
	Counters *counters = state;
	g_autoptr(GError) reason = NULL;

	if (counters->scene->options->system_wide)
		return true;
	if (!counters->planned)
		plan(counters);
	if (counters->open->len > 0 && !counters_attach_tree(counters->scene, counters->open, pid,
							     &counters->totals_only, &reason))
		give_up_counters(counters, reason->message);
	return true;
}

/* For how long @event should have counted on @cpu. */
static uint64_t expected_ns(const Counters *counters, const Event *event, int cpu)
{
	if (event->origin != FROM_COUNTER || counter_is_software(event->counter))
		return 0;
	return counters->scene->options->system_wide ? counter_get(event->counter, cpu).enabled_ns
						     : counter_get(counters->clock, cpu).running_ns;
}

/* False if it was due on @cpu, but never had its turn on the hardware. */
static bool get_count(const Counters *counters, const Event *event, int cpu, Count *count)
{
	*count = (Count){ .cpu = cpu, .event = event->name, .coverage = 1 };
	if (event->origin == FROM_LEDGER) {
		CpuTally tally = ledger_tally(counters->scene->ledger, cpu);

		count->value = event->tally == PERF_COUNT_SW_CONTEXT_SWITCHES ? tally.switches
			       : event->tally == PERF_COUNT_SW_CPU_MIGRATIONS ? tally.migrations
			       : event->tally == PERF_COUNT_SW_PAGE_FAULTS    ? tally.faults
									      : tally.cpu_ns;
		return true;
	}
	if (event->origin == FROM_CLOCK) {
		count->value = counter_get(counters->clock, cpu).running_ns;
		return true;
	}

	Reading reading = counter_get(event->counter, cpu);
	return count_scale(count, reading.value, reading.running_ns,
			   expected_ns(counters, event, cpu));
}

typedef struct {
	double value;
	/* How long it was due: on the CPUs where it was counted, and on the others. */
	uint64_t counted_ns, missed_ns;
	bool scaled;
} Total;

static void add_count(const Counters *counters, const Event *event, int cpu, Total *total)
{
	Iteration *it = counters->scene->it;
	Count count;

	if (event->origin == FROM_COUNTER && !counter_covers(event->counter, cpu))
		return;
	if (!get_count(counters, event, cpu, &count)) {
		total->missed_ns += expected_ns(counters, event, cpu);
		return;
	}
	total->value += (double)count.value;
	total->counted_ns += expected_ns(counters, event, cpu);
	total->scaled |= count.coverage < 1;
	if (cpu != ANY_CPU && (event->origin == FROM_LEDGER || !counters->totals_only))
		g_array_append_val(it->counts, count);
}

static void set_metric(Iteration *it, const Event *event, Total total, Update update)
{
	if (total.missed_ns)
		total.value =
			total.counted_ns
				? round(total.value * (double)(total.counted_ns + total.missed_ns) /
					(double)total.counted_ns)
				: NAN;
	metrics_set(it->metrics, event->name, total.value);
	if (update != UPDATE_FINAL)
		return;
	if (isnan(total.value)) {
		g_autofree char *topic = g_strconcat("unscheduled ", event->name, NULL);

		iteration_warn(it, topic,
			       "%s was not counted: it never had its turn on the hardware; count "
			       "fewer events at once",
			       event->name);
	} else if (total.scaled || total.missed_ns) {
		iteration_warn(it, "multiplexed",
			       "events took turns on the hardware, so their counts are scaled "
			       "estimates (see coverage in counters.tsv); count fewer at once");
	}
}

static bool is_available(const Counters *counters, const Event *event)
{
	if (event->origin != FROM_LEDGER)
		return event->origin != FROM_NOWHERE;
	if (ledger_is_whole(counters->scene->ledger))
		return true;
	iteration_warn(counters->scene->it, "ledger-counts",
		       "%s and any other count that comes from the tenancy is left out, because "
		       "some switches were missed",
		       event->name);
	return false;
}

/* The iteration's CPUs, and any other that its threads were seen on. */
static CpuList list_cpus(const Counters *counters)
{
	const Scene *scene = counters->scene;
	CpuList cpus = scene->it->cpus;

	if (scene->options->system_wide)
		return cpus;
	for (unsigned cpu = 0; scene->ledger && cpu < scene->ledger->tallies->len; cpu++)
		if (ledger_tally(scene->ledger, (int)cpu).cpu_ns > 0)
			cpu_list_add(&cpus, cpu);
	for (unsigned slot = 1; counters->clock && slot < counters->clock->latest->len; slot++)
		if (counter_get(counters->clock, (int)slot - 1).running_ns > 0)
			cpu_list_add(&cpus, slot - 1);
	return cpus;
}

static void counters_update(void *state, Update update)
{
	Counters *counters = state;
	const Scene *scene = counters->scene;
	const Event *events = (const Event *)(void *)counters->events->data;
	unsigned count = counters->events->len;
	Total totals[EVENTS_MAX];
	bool available[EVENTS_MAX];

	for (unsigned i = 0; i < counters->open->len; i++)
		counter_read(counters->open->pdata[i]);
	g_array_set_size(scene->it->counts, 0);
	for (unsigned i = 0; i < count; i++) {
		available[i] = is_available(counters, &events[i]);
		totals[i] = (Total){ 0 };
		if (available[i] && counters->totals_only)
			add_count(counters, &events[i], ANY_CPU, &totals[i]);
	}

	CpuList cpus = list_cpus(counters);
	cpu_list_foreach(cpu, &cpus)
		for (unsigned i = 0; i < count; i++)
			if (available[i] && (events[i].origin == FROM_LEDGER ||
					     cpu_list_has(&scene->options->cpus, cpu)))
				add_count(counters, &events[i], cpu, &totals[i]);
	for (unsigned i = 0; i < count; i++) {
		if (available[i])
			set_metric(scene->it, &events[i], totals[i], update);
		else
			metrics_set(scene->it->metrics, events[i].name, NAN);
	}
}

const Collector counters_collector = {
	.wanted = counters_wanted,
	.open = counters_open,
	.begin = counters_begin,
	.attach = counters_attach,
	.update = counters_update,
	.close = counters_close,
};
