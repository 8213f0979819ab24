/* Where each thread of one iteration has run. A source writes it, and the collectors read it. */
#pragma once
#include "results/model/iteration.h"

/* Past this many, threads that have exited are added up into one row for each role. */
#define THREADS_PER_ITERATION_MAX 200000

/* Some running on one CPU. Its instants are on the monotonic clock. */
typedef struct {
	int cpu;
	uint64_t start_ns, end_ns, cpu_ns;
	uint64_t switches;
} Slice;

typedef struct {
	pid_t pid, tid;
	char name[16];
	ThreadRole role;
	/* Who started it, and when. 0 for a thread that was found running. */
	pid_t creator;
	uint64_t born_ns;

	uint64_t cpu_ns, preempted_ns, switches, migrations;
	/* All its waits for a CPU, where the source knows more of them than @preempted_ns. */
	uint64_t runqueue_ns;
	/* Its totals at the latest ledger_mark(), and what they had gained since the one before. */
	Activity marked, recent;
	/* What the kernel's own clock has beyond @cpu_ns. It is spread over the stays. */
	int64_t correction_ns;
	/* -1 until it has run. */
	int last_cpu;
	/* Of Stay, with instants on the monotonic clock. */
	GArray *totals, *stays;
	uint64_t stay_count;
	/* Whether it counts against THREADS_PER_ITERATION_MAX. */
	bool listed;
	unsigned alive_index;

	/* The source's own: zeros at first, and released with g_free() at the exit. */
	void *source_data;
} Track;

typedef struct {
	uint64_t cpu_ns, switches, migrations;
} CpuTally;

typedef struct ledger {
	const char *source_name;
	/* Whether the source sees every birth, switch and exit, and not only what it polls. */
	bool exact;
	/* Whether the times are the kernel's own, on all CPUs, from fork to the last switch. */
	bool kernel_clock;
	/* Whether it missed some in this iteration all the same. */
	bool lossy;
	/* Whether a thread has executed a set-id program, and was no longer followed for that. */
	bool saw_set_id, hides_threads;
	/* Whether a thread had a name that only a JVM's have. */
	bool saw_jvm;

	/* Of Track: in order of appearance, and those that are alive. An exit moves the last one.
	 */
	GPtrArray *tracks, *alive;
	GHashTable *by_tid;
	/* Of CpuTally, by CPU. */
	GArray *tallies;
	uint64_t births, stays_kept;
	/* Of the threads that have exited. */
	uint64_t exited_runqueue_ns;
	/* When ledger_mark() was last called, after the start; and how long after the call before.
	 */
	uint64_t marked_ns, recent_ns;
	bool stays_dropped;
	/* Where the threads past the limit end up, by role. */
	Track *overflow[ROLE_GC + 1];
	/* Those that have exited, by role, so that a sample need not walk them. */
	RoleTotal exited[ROLE_GC + 1];

	GRegex *jit_threads, *gc_threads;
	GHashTable *role_by_name;
} Ledger;

/* Either pattern may be NULL, for the threads of the known runtimes. */
Ledger *ledger_new(GRegex *jit_threads, GRegex *gc_threads);
void ledger_free(Ledger *ledger);
/* Forgets every thread, for a new iteration. */
void ledger_reset(Ledger *ledger);

/* Whether it has seen everything. Accepts NULL. */
static inline bool ledger_is_whole(const Ledger *ledger)
{
	return ledger && ledger->exact && !ledger->lossy && !ledger->hides_threads;
}

/* The living thread @tid, or NULL. */
Track *ledger_find(const Ledger *ledger, pid_t tid);
/* A living thread that had this tid is taken to have exited unseen. */
Track *ledger_add(Ledger *ledger, pid_t pid, pid_t tid, size_t data_size);
/* @name is cut to 15 bytes. */
void ledger_rename(Ledger *ledger, Track *track, const char *name);
void ledger_credit(Ledger *ledger, Track *track, const Slice *slice);
/* @track must not be used afterwards. */
void ledger_exit(Ledger *ledger, Track *track);

CpuTally ledger_tally(const Ledger *ledger, int cpu);
/* Without a main_tid. */
RoleTotal ledger_role_total(const Ledger *ledger, ThreadRole role);
uint64_t ledger_cpu_ns(const Ledger *ledger);
uint64_t ledger_runqueue_ns(const Ledger *ledger);
/* Ends an interval, @age_ns after the start. What each thread did in it is published. */
void ledger_mark(Ledger *ledger, uint64_t age_ns);
/* Those with a living thread, as a new array of pid_t. */
GArray *ledger_list_processes(const Ledger *ledger);
/* Replaces it->threads. */
void ledger_publish(const Ledger *ledger, Iteration *it);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)
