/* Events that the kernel describes in files: pmu/terms/ in sysfs, and tracepoints in tracefs. */
#pragma once
#include "collectors/event-code.h"

#define PMU_DIR "/sys/bus/event_source/devices"

/* @terms is what stands between the slashes. @devices is laid out like PMU_DIR. */
bool event_encode_pmu(const char *devices, const char *pmu, const char *terms, EventCode *code,
		      GError **error);
/* Adds "pmu/event/" for each named event under @devices to @names, which frees them. */
void event_list_pmus(const char *devices, GPtrArray *names);
/* EINVAL if there is no such tracepoint, ENODEV if tracefs cannot be read. */
bool event_encode_tracepoint(const char *system, const char *name, EventCode *code, GError **error);
