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
} CpuTimes;

/* False unless @text has a line for each of @cpus. */
bool cpu_times_parse(const char *text, const CpuList *cpus, CpuTimes *times);
bool cpu_times_read(const CpuList *cpus, CpuTimes *times);
