#include "runner/watched-launcher.h"
#include "results/model/metric.h"

/* A spec that takes any of those metrics from the JVM's log keeps its own. */
static bool wants_jvm_counters(const Settings *settings)
{
	for (unsigned i = 0; i < settings->metrics->len; i++) {
		const MetricInfo *info =
			metric_find(((MetricSettings *)settings->metrics->pdata[i])->name);

		if (info && (info->needs & NEEDS_JVM))
			return false;
	}
	return settings->collect;
}

WatchedLauncher *watched_launcher_new(RunContext *context, GError **error)
{
	const Settings *settings = plan_settings(context->plan);
	g_autoptr(WatchedLauncher) watched = g_new0(WatchedLauncher, 1);

	watched->options = (CollectOptions){
		.cpus = *plan_cpus(context->plan),
		.events = (const char *const *)settings->events,
		.counters = settings->collect & COLLECT_COUNTERS,
		.tenancy = settings->collect & COLLECT_TENANCY,
		.memory = settings->collect & COLLECT_MEMORY,
		.jvm = wants_jvm_counters(settings),
		.totals_only = settings->collect & COLLECT_TOTALS,
		.system_wide = settings->scope == SCOPE_SYSTEM,
		.tenancy_source = settings->tenancy_source,
		.interval_ns = settings->interval_ns,
		.jit_threads = settings->jit_threads,
		.gc_threads = settings->gc_threads,
		.primary = settings->primary,
	};
	if (settings->command) {
		watched->launcher = launcher_new(context->place->launcher_fd, error);
		if (!watched->launcher)
			return NULL;
	}
	watched->collectors = collector_set_new(
		&watched->options, watched->launcher ? launcher_pid(watched->launcher) : 0,
		record_warnings(context->record), error);
	if (!watched->collectors)
		return NULL;
	record_set_info(context->record, "tenancy_source",
			collector_set_tenancy_source(watched->collectors));
	return g_steal_pointer(&watched);
}

void watched_launcher_free(WatchedLauncher *watched)
{
	if (!watched)
		return;
	wait_recorder_free(watched->recorder);
	collector_set_free(watched->collectors);
	launcher_free(watched->launcher);
	g_free(watched);
}
