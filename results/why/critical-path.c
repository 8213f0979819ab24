/*
 * The walk goes back in time from the command's exit, and is in one thread at any instant. At a
 * birth it goes on in the creator. At the end of a wait it goes on in the waker, if that is
 * watched.
 *
 * A waker is not always to blame for what came before the wait began. So the walk remembers the
 * waiters that it has left, and returns to one at the start of its wait in two cases:
 *
 * - It waited for a lock or the like. A holder delays others only while they wait, whereas a child
 *   or the other end of a pipe has been on the way to this moment all along.
 * - The walk meets a sleep. A thread that sleeps beside the work is not what takes the time. But a
 *   sleep that ran out during the wait counts whole, as no faster work would have ended it sooner.
 */
#include "results/why/critical-path.h"

#include "util/clock.h"

/* The launcher takes less than this to start or reap a command, even on a busy machine. */
#define LAUNCHER_NS_MAX (200 * NS_PER_MS)

/* An instant at which to return to a waiter, and that one's place in the stack. 0 ns for none. */
typedef struct {
	uint64_t time_ns;
	unsigned depth;
} ReturnPoint;

typedef struct {
	uint32_t thread;
	/* The latest start of a wait, among this and the waiters below: of a lock, and of any. */
	ReturnPoint bound, latest;
} WaitingThread;

/* A process that one of its threads ended. */
typedef struct {
	uint32_t by;
	/* The first of the exits that this caused. Until then, the other threads held up nobody. */
	uint64_t time_ns;
} ProcessEnd;

typedef struct {
	const Timeline *timeline;
	Charges *charges;
	uint32_t thread;
	uint64_t now_ns, start_ns;
	GArray *waiters; /* of WaitingThread */
	/* By thread: its place in @waiters plus 1, or 0; and the end of the process that it began.
	 */
	unsigned *depths;
	ProcessEnd *ends;
} PathWalk;

static ProcessEnd *find_process_ends(const Timeline *timeline)
{
	ProcessEnd *ends = g_new(ProcessEnd, timeline->threads->len);

	for (uint32_t i = 0; i < timeline->threads->len; i++) {
		const ThreadHistory *thread = timeline_thread(timeline, i);
		ProcessEnd *end = &ends[thread->process];

		ends[i] = (ProcessEnd){ NO_THREAD, NEVER };
		if (thread->how == EXIT_PROCESS)
			end->by = i;
		if (thread->how != EXIT_ALONE)
			end->time_ns = MIN(end->time_ns, thread->exit_ns);
	}
	return ends;
}

static WaitingThread top_waiter(const PathWalk *walk)
{
	return walk->waiters->len
		       ? g_array_index(walk->waiters, WaitingThread, walk->waiters->len - 1)
		       : (WaitingThread){ 0 };
}

/* If @thread is a waiter, it and the later ones are forgotten. */
static void go_to(PathWalk *walk, uint32_t thread)
{
	while (walk->depths[thread]) {
		walk->depths[top_waiter(walk).thread] = 0;
		g_array_set_size(walk->waiters, walk->waiters->len - 1);
	}
	walk->thread = thread;
}

static void return_to(PathWalk *walk, ReturnPoint point)
{
	go_to(walk, g_array_index(walk->waiters, WaitingThread, point.depth).thread);
}

static void follow_waker(PathWalk *walk, const Pause *pause)
{
	bool is_bounded = pause->state != THREAD_CHILD && pause->state != THREAD_PIPE &&
			  pause->state != THREAD_NETWORK;
	uint32_t thread = walk->thread;

	go_to(walk, pause->waker);

	WaitingThread waiter = top_waiter(walk);
	ReturnPoint here = { pause->out_ns, walk->waiters->len };
	waiter.thread = thread;
	if (is_bounded && here.time_ns > waiter.bound.time_ns)
		waiter.bound = here;
	if (here.time_ns > waiter.latest.time_ns)
		waiter.latest = here;
	g_array_append_val(walk->waiters, waiter);
	walk->depths[thread] = walk->waiters->len;
}

/* Moves back to @time_ns, unless that is later than now, and gives the span that was passed. */
static TimeSpan move_to(PathWalk *walk, uint64_t time_ns)
{
	TimeSpan span = { CLAMP(time_ns, walk->start_ns, walk->now_ns), walk->now_ns };

	walk->now_ns = span.from_ns;
	return span;
}

static void charge_until(PathWalk *walk, uint64_t time_ns, ThreadState state, const char *program,
			 const char *function)
{
	TimeSpan span = move_to(walk, time_ns);

	charge(walk->charges, state, program, function, (double)(span.to_ns - span.from_ns));
}

static void charge_launcher(PathWalk *walk, uint64_t time_ns)
{
	if (time_ns + LAUNCHER_NS_MAX < walk->now_ns && time_ns != NEVER)
		charge_until(walk, time_ns, THREAD_UNEXPLAINED, "*", "[no thread was seen]");
	else
		charge_until(walk, time_ns, THREAD_OTHER, "perfmnt",
			     "[starting and reaping the command]");
}

static void step_past_birth(PathWalk *walk, const ThreadHistory *thread)
{
	ReturnPoint latest = top_waiter(walk).latest;

	if (thread->creator != NO_THREAD) {
		go_to(walk, thread->creator);
	} else if (walk->thread == walk->timeline->first) {
		charge_launcher(walk, walk->start_ns);
	} else {
		charge_until(walk, latest.time_ns, THREAD_UNEXPLAINED, thread->program,
			     timeline_site(walk->timeline, SITE_LOST)->function);
		if (latest.time_ns)
			return_to(walk, latest);
	}
}

static void step_in_wait(PathWalk *walk, const Pause *pause, uint64_t floor_ns, bool may_follow)
{
	const ThreadHistory *thread = timeline_thread(walk->timeline, walk->thread);
	bool has_waker = may_follow && pause->waker != NO_THREAD && pause->waker != walk->thread;
	const ThreadHistory *waker =
		has_waker ? timeline_thread(walk->timeline, pause->waker) : NULL;
	ReturnPoint latest = top_waiter(walk).latest;
	uint64_t from_ns = MAX(floor_ns, pause->out_ns);
	bool ran_out_in_wait = walk->timeline->knows_wakers && pause->waker == NO_THREAD &&
			       walk->now_ns > latest.time_ns;

	if (waker && waker->born_ns < walk->now_ns && waker->exit_ns >= walk->now_ns) {
		follow_waker(walk, pause);
	} else if (waker && waker->exit_ns < walk->now_ns) {
		charge_blocked(walk->charges, thread, pause,
			       move_to(walk, MAX(from_ns, waker->exit_ns)));
	} else if (pause->state == THREAD_SLEEP && latest.time_ns > from_ns && !ran_out_in_wait) {
		charge_blocked(walk->charges, thread, pause, move_to(walk, latest.time_ns));
		return_to(walk, latest);
	} else {
		charge_blocked(walk->charges, thread, pause, move_to(walk, from_ns));
	}
}

/* Moves back in time, or to another thread. */
static void step(PathWalk *walk, bool may_follow)
{
	const ThreadHistory *thread = timeline_thread(walk->timeline, walk->thread);
	const Pause *pause = thread_pause_before(thread, walk->now_ns);
	ReturnPoint bound = top_waiter(walk).bound;
	ProcessEnd end = walk->ends[thread->process];
	bool is_dying =
		thread->how == EXIT_KILLED && end.by != NO_THREAD && walk->now_ns >= end.time_ns;
	uint64_t floor_ns = MAX(bound.time_ns, is_dying ? end.time_ns : 0);

	if (walk->now_ns <= bound.time_ns)
		return_to(walk, bound);
	else if (walk->now_ns == floor_ns)
		go_to(walk, end.by);
	else if (walk->now_ns <= thread->born_ns)
		step_past_birth(walk, thread);
	else if (!pause || walk->now_ns > pause->in_ns)
		charge_running(
			walk->charges, thread,
			move_to(walk, MAX(floor_ns, pause ? pause->in_ns : thread->born_ns)));
	else if (walk->now_ns > pause->ready_ns)
		charge_runnable(walk->charges, thread, pause,
				move_to(walk, MAX(floor_ns, pause->ready_ns)));
	else
		step_in_wait(walk, pause, floor_ns, may_follow && !is_dying);
}

/* The thread of the command's process whose exit told the launcher. */
static uint32_t last_thread(const Timeline *timeline, uint64_t end_ns)
{
	uint32_t last = timeline->first;

	for (uint32_t i = last; i < timeline->threads->len; i++) {
		const ThreadHistory *thread = timeline_thread(timeline, i),
				    *known = timeline_thread(timeline, last);
		/* Of threads that outlast the timeline, the oldest is the likeliest to lead. */
		bool is_later = thread->exit_ns > known->exit_ns && known->exit_ns <= end_ns;

		if (thread->pid == known->pid && thread->born_ns < end_ns && is_later)
			last = i;
	}
	return last;
}

void critical_path_charge(const Timeline *timeline, TimeSpan wall, Charges *charges)
{
	unsigned threads = timeline->threads->len;
	g_autoptr(GArray) waiters = g_array_new(FALSE, FALSE, sizeof(WaitingThread));
	g_autofree unsigned *depths = g_new0(unsigned, threads);
	g_autofree ProcessEnd *ends = find_process_ends(timeline);
	PathWalk walk = { timeline,	charges, NO_THREAD, wall.to_ns,
			  wall.from_ns, waiters, depths,    ends };

	charge_until(&walk, timeline->full_ns, THREAD_UNEXPLAINED, "*", FUNCTION_PAST_LIMIT);
	if (timeline->first != NO_THREAD) {
		walk.thread = last_thread(timeline, walk.now_ns);
		charge_launcher(&walk, timeline_thread(timeline, walk.thread)->exit_ns);
	}
	/* Wakers that were guessed, or lost records, can make a circle in which no time passes. */
	for (unsigned hops = 0;
	     walk.thread != NO_THREAD && walk.now_ns > walk.start_ns && hops < 4 * threads + 8;) {
		uint64_t before_ns = walk.now_ns;

		step(&walk, hops <= 2 * threads);
		hops = walk.now_ns == before_ns ? hops + 1 : 0;
	}
	charge_until(&walk, wall.from_ns, THREAD_UNEXPLAINED, "*",
		     timeline_site(timeline, SITE_LOST)->function);
}
