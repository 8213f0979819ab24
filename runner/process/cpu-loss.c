#include "runner/process/cpu-loss.h"

#include <string.h>

#include "util/topology.h"

char *cpu_loss_describe(const CpuList *wanted, const CpuList *granted)
{
	if (memcmp(wanted, granted, sizeof(*wanted)) == 0)
		return NULL;

	g_autofree Topology *now = topology_load(TOPOLOGY_SYSTEM_DIR);
	CpuList missing = *wanted;
	cpu_list_subtract(&missing, granted);
	if (cpu_list_count(&missing) == 0)
		return g_strdup("a change to a cpuset has undone the pinning (leave cpusets alone "
				"during a run)");

	CpuList offline = missing;
	cpu_list_subtract(&offline, &now->online);

	bool is_offline = cpu_list_count(&offline) > 0;
	g_autofree char *list = cpu_list_format(is_offline ? &offline : &missing);
	return g_strdup_printf("CPU %s %s, or choose other `cpus`)", list,
			       is_offline ? "is offline (bring it back with chcpu -e"
					  : "was taken by a cpuset or a partition (give it back");
}
