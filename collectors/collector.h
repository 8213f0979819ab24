/* What a collector is, and what the collectors of one set share. collector-set.c lists them. */
#pragma once
#include "results/model/iteration.h"
#include "util/proc.h"

typedef enum {
	TENANCY_AUTO,
	TENANCY_BPF,
	TENANCY_SWITCH_RECORDS,
	TENANCY_PROC,
} TenancySource;

typedef struct {
	/* Every CPU that any iteration is pinned to, or that is observed. */
	CpuList cpus;
	/* NULL-terminated names that events_parse_list() gave; NULL for the default set. */
	const char *const *events;
	bool counters, tenancy, memory;
	/* Read the counters of HotSpot JVMs. */
	bool jvm;
	/* Count for all CPUs together, which costs new threads less. */
	bool totals_only;
	/* Count whatever runs on @cpus, not only the watched processes. */
	bool system_wide;
	TenancySource tenancy_source;
	uint64_t interval_ns;
	/* On thread names. NULL for those of the known runtimes. */
	GRegex *jit_threads, *gc_threads;
	/* The metric that the verdict is about. */
	const char *primary;
} CollectOptions;

typedef struct ledger Ledger;

/* A [service] that runs beside the iteration. */
typedef struct {
	const char *name;
	/* Its processes are the descendants of this one. */
	pid_t launcher;
	CpuList cpus;
} RunningService;

/* A program that is not watched, and that ran on the iteration's CPUs. */
typedef struct {
	/* 0 if it is in another pid namespace. */
	pid_t pid;
	char name[16];
	/* CPU time or a number of sightings: it only ranks them. */
	uint64_t weight;
} OtherProgram;

typedef struct {
	const CollectOptions *options;
	/* 0 when running processes, or only CPUs, are watched. */
	pid_t launcher;
	Warnings *warnings;
	/* Between a begin and its end. Otherwise NULL. */
	Iteration *it;
	/* The directory of the command's own cgroup in this iteration, or NULL. */
	const char *cgroup;
	/* Of pid_t: what collector_set_attach() was given. */
	GArray *roots;
	ProcessTree *process_tree;
	/* Of RunningService. May be NULL. */
	const GArray *services;

	/* The threads, as the tenancy collector knows them. NULL if that is not running. */
	Ledger *ledger;
	struct tenancy *tenancy;
	/* How many perf events each new thread inherits. */
	unsigned inherited_events;
	/* How many of a thread's events take a hardware counter. */
	unsigned hardware_events;
	/* Whether perfmnt runs where the watched processes may. */
	bool shares_cpus;
	/* OtherProgram by name, of this iteration. */
	GHashTable *other_programs;
	/* What the hypervisor took from the iteration's CPUs, as far as is known. */
	uint64_t stolen_ns;
} CollectorShared;

typedef enum {
	/* Every `interval`: metrics, counts and rss. */
	UPDATE_SAMPLE,
	/* The threads as well. */
	UPDATE_REFRESH,
	/* The same, for the last time. */
	UPDATE_FINAL,
} Update;

/* Only `wanted` and `update` are required. Without `open`, the state is the CollectorShared. */
typedef struct {
	bool (*wanted)(const CollectorShared *shared);
	/* Once a run, and @shared outlives the result. Private state, or NULL on error. */
	void *(*open)(CollectorShared *shared, GError **error);
	void (*begin)(void *state);
	/* @pid is a new root, and none of its tree is watched unless it is under an earlier root.
	 */
	bool (*attach)(void *state, pid_t pid, GError **error);
	/* Brings shared->it up to this moment. */
	void (*update)(void *state, Update update);
	void (*close)(void *state);
} Collector;

extern const Collector cgroup_usage_collector, tenancy_collector, counters_collector,
	memory_collector, cpu_time_collector, interference_collector, cpu_accounting_collector,
	overhead_collector, services_collector, jvm_collector;

/* Sets pss_bytes. It walks the page tables of every watched process, which holds them up. */
void memory_measure_pss(const CollectorShared *shared);
/* Over an array of pid_t. NaN if none is alive, or on error. */
double memory_sum_rss(const GArray *pids);
double memory_sum_pss(const GArray *pids, GError **error);

/* Whether it watches processes, and not only CPUs. */
static inline bool shared_has_processes(const CollectorShared *shared)
{
	return shared->launcher || shared->roots->len > 0;
}

/* False for a command with `collect = none`, which nothing may disturb. */
static inline bool shared_is_sampled(const CollectorShared *shared)
{
	const CollectOptions *options = shared->options;

	return !shared->launcher || options->counters || options->tenancy || options->memory ||
	       options->system_wide;
}

bool shared_has_root(const CollectorShared *shared, pid_t pid);
/* The watched processes that are alive, as a new array of pid_t. */
GArray *shared_list_processes(const CollectorShared *shared);
/* @pid and its descendants, less the trees of the roots other than @pid. A new array of pid_t. */
GArray *shared_list_new_tree(const CollectorShared *shared, pid_t pid);

typedef struct {
	pid_t pid, tid;
} ThreadId;

/* The threads of those processes, as a new array of ThreadId. */
GArray *shared_list_new_threads(const CollectorShared *shared, pid_t pid);

/* Its live processes, as a new array of pid_t. */
GArray *shared_list_service(const CollectorShared *shared, const RunningService *service);
/* Of all its processes so far, those that have exited included. */
uint64_t shared_service_cpu_ns(const CollectorShared *shared, const RunningService *service);

/* perfmnt's own CPU clock if it shares the command's CPUs, and otherwise 0. */
uint64_t shared_own_cpu_ns(const CollectorShared *shared);
void shared_warn_of_denied(const CollectorShared *shared, pid_t pid);
/* Adds @weight to the OtherProgram called @name. */
void shared_blame(const CollectorShared *shared, pid_t pid, const char *name, uint64_t weight);
