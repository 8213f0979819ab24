/* Which CPUs exist and which of them share a core, as sysfs tells it. */
#pragma once
#include "util/cpu-list.h"

typedef struct {
	CpuList online;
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
