#include "collectors/collector-set.h"

#include <stdlib.h>
#include <unistd.h>

#include "collectors/alarm.h"
#include "collectors/collector.h"
#include "collectors/perf/perf-event.h"
#include "collectors/series.h"
#include "collectors/tenancy/ledger.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"
#include "util/proc.h"

/* Each may use what those before it have found. */
static const Collector *const registry[] = {
	&services_collector, &cgroup_usage_collector, &tenancy_collector,
	&counters_collector, &cpu_time_collector,     &memory_collector,
	&jvm_collector,	     &interference_collector, &cpu_accounting_collector,
	&overhead_collector,
};

struct collector_set {
	CollectorShared shared;
	/* NULL for a collector that is not wanted. */
	void *states[G_N_ELEMENTS(registry)];
	int anchor_fd;
	/* Where perfmnt runs. */
	CpuList own_cpus;
	GSource *alarm;
	/* The iteration's start, as it was known at the begin. */
	uint64_t begun_ns;
	Series series;
};

static void update_all(CollectorSet *collectors, Update update)
{
	for (size_t i = 0; i < G_N_ELEMENTS(registry); i++)
		if (collectors->states[i])
			registry[i]->update(collectors->states[i], update);
}

/* Steps stay on their grid, and those that were missed are skipped. */
static void await_sample(CollectorSet *collectors, uint64_t now_ns)
{
	uint64_t interval_ns = MAX(collectors->shared.options->interval_ns, NS_PER_MS);

	alarm_set(collectors->alarm,
		  now_ns + interval_ns - (now_ns - collectors->begun_ns) % interval_ns);
}

static void sample(void *data)
{
	CollectorSet *collectors = data;
	uint64_t now_ns = clock_now_ns();

	update_all(collectors, UPDATE_SAMPLE);
	series_sample(&collectors->series, collectors->shared.it, now_ns - collectors->begun_ns,
		      false);
	await_sample(collectors, clock_now_ns());
}

CollectorSet *collector_set_new(const CollectOptions *options, pid_t launcher, Warnings *warnings,
				GError **error)
{
	g_autoptr(CollectorSet) collectors = g_new0(CollectorSet, 1);

	collectors->anchor_fd = -1;
	cpu_list_get_affinity(&collectors->own_cpus, 0);
	collectors->shared = (CollectorShared){
		.options = options,
		.launcher = launcher,
		.warnings = warnings,
		.roots = g_array_new(FALSE, FALSE, sizeof(pid_t)),
		.process_tree = process_tree_new(),
		.other_programs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
	};
	for (size_t i = 0; i < G_N_ELEMENTS(registry); i++) {
		if (!registry[i]->wanted(&collectors->shared))
			continue;
		collectors->states[i] = registry[i]->open
						? registry[i]->open(&collectors->shared, error)
						: &collectors->shared;
		if (!collectors->states[i])
			return NULL;
	}
	if (shared_is_sampled(&collectors->shared))
		collectors->alarm = alarm_new(sample, collectors);
	if (launcher && collectors->shared.inherited_events > 0) {
		collectors->anchor_fd = perf_event_anchor(launcher);
		if (collectors->anchor_fd < 0) {
			fail_errno(error, "cannot open a perf event on the launcher");
			return NULL;
		}
	}
	return g_steal_pointer(&collectors);
}

void collector_set_free(CollectorSet *collectors)
{
	if (!collectors)
		return;
	for (size_t i = G_N_ELEMENTS(registry); i-- > 0;)
		if (collectors->states[i] && registry[i]->close)
			registry[i]->close(collectors->states[i]);
	alarm_free(collectors->alarm);
	close_if_open(&collectors->anchor_fd);
	g_array_unref(collectors->shared.roots);
	process_tree_free(collectors->shared.process_tree);
	g_hash_table_unref(collectors->shared.other_programs);
	g_free(collectors);
}

const char *collector_set_tenancy_source(const CollectorSet *collectors)
{
	const CollectorShared *shared = &collectors->shared;

	return shared->ledger && shared->options->tenancy ? shared->ledger->source_name : "none";
}

void collector_set_use_cgroup(CollectorSet *collectors, const char *dir)
{
	collectors->shared.cgroup = dir;
}

void collector_set_use_services(CollectorSet *collectors, const GArray *services)
{
	collectors->shared.services = services;
}

void collector_set_begin(CollectorSet *collectors, Iteration *it)
{
	collectors->shared.it = it;
	collectors->shared.shares_cpus =
		collectors->shared.launcher && cpu_list_overlaps(&collectors->own_cpus, &it->cpus);
	collectors->begun_ns = it->start_ns;
	collectors->series = (Series){ 0 };
	for (size_t i = 0; i < G_N_ELEMENTS(registry); i++)
		if (collectors->states[i] && registry[i]->begin)
			registry[i]->begin(collectors->states[i]);
	if (collectors->alarm)
		await_sample(collectors, it->start_ns);
}

/* The kernel guards these links by the rule that also guards perf events. */
static bool check_access(pid_t pid, GError **error)
{
	g_autofree char *status = io_read_value("/proc/%d/status", pid);
	g_autofree char *leader = status ? proc_status_field(status, "Tgid") : NULL;
	g_autofree char *link = g_strdup_printf("/proc/%d/ns/pid", pid);
	char target[64];

	if (!leader)
		return fail(error, ESRCH, "there is no process %d", pid);
	if (atoi(leader) != pid)
		return fail(error, EINVAL, "%d is a thread; attach to its process, %s", pid,
			    leader);
	if (readlink(link, target, sizeof(target)) < 0 && (errno == EACCES || errno == EPERM))
		return fail(
			error, EACCES,
			"process %d is not this user's to watch; submit as its owner or as root",
			pid);
	return true;
}

static bool is_watched(CollectorSet *collectors, pid_t pid)
{
	const CollectorShared *shared = &collectors->shared;
	ProcStat stat;

	for (pid_t next = pid; next > 0; next = proc_read_stat(next, next, &stat) ? stat.parent : 0)
		if (shared_has_root(shared, next))
			return true;
	/* An orphan is still followed, though it has left its root's tree. */
	return shared->ledger && shared->ledger->exact && ledger_find(shared->ledger, pid);
}

bool collector_set_attach(CollectorSet *collectors, pid_t pid, GError **error)
{
	if (is_watched(collectors, pid))
		return true;
	if (!check_access(pid, error))
		return false;
	g_array_append_val(collectors->shared.roots, pid);

	CpuList theirs;
	collectors->shared.shares_cpus |= cpu_list_get_affinity(&theirs, pid) &&
					  cpu_list_overlaps(&collectors->own_cpus, &theirs);
	for (size_t i = 0; i < G_N_ELEMENTS(registry); i++)
		if (collectors->states[i] && registry[i]->attach &&
		    !registry[i]->attach(collectors->states[i], pid, error))
			return false;
	return true;
}

void collector_set_refresh(CollectorSet *collectors)
{
	if (collectors->shared.it)
		update_all(collectors, UPDATE_REFRESH);
}

void collector_set_measure_pss(CollectorSet *collectors)
{
	memory_measure_pss(&collectors->shared);
}

/* The runner learns the true start only at the end. */
static void shift_series(Iteration *it, uint64_t begun_ns)
{
	for (unsigned i = 0; i < it->series->len; i++) {
		SeriesPoint *point = &g_array_index(it->series, SeriesPoint, i);

		point->time_ns = CLAMP(point->time_ns + begun_ns, it->start_ns, it->end_ns - 1) -
				 it->start_ns;
	}
}

void collector_set_end(CollectorSet *collectors)
{
	Iteration *it = collectors->shared.it;

	update_all(collectors, UPDATE_FINAL);
	shift_series(it, collectors->begun_ns);
	if (collectors->series.steps > 0 || !collectors->shared.launcher)
		series_sample(&collectors->series, it, it->end_ns - it->start_ns, true);
	if (collectors->alarm)
		alarm_set(collectors->alarm, ALARM_OFF);
	collectors->shared.it = NULL;
	collectors->shared.cgroup = NULL;
}
