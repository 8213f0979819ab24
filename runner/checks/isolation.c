/* The scheduler moves no thread to or from an isolated CPU, so threads stay where they began. */
#include <unistd.h>

#include "runner/checks/check.h"
#include "util/cgroup.h"

/* CPU time over this many times the wall time takes more than one CPU. */
#define SPREAD_RATIO 1.1

/* Those of isolcpus, and those of an isolated cpuset partition that perfmnt is in. */
static void *isolation_open(const RunContext *context, const Plan *plan)
{
	CpuList isolated = context->origin->topology->isolated, partition;
	g_autoptr(Cgroup) cgroup = cgroup_of(getpid(), NULL);

	for (bool more = cgroup; more; more = cgroup_ascend(cgroup)) {
		g_autofree char *kind = cgroup_read(cgroup, "cpuset.cpus.partition");
		g_autofree char *cpus = g_strcmp0(kind, "isolated") == 0
						? cgroup_read(cgroup, "cpuset.cpus.effective")
						: NULL;

		if (cpus && cpu_list_parse(&partition, cpus, NULL))
			cpu_list_unite(&isolated, &partition);
	}
	return cpu_list_overlaps(&isolated, plan_claimed_cpus(plan))
		       ? g_memdup2(&isolated, sizeof(isolated))
		       : NULL;
}

static void check_cpus(const CpuList *isolated, const CpuList *cpus, const char *subject,
		       Iteration *it)
{
	CpuList listed = *cpus;

	cpu_list_intersect(&listed, isolated);
	if (cpu_list_count(cpus) < 2 || cpu_list_count(&listed) == 0)
		return;

	g_autofree char *list = cpu_list_format(&listed);
	g_autofree char *topic = g_strconcat("isolated ", subject, NULL);
	iteration_warn(
		it, topic,
		"the scheduler does not spread threads over isolated CPUs (%s), so those of %s "
		"share one unless each pins itself; give it one CPU, or `cpus` that are not "
		"isolated",
		list, subject);
}

/* Without the tenancy there are no threads to go by, and only the CPU time can tell. */
static bool may_have_crowded(const CpuList *isolated, const Iteration *it)
{
	CpuList balanced = it->cpus;

	cpu_list_subtract(&balanced, isolated);
	return it->threads->len != 1 && metrics_get(it->metrics, METRIC_CPU) <=
						SPREAD_RATIO * MAX(cpu_list_count(&balanced), 1) *
							metrics_get(it->metrics, METRIC_WALL);
}

static bool isolation_end(void *state, const CheckSubject *subject, GError **error G_GNUC_UNUSED)
{
	const Settings *settings = subject->settings;

	if (may_have_crowded(state, subject->it))
		check_cpus(state, &subject->it->cpus, "the command", subject->it);
	for (unsigned i = 0; i < settings->loads->len; i++)
		check_cpus(state, &((LoadSettings *)settings->loads->pdata[i])->cpus.list, "a load",
			   subject->it);
	for (unsigned i = 0; i < settings->services->len; i++)
		check_cpus(state, &((ServiceSettings *)settings->services->pdata[i])->cpus.list,
			   "a service", subject->it);
	return true;
}

const Check isolation_check = { .open = isolation_open, .end = isolation_end, .close = g_free };
