#include "collectors/waits/recorder.h"

#include <errno.h>
#include <stdatomic.h>

#include "collectors/jvm/thread-names.h"
#include "collectors/tenancy/bpf/session.h"
#include "collectors/waits/bpf-events.h"
#include "collectors/waits/switch-events.h"
#include "util/background.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/time-namespace.h"

#define READ_PERIOD_MS 10
/* Past this, the events are left in the kernel's ring, which counts what it has no room for. */
#define QUEUED_BYTES_MAX (48 << 20)
#define SAMPLE_STACK_BYTES 8192

/* What the reading thread is given. */
typedef struct {
	/* With no events: all from before this time have come, or with 0, the thread is to stop. */
	uint64_t horizon_ns;
	size_t bytes;
	char events[];
} EventBatch;

struct wait_recorder {
	WaitOptions options;
	ProfileOptions profile;
	bool uses_bpf;
	char *shortfall;
	Warnings *warnings;
	uint64_t began_ns;
	/* The program's count of lost events: now, and at the begin. */
	uint64_t lost, lost_before;
	unsigned timer;

	GThread *thread;
	GAsyncQueue *queue;
	atomic_size_t queued_bytes;
	_Atomic uint64_t since_ns;

	/* The thread's, while there is one. The sampler is NULL if perf is closed to this user. */
	Notes *notes;
	Sampler *sampler;
	SamplerSink sink;
	Jits *jits;
	Processes *processes;
	uint64_t drained_ns;
	/* Of the latest iteration. One of the two kinds of events is NULL. */
	Timeline *timeline;
	CallStacks *stacks;
	BpfEvents *bpf_events;
	SwitchEvents *switch_events;
	GHashTable *commands;
};

static void take_sample(void *data, const Sample *sample)
{
	switch_events_add_sample(((WaitRecorder *)data)->switch_events, sample);
}

static void take_change(void *data, const struct perf_event_header *record, uint64_t time_ns,
			int cpu)
{
	WaitRecorder *recorder = data;
	const pid_t *pid = (const pid_t *)(record + 1);
	const SampledProcess *process = record->type == PERF_RECORD_MMAP2
						? processes_find(recorder->processes, *pid)
						: NULL;

	processes_apply(recorder->processes, record, time_ns);
	if (process && process->command)
		g_hash_table_insert(recorder->commands, GINT_TO_POINTER(*pid),
				    g_strdup(process->command));
	if (recorder->switch_events)
		switch_events_add(recorder->switch_events, record, time_ns, cpu);
}

static void catch_up(WaitRecorder *recorder, uint64_t horizon_ns)
{
	if (recorder->sampler)
		sampler_drain_until(recorder->sampler, &recorder->sink, horizon_ns);
}

static void read_events(WaitRecorder *recorder, const EventBatch *batch)
{
	for (size_t offset = 0; offset < batch->bytes;) {
		const struct wait_event *event = (const void *)(batch->events + offset);

		if (event->kind == WAIT_EVENT_STACK || event->kind == WAIT_EVENT_SAMPLE)
			catch_up(recorder, time_namespace_from_kernel(event->time_ns));
		bpf_events_add(recorder->bpf_events, event);
		offset += event->bytes;
	}
	recorder->queued_bytes -= batch->bytes;
	if (batch->horizon_ns)
		catch_up(recorder, batch->horizon_ns);
}

/* A ring that is full now may have dropped records at any time since it was last read. */
static void read_switches(WaitRecorder *recorder)
{
	GArray *gaps = recorder->timeline->gaps;
	TimeSpan span = { recorder->drained_ns, clock_now_ns() };

	catch_up(recorder, span.to_ns);
	recorder->drained_ns = span.to_ns;
	if (!sampler_take_overflow(recorder->sampler))
		switch_events_probe(recorder->switch_events);
	else if (gaps->len > 0 &&
		 g_array_index(gaps, TimeSpan, gaps->len - 1).to_ns == span.from_ns)
		g_array_index(gaps, TimeSpan, gaps->len - 1).to_ns = span.to_ns;
	else
		g_array_append_val(gaps, span);
}

static void *read_until_stopped(void *data)
{
	WaitRecorder *recorder = data;

	for (bool stops = false; !stops;) {
		g_autofree EventBatch *batch =
			recorder->uses_bpf
				? g_async_queue_pop(recorder->queue)
				: g_async_queue_timeout_pop(recorder->queue, PROBE_PERIOD_US);

		recorder->timeline->since_ns = recorder->since_ns;
		if (recorder->uses_bpf)
			read_events(recorder, batch);
		else
			read_switches(recorder);
		jits_advance(recorder->jits);
		stops = batch && !batch->bytes && !batch->horizon_ns;
	}
	return NULL;
}

static void enqueue(WaitRecorder *recorder, const void *events, size_t bytes, uint64_t horizon_ns)
{
	EventBatch *batch = g_malloc(sizeof(*batch) + bytes);

	*batch = (EventBatch){ horizon_ns, bytes };
	memcpy(batch->events, events, bytes);
	recorder->queued_bytes += bytes;
	g_async_queue_push(recorder->queue, batch);
}

static void on_events(void *recorder, const BpfMessage *message)
{
	enqueue(recorder, message + 1, message->payload_bytes, 0);
}

static void fetch_events(WaitRecorder *recorder)
{
	uint64_t now_ns = clock_now_ns();

	if (!session_request(&(BpfRequest){ .kind = BPF_REQUEST_WAITS_READ }, &recorder->lost,
			     NULL))
		recorder->lost = recorder->lost_before + 1;
	enqueue(recorder, "", 0, now_ns);
}

static gboolean on_timer(void *data)
{
	WaitRecorder *recorder = data;

	if (recorder->queued_bytes < QUEUED_BYTES_MAX)
		fetch_events(recorder);
	return G_SOURCE_CONTINUE;
}

static bool open_sampler(WaitRecorder *recorder, GError **error)
{
	recorder->profile = (ProfileOptions){
		.launcher = recorder->options.launcher,
		.cpus = recorder->options.cpus,
		.event = "cpu-clock",
		.period = recorder->options.period_ns,
		.dwarf = !recorder->uses_bpf && unwind_register_mask(),
		.stack_bytes = SAMPLE_STACK_BYTES,
		.switches = !recorder->uses_bpf,
		.changes_only = recorder->uses_bpf,
		.write_map = recorder->options.write_map,
		.write_map_data = recorder->options.write_map_data,
	};
	recorder->sampler = sampler_new(&recorder->profile, recorder->notes, error);
	if (recorder->sampler &&
	    !sampler_follow(recorder->sampler, recorder->options.launcher, error))
		g_clear_pointer(&recorder->sampler, sampler_free);
	return recorder->sampler;
}

static bool start_bpf(WaitRecorder *recorder, Warnings *warnings, GError **error)
{
	BpfRequest request = { .kind = BPF_REQUEST_WAITS_START,
			       .pid = recorder->options.launcher,
			       .period_ns = recorder->options.period_ns,
			       .cpus = recorder->options.cpus };

	if (!recorder->options.may_use_bpf)
		return fail(error, EPERM, "`tenancy-source` rules it out");
	if (session_start_waits(&request, on_events, recorder, error))
		return true;
	if (session_has_rights())
		warnings_add_or_note(
			warnings, (*error)->code != ENOPKG, "no-bpf-waits",
			"BPF is not used for waits, so their reasons are only sampled: %s",
			(*error)->message);
	warnings_mark_detail(warnings, "no-bpf-waits");
	return false;
}

static char *describe_shortfall(const WaitRecorder *recorder, const GError *bpf_error,
				const GError *perf_error)
{
	if (recorder->uses_bpf)
		return perf_error
			       ? g_strdup_printf("No function has a name: %s.", perf_error->message)
			       : NULL;
	return g_strdup_printf(
		"Without BPF, reasons for waits are sampled, who ended a wait is a guess, and a "
		"wait "
		"includes the time to get a CPU after it%s. BPF would tell all that, but %s.",
		sampler_sees_kernel(recorder->sampler) ? "" : "; time in the kernel has no caller",
		bpf_error->message);
}

WaitRecorder *wait_recorder_new(const WaitOptions *options, Warnings *warnings, GError **error)
{
	WaitRecorder *recorder = g_new0(WaitRecorder, 1);
	g_autoptr(GError) bpf_error = NULL;
	g_autoptr(GError) perf_error = NULL;

	recorder->options = *options;
	recorder->warnings = warnings;
	recorder->queue = g_async_queue_new_full(g_free);
	recorder->notes = notes_new();
	recorder->sink = (SamplerSink){ take_sample, take_change, recorder };
	recorder->jits = jits_new(&recorder->profile, recorder->notes, -1);
	recorder->processes = processes_new(options->launcher, recorder->jits);
	recorder->commands = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	recorder->uses_bpf = start_bpf(recorder, warnings, &bpf_error);
	if (!open_sampler(recorder, &perf_error) && !recorder->uses_bpf) {
		fail(error, perf_error->code, "%s; BPF would do instead, but %s",
		     perf_error->message, bpf_error->message);
		wait_recorder_free(recorder);
		return NULL;
	}
	recorder->shortfall = describe_shortfall(recorder, bpf_error, perf_error);
	return recorder;
}

static void *join_thread(void *thread)
{
	return g_thread_join(thread);
}

/* Once it has read all that has happened so far. */
static void stop_thread(WaitRecorder *recorder)
{
	if (recorder->uses_bpf)
		fetch_events(recorder);
	enqueue(recorder, "", 0, 0);
	background_call(join_thread, g_steal_pointer(&recorder->thread));
}

static void *settle_names(void *data)
{
	WaitRecorder *recorder = data;

	processes_end_all(recorder->processes, JIT_STILL_RUNS);
	jits_settle(recorder->jits);
	return NULL;
}

void wait_recorder_drop(WaitRecorder *recorder)
{
	g_clear_handle_id(&recorder->timer, g_source_remove);
	if (recorder->thread)
		stop_thread(recorder);
	processes_end_all(recorder->processes, JIT_ABANDONED);
	jits_settle(recorder->jits);
	g_clear_pointer(&recorder->bpf_events, bpf_events_free);
	g_clear_pointer(&recorder->switch_events, switch_events_free);
	g_clear_pointer(&recorder->stacks, call_stacks_free);
	g_clear_pointer(&recorder->timeline, timeline_free);
	g_hash_table_remove_all(recorder->commands);
	jits_free_placeholders(recorder->jits);
}

void wait_recorder_free(WaitRecorder *recorder)
{
	if (!recorder)
		return;
	wait_recorder_drop(recorder);
	if (recorder->uses_bpf)
		session_stop_waits();
	g_hash_table_unref(recorder->commands);
	processes_free(recorder->processes);
	jits_free(recorder->jits);
	sampler_free(recorder->sampler);
	notes_free(recorder->notes);
	g_async_queue_unref(recorder->queue);
	g_free(recorder->shortfall);
	g_free(recorder);
}

const char *wait_recorder_shortfall(const WaitRecorder *recorder)
{
	return recorder->shortfall;
}

void wait_recorder_begin(WaitRecorder *recorder, bool waits_for_window)
{
	recorder->timeline = timeline_new();
	recorder->stacks = call_stacks_new(recorder->processes, recorder->jits);
	recorder->since_ns = waits_for_window ? NEVER : 0;
	recorder->lost_before = recorder->lost;
	recorder->began_ns = recorder->drained_ns = clock_now_ns();
	if (recorder->uses_bpf) {
		recorder->bpf_events = bpf_events_new(recorder->timeline, recorder->stacks);
		recorder->timer = g_timeout_add(READ_PERIOD_MS, on_timer, recorder);
	} else {
		recorder->switch_events = switch_events_new(recorder->timeline, recorder->stacks,
							    recorder->options.launcher);
		recorder->timeline->user_sample_ns =
			sampler_sees_kernel(recorder->sampler) ? 0 : recorder->options.period_ns;
	}
	recorder->thread = background_start("waits", read_until_stopped, recorder);
}

void wait_recorder_open_window(WaitRecorder *recorder)
{
	recorder->since_ns = clock_now_ns();
}

void wait_recorder_name_code(WaitRecorder *recorder)
{
	stop_thread(recorder);
	background_call(settle_names, recorder);
	recorder->thread = background_start("waits", read_until_stopped, recorder);
}

static GRegex *pattern_or(GRegex *given, const char *usual)
{
	return given ? g_regex_ref(given) : g_regex_new(usual, 0, 0, NULL);
}

/* HotSpot's VM Thread does the work of the serial collector, and stops the world for the others. */
static void assign_roles(const WaitRecorder *recorder)
{
	g_autoptr(GRegex) jit = pattern_or(recorder->options.jit_threads, JIT_THREADS);
	g_autoptr(GRegex) gc = pattern_or(recorder->options.gc_threads, GC_THREADS "|^VM Thread$");

	for (unsigned i = 0; i < recorder->timeline->threads->len; i++) {
		ThreadHistory *thread = timeline_thread(recorder->timeline, i);
		g_autofree char *name = g_utf8_make_valid(thread->name, -1);

		thread->role = g_regex_match(jit, name, 0, NULL)  ? ROLE_JIT
			       : g_regex_match(gc, name, 0, NULL) ? ROLE_GC
								  : ROLE_APP;
		thread->serves_perfmnt = thread_name_is(name, "Attach Listener");
	}
}

static void *complete_timeline(void *data)
{
	WaitRecorder *recorder = data;

	settle_names(recorder);
	call_stacks_name(recorder->stacks, recorder->timeline);
	assign_roles(recorder);
	if (recorder->uses_bpf)
		bpf_events_finish(recorder->bpf_events, recorder->lost > recorder->lost_before);
	else
		switch_events_finish(recorder->switch_events);
	return NULL;
}

const Timeline *wait_recorder_end(WaitRecorder *recorder)
{
	g_clear_handle_id(&recorder->timer, g_source_remove);
	stop_thread(recorder);

	uint64_t recorded_ns = clock_now_ns() - MAX(recorder->began_ns, recorder->since_ns);
	background_call(complete_timeline, recorder);
	if (recorder->uses_bpf && bpf_events_guessed_ns(recorder->bpf_events) > recorded_ns / 5)
		warnings_add(recorder->warnings, "wait-callers", 0,
			     "some waits were too many to copy each stack, and differ only in "
			     "distant callers; their states and times hold, but they may be "
			     "charged to the wrong one of those callers");
	return recorder->timeline;
}

const CallStacks *wait_recorder_stacks(const WaitRecorder *recorder)
{
	return recorder->stacks;
}

const char *wait_recorder_command(const WaitRecorder *recorder, pid_t pid)
{
	return g_hash_table_lookup(recorder->commands, GINT_TO_POINTER(pid));
}
