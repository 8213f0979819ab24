/* Which CPUs exist and which of them share a core, as sysfs tells it. */
#pragma once
#include "util/cpu-list.h"

#define TOPOLOGY_SYSTEM_DIR "/sys/devices/system"

typedef struct {
	CpuList online;
	/* Those of the kernel's isolcpus, which no process gets unless it asks for them. */
	CpuList isolated;
	/* Those that this process could ask for: what its cpuset has of the online ones. */
	CpuList reachable;
	CpuList nodes;
	/* For each online CPU, the lowest-numbered CPU of its core. */
	uint16_t core_of[CPU_LIST_MAX];
} Topology;

/* Reads a tree laid out like /sys/devices/system. Never fails; release with g_free(). */
Topology *topology_load(const char *system_dir);
/* This machine's, read once. Borrowed. */
const Topology *topology_of_host(void);
/* Adds to @cpus every CPU that shares a core with one of them. */
void topology_add_siblings(const Topology *topology, CpuList *cpus);
/*
 * What a process whose affinity is @allowed may be pinned to on request: the isolated CPUs as well,
 * unless somebody has chosen its CPUs, as with taskset.
 */
CpuList topology_with_isolated(const Topology *topology, const CpuList *allowed);
