#include "results/why/timeline.h"

/* A thread takes about as much memory as this many pauses. */
#define EVENTS_PER_THREAD 8

const char *thread_state_name(ThreadState state)
{
	static const char *const names[] = { "running", "runqueue", "throttled",  "disk",
					     "network", "pipe",	    "lock",	  "sleep",
					     "child",	"other",    "unexplained" };

	return g_intern_static_string(names[state]);
}

static void thread_free(void *data)
{
	ThreadHistory *thread = data;

	g_array_unref(thread->pauses);
	g_array_unref(thread->samples);
	g_free(thread);
}

Timeline *timeline_new(void)
{
	const CallSite usual[SITE_FIRST_NAMED] = {
		[SITE_UNKNOWN] = { .function = g_intern_static_string("[unknown]") },
		[SITE_LOST] = { .function = g_intern_static_string("[records were lost]") },
		[SITE_HIDDEN] = { .function = g_intern_static_string("[in a set-id program]") },
	};
	Timeline *timeline = g_new(Timeline, 1);

	*timeline = (Timeline){
		.threads = g_ptr_array_new_with_free_func(thread_free),
		.sites = g_array_new(FALSE, TRUE, sizeof(CallSite)),
		.gaps = g_array_new(FALSE, FALSE, sizeof(TimeSpan)),
		.first = NO_THREAD,
		.full_ns = NEVER,
		.events_max = TIMELINE_EVENTS_MAX,
	};
	g_array_append_vals(timeline->sites, usual, SITE_FIRST_NAMED);
	return timeline;
}

void timeline_free(Timeline *timeline)
{
	if (!timeline)
		return;
	g_ptr_array_unref(timeline->threads);
	g_array_unref(timeline->sites);
	g_array_unref(timeline->gaps);
	g_free(timeline);
}

/* Whether something that began at @from_ns, and was reported at @now_ns, is still wanted. */
static bool make_room(Timeline *timeline, size_t events, uint64_t from_ns, uint64_t now_ns)
{
	timeline->events += events;
	if (timeline->events > timeline->events_max && timeline->full_ns == NEVER)
		timeline->full_ns = now_ns;
	return from_ns < timeline->full_ns;
}

uint32_t timeline_add_thread(Timeline *timeline, pid_t pid, pid_t tid, uint32_t creator,
			     uint64_t time_ns)
{
	const ThreadHistory *parent =
		creator == NO_THREAD ? NULL : timeline_thread(timeline, creator);
	uint32_t index = timeline->threads->len;

	if (!make_room(timeline, EVENTS_PER_THREAD, time_ns, time_ns))
		return NO_THREAD;

	ThreadHistory *thread = g_new(ThreadHistory, 1);
	*thread = (ThreadHistory){
		.pid = pid,
		.tid = tid,
		.creator = creator,
		.process = parent && parent->pid == pid ? parent->process : index,
		.program = parent ? parent->program : g_intern_static_string("perfmnt"),
		.born_ns = time_ns,
		.exit_ns = NEVER,
		.pauses = g_array_new(FALSE, FALSE, sizeof(Pause)),
		.samples = g_array_new(FALSE, FALSE, sizeof(SiteSample)),
	};
	if (parent)
		memcpy(thread->name, parent->name, sizeof(thread->name));
	g_ptr_array_add(timeline->threads, thread);
	return index;
}

uint32_t timeline_exec(Timeline *timeline, uint32_t index, const char *name, uint64_t time_ns,
		       int cpu)
{
	ThreadHistory *before = timeline_thread(timeline, index);
	uint32_t next = timeline_add_thread(timeline, before->pid, before->tid, index, time_ns);

	if (next == NO_THREAD)
		return NO_THREAD;

	ThreadHistory *after = timeline_thread(timeline, next);
	g_autofree char *text = g_utf8_make_valid(name, -1);

	before->exit_ns = time_ns;
	after->process = next;
	after->program = g_intern_string(text);
	g_strlcpy(after->name, name, sizeof(after->name));
	/* What the launcher's child does on its way to the command is part of that exec. */
	if (index == timeline->first)
		before->program = after->program;
	timeline_add_pause(timeline, next,
			   (Pause){ time_ns, time_ns, time_ns, NO_THREAD, .cpu = cpu,
				    .state = THREAD_RUNQUEUE });
	return next;
}

void timeline_add_pause(Timeline *timeline, uint32_t index, Pause pause)
{
	ThreadHistory *thread = timeline_thread(timeline, index);
	const Pause *last = thread->pauses->len
				    ? &g_array_index(thread->pauses, Pause, thread->pauses->len - 1)
				    : NULL;

	pause.out_ns = MAX(pause.out_ns, last ? last->in_ns : thread->born_ns);
	pause.in_ns = MAX(pause.in_ns, pause.out_ns);
	pause.ready_ns = CLAMP(pause.ready_ns, pause.out_ns, pause.in_ns);
	/* Of the early pauses the latest is kept, for its CPU. Of the late ones the longest is, for
	 * where the thread rests. */
	if (pause.in_ns < timeline->since_ns)
		g_array_set_size(thread->pauses, 0);
	else if (!make_room(timeline, 1, pause.out_ns, pause.in_ns) && last &&
		 last->out_ns >= timeline->full_ns) {
		if (pause.in_ns - pause.out_ns < last->in_ns - last->out_ns)
			return;
		g_array_set_size(thread->pauses, thread->pauses->len - 1);
	}
	g_array_append_val(thread->pauses, pause);
}

void timeline_add_unknown(Timeline *timeline, uint32_t index, uint64_t until_ns, uint32_t site)
{
	timeline_add_pause(
		timeline, index,
		(Pause){ 0, until_ns, until_ns, NO_THREAD, site, .state = THREAD_UNEXPLAINED });
}

void timeline_add_sample(Timeline *timeline, uint32_t index, uint64_t time_ns, uint32_t site)
{
	if (time_ns >= timeline->since_ns && make_room(timeline, 1, time_ns, time_ns))
		g_array_append_val(timeline_thread(timeline, index)->samples,
				   ((SiteSample){ time_ns, site }));
}

Pause *thread_pause_before(const ThreadHistory *thread, uint64_t time_ns)
{
	unsigned low = 0, high = thread->pauses->len;

	while (low < high) {
		unsigned middle = low + (high - low) / 2;

		if (g_array_index(thread->pauses, Pause, middle).out_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &g_array_index(thread->pauses, Pause, low - 1) : NULL;
}

Pause *thread_wait_before(const ThreadHistory *thread, uint64_t time_ns)
{
	Pause *pause = thread_pause_before(thread, time_ns);

	while (pause && pause->state == THREAD_RUNQUEUE)
		pause = pause == (Pause *)(void *)thread->pauses->data ? NULL : pause - 1;
	return pause;
}

TimeSpan thread_run_after(const ThreadHistory *thread, int index)
{
	const GArray *pauses = thread->pauses;

	return (TimeSpan){
		index < 0 ? thread->born_ns : g_array_index(pauses, Pause, index).in_ns,
		index + 1 < (int)pauses->len ? g_array_index(pauses, Pause, index + 1).out_ns
					     : thread->exit_ns,
	};
}
