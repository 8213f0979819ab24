#include "collectors/counters/monitor.h"

#include "collectors/counters/counter.h"
#include "collectors/counters/uncounted.h"
#include "collectors/perf/events.h"
#include "collectors/perf/perf-event.h"
#include "util/error.h"
#include <math.h>

struct monitor {
	/* Those that any counter is opened on, and each counter's own. */
	CpuList cpus, *cpus_of;
	GPtrArray *counters;
	/* What was last given, by CPU and then by event. */
	double *given;
};

static bool add_counter(Monitor *monitor, const EventName *name, const CpuList *cpus,
			GError **error)
{
	g_autoptr(Counter) counter = counter_new(name, monitor->counters, COUNTER_CPUS, error);

	if (!counter || !counter_check(counter, cpus, error))
		return false;
	/* The mount must keep descriptors to serve its files with. */
	if (cpu_list_count(cpus) > perf_event_budget() / 2)
		return fail(error, EMFILE, "there are too few file descriptors; raise `ulimit -n`");
	if (!counter_open(counter, -1, cpus, false, error))
		return false;
	monitor->cpus_of[monitor->counters->len] = counter_cpus(counter, cpus);
	cpu_list_unite(&monitor->cpus, &monitor->cpus_of[monitor->counters->len]);
	g_ptr_array_add(monitor->counters, g_steal_pointer(&counter));
	return true;
}

Monitor *monitor_new(const char *const *events, const CpuList *cpus, Warnings *warnings)
{
	g_autoptr(GArray) names = event_expand_groups(events ? events : events_default);
	g_autoptr(Uncounted) uncounted = uncounted_new();
	Monitor *monitor = g_new0(Monitor, 1);

	monitor->cpus_of = g_new0(CpuList, names->len);
	monitor->counters = g_ptr_array_new_with_free_func((GDestroyNotify)counter_free);
	for (unsigned i = 0; i < names->len; i++) {
		const EventName *name = &g_array_index(names, EventName, i);
		g_autoptr(GError) reason = NULL;

		if ((events || !events_is_optional(name->name)) &&
		    !add_counter(monitor, name, cpus, &reason))
			uncounted_add(uncounted, name->name, reason->message);
	}
	uncounted_report(uncounted, warnings, true);
	monitor->given =
		g_new0(double, (size_t)cpu_list_count(&monitor->cpus) * monitor->counters->len);
	return monitor;
}

void monitor_free(Monitor *monitor)
{
	if (!monitor)
		return;
	g_ptr_array_unref(monitor->counters);
	g_free(monitor->cpus_of);
	g_free(monitor->given);
	g_free(monitor);
}

void monitor_read(Monitor *monitor, GArray *counts)
{
	double *given = monitor->given;

	for (unsigned i = 0; i < monitor->counters->len; i++)
		counter_read(monitor->counters->pdata[i]);
	cpu_list_foreach(cpu, &monitor->cpus) {
		for (unsigned i = 0; i < monitor->counters->len; i++, given++) {
			const Counter *counter = monitor->counters->pdata[i];
			uint64_t enabled_ns = counter_get(counter, cpu).enabled_ns;
			Count count = counter_count(counter, cpu, enabled_ns);

			if (!cpu_list_has(&monitor->cpus_of[i], cpu) || isnan(count.value))
				continue;
			count.value = *given = MAX(*given, count.value);
			g_array_append_val(counts, count);
		}
	}
}
