#include "runner/spec/placement.h"

/* The allowed CPUs of the allowed cores from the @first up to, but not including, the @end. */
static CpuList cores_between(const Origin *origin, unsigned first, unsigned end)
{
	CpuList seen = { 0 }, chosen = { 0 };
	unsigned rank = 0;

	cpu_list_foreach(cpu, &origin->allowed) {
		unsigned core = origin->topology->core_of[cpu];

		if (cpu_list_has(&seen, core))
			continue;
		cpu_list_add(&seen, core);
		if (rank >= first && rank < end)
			cpu_list_add(&chosen, cpu);
		rank++;
	}
	topology_add_siblings(origin->topology, &chosen);
	cpu_list_intersect(&chosen, &origin->allowed);
	return chosen;
}

static unsigned count_cores(const Origin *origin)
{
	CpuList cores = { 0 };

	cpu_list_foreach(cpu, &origin->allowed)
		cpu_list_add(&cores, origin->topology->core_of[cpu]);
	return cpu_list_count(&cores);
}

/* Takes @unwanted out of @cpus, unless nothing would be left. */
static bool try_without(CpuList *cpus, const CpuList *unwanted)
{
	CpuList rest = *cpus;

	cpu_list_subtract(&rest, unwanted);
	if (cpu_list_count(&rest) == 0)
		return false;
	*cpus = rest;
	return true;
}

/* The same for whole cores, or failing that for those CPUs alone. */
static bool avoid(CpuList *cpus, const CpuList *busy, const Origin *origin)
{
	CpuList cores = *busy;

	topology_add_siblings(origin->topology, &cores);
	return try_without(cpus, &cores) || try_without(cpus, busy);
}

/* Of CpuSetting: those of the loads and the services. */
static GPtrArray *list_companions(const Settings *settings)
{
	GPtrArray *companions = g_ptr_array_new();

	for (unsigned i = 0; i < settings->loads->len; i++)
		g_ptr_array_add(companions, &((LoadSettings *)settings->loads->pdata[i])->cpus);
	for (unsigned i = 0; i < settings->services->len; i++)
		g_ptr_array_add(companions,
				&((ServiceSettings *)settings->services->pdata[i])->cpus);
	return companions;
}

static CpuList choose_for_command(const Settings *settings, const Origin *origin)
{
	unsigned cores = count_cores(origin);
	CpuList cpus = cores_between(origin, settings->loads->len ? cores / 2 : cores > 1, cores);
	CpuList taken = { 0 }, rest = origin->allowed;

	/* Not the services': they come and go with the variants, which must all get the same. */
	for (unsigned i = 0; i < settings->loads->len; i++)
		cpu_list_unite(&taken, &((LoadSettings *)settings->loads->pdata[i])->cpus.list);
	if (!avoid(&cpus, &taken, origin) && avoid(&rest, &taken, origin))
		cpus = rest;
	/* A cpuset hands these out with the others, but threads would not be spread over them. */
	try_without(&cpus, &origin->topology->isolated);
	if (settings->order != ORDER_DUET)
		return cpus;

	/* Variants share a CPU's noise only if they share the CPU. */
	CpuList one = { 0 };

	cpu_list_add(&one, cpu_list_next(&cpus, 0));
	return one;
}

void placement_fill(Settings *settings, const Origin *origin)
{
	g_autoptr(GPtrArray) companions = list_companions(settings);
	CpuSetting *own = &settings->cpus;
	CpuList spare = origin->allowed;

	if (settings->attach)
		own->list = origin->topology->online;
	else if (own->choice == CPUS_ALL)
		own->list = origin->allowed;
	else if (own->choice == CPUS_AUTO)
		own->list =
			settings->command ? choose_for_command(settings, origin) : origin->allowed;

	avoid(&spare, &own->list, origin);
	try_without(&spare, &origin->topology->isolated);
	for (unsigned i = 0; i < companions->len; i++) {
		CpuSetting *cpus = companions->pdata[i];

		if (cpus->choice != CPUS_LISTED)
			cpus->list = cpus->choice == CPUS_ALL ? origin->allowed : spare;
	}
}

void placement_claim(const Settings *settings, const Origin *origin, CpuList *claimed)
{
	g_autoptr(GPtrArray) companions = list_companions(settings);

	if (settings_only_observe(settings))
		return;
	cpu_list_unite(claimed, &settings->cpus.list);
	for (unsigned i = 0; i < companions->len; i++)
		cpu_list_unite(claimed, &((CpuSetting *)companions->pdata[i])->list);
	topology_add_siblings(origin->topology, claimed);
}

CpuList placement_for_supervisor(const Origin *origin, const CpuList *measured,
				 const CpuList *claimed)
{
	CpuList cpus = origin->allowed, first = cores_between(origin, 0, 1);

	avoid(&cpus, measured, origin);
	try_without(&cpus, claimed);
	/* Any other core may belong to a run beside this one. */
	cpu_list_intersect(&first, &cpus);
	return cpu_list_count(&first) ? first : cpus;
}
