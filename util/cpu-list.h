/* A set of CPU or NUMA node numbers, written as in "2-3,6". A plain value: copy it freely. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define CPU_LIST_MAX 8192

typedef struct {
	/* The layout that sched_setaffinity() and set_mempolicy() take. */
	unsigned long bits[CPU_LIST_MAX / (8 * sizeof(long))];
} CpuList;

/* An empty text gives an empty list. */
bool cpu_list_parse(CpuList *list, const char *text, GError **error);
/* The caller owns the result. */
char *cpu_list_format(const CpuList *list);

void cpu_list_add(CpuList *list, unsigned cpu);
bool cpu_list_has(const CpuList *list, unsigned cpu);
bool cpu_list_is_empty(const CpuList *list);
bool cpu_list_equal(const CpuList *a, const CpuList *b);
unsigned cpu_list_count(const CpuList *list);
/* The lowest member that is at least @from, or -1. */
int cpu_list_next(const CpuList *list, unsigned from);
bool cpu_list_overlaps(const CpuList *a, const CpuList *b);
void cpu_list_unite(CpuList *list, const CpuList *other);
void cpu_list_intersect(CpuList *list, const CpuList *other);
void cpu_list_subtract(CpuList *list, const CpuList *other);

/* The affinity of thread @tid; 0 is the caller. False, with errno set, on error. */
bool cpu_list_get_affinity(CpuList *list, int tid);
bool cpu_list_set_affinity(const CpuList *list, int tid);

/* NOLINTBEGIN(bugprone-macro-parentheses): @cpu is a name to declare */
#define cpu_list_foreach(cpu, list) \
	for (int cpu = cpu_list_next(list, 0); cpu >= 0; cpu = cpu_list_next(list, cpu + 1))
/* NOLINTEND(bugprone-macro-parentheses) */
