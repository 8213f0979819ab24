/* One event, counted on each of some CPUs: for any number of threads, or for whatever runs. */
#pragma once
#include "collectors/event-code.h"
#include "results/iteration.h"

/* In place of a CPU: threads that are counted wherever they run. */
#define ANY_CPU (-1)

typedef struct {
	uint64_t value, enabled_ns, running_ns;
} Reading;

typedef struct {
	/* Interned. */
	const char *name;
	EventCode code;
	/* The kernel's share had to be left out, though the name did not ask for that. */
	bool user_only;
	GArray *descriptors;
	/* Of Reading, by CPU + 1: the latest totals, and those that count as zero. */
	GArray *latest, *zero;
} Counter;

/* Tries it on @cpus, for a process or @system_wide. NULL with a clause that says why not. */
Counter *counter_new(const char *name, const CpuList *cpus, bool system_wide, GError **error);
/* Accepts NULL. */
void counter_free(Counter *counter);
bool counter_covers(const Counter *counter, int cpu);
/* Whether the kernel counts it in software, and so all the time. */
bool counter_is_software(const Counter *counter);

/*
 * Counts @tid and all that it starts, from now or @from_exec; or, if @tid is -1, whatever runs.
 * @cpus is NULL for ANY_CPU. The error is ESRCH if the thread has gone.
 */
bool counter_open(Counter *counter, pid_t tid, const CpuList *cpus, bool from_exec, GError **error);
void counter_read(Counter *counter);
/* Makes the latest totals count as zero. */
void counter_zero(Counter *counter);
Reading counter_get(const Counter *counter, int cpu);

/*
 * Scales a @value that was counted for @running_ns out of @expected_ns. False if it was never
 * counted in that time.
 */
bool count_scale(Count *count, uint64_t value, uint64_t running_ns, uint64_t expected_ns);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counter, counter_free)
