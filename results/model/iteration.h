/*
 * Everything that is known about one iteration. The runner and the collectors fill it in; the
 * tables and the views are rendered from it. Names of metrics, events and loads are interned
 * with g_intern_string(), so they are compared by address and never freed.
 */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "results/model/metric.h"
#include "results/model/warnings.h"
#include "util/cpu-list.h"

#define STAYS_PER_ITERATION_MAX 100000
#define STAYS_PER_LINE_MAX 64
#define SERIES_STEPS_MAX 10000
#define COMM_BYTES 16

typedef enum {
	KIND_MEASURED,
	KIND_WARMUP,
	KIND_COLD,
	KIND_PROFILED,
	KIND_SNAPSHOT,
	KIND_EXPLAINED,
	/* In a run of duets, one that took its turn, to check them. */
	KIND_ALONE,
	/* Of a stored run: a kind that a later version added. */
	KIND_OTHER,
	KIND_FAILED,
	KIND_COUNT,
} IterationKind;

typedef enum {
	ROLE_APP,
	ROLE_JIT,
	ROLE_GC,
	ROLE_COUNT,
} ThreadRole;

typedef struct {
	const char *name;
	double value;
} Metric;

typedef struct {
	int cpu;
	const char *event;
	/* In the event's unit, and already scaled up if the event was multiplexed. */
	double value;
	/* The share of the time for which it was really counted, up to 1. */
	double coverage;
} Count;

/* Time spent running on one CPU: in all, or until the thread moved to another. */
typedef struct {
	int cpu;
	/* After the iteration's start. Unused in a total. */
	uint64_t start_ns;
	uint64_t cpu_ns;
	/* When it last ran there, after the iteration's start. Unused in a total. */
	uint64_t end_ns;
} Stay;

/* What a thread did in some span of time. The last two may be NOT_MEASURED. */
typedef struct {
	uint64_t cpu_ns, runqueue_ns, switches;
} Activity;

/* The processes of one name, added up. */
typedef struct {
	char name[16];
	uint64_t processes, cpu_ns;
} ProgramTotal;

typedef struct {
	pid_t pid, tid;
	/* The latest name, as raw bytes. */
	char name[COMM_BYTES];
	ThreadRole role;
	uint64_t cpu_ns;
	/* Each of these may be NOT_MEASURED. */
	uint64_t preempted_ns, switches, migrations;
	/* Of Stay, one for each CPU that it ran on. Always complete. */
	GArray *totals;
	/* Of Stay, in order. It may hold only the first of them: @stay_count counts all. */
	GArray *stays;
	uint64_t stay_count;
	/* Over the iteration's @recent_ns. It is not stored. */
	Activity recent;
} Thread;

typedef struct {
	/* After the iteration's start. */
	uint64_t time_ns;
	/* -1 for a value that belongs to no single CPU. */
	int cpu;
	const char *metric;
	double value;
} SeriesPoint;

typedef struct {
	const char *load;
	bool measured;
	/* After the iteration's start. */
	uint64_t start_ns, end_ns;
	/* Of Metric. */
	GArray *metrics;
} Pulse;

/* A part of an explained iteration's time: of its wall time, or for a server of each request. */
typedef struct {
	/* Interned. */
	const char *state, *program, *function;
	double seconds;
	/* In VariantData: which of the variant's explained iterations it is of, from 0. */
	unsigned iteration;
} Cause;

typedef struct {
	/* Both count from 1. Only the kinds measured and alone have a round; for others it is 0. */
	unsigned number, round;
	/* Borrowed from the plan. */
	const char *variant;
	IterationKind kind;
	/* Other variants ran on its CPUs meanwhile. It is not stored. */
	bool in_duet;
	/* Where its command is pinned, or the CPUs that are observed. */
	CpuList cpus;
	/* On the monotonic clock. @end_ns is 0 while it runs. */
	uint64_t start_ns, end_ns;
	int64_t started_unix_us;
	/* As a shell gives it, 128 + N after signal N; -1 if there is none. */
	int exit_code;
	/* The length of the latest `interval`, or until there is one, of the iteration so far. */
	uint64_t recent_ns;
	/* Why it failed, or NULL. Owned. */
	char *failure;
	/* It failed through no fault of its variant: the run ended, or it was disturbed. */
	bool cut_short;

	GArray *metrics;    /* of Metric */
	GArray *counts;	    /* of Count */
	GPtrArray *threads; /* of Thread */
	GArray *programs;   /* of ProgramTotal, the busiest first */
	GArray *series;	    /* of SeriesPoint, in time order */
	GArray *pulses;	    /* of Pulse, in order */
	GArray *causes;	    /* of Cause */
	/* Each may be NOT_MEASURED. */
	struct {
		uint64_t bytes, peak_bytes, tree_peak_bytes;
	} rss;

	/* The run's. Borrowed. */
	Warnings *warnings;
} Iteration;

/* The threads of one role, added up. */
typedef struct {
	unsigned threads;
	uint64_t cpu_ns;
	/* May be NOT_MEASURED. */
	uint64_t preempted_ns;
	/* The busiest one. */
	pid_t main_tid;
} RoleTotal;

Iteration *iteration_new(unsigned number, const char *variant, IterationKind kind,
			 Warnings *warnings);
void iteration_free(Iteration *it);
const char *iteration_kind_name(IterationKind kind);
const char *thread_role_name(ThreadRole role);

/* Adds or replaces a value in an array of Metric. A value that is not finite removes it. */
void metrics_set(GArray *metrics, const char *name, double value);
/* NaN if it is absent. */
double metrics_get(const GArray *metrics, const char *name);

/* The iteration owns the result, whose numbers start at 0. */
Thread *iteration_add_thread(Iteration *it, pid_t pid, pid_t tid);
/* Valid until the next pulse is added. */
Pulse *iteration_add_pulse(Iteration *it, const char *load, bool measured);
RoleTotal iteration_role_total(const Iteration *it, ThreadRole role);

/* Fills in it->programs from the threads. A process has the name of its first thread. */
void iteration_sum_programs(Iteration *it);

/* For a GHashTable of Cause, by state, program and function. */
unsigned cause_hash(const void *cause);
gboolean cause_equal(const void *left, const void *right);

#define iteration_warn(it, topic, ...) \
	warnings_add((it)->warnings, topic, (it)->number, __VA_ARGS__)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Iteration, iteration_free)
