#include "collectors/monitor.h"

#include "collectors/counter.h"
#include "collectors/events.h"
#include "collectors/excuses.h"
#include "collectors/perf-event.h"
#include "util/error.h"

struct monitor {
	CpuList cpus;
	GPtrArray *counters;
	/* What was last given, by CPU and then by event. */
	uint64_t *given;
};

static Counter *open_counter(const char *name, const CpuList *cpus, GError **error)
{
	g_autoptr(Counter) counter = counter_new(name, cpus, true, error);

	/* The mount must keep descriptors to serve its files with. */
	if (counter && cpu_list_count(cpus) > perf_event_budget() / 2) {
		fail(error, EMFILE, "there are too few file descriptors; raise `ulimit -n`");
		return NULL;
	}
	if (!counter || !counter_open(counter, -1, cpus, false, error))
		return NULL;
	return g_steal_pointer(&counter);
}

Monitor *monitor_new(const char *const *events, const CpuList *cpus, Warnings *warnings)
{
	g_autoptr(Excuses) excuses = excuses_new();
	Monitor *monitor = g_new0(Monitor, 1);

	monitor->cpus = *cpus;
	monitor->counters = g_ptr_array_new_with_free_func((GDestroyNotify)counter_free);
	for (const char *const *name = events ? events : events_default; *name; name++) {
		g_autoptr(GError) reason = NULL;

		if (!events && events_is_optional(*name))
			continue;

		Counter *counter = open_counter(*name, cpus, &reason);
		if (counter)
			g_ptr_array_add(monitor->counters, counter);
		else
			excuses_add(excuses, *name, reason->message);
	}
	excuses_warn(excuses, warnings);
	monitor->given = g_new0(uint64_t, (size_t)cpu_list_count(cpus) * monitor->counters->len);
	return monitor;
}

void monitor_free(Monitor *monitor)
{
	if (!monitor)
		return;
	g_ptr_array_unref(monitor->counters);
	g_free(monitor->given);
	g_free(monitor);
}

void monitor_read(Monitor *monitor, GArray *counts)
{
	uint64_t *given = monitor->given;

	for (unsigned i = 0; i < monitor->counters->len; i++)
		counter_read(monitor->counters->pdata[i]);
	cpu_list_foreach(cpu, &monitor->cpus) {
		for (unsigned i = 0; i < monitor->counters->len; i++, given++) {
			const Counter *counter = monitor->counters->pdata[i];
			Reading reading = counter_get(counter, cpu);
			Count count = { .cpu = cpu, .event = counter->name };

			if (!counter_covers(counter, cpu) ||
			    !count_scale(&count, reading.value, reading.running_ns,
					 reading.enabled_ns))
				continue;
			count.value = *given = MAX(*given, count.value);
			g_array_append_val(counts, count);
		}
	}
}
