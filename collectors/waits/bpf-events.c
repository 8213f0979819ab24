#include "collectors/waits/bpf-events.h"

#include <string.h>

#include "util/time-namespace.h"

typedef struct {
	/* NO_THREAD once the timeline is full. */
	uint32_t index;
	/* Of its next pause. */
	uint32_t sequence;
	/* From the program's number for a site, with and without callers, to the timeline's. Or
	 * NULL. */
	GHashTable *sites;
	/* From such a number to another site that it has stood for. Or NULL. */
	GHashTable *rivals;
	/* Whether the stack of its next pause was copied. */
	bool has_copy;
} ReportedThread;

/* Of one site: the waits that got it without a copy, and that may have been at @rival. */
typedef struct {
	uint32_t rival;
	uint64_t ns;
} Guess;

struct bpf_events {
	Timeline *timeline;
	CallStacks *stacks;
	/* By tid. One that has exited stays, since its last wake-up may be reported later. */
	GHashTable *threads;
	/* Of Guess, by site. */
	GArray *guesses;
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
	g_clear_pointer(&((ReportedThread *)thread)->rivals, g_hash_table_unref);
	g_free(thread);
}

BpfEvents *bpf_events_new(Timeline *timeline, CallStacks *stacks)
{
	BpfEvents *events = g_new(BpfEvents, 1);

	*events = (BpfEvents){ .timeline = timeline,
			       .stacks = stacks,
			       .guesses = g_array_new(FALSE, TRUE, sizeof(Guess)),
			       .threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free) };
	timeline->knows_wakers = true;
	return events;
}

void bpf_events_free(BpfEvents *events)
{
	if (!events)
		return;
	g_hash_table_unref(events->threads);
	g_array_unref(events->guesses);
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

static void add_guess(BpfEvents *events, const Pause *pause, uint32_t rival)
{
	if (pause->out_ns < events->timeline->since_ns || pause->ready_ns <= pause->out_ns)
		return;
	g_array_set_size(events->guesses, MAX(events->guesses->len, pause->site + 1));

	Guess *guess = &g_array_index(events->guesses, Guess, pause->site);
	*guess = (Guess){ rival, guess->ns + (pause->ready_ns - pause->out_ns) };
}

/* If no stack with those callers has been copied, that of the same place stands for it. */
static void set_site(BpfEvents *events, const ReportedThread *thread, uint32_t number, Pause *pause)
{
	void *rival;

	if (!thread->sites)
		return;
	if (!g_hash_table_contains(thread->sites, GUINT_TO_POINTER(number)))
		number &= ~WAIT_CALLERS_MASK;
	pause->site =
		GPOINTER_TO_UINT(g_hash_table_lookup(thread->sites, GUINT_TO_POINTER(number)));
	if (!thread->has_copy &&
	    g_hash_table_lookup_extended(thread->rivals, GUINT_TO_POINTER(number), NULL, &rival))
		add_guess(events, pause, GPOINTER_TO_UINT(rival));
}

static void remember_site(ReportedThread *thread, uint32_t number, uint32_t site)
{
	void *key = GUINT_TO_POINTER(number), *before;

	if (!thread->sites) {
		thread->sites = g_hash_table_new(NULL, NULL);
		thread->rivals = g_hash_table_new(NULL, NULL);
	}
	if (g_hash_table_lookup_extended(thread->sites, key, NULL, &before) &&
	    GPOINTER_TO_UINT(before) != site)
		g_hash_table_insert(thread->rivals, key, before);
	g_hash_table_insert(thread->sites, key, GUINT_TO_POINTER(site));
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
	set_site(events, thread, event->site, &pause);
	thread->has_copy = false;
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
		uint32_t site = call_stacks_add_wait(events->stacks, pid, &state);

		remember_site(thread, event->site, site);
		remember_site(thread, event->site & ~WAIT_CALLERS_MASK, site);
		thread->has_copy = true;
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

/* The user's function in a name like "fsync < save_index", or NULL. */
static const char *caller_at(const BpfEvents *events, uint32_t site)
{
	return strstr(timeline_site(events->timeline, site)->function, " < ");
}

uint64_t bpf_events_guessed_ns(const BpfEvents *events)
{
	uint64_t sum_ns = 0;

	for (uint32_t site = 0; site < events->guesses->len; site++) {
		const Guess *guess = &g_array_index(events->guesses, Guess, site);
		const char *chosen = caller_at(events, site),
			   *other = caller_at(events, guess->rival);

		if (chosen && other && strcmp(chosen, other) != 0)
			sum_ns += guess->ns;
	}
	return sum_ns;
}
