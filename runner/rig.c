#include "runner/rig.h"

Rig *rig_new(RunContext *context, const Plan *plan, GError **error)
{
	const Settings *settings = plan_settings(plan);
	g_autoptr(Rig) rig = g_new0(Rig, 1);

	rig->options = (CollectOptions){
		.cpus = *plan_cpus(plan),
		.events = (const char *const *)settings->events,
		.counters = settings->collect & COLLECT_COUNTERS,
		.tenancy = settings->collect & COLLECT_TENANCY,
		.memory = settings->collect & COLLECT_MEMORY,
		.totals_only = settings->collect & COLLECT_TOTALS,
		.system_wide = settings->scope == SCOPE_SYSTEM,
		.tenancy_source = settings->tenancy_source,
		.interval_ns = settings->interval_ns,
		.jit_threads = settings->jit_threads,
		.gc_threads = settings->gc_threads,
		.primary = settings->primary,
	};
	if (settings->command) {
		rig->launcher = launcher_new(context->place->launcher_fd, error);
		if (!rig->launcher)
			return NULL;
	}
	rig->collectors =
		collector_set_new(&rig->options, rig->launcher ? launcher_pid(rig->launcher) : 0,
				  record_warnings(context->record), error);
	if (!rig->collectors)
		return NULL;
	record_set_info(context->record, "tenancy_source",
			collector_set_tenancy_source(rig->collectors));
	return g_steal_pointer(&rig);
}

void rig_free(Rig *rig)
{
	if (!rig)
		return;
	collector_set_free(rig->collectors);
	launcher_free(rig->launcher);
	g_free(rig);
}
