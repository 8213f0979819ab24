#include "collectors/waits/bpf-events.h"

#include "util/time-namespace.h"

typedef struct {
	/* NO_THREAD once the timeline is full. */
	uint32_t index;
	/* Of its next pause. */
	uint32_t sequence;
	/* From the program's number for a site to the timeline's. NULL until it has one. */
	GHashTable *sites;
} ReportedThread;

struct bpf_events {
	Timeline *timeline;
	CallStacks *stacks;
	/* By tid. One that has exited stays, since its last wake-up may be reported later. */
	GHashTable *threads;
};

Pause pause_of_reason(enum wait_reason reason)
{
	static const ThreadState states[] = {
		[WAIT_OTHER] = THREAD_OTHER,	[WAIT_CPU] = THREAD_RUNQUEUE,
		[WAIT_DISK] = THREAD_DISK,	[WAIT_NETWORK] = THREAD_NETWORK,
		[WAIT_CLIENT] = THREAD_NETWORK, [WAIT_PIPE] = THREAD_PIPE,
		[WAIT_LOCK] = THREAD_LOCK,	[WAIT_SLEEP] = THREAD_SLEEP,
		[WAIT_CHILD] = THREAD_CHILD,
	};

	return (Pause){ .waker = NO_THREAD,
			.state = reason < G_N_ELEMENTS(states) ? states[reason] : THREAD_OTHER,
			.for_client = reason == WAIT_CLIENT };
}

static void thread_free(void *thread)
{
	g_clear_pointer(&((ReportedThread *)thread)->sites, g_hash_table_unref);
	g_free(thread);
}

BpfEvents *bpf_events_new(Timeline *timeline, CallStacks *stacks)
{
	BpfEvents *events = g_new(BpfEvents, 1);

	*events = (BpfEvents){ timeline, stacks,
			       g_hash_table_new_full(NULL, NULL, NULL, thread_free) };
	timeline->knows_wakers = true;
	return events;
}

void bpf_events_free(BpfEvents *events)
{
	if (events)
		g_hash_table_unref(events->threads);
	g_free(events);
}

static uint32_t index_of(const BpfEvents *events, pid_t tid)
{
	const ReportedThread *thread = g_hash_table_lookup(events->threads, GINT_TO_POINTER(tid));

	return thread ? thread->index : NO_THREAD;
}

static void add_birth(BpfEvents *events, const struct life_event *birth, uint64_t time_ns)
{
	Timeline *timeline = events->timeline;
	ReportedThread thread = { .index = timeline_add_thread(
					  timeline, birth->pid, birth->head.tid,
					  index_of(events, birth->creator), time_ns) };

	if (!birth->creator && timeline->first == NO_THREAD)
		timeline->first = thread.index;
	if (thread.index == NO_THREAD)
		g_hash_table_remove(events->threads, GINT_TO_POINTER(birth->head.tid));
	else
		g_hash_table_insert(events->threads, GINT_TO_POINTER(birth->head.tid),
				    g_memdup2(&thread, sizeof(thread)));
}

static void check_sequence(BpfEvents *events, ReportedThread *thread, uint32_t sequence,
			   uint64_t time_ns)
{
	if (sequence != thread->sequence)
		timeline_add_unknown(events->timeline, thread->index, time_ns, SITE_LOST);
	thread->sequence = sequence;
}

static void add_pause(BpfEvents *events, ReportedThread *thread, const struct pause_event *event,
		      uint64_t time_ns)
{
	Pause pause = pause_of_reason(event->reason);

	pause.out_ns = time_namespace_from_kernel(event->out_ns);
	pause.ready_ns = time_namespace_from_kernel(event->ready_ns);
	pause.in_ns = time_ns;
	pause.waker = index_of(events, event->waker);
	pause.cpu = event->cpu;
	pause.after_idle = event->after_idle;
	if (thread->sites)
		pause.site = GPOINTER_TO_UINT(
			g_hash_table_lookup(thread->sites, GUINT_TO_POINTER(event->site)));
	check_sequence(events, thread, event->sequence, pause.out_ns);
	thread->sequence++;
	timeline_add_pause(events->timeline, thread->index, pause);
}

static void add_stack(BpfEvents *events, ReportedThread *thread, const struct stack_event *event,
		      uint64_t time_ns)
{
	Timeline *timeline = events->timeline;
	pid_t pid = timeline_thread(timeline, thread->index)->pid;
	UserState state = { (const uint64_t *)event->registers, (const char *)(event + 1),
			    event->head.bytes - sizeof(*event) };

	if (time_ns >= timeline->full_ns)
		return;
	if (event->head.kind == WAIT_EVENT_STACK) {
		if (!thread->sites)
			thread->sites = g_hash_table_new(NULL, NULL);
		g_hash_table_insert(
			thread->sites, GUINT_TO_POINTER(event->site),
			GUINT_TO_POINTER(call_stacks_add_wait(events->stacks, pid, &state)));
	} else if (time_ns >= timeline->since_ns) {
		timeline_add_sample(
			timeline, thread->index, time_ns,
			call_stacks_add_sample(events->stacks, pid, event->mode, &state));
	}
}

static void add_life(BpfEvents *events, ReportedThread *thread, const struct life_event *event,
		     uint64_t time_ns)
{
	ThreadHistory *history = timeline_thread(events->timeline, thread->index);
	unsigned kind = event->head.kind;

	check_sequence(events, thread, event->sequence, time_ns);
	g_clear_pointer(&thread->sites, g_hash_table_unref);
	if (kind == WAIT_EVENT_EXEC) {
		thread->index = timeline_exec(events->timeline, thread->index, event->name, time_ns,
					      (int)event->cpu);
	} else if (kind == WAIT_EVENT_HIDDEN) {
		timeline_add_unknown(events->timeline, thread->index, NEVER, SITE_HIDDEN);
	} else {
		g_strlcpy(history->name, event->name, sizeof(history->name));
		history->exit_ns = time_ns;
		history->how = kind == WAIT_EVENT_EXITED   ? EXIT_ALONE
			       : kind == WAIT_EVENT_KILLED ? EXIT_KILLED
							   : EXIT_PROCESS;
	}
}

void bpf_events_add(BpfEvents *events, const struct wait_event *event)
{
	ReportedThread *thread = g_hash_table_lookup(events->threads, GINT_TO_POINTER(event->tid));
	uint64_t time_ns = time_namespace_from_kernel(event->time_ns);

	if (event->kind == WAIT_EVENT_BORN)
		add_birth(events, (const void *)event, time_ns);
	else if (!thread || thread->index == NO_THREAD)
		return;
	else if (event->kind == WAIT_EVENT_PAUSE)
		add_pause(events, thread, (const void *)event, time_ns);
	else if (event->kind == WAIT_EVENT_STACK || event->kind == WAIT_EVENT_SAMPLE)
		add_stack(events, thread, (const void *)event, time_ns);
	else
		add_life(events, thread, (const void *)event, time_ns);
}

void bpf_events_finish(BpfEvents *events, bool lossy)
{
	for (uint32_t i = 0; lossy && i < events->timeline->threads->len; i++)
		if (timeline_thread(events->timeline, i)->exit_ns == NEVER)
			timeline_add_unknown(events->timeline, i, NEVER, SITE_LOST);
}
