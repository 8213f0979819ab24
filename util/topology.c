#include "util/topology.h"

#include <unistd.h>

#include "util/io.h"

/* Takes @text, which may be NULL. */
static bool parse_list(CpuList *list, char *text)
{
	bool valid = text && *text && cpu_list_parse(list, text, NULL);

	g_free(text);
	return valid;
}

Topology *topology_load(const char *system_dir)
{
	Topology *topology = g_new0(Topology, 1);

	/* Some containers hide sysfs. */
	if (!parse_list(&topology->online, io_read_value("%s/cpu/online", system_dir)))
		cpu_list_get_affinity(&topology->online, 0);
	if (!parse_list(&topology->nodes, io_read_value("%s/node/online", system_dir)))
		cpu_list_add(&topology->nodes, 0);
	parse_list(&topology->isolated, io_read_value("%s/cpu/isolated", system_dir));
	topology->reachable = topology->online;

	cpu_list_foreach(cpu, &topology->online) {
		CpuList siblings;
		bool known = parse_list(&siblings,
					io_read_value("%s/cpu/cpu%d/topology/thread_siblings_list",
						      system_dir, cpu));

		topology->core_of[cpu] = known ? cpu_list_next(&siblings, 0) : cpu;
	}
	return topology;
}

/* Asking the kernel for all of them works whether or not the cpuset's files can be seen. */
static void find_reachable(Topology *topology)
{
	CpuList before;

	if (!cpu_list_get_affinity(&before, 0) || !cpu_list_set_affinity(&topology->online, 0))
		return;
	cpu_list_get_affinity(&topology->reachable, 0);
	cpu_list_set_affinity(&before, 0);
}

const Topology *topology_of_host(void)
{
	static Topology *host;

	if (!host) {
		host = topology_load(TOPOLOGY_SYSTEM_DIR);
		find_reachable(host);
	}
	return host;
}

void topology_add_siblings(const Topology *topology, CpuList *cpus)
{
	CpuList cores = { 0 };

	cpu_list_foreach(cpu, cpus)
		if (cpu_list_has(&topology->online, cpu))
			cpu_list_add(&cores, topology->core_of[cpu]);
	cpu_list_foreach(cpu, &topology->online)
		if (cpu_list_has(&cores, topology->core_of[cpu]))
			cpu_list_add(cpus, cpu);
}

CpuList topology_with_isolated(const Topology *topology, const CpuList *allowed)
{
	CpuList withheld = topology->reachable, cpus = *allowed;

	cpu_list_subtract(&withheld, &topology->isolated);
	cpu_list_subtract(&withheld, allowed);
	if (cpu_list_count(&withheld) == 0)
		cpu_list_unite(&cpus, &topology->reachable);
	return cpus;
}
