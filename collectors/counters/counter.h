/* One event, counted on each of some CPUs: for any number of threads, or for whatever runs. */
#pragma once
#include "collectors/perf/event-code.h"
#include "collectors/perf/event-group.h"
#include "collectors/perf/event-pmu.h"
#include "results/model/iteration.h"

/* In place of a CPU: threads that are counted wherever they run. */
#define ANY_CPU (-1)

typedef struct {
	uint64_t value, enabled_ns, running_ns;
} Reading;

typedef enum {
	/* Events on threads, which each new thread inherits. */
	COUNTER_THREADS,
	/* Events on CPUs, which count whatever runs. */
	COUNTER_CPUS,
	/* The BPF program reads events on CPUs at switches, and gives the threads' share. */
	COUNTER_AT_SWITCHES,
} CounterScope;

typedef struct counter {
	/* Interned. */
	const char *name;
	/* One for each kind of core. */
	EventCode parts[CORE_KINDS_MAX];
	unsigned part_count;
	/* Of its group, or NULL. Borrowed, and opened and read before this one. */
	const struct counter *leader;
	CounterScope scope;
	/* The kernel's share had to be left out, though the name did not ask for that. */
	bool user_only;
	/* It stood still for a while, because a CPU had been offline. */
	bool interrupted;

	GArray *descriptors;
	/* Of Reading, by CPU + 1: the latest totals, and those that count as zero. */
	GArray *latest, *zero;
	uint64_t read_ns;
} Counter;

/* Opens nothing. @earlier holds Counters, among them its leader. NULL with a clause. */
Counter *counter_new(const EventName *event, const GPtrArray *earlier, CounterScope scope,
		     GError **error);
/* Tries it on @cpus, and drops the modes that must be dropped. The error is a clause. */
bool counter_check(Counter *counter, const CpuList *cpus, GError **error);
/* Both steps, for an event in no group. */
Counter *counter_new_checked(const char *text, const CpuList *cpus, CounterScope scope,
			     GError **error);
/* Accepts NULL. */
void counter_free(Counter *counter);

/* The CPUs that it is opened on, to count for @wanted. */
CpuList counter_cpus(const Counter *counter, const CpuList *wanted);
/* Whether the kernel counts it in software, and so all the time. */
bool counter_is_software(const Counter *counter);

/*
 * Counts @tid and all that it starts, from now or @from_exec; or, if @tid is -1, whatever runs.
 * @cpus is NULL for ANY_CPU. The error is ESRCH if the thread has gone.
 */
bool counter_open(Counter *counter, pid_t tid, const CpuList *cpus, bool from_exec, GError **error);
/* Takes @fd, an event of its kind that was opened elsewhere and is read with both of its times. */
void counter_adopt(Counter *counter, int fd, int cpu);
void counter_read(Counter *counter);
/* In place of reading, for COUNTER_AT_SWITCHES. */
void counter_set(Counter *counter, int cpu, Reading total);
/* Makes the latest totals count as zero. */
void counter_zero(Counter *counter);
Reading counter_get(const Counter *counter, int cpu);
/*
 * The count on @cpu in the event's unit, scaled up if it ran for less than @expected_ns. Its value
 * is NaN if it never ran in that time.
 */
Count counter_count(const Counter *counter, int cpu, uint64_t expected_ns);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counter, counter_free)
