#include "collectors/waits/switch-events.h"

#include "collectors/waits/bpf-events.h"
#include "collectors/waits/proc-wait.h"
#include "util/clock.h"

#define PROBES_AT_ONCE_MAX 64
/* A wait that was not probed is taken to be like its thread's nearest one of at most this length.
 */
#define BRIEF_WAIT_NS (3 * PROBE_PERIOD_US * NS_PER_US)
/* A waker left its CPU at most this long before the thread that it woke got one. */
#define WAKER_GAP_MAX_NS (20 * NS_PER_MS)
/* The same for an exit, after which the kernel still has work to do. */
#define EXIT_GAP_MAX_NS (50 * NS_PER_MS)
/* The threads of a process that ends are all gone after this, even on a busy machine. */
#define KILL_GAP_MAX_NS (500 * NS_PER_MS)

typedef struct {
	/* In the timeline: this thread, and the one that forked it before any exec. */
	uint32_t index, parent;
	/* When it left its CPU, or 0 while it runs. */
	uint64_t out_ns;
	bool is_blocked;
	/* Its time is 0 unless it was read after the thread last blocked. */
	ProcWait wait;
} SwitchedThread;

typedef struct {
	uint32_t child, parent;
} ChildExit;

struct switch_events {
	Timeline *timeline;
	CallStacks *stacks;
	pid_t launcher;
	/* SwitchedThread by tid: all that live, and those that are blocked and have not been
	 * probed. */
	GHashTable *threads, *unprobed;
	GHashTable *sockets;
	/* Of ChildExit, in order. */
	GArray *exits;
	/* The threads that run, as a set of SwitchedThread; and the last that stopped running. */
	GHashTable *running;
	uint32_t last_out;
	uint64_t last_out_ns;
	/* From a pid to the index of its thread that last stopped running. */
	GHashTable *last_of_process;
};

SwitchEvents *switch_events_new(Timeline *timeline, CallStacks *stacks, pid_t launcher)
{
	SwitchEvents *events = g_new(SwitchEvents, 1);

	*events = (SwitchEvents){
		.timeline = timeline,
		.stacks = stacks,
		.launcher = launcher,
		.threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.unprobed = g_hash_table_new(NULL, NULL),
		.sockets = g_hash_table_new(NULL, NULL),
		.exits = g_array_new(FALSE, FALSE, sizeof(ChildExit)),
		.running = g_hash_table_new(NULL, NULL),
		.last_of_process = g_hash_table_new(NULL, NULL),
		.last_out = NO_THREAD,
	};
	return events;
}

void switch_events_free(SwitchEvents *events)
{
	if (!events)
		return;
	g_hash_table_unref(events->threads);
	g_hash_table_unref(events->unprobed);
	g_hash_table_unref(events->sockets);
	g_hash_table_unref(events->running);
	g_hash_table_unref(events->last_of_process);
	g_array_unref(events->exits);
	g_free(events);
}

static SwitchedThread *find(const SwitchEvents *events, uint32_t tid)
{
	return g_hash_table_lookup(events->threads, GUINT_TO_POINTER(tid));
}

static void forget(SwitchEvents *events, uint32_t tid)
{
	g_hash_table_remove(events->running, find(events, tid));
	g_hash_table_remove(events->unprobed, GUINT_TO_POINTER(tid));
	g_hash_table_remove(events->threads, GUINT_TO_POINTER(tid));
}

/* @ids are the pid and the parent's, and then the tid and the parent's. */
static void add_fork(SwitchEvents *events, const uint32_t *ids, uint64_t time_ns)
{
	const SwitchedThread *parent = find(events, ids[3]);
	SwitchedThread thread = { .parent = parent ? parent->index : NO_THREAD, .out_ns = time_ns };

	forget(events, ids[2]);
	thread.index = timeline_add_thread(events->timeline, (pid_t)ids[0], (pid_t)ids[2],
					   thread.parent, time_ns);
	if ((pid_t)ids[1] == events->launcher && events->timeline->first == NO_THREAD)
		events->timeline->first = thread.index;
	if (thread.index != NO_THREAD)
		g_hash_table_insert(events->threads, GUINT_TO_POINTER(ids[2]),
				    g_memdup2(&thread, sizeof(thread)));
}

static void add_name(SwitchEvents *events, const struct perf_event_header *record, uint64_t time_ns,
		     int cpu)
{
	const uint32_t *ids = (const uint32_t *)(record + 1);
	const char *name = (const char *)&ids[2];
	SwitchedThread *thread = find(events, ids[1]);

	if (!thread)
		return;
	if (!(record->misc & PERF_RECORD_MISC_COMM_EXEC)) {
		g_strlcpy(timeline_thread(events->timeline, thread->index)->name, name, COMM_BYTES);
		return;
	}
	thread->index = timeline_exec(events->timeline, thread->index, name, time_ns, cpu);
	if (thread->index == NO_THREAD)
		forget(events, ids[1]);
}

/* For a record that shows the thread to be running. */
static void stop_running(SwitchEvents *events, SwitchedThread *thread, uint64_t time_ns)
{
	if (thread->out_ns)
		timeline_add_unknown(events->timeline, thread->index, time_ns, SITE_LOST);
	g_hash_table_remove(events->running, thread);
	events->last_out = thread->index;
	events->last_out_ns = time_ns;
	g_hash_table_insert(events->last_of_process,
			    GINT_TO_POINTER(timeline_thread(events->timeline, thread->index)->pid),
			    GUINT_TO_POINTER(thread->index));
}

static void add_exit(SwitchEvents *events, uint32_t tid, uint64_t time_ns)
{
	SwitchedThread *thread = find(events, tid);

	if (!thread)
		return;
	stop_running(events, thread, time_ns);
	timeline_thread(events->timeline, thread->index)->exit_ns = time_ns;
	if (thread->parent != NO_THREAD)
		g_array_append_val(events->exits, ((ChildExit){ thread->index, thread->parent }));
	forget(events, tid);
}

/* The thread that has just made way for it; or else the only one that runs. */
static void guess_waker(const SwitchEvents *events, Pause *pause)
{
	GHashTableIter iter;
	void *other;

	g_hash_table_iter_init(&iter, events->running);
	if (events->last_out_ns > pause->out_ns &&
	    pause->in_ns - events->last_out_ns < WAKER_GAP_MAX_NS) {
		pause->waker = events->last_out;
		pause->ready_ns = events->last_out_ns;
	} else if (g_hash_table_size(events->running) == 1 &&
		   g_hash_table_iter_next(&iter, &other, NULL)) {
		pause->waker = ((SwitchedThread *)other)->index;
	}
}

/* A futex without a timeout is nearly always woken from its own process, however long ago. */
static void guess_unlocker(const SwitchEvents *events, const SwitchedThread *thread, Pause *pause)
{
	pid_t pid = timeline_thread(events->timeline, thread->index)->pid;
	uint32_t last = GPOINTER_TO_UINT(
		g_hash_table_lookup(events->last_of_process, GINT_TO_POINTER(pid)));
	const ThreadHistory *history = timeline_thread(events->timeline, last);
	const SwitchedThread *other = find(events, history->tid);

	if (last == thread->index || (other && other->index != last))
		return;
	pause->waker = last;
	pause->ready_ns = !other ? history->exit_ns : other->out_ns ? other->out_ns : pause->in_ns;
}

static void add_switch_in(SwitchEvents *events, SwitchedThread *thread, uint64_t time_ns, int cpu)
{
	bool is_probed =
		thread->is_blocked && thread->wait.read_ns && thread->wait.read_ns < time_ns;
	Pause pause = pause_of_reason(is_probed		   ? thread->wait.reason
				      : thread->is_blocked ? WAIT_OTHER
							   : WAIT_CPU);

	pause.out_ns = thread->out_ns;
	pause.ready_ns = thread->is_blocked ? time_ns : thread->out_ns;
	pause.in_ns = time_ns;
	pause.cpu = cpu;
	pause.site = is_probed ? thread->wait.site : SITE_UNKNOWN;
	if (is_probed && thread->wait.is_futex && !thread->wait.is_timed)
		guess_unlocker(events, thread, &pause);
	else if (thread->is_blocked && !(is_probed && thread->wait.is_futex))
		guess_waker(events, &pause);
	if (thread->out_ns)
		timeline_add_pause(events->timeline, thread->index, pause);
	else
		timeline_add_unknown(events->timeline, thread->index, time_ns, SITE_LOST);
	thread->out_ns = 0;
	g_hash_table_add(events->running, thread);
}

static void add_switch(SwitchEvents *events, const struct perf_event_header *record,
		       uint64_t time_ns, int cpu)
{
	uint32_t tid = ((const uint32_t *)(record + 1))[1];
	SwitchedThread *thread = find(events, tid);

	if (!thread)
		return;
	if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
		g_hash_table_remove(events->unprobed, GUINT_TO_POINTER(tid));
		add_switch_in(events, thread, time_ns, cpu);
		return;
	}
	stop_running(events, thread, time_ns);
	thread->out_ns = time_ns;
	thread->wait.read_ns = 0;
	thread->is_blocked = !(record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
	if (thread->is_blocked)
		g_hash_table_insert(events->unprobed, GUINT_TO_POINTER(tid), thread);
}

void switch_events_add(SwitchEvents *events, const struct perf_event_header *record,
		       uint64_t time_ns, int cpu)
{
	const uint32_t *ids = (const uint32_t *)(record + 1);

	if (record->type == PERF_RECORD_SWITCH)
		add_switch(events, record, time_ns, cpu);
	else if (record->type == PERF_RECORD_FORK)
		add_fork(events, ids, time_ns);
	else if (record->type == PERF_RECORD_EXIT)
		add_exit(events, ids[2], time_ns);
	else if (record->type == PERF_RECORD_COMM)
		add_name(events, record, time_ns, cpu);
}

void switch_events_add_sample(SwitchEvents *events, const Sample *sample)
{
	const SwitchedThread *thread = find(events, sample->tid);
	Timeline *timeline = events->timeline;

	if (thread && sample->time_ns >= timeline->since_ns && sample->time_ns < timeline->full_ns)
		timeline_add_sample(
			timeline, thread->index, sample->time_ns,
			call_stacks_add_sample(events->stacks, sample->pid,
					       sample->kernel_depth ? MODE_KERNEL : MODE_USER,
					       &sample->state));
}

void switch_events_probe(SwitchEvents *events)
{
	GHashTableIter iter;
	void *tid, *value;

	g_hash_table_iter_init(&iter, events->unprobed);
	for (unsigned i = 0; i < PROBES_AT_ONCE_MAX && g_hash_table_iter_next(&iter, &tid, &value);
	     i++) {
		SwitchedThread *thread = value;
		pid_t pid = timeline_thread(events->timeline, thread->index)->pid;

		proc_wait_read(pid, GPOINTER_TO_INT(tid), events->stacks, events->sockets,
			       &thread->wait);
		g_hash_table_iter_remove(&iter);
	}
}

static bool is_unprobed(const Pause *pause)
{
	return pause->state == THREAD_OTHER && pause->site == SITE_UNKNOWN;
}

static bool is_brief(const Pause *pause)
{
	return pause->in_ns - pause->out_ns <= BRIEF_WAIT_NS;
}

/* Goes through the pauses forwards or backwards, as @step is 1 or -1. */
static void spread_brief_reasons(const ThreadHistory *thread, int step)
{
	int count = (int)thread->pauses->len;
	const Pause *model = NULL;

	for (int i = step > 0 ? 0 : count - 1; i >= 0 && i < count; i += step) {
		Pause *pause = &g_array_index(thread->pauses, Pause, i);

		if (!is_brief(pause))
			continue;
		if (pause->site >= SITE_FIRST_NAMED) {
			model = pause;
		} else if (model && is_unprobed(pause)) {
			pause->state = model->state;
			pause->site = model->site;
			pause->for_client = model->for_client;
		}
	}
}

/* Keeps a guess only where the reason allows for it. */
static void review_pause(const Timeline *timeline, const ThreadHistory *thread, Pause *pause)
{
	const ThreadHistory *waker =
		pause->waker == NO_THREAD ? NULL : timeline_thread(timeline, pause->waker);

	/* A runtime sleeps on a futex, and only its name for that tells. */
	if (pause->state == THREAD_LOCK &&
	    strcasestr(timeline_site(timeline, pause->site)->function, "sleep"))
		pause->state = THREAD_SLEEP;
	if (!waker || (waker->pid == thread->pid
			       ? pause->state == THREAD_LOCK
			       : pause->state == THREAD_PIPE || pause->state == THREAD_CHILD))
		return;
	pause->waker = NO_THREAD;
	pause->ready_ns = pause->in_ns;
}

/* The join, if any, in which @parent was when its process began to end. */
static Pause *last_join(const Timeline *timeline, const ThreadHistory *parent)
{
	for (Pause *pause = thread_wait_before(parent, NEVER);
	     pause && parent->exit_ns - pause->in_ns < KILL_GAP_MAX_NS;
	     pause = thread_wait_before(parent, pause->out_ns))
		if (strstr(timeline_site(timeline, pause->site)->function, "join"))
			return pause;
	return NULL;
}

/* A wait that ends with the exit of a thread's own child was for that. */
static void link_exit(const Timeline *timeline, ChildExit exit)
{
	const ThreadHistory *child = timeline_thread(timeline, exit.child);
	const ThreadHistory *parent = timeline_thread(timeline, exit.parent);
	Pause *pause = thread_wait_before(parent, child->exit_ns);

	if (!pause || pause->in_ns < child->exit_ns)
		return;
	if (pause->state == THREAD_OTHER && pause->in_ns - child->exit_ns < EXIT_GAP_MAX_NS)
		pause->state = THREAD_CHILD;
	if (pause->state == THREAD_CHILD ||
	    (pause->state == THREAD_LOCK && pause->in_ns - child->exit_ns < EXIT_GAP_MAX_NS)) {
		pause->waker = exit.child;
		pause->ready_ns = child->pid == parent->pid ? child->exit_ns : pause->in_ns;
	}
}

/* A thread that ends its process may outlive the one that joins it, as a JVM's main thread does. */
static void link_last_join(const Timeline *timeline, ChildExit exit)
{
	const ThreadHistory *child = timeline_thread(timeline, exit.child);
	const ThreadHistory *parent = timeline_thread(timeline, exit.parent);
	Pause *pause =
		child->pid == parent->pid && child->exit_ns + KILL_GAP_MAX_NS > parent->exit_ns
			? last_join(timeline, parent)
			: NULL;

	if (pause && (pause->waker == NO_THREAD ||
		      timeline_thread(timeline, pause->waker)->creator != exit.parent)) {
		pause->waker = exit.child;
		pause->ready_ns = CLAMP(child->exit_ns, pause->out_ns, pause->in_ns);
	}
}

/* A thread that exits soon after its process's first one, and waits no more, was ended by that. */
static void guess_exit(const Timeline *timeline, ThreadHistory *thread)
{
	ThreadHistory *first = timeline_thread(timeline, thread->process);
	const Pause *last = thread_wait_before(thread, NEVER);

	if (thread->exit_ns > first->exit_ns &&
	    thread->exit_ns - first->exit_ns < KILL_GAP_MAX_NS &&
	    (!last || last->out_ns < first->exit_ns || is_brief(last))) {
		first->how = EXIT_PROCESS;
		thread->how = EXIT_KILLED;
	}
}

void switch_events_finish(SwitchEvents *events)
{
	const Timeline *timeline = events->timeline;

	for (unsigned i = 0; i < timeline->threads->len; i++) {
		ThreadHistory *thread = timeline_thread(timeline, i);

		spread_brief_reasons(thread, 1);
		spread_brief_reasons(thread, -1);
		for (unsigned j = 0; j < thread->pauses->len; j++)
			review_pause(timeline, thread, &g_array_index(thread->pauses, Pause, j));
		guess_exit(timeline, thread);
	}
	for (unsigned i = 0; i < events->exits->len; i++)
		link_exit(timeline, g_array_index(events->exits, ChildExit, i));
	for (unsigned i = events->exits->len; i-- > 0;)
		link_last_join(timeline, g_array_index(events->exits, ChildExit, i));
}
