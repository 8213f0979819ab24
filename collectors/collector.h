/* What a collector is, and what the collectors of one run share. watch.c has the registry. */
#pragma once
#include "collectors/collector-set.h"
#include "collectors/process-tree.h"

typedef struct ledger Ledger;

/* A program that is not watched, and that ran on the iteration's CPUs. */
typedef struct {
	/* 0 if it is in another pid namespace. */
	pid_t pid;
	char name[16];
	/* Only for comparing them. */
	uint64_t weight;
} Intruder;

typedef struct {
	const CollectOptions *options;
	/* 0 when running processes, or only CPUs, are watched. */
	pid_t launcher;
	Warnings *warnings;
	/* Between a begin and its end. Otherwise NULL. */
	Iteration *it;
	/* Of pid_t: what watch_attach() was given. */
	GArray *roots;
	Family *family;

	/* The threads, as the tenancy collector knows them. NULL if that is not running. */
	Ledger *ledger;
	struct tenancy *tenancy;
	/* How many perf events each new thread inherits. */
	unsigned inherited_events;
	/* How many of a thread's events take a hardware counter. */
	unsigned hardware_events;
	/* Whether perfmnt runs where the watched processes may. */
	bool shares_cpus;
	/* Intruder by name, of this iteration. */
	GHashTable *intruders;
	/* What the hypervisor took from the iteration's CPUs, as far as is known. */
	uint64_t stolen_ns;
} Scene;

typedef enum {
	/* Every `interval`: metrics, counts and rss. */
	UPDATE_SAMPLE,
	/* The threads as well. */
	UPDATE_REFRESH,
	/* The same, for the last time. */
	UPDATE_FINAL,
} Update;

/* Only `wanted` and `update` are required. Without `open`, the state is the Scene. */
typedef struct {
	bool (*wanted)(const Scene *scene);
	/* Once a run, and @scene outlives the result. Private state, or NULL on error. */
	void *(*open)(Scene *scene, GError **error);
	void (*begin)(void *state);
	/* @pid is a new root, and none of its tree is watched unless it is under an earlier root.
	 */
	bool (*attach)(void *state, pid_t pid, GError **error);
	/* Brings scene->it up to this moment. */
	void (*update)(void *state, Update update);
	void (*close)(void *state);
} Collector;

extern const Collector tenancy_collector, counters_collector, memory_collector, usage_collector,
	foreign_collector, escapes_collector, overhead_collector;

/* Whether it watches processes, and not only CPUs. */
static inline bool scene_has_processes(const Scene *scene)
{
	return scene->launcher || scene->roots->len > 0;
}

/* False for a command with `collect = none`, which nothing may disturb. */
static inline bool scene_is_sampled(const Scene *scene)
{
	const CollectOptions *options = scene->options;

	return !scene->launcher || options->counters || options->tenancy || options->memory ||
	       options->system_wide;
}

bool scene_has_root(const Scene *scene, pid_t pid);
/* The watched processes that are alive, as a new array of pid_t. */
GArray *scene_list_processes(const Scene *scene);
/* @pid and its descendants, less the trees of the roots other than @pid. A new array of pid_t. */
GArray *scene_list_new_tree(const Scene *scene, pid_t pid);

typedef struct {
	pid_t pid, tid;
} ThreadId;

/* The threads of those processes, as a new array of ThreadId. */
GArray *scene_list_new_threads(const Scene *scene, pid_t pid);

/* perfmnt's own CPU clock if it shares the command's CPUs, and otherwise 0. */
uint64_t scene_own_cpu_ns(const Scene *scene);
void scene_warn_of_denied(const Scene *scene, pid_t pid);
void scene_blame(const Scene *scene, pid_t pid, const char *name, uint64_t weight);
