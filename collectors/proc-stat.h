/* How some CPUs have spent their time, from /proc/stat. */
#pragma once
#include "util/cpu-list.h"

/* Sums over the CPUs. Each CPU's share is cut to a hundredth of a second. */
typedef struct {
	/* Timed exactly by a tickless kernel. */
	uint64_t idle_ns;
	/* Sampled at each tick. Steal is included. */
	uint64_t busy_ns;
	uint64_t steal_ns;
} ProcStatTimes;

/* False unless @text has a line for each of @cpus. */
bool proc_stat_parse(const char *text, const CpuList *cpus, ProcStatTimes *times);
bool proc_stat_read(const CpuList *cpus, ProcStatTimes *times);
