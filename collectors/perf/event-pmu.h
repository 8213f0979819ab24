/* Events that the kernel describes in files: pmu/terms/ in sysfs, and tracepoints in tracefs. */
#pragma once
#include "collectors/perf/perf-event.h"

/* Intel's hybrids have a PMU for each kind of core: performance, efficient and low-power. */
#define CORE_KINDS_MAX 3

#define PMU_DIR "/sys/bus/event_source/devices"
/* That, unless a test changes it. */
extern const char *event_pmu_dir;

/* @terms is what stands between the slashes. */
bool event_encode_pmu(const char *pmu, const char *terms, EventCode *code, GError **error);
/* An event that the cores' PMU names, such as slots. False if it names none such. */
bool event_encode_core_event(const char *name, EventCode *code);
/* Confines one of perf's usual hardware events to @pmu. False unless that is a PMU of cores. */
bool event_bind_to_core_pmu(const char *pmu, EventCode *code);
/* Adds what sysfs knows of an event that was encoded elsewhere: its CPUs, scale and unit. */
void event_describe_by_type(EventCode *code);
/* The event as each kind of core counts it. Gives their number, which is 1 on most hosts. */
unsigned event_split_by_core_kind(const EventCode *code, EventCode parts[CORE_KINDS_MAX]);
/* Where to open it, to count for @wanted. A package's counter is opened once for each package. */
CpuList event_cpus_for(const EventCode *code, const CpuList *wanted);
/* Adds "pmu/event/" for each named event to @names, which frees them. */
void event_list_pmus(GPtrArray *names);
/* EINVAL if there is no such tracepoint, ENODEV if tracefs cannot be read. */
bool event_encode_tracepoint(const char *system, const char *name, EventCode *code, GError **error);
