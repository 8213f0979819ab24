/*
 * What each thread of one iteration did: it ran, except during its pauses. The collectors fill
 * this in, and it knows nothing of them. Instants are on the monotonic clock.
 */
#pragma once
#include "results/model/iteration.h"

/* Pauses and samples in one iteration. What happens later is unexplained. */
#define TIMELINE_EVENTS_MAX 3000000
#define NO_THREAD UINT32_MAX
#define NEVER UINT64_MAX

typedef enum {
	THREAD_RUNNING,
	THREAD_RUNQUEUE,
	THREAD_THROTTLED,
	THREAD_DISK,
	THREAD_NETWORK,
	THREAD_PIPE,
	THREAD_LOCK,
	THREAD_SLEEP,
	THREAD_CHILD,
	THREAD_OTHER,
	/* Nothing is known of that time. */
	THREAD_UNEXPLAINED,
} ThreadState;

/* A place in the code. The strings are interned. */
typedef struct {
	/* As `why` shows it. */
	const char *function;
	/* Equal for equal stacks, whatever a JIT has inlined. NULL if the stack is not known. */
	const char *signature;
	/* Whether the stack is known to be that of a worker without work. */
	bool is_idle;
} CallSite;

/* The sites that every timeline has. */
enum {
	SITE_UNKNOWN,
	SITE_LOST,
	SITE_HIDDEN,
	SITE_FIRST_NAMED
};

/* A time off the CPU: in @state until @ready_ns, and runnable from then until @in_ns. */
typedef struct {
	uint64_t out_ns, ready_ns, in_ns;
	/* The thread that woke it, or NO_THREAD. */
	uint32_t waker;
	uint32_t site;
	/* Where it ran next. */
	uint16_t cpu;
	uint8_t state;
	/* Whether that CPU was idle before; whether it waited for a client of its own. */
	bool after_idle : 1, for_client : 1;
} Pause;

typedef struct {
	uint64_t time_ns;
	uint32_t site;
} SiteSample;

typedef enum {
	EXIT_ALONE,
	/* It ended its whole process. */
	EXIT_PROCESS,
	EXIT_KILLED,
} ThreadExit;

/* An exec ends one of these and starts another, so each is of one program. */
typedef struct {
	pid_t pid, tid;
	/* Indexes. @creator may be NO_THREAD, and @process is the first thread of its program. */
	uint32_t creator, process;
	/* Interned. */
	const char *program;
	char name[COMM_BYTES];
	ThreadRole role;
	/* It is a runtime's, and only writes the names of functions for us. */
	bool serves_perfmnt;
	/* @exit_ns may be NEVER. */
	uint64_t born_ns, exit_ns;
	ThreadExit how;
	/* Of Pause and of SiteSample, in order. */
	GArray *pauses, *samples;
} ThreadHistory;

typedef struct {
	uint64_t from_ns, to_ns;
} TimeSpan;

typedef struct {
	GPtrArray *threads; /* of ThreadHistory */
	GArray *sites;	    /* of CallSite */
	/* Of TimeSpan, in order: when records of any thread may have been lost. */
	GArray *gaps;
	/* The thread that the launcher started, or NO_THREAD. */
	uint32_t first;
	/* If samples miss time in the kernel, how much time each stands for. Otherwise 0. */
	uint64_t user_sample_ns;
	/* Whether wakers were seen, and not guessed: a sleep without one was then not cut short. */
	bool knows_wakers;
	/* What ends before @since_ns is not kept. At @full_ns, which may be NEVER, it filled up. */
	uint64_t since_ns, full_ns;
	size_t events, events_max;
} Timeline;

Timeline *timeline_new(void);
/* Accepts NULL. */
void timeline_free(Timeline *timeline);
const char *thread_state_name(ThreadState state);

static inline ThreadHistory *timeline_thread(const Timeline *timeline, uint32_t index)
{
	return timeline->threads->pdata[index];
}

static inline const CallSite *timeline_site(const Timeline *timeline, uint32_t index)
{
	return &g_array_index(timeline->sites, CallSite, index);
}

/* Its index, or NO_THREAD past the limit. It has its creator's program and name. */
uint32_t timeline_add_thread(Timeline *timeline, pid_t pid, pid_t tid, uint32_t creator,
			     uint64_t time_ns);
/* The thread goes on as another, of the program @name, whose index this gives in the same way. */
uint32_t timeline_exec(Timeline *timeline, uint32_t index, const char *name, uint64_t time_ns,
		       int cpu);
/* Its instants are moved as far as it takes to keep them in order. */
void timeline_add_pause(Timeline *timeline, uint32_t index, Pause pause);
/* Nothing is known of the thread from its last pause until @until_ns, for the cause @site. */
void timeline_add_unknown(Timeline *timeline, uint32_t index, uint64_t until_ns, uint32_t site);
void timeline_add_sample(Timeline *timeline, uint32_t index, uint64_t time_ns, uint32_t site);

/* The last pause that began before @time_ns, or NULL. */
Pause *thread_pause_before(const ThreadHistory *thread, uint64_t time_ns);
/* The same, among those in which it was blocked. */
Pause *thread_wait_before(const ThreadHistory *thread, uint64_t time_ns);
/* The running that follows the pause with @index, which may be -1 for the thread's birth. */
TimeSpan thread_run_after(const ThreadHistory *thread, int index);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timeline, timeline_free)
