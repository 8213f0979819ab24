#include "collectors/counters/plan.h"

#include <errno.h>
#include <string.h>

#include "collectors/perf/events.h"
#include "collectors/perf/perf-event.h"
#include "collectors/tenancy/ledger.h"
#include "collectors/tenancy/tenancy.h"
#include "util/error.h"

/* So many always find room on the hardware, beside the kernel's watchdog. */
#define DELEGATED_HARDWARE_MAX 2

static bool is_software(const EventCode *code, uint64_t config)
{
	return code->attr.type == PERF_TYPE_SOFTWARE && code->attr.config == config;
}

static bool ledger_supplies(const CollectorShared *shared, const EventCode *code)
{
	if (!shared->ledger || !shared->ledger->exact || code->mode_chosen)
		return false;
	return is_software(code, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	       is_software(code, PERF_COUNT_SW_CPU_MIGRATIONS) ||
	       (is_software(code, PERF_COUNT_SW_TASK_CLOCK) && shared->ledger->kernel_clock);
}

static bool open_counter(Counters *counters, Counter *counter, GError **error)
{
	CollectorShared *shared = counters->shared;
	bool system_wide = shared->options->system_wide;
	const CpuList *cpus = counters->totals_only ? NULL : &shared->options->cpus;
	unsigned count = cpus ? cpu_list_count(cpus) : 1;

	if (system_wide || shared->launcher) {
		if (count > perf_event_budget()) {
			g_autofree char *reason =
				perf_event_explain(EMFILE, &counter->parts[0].attr, 0);

			return fail(error, EMFILE, "%s", reason);
		}
		if (!counter_open(counter, system_wide ? -1 : shared->launcher, cpus, !system_wide,
				  error))
			return false;
	}
	if (system_wide)
		return true;
	g_ptr_array_add(counters->inherited, counter);
	shared->inherited_events += count;
	shared->hardware_events += !counter_is_software(counter);
	return true;
}

static bool anchor_hardware(Counters *counters, const Counter *counter, GError **error)
{
	const CollectorShared *shared = counters->shared;

	if (!shared->launcher || counter->scope != COUNTER_THREADS || counter_is_software(counter))
		return true;
	for (unsigned i = 0; i < counter->part_count && counters->hardware_anchor_fd < 0; i++) {
		CpuList cpus = event_cpus_for(&counter->parts[i], &shared->options->cpus);

		counters->hardware_anchor_fd = perf_event_hardware_anchor(
			shared->launcher, counter->parts[i].attr, cpu_list_next(&cpus, 0));
	}
	return counters->hardware_anchor_fd >= 0 ||
	       fail_errno(error, "cannot open a perf event on the launcher");
}

/* Takes @taken. With @delegate, the tenancy's source may count it. NULL with a clause. */
static Counter *add_counter(Counters *counters, Counter *taken, bool delegate, GError **error)
{
	const CollectorShared *shared = counters->shared;
	g_autoptr(Counter) counter = taken;
	/* BPF counts these for a user who may open no perf event at all. */
	bool needs_no_right = delegate && shared->ledger && shared->ledger->kernel_clock &&
			      event_is_page_faults(&counter->parts[0]);

	if (!needs_no_right || !tenancy_count(shared->tenancy, counter)) {
		if (!counter_check(counter, &shared->options->cpus, error))
			return NULL;
		if (!(delegate && tenancy_count(shared->tenancy, counter)) &&
		    !(anchor_hardware(counters, counter, error) &&
		      open_counter(counters, counter, error)))
			return NULL;
	}
	if (!counters->clock && counter->scope == COUNTER_THREADS && counter_is_software(counter) &&
	    delegate)
		counters->clock = counter;
	g_ptr_array_add(counters->all, counter);
	return g_steal_pointer(&counter);
}

/* With @delegate, the tenancy or the clock may supply it, in place of a perf event of its own. */
static bool plan_event(Counters *counters, const EventName *name, bool delegate, GError **error)
{
	const CollectorShared *shared = counters->shared;
	bool system_wide = shared->options->system_wide;
	g_autoptr(Counter) counter = counter_new(
		name, counters->all, system_wide ? COUNTER_CPUS : COUNTER_THREADS, error);
	PlannedEvent event = { .name = name->name, .cpus = shared->options->cpus };

	if (!counter)
		return false;
	delegate &= !system_wide;
	if (delegate && ledger_supplies(shared, &counter->parts[0])) {
		event.supplier = FROM_LEDGER;
		event.tally = counter->parts[0].attr.config;
	} else if (delegate && is_software(&counter->parts[0], PERF_COUNT_SW_TASK_CLOCK)) {
		event.supplier = FROM_CLOCK;
	} else {
		event.supplier = FROM_COUNTER;
		event.counter = add_counter(counters, g_steal_pointer(&counter), delegate, error);
		if (!event.counter)
			return false;
		event.cpus = counter_cpus(event.counter, &shared->options->cpus);
	}
	if (event.supplier == FROM_LEDGER ||
	    (event.counter && event.counter->scope == COUNTER_AT_SWITCHES &&
	     counter_is_software(event.counter)))
		memset(&event.cpus, 0xff, sizeof(event.cpus));
	g_array_append_val(counters->events, event);
	return true;
}

void counters_give_up_inherited(Counters *counters, Uncounted *uncounted, const char *reason)
{
	for (unsigned i = 0; i < counters->events->len; i++) {
		if (!event_is_inherited(event_at(counters, i)))
			continue;
		uncounted_add(uncounted, event_at(counters, i)->name, reason);
		event_at(counters, i)->supplier = FROM_NOWHERE;
	}
	for (unsigned i = 0; i < counters->inherited->len; i++)
		g_array_set_size(((Counter *)counters->inherited->pdata[i])->descriptors, 0);
	g_ptr_array_set_size(counters->inherited, 0);
	counters->clock = NULL;
}

static void plan_clock(Counters *counters, Uncounted *uncounted)
{
	const EventName name = { "task-clock", g_intern_static_string("task-clock"), NULL };
	g_autoptr(GError) reason = NULL;
	bool needed = false;

	for (unsigned i = 0; i < counters->events->len; i++)
		needed |= event_is_inherited(event_at(counters, i));
	if (needed && !counters->clock &&
	    !add_counter(counters, counter_new(&name, NULL, COUNTER_THREADS, NULL), true, &reason))
		counters_give_up_inherited(counters, uncounted, reason->message);
}

/* What the spec did not ask for by name, and decides nothing by, is only noted in `info`. */
static bool is_asked_for(const CollectorShared *shared)
{
	g_auto(GStrv) usual = events_list_metrics(NULL);

	return shared->options->events || !shared->launcher ||
	       g_strv_contains((const char *const *)usual, shared->options->primary);
}

static void tell_of_modes_and_units(const Counters *counters)
{
	const CollectorShared *shared = counters->shared;
	g_autoptr(GString) names = g_string_new(NULL);

	for (unsigned i = 0; i < counters->all->len; i++) {
		const Counter *counter = counters->all->pdata[i];
		g_autofree char *key = g_strconcat("unit.", counter->name, NULL);

		if (counter->user_only)
			g_string_append_printf(names, names->len ? ", %s" : "%s", counter->name);
		if (*counter->parts[0].unit)
			warnings_note(shared->warnings, key, counter->parts[0].unit);
	}
	if (names->len)
		warnings_add_or_note(
			shared->warnings, is_asked_for(shared), "user-only",
			"%s: counted in user mode only; kernel.perf_event_paranoid at 1 "
			"or lower, or root, would add the kernel's share",
			names->str);
}

static bool takes_hardware(const EventName *name)
{
	EventCode code;

	return event_encode(name->text, &code, NULL) && code.attr.type != PERF_TYPE_SOFTWARE &&
	       code.attr.type != PERF_TYPE_TRACEPOINT;
}

static bool is_grouped(const GArray *names, const EventName *name)
{
	for (unsigned i = 0; i < names->len; i++)
		if (g_array_index(names, EventName, i).leader == name->name)
			return true;
	return name->leader;
}

/*
 * BPF's events are pinned to the hardware, and would leave inherited ones no turn. So BPF gets all
 * hardware events, or none if there is a group among them or more than it has room for.
 */
static bool hardware_may_be_delegated(const GArray *names)
{
	unsigned count = 0;

	for (unsigned i = 0; i < names->len; i++) {
		const EventName *name = &g_array_index(names, EventName, i);

		if (takes_hardware(name) &&
		    (is_grouped(names, name) || ++count > DELEGATED_HARDWARE_MAX))
			return false;
	}
	return true;
}

void counters_plan(Counters *counters)
{
	const CollectorShared *shared = counters->shared;
	const char *const *asked = shared->options->events;
	g_autoptr(GArray) names = event_expand_groups(asked ? asked : events_default);
	g_autoptr(Uncounted) uncounted = uncounted_new();

	bool delegates_hardware = hardware_may_be_delegated(names);

	counters->planned = true;
	for (unsigned i = 0; i < names->len; i++) {
		const EventName *name = &g_array_index(names, EventName, i);
		bool delegate =
			takes_hardware(name) ? delegates_hardware : !is_grouped(names, name);
		g_autoptr(GError) reason = NULL;

		if (!plan_event(counters, name, delegate, &reason) &&
		    (asked || !events_is_optional(name->name) || reason->code == EMFILE ||
		     g_str_equal(name->name, shared->options->primary)))
			uncounted_add(uncounted, name->name, reason->message);
	}
	plan_clock(counters, uncounted);
	uncounted_report(uncounted, shared->warnings, is_asked_for(shared));
	tell_of_modes_and_units(counters);
}
