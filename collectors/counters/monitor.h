/* Counts of whatever runs on some CPUs, since they were opened. It has no timer or thread. */
#pragma once
#include "results/model/iteration.h"

typedef struct monitor Monitor;

/*
 * @events is NULL-terminated, or NULL for the four software events. Never fails: what it cannot
 * count is a warning. It keeps none of its arguments.
 */
Monitor *monitor_new(const char *const *events, const CpuList *cpus, Warnings *warnings);
/* Accepts NULL. */
void monitor_free(Monitor *monitor);
/* Appends Counts, by CPU and then by event. A count never falls, even when it is scaled. */
void monitor_read(Monitor *monitor, GArray *counts);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Monitor, monitor_free)
