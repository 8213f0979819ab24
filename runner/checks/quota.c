/* A CPU quota on perfmnt's cgroup or one above it, which stalls the command until it refills. */
#include <unistd.h>

#include "runner/checks/check.h"
#include "runner/resources/resources.h"
#include "util/cgroup.h"
#include "util/clock.h"
#include "util/io.h"
#include "util/units.h"

/* The kernel adds these files up over all CPUs, so short iterations share a reading. */
#define READ_EVERY_NS (20 * NS_PER_MS)
/* Pressure also rises when other cgroups use the CPUs, so a little of it says nothing. */
#define PRESSURE_SHARE 0.1

typedef enum {
	THROTTLE_QUOTA,
	THROTTLE_HIDDEN_QUOTA,
	THROTTLE_PRESSURE,
} ThrottleKind;

/* A count of the time for which tasks were held back. */
typedef struct {
	ThrottleKind kind;
	char *cgroup;
	bool v1;
	int fd;
	const char *key;
	uint64_t count;
} ThrottleCount;

typedef struct {
	/* Of ThrottleCount, from the inside out. */
	GArray *sources;
	uint64_t read_ns;
} Quota;

static void source_clear(void *data)
{
	g_free(((ThrottleCount *)data)->cgroup);
	close_if_open(&((ThrottleCount *)data)->fd);
}

static bool add_source(GArray *sources, const Cgroup *cgroup, ThrottleKind kind, const char *file)
{
	ThrottleCount source = {
		.kind = kind,
		.cgroup = g_strdup(cgroup_name(cgroup)),
		.v1 = cgroup_is_v1(cgroup),
		.fd = cgroup_open(cgroup, file),
		.key = kind == THROTTLE_PRESSURE ? "full"
		       : cgroup_is_v1(cgroup)	 ? "throttled_time"
						 : "throttled_usec",
	};

	if (!cgroup_read_count(source.fd, source.key, &source.count)) {
		source_clear(&source);
		return false;
	}
	g_array_append_val(sources, source);
	return true;
}

static void *quota_open(const RunContext *context G_GNUC_UNUSED, const Plan *plan)
{
	g_autoptr(Cgroup) cgroup = cgroup_of(getpid(), "cpu");

	if (!cgroup || settings_only_observe(plan_settings(plan)))
		return NULL;

	Quota *quota = g_new0(Quota, 1);
	quota->sources = g_array_new(FALSE, FALSE, sizeof(ThrottleCount));
	g_array_set_clear_func(quota->sources, source_clear);
	/* A cgroup's cpu.stat counts only its own quota, which may be set at any time. */
	do
		add_source(quota->sources, cgroup, THROTTLE_QUOTA, "cpu.stat");
	while (cgroup_ascend(cgroup));

	/*
	 * The true root has no type. A container cannot see what is above it, but cpu.stat.local
	 * (Linux 6.6) counts those quotas too. Before that they show only as pressure, as does
	 * the run's own `cpu-limit`.
	 */
	g_autofree char *type = cgroup_read(cgroup, "cgroup.type");
	if (!add_source(quota->sources, cgroup, THROTTLE_HIDDEN_QUOTA, "cpu.stat.local") && type &&
	    !(resources_needed(plan) & RESOURCE_CPU_CONTROLLER))
		add_source(quota->sources, cgroup, THROTTLE_PRESSURE, "cpu.pressure");
	return quota;
}

static void warn(const ThrottleCount *source, uint64_t held_ns, Iteration *it)
{
	g_autofree char *cause =
		source->kind == THROTTLE_QUOTA
			? g_strdup_printf("the CPU quota of the cgroup %s (%s)", source->cgroup,
					  source->v1 ? "cpu.cfs_quota_us" : "cpu.max")
			: g_strconcat("a CPU quota above this container (cpu.max)",
				      source->kind == THROTTLE_PRESSURE ? ", or other work," : "",
				      NULL);

	iteration_warn(it, "quota",
		       "%s throttled the run for %s, and the times include that wait; lift the "
		       "quota, and limit the run to a set of CPUs instead",
		       cause, units_seconds(ns_to_seconds(held_ns)).text);
}

/* With a NULL @it, what has been counted so far is passed over. */
static void read_sources(Quota *quota, Iteration *it)
{
	uint64_t now_ns = clock_now_ns(), elapsed_ns = now_ns - quota->read_ns;

	if (elapsed_ns < READ_EVERY_NS)
		return;
	quota->read_ns = now_ns;
	for (unsigned i = 0; i < quota->sources->len; i++) {
		ThrottleCount *source = &g_array_index(quota->sources, ThrottleCount, i);
		uint64_t before = source->count;

		cgroup_read_count(source->fd, source->key, &source->count);

		uint64_t held_ns =
			(MAX(source->count, before) - before) * (source->v1 ? 1 : NS_PER_US);
		double least_ns =
			source->kind == THROTTLE_PRESSURE ? PRESSURE_SHARE * (double)elapsed_ns : 0;
		if (it && (double)held_ns > least_ns)
			warn(source, held_ns, it);
	}
}

static void quota_begin(void *state, const CheckSubject *subject G_GNUC_UNUSED)
{
	read_sources(state, NULL);
}

/* Every iteration is held back alike, so leaving this one out would gain nothing. */
static bool quota_end(void *state, const CheckSubject *subject, GError **error G_GNUC_UNUSED)
{
	read_sources(state, subject->it);
	return true;
}

static void quota_close(void *state)
{
	g_array_unref(((Quota *)state)->sources);
	g_free(state);
}

const Check quota_check = {
	.open = quota_open,
	.begin = quota_begin,
	.end = quota_end,
	.close = quota_close,
};
