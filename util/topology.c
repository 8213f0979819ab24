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

	cpu_list_foreach(cpu, &topology->online) {
		CpuList siblings;
		bool known = parse_list(&siblings,
					io_read_value("%s/cpu/cpu%d/topology/thread_siblings_list",
						      system_dir, cpu));

		topology->core_of[cpu] = known ? cpu_list_next(&siblings, 0) : cpu;
	}
	return topology;
}

const Topology *topology_of_host(void)
{
	static Topology *host;

	if (!host)
		host = topology_load("/sys/devices/system");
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
