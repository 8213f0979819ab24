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
	&tenancy_collector, &counters_collector, &usage_collector,    &memory_collector,
	&foreign_collector, &escapes_collector,	 &overhead_collector,
};

struct watch {
	Scene scene;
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

static void update_all(Watch *watch, Update update)
{
	for (size_t i = 0; i < G_N_ELEMENTS(registry); i++)
		if (watch->states[i])
			registry[i]->update(watch->states[i], update);
}

/* Steps stay on their grid, and those that were missed are skipped. */
static void await_sample(Watch *watch, uint64_t now_ns)
{
	uint64_t interval_ns = MAX(watch->scene.options->interval_ns, NS_PER_MS);

	alarm_set(watch->alarm, now_ns + interval_ns - (now_ns - watch->begun_ns) % interval_ns);
}

static void sample(void *data)
{
	Watch *watch = data;
	uint64_t now_ns = clock_now_ns();

	update_all(watch, UPDATE_SAMPLE);
	series_sample(&watch->series, watch->scene.it, now_ns - watch->begun_ns, false);
	await_sample(watch, clock_now_ns());
}

Watch *watch_new(const CollectOptions *options, pid_t launcher, Warnings *warnings, GError **error)
{
	g_autoptr(Watch) watch = g_new0(Watch, 1);

	watch->anchor_fd = -1;
	cpu_list_get_affinity(&watch->own_cpus, 0);
	watch->scene = (Scene){
		.options = options,
		.launcher = launcher,
		.warnings = warnings,
		.roots = g_array_new(FALSE, FALSE, sizeof(pid_t)),
		.family = family_new(),
		.intruders = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
	};
	for (size_t i = 0; i < G_N_ELEMENTS(registry); i++) {
		if (!registry[i]->wanted(&watch->scene))
			continue;
		watch->states[i] =
			registry[i]->open ? registry[i]->open(&watch->scene, error) : &watch->scene;
		if (!watch->states[i])
			return NULL;
	}
	if (scene_is_sampled(&watch->scene))
		watch->alarm = alarm_new(sample, watch);
	if (launcher && watch->scene.inherited_events > 0) {
		watch->anchor_fd = perf_event_anchor(launcher);
		if (watch->anchor_fd < 0) {
			fail_errno(error, "cannot open a perf event on the launcher");
			return NULL;
		}
	}
	return g_steal_pointer(&watch);
}

void watch_free(Watch *watch)
{
	if (!watch)
		return;
	for (size_t i = G_N_ELEMENTS(registry); i-- > 0;)
		if (watch->states[i] && registry[i]->close)
			registry[i]->close(watch->states[i]);
	alarm_free(watch->alarm);
	close_if_open(&watch->anchor_fd);
	g_array_unref(watch->scene.roots);
	family_free(watch->scene.family);
	g_hash_table_unref(watch->scene.intruders);
	g_free(watch);
}

const char *watch_tenancy_source(const Watch *watch)
{
	const Scene *scene = &watch->scene;

	return scene->ledger && scene->options->tenancy ? scene->ledger->source_name : "none";
}

void watch_begin(Watch *watch, Iteration *it)
{
	watch->scene.it = it;
	watch->scene.shares_cpus =
		watch->scene.launcher && cpu_list_overlaps(&watch->own_cpus, &it->cpus);
	watch->begun_ns = it->start_ns;
	watch->series = (Series){ 0 };
	for (size_t i = 0; i < G_N_ELEMENTS(registry); i++)
		if (watch->states[i] && registry[i]->begin)
			registry[i]->begin(watch->states[i]);
	if (watch->alarm)
		await_sample(watch, it->start_ns);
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

static bool is_watched(Watch *watch, pid_t pid)
{
	const Scene *scene = &watch->scene;
	ProcStat stat;

	for (pid_t next = pid; next > 0; next = proc_read_stat(next, next, &stat) ? stat.parent : 0)
		if (scene_has_root(scene, next))
			return true;
	/* An orphan is still followed, though it has left its root's tree. */
	return scene->ledger && scene->ledger->exact && ledger_find(scene->ledger, pid);
}

bool watch_attach(Watch *watch, pid_t pid, GError **error)
{
	if (is_watched(watch, pid))
		return true;
	if (!check_access(pid, error))
		return false;
	g_array_append_val(watch->scene.roots, pid);

	CpuList theirs;
	watch->scene.shares_cpus |=
		cpu_list_get_affinity(&theirs, pid) && cpu_list_overlaps(&watch->own_cpus, &theirs);
	for (size_t i = 0; i < G_N_ELEMENTS(registry); i++)
		if (watch->states[i] && registry[i]->attach &&
		    !registry[i]->attach(watch->states[i], pid, error))
			return false;
	return true;
}

void watch_refresh(Watch *watch)
{
	if (watch->scene.it)
		update_all(watch, UPDATE_REFRESH);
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

void watch_end(Watch *watch)
{
	Iteration *it = watch->scene.it;

	update_all(watch, UPDATE_FINAL);
	shift_series(it, watch->begun_ns);
	if (watch->series.steps > 0 || !watch->scene.launcher)
		series_sample(&watch->series, it, it->end_ns - it->start_ns, true);
	if (watch->alarm)
		alarm_set(watch->alarm, ALARM_OFF);
	watch->scene.it = NULL;
}
