#include "collectors/profile/profiler.h"

#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "collectors/jvm/thread-names.h"
#include "collectors/perf/perf-event.h"
#include "collectors/profile/stacks.h"
#include "util/background.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/proc.h"

/* Fewer samples than this, or a smaller share, may be missing by chance. */
#define MISSING_SAMPLES_MIN 10
#define MISSING_SHARE_MIN 0.2
/* A few ticks of the scheduler. */
#define THREAD_SECONDS_MIN 0.02

/* Each pass finds the threads that were started, during the last, by threads not yet followed. */
#define ATTACH_PASSES_MAX 4

struct profiler {
	const ProfileOptions *options;
	const char *event;
	GThread *thread;

	/* From the main thread. */
	GAsyncQueue *to_attach;
	_Atomic uint64_t opened_ns, closed_ns;
	atomic_bool stopping, abandoned;

	/* The thread's, until it has been joined. */
	Notes *notes;
	Sampler *sampler;
	SamplerSink sink;
	Jits *jits;
	Processes *processes;
	StackNamer *namer;
	GPtrArray *tallies;
	/* From a pid to how many tallies have had it. */
	GHashTable *pid_uses;
	/* Samples, by what became of them. */
	uint64_t counted, outside_window, unwanted, of_unknown_process, of_unknown_command;
	/* All samples, whatever became of them; and the threads that have exited. */
	uint64_t taken, exits;
};

static bool matches(const GRegex *pattern, const char *text)
{
	g_autofree char *valid = pattern ? g_utf8_make_valid(text, -1) : NULL;

	return !pattern || g_regex_match(pattern, valid, 0, NULL);
}

/* An attached thread may have inherited an event and been given one too. Only one counts. */
static bool is_duplicate(const Profiler *profiler, SampledTask *task, const Sample *sample)
{
	if (profiler->options->launcher)
		return false;
	if (!task->source_of_ring)
		task->source_of_ring = g_new0(uint64_t, sampler_ring_count(profiler->sampler));
	if (!task->source_of_ring[sample->ring])
		task->source_of_ring[sample->ring] = sample->source;
	return task->source_of_ring[sample->ring] != sample->source;
}

static bool in_window(const Profiler *profiler, const SampledProcess *process, uint64_t time_ns)
{
	const ProfileOptions *options = profiler->options;
	uint64_t origin_ns = options->windowed ? profiler->opened_ns : process->began_ns;

	if (time_ns < origin_ns || time_ns - origin_ns < options->delay_ns ||
	    time_ns >= profiler->closed_ns)
		return false;
	return !options->duration_ns ||
	       time_ns - origin_ns - options->delay_ns < options->duration_ns;
}

static bool wants_thread(const Profiler *profiler, SampledTask *task)
{
	const Jit *jit = task->process->jit;

	if (!task->frame) {
		task->frame = frame_get(FRAME_NATIVE, task->name);
		/* HotSpot writes the maps that we ask for on this thread. */
		task->wanted = matches(profiler->options->threads, task->name) &&
			       !(jit && jit_has_asked(jit) &&
				 thread_name_is(task->name, "Attach Listener"));
	}
	return task->wanted;
}

static ProcessTally *add_tally(Profiler *profiler, pid_t pid)
{
	unsigned use =
		GPOINTER_TO_UINT(g_hash_table_lookup(profiler->pid_uses, GINT_TO_POINTER(pid)));
	ProcessTally *tally = tally_new(pid, use ? g_strdup_printf("%d-%u", pid, use + 1)
						 : g_strdup_printf("%d", pid));

	g_hash_table_insert(profiler->pid_uses, GINT_TO_POINTER(pid), GUINT_TO_POINTER(use + 1));
	g_ptr_array_add(profiler->tallies, tally);
	return tally;
}

/* If it is wanted, it gets a tally that describes it. */
static bool select_process(Profiler *profiler, SampledProcess *process)
{
	if (!matches(profiler->options->process, process->command ? process->command : ""))
		return false;
	if (!process->tally && profiler->tallies->len == PROFILED_PROCESSES_MAX) {
		notes_add(profiler->notes, "processes",
			  "process %d is past the limit of %d processes, and was left out",
			  process->program.pid, PROFILED_PROCESSES_MAX);
		return false;
	}
	if (!process->tally)
		process->tally = add_tally(profiler, process->program.pid);
	process_describe(process);
	return true;
}

static bool wants_process(Profiler *profiler, SampledProcess *process)
{
	if (process->selection == SELECTION_PENDING)
		process->selection =
			select_process(profiler, process) ? SELECTION_WANTED : SELECTION_UNWANTED;
	if (process->selection == SELECTION_UNWANTED && process->command_origin == COMMAND_GUESSED)
		profiler->of_unknown_command++;
	return process->selection == SELECTION_WANTED;
}

static void count_sample(Profiler *profiler, const SampledTask *task, const Sample *sample)
{
	ProcessTally *tally = task->process->tally;
	StackNode *node = &tally->stacks->root;

	if (profiler->options->busiest_thread) {
		g_autofree char *tid = g_strdup_printf("%d", sample->tid);

		node = stack_tree_child(tally->stacks, node, frame_note(tid));
	}
	profiler->counted++;
	tally->samples++;
	tally->runtime = task->process->program.runtime;
	stack_namer_count(profiler->namer, task->process,
			  stack_tree_child(tally->stacks, node, task->frame), sample);
}

static void take_sample(void *data, const Sample *sample)
{
	Profiler *profiler = data;
	SampledTask *task = processes_task(profiler->processes, sample->pid, sample->tid);

	profiler->taken++;
	if (!task)
		profiler->of_unknown_process += sample->pid != profiler->options->launcher;
	else if (task->process->launching || is_duplicate(profiler, task, sample))
		return;
	else if (!in_window(profiler, task->process, sample->time_ns))
		profiler->outside_window++;
	else if (!wants_thread(profiler, task) || !wants_process(profiler, task->process))
		profiler->unwanted++;
	else
		count_sample(profiler, task, sample);
}

static void take_change(void *data, const struct perf_event_header *record, uint64_t time_ns,
			G_GNUC_UNUSED int cpu)
{
	Profiler *profiler = data;

	profiler->exits += record->type == PERF_RECORD_EXIT;
	processes_apply(profiler->processes, record, time_ns);
}

typedef struct {
	GHashTable *tids;
	/* Descriptors that can be opened before it is time to count again. */
	size_t budget;
} Attachment;

static bool follow_threads(Profiler *profiler, Attachment *attachment, pid_t pid, GError **error)
{
	g_autoptr(GArray) tids = proc_list_threads(pid);
	unsigned cpus = sampler_ring_count(profiler->sampler);

	for (unsigned i = 0; i < tids->len; i++) {
		pid_t tid = g_array_index(tids, pid_t, i);

		if (!g_hash_table_add(attachment->tids, GINT_TO_POINTER(tid)))
			continue;
		if (attachment->budget < cpus)
			attachment->budget = perf_event_budget();
		if (attachment->budget < cpus)
			return fail(error, EMFILE,
				    "its %u threads need a descriptor for each of %u CPUs; raise "
				    "`ulimit -n`, or let perfmnt start it",
				    tids->len, cpus);
		attachment->budget -= cpus;
		if (!sampler_follow(profiler->sampler, tid, error))
			return false;
	}
	return true;
}

static bool is_followed(const Profiler *profiler, pid_t pid)
{
	const SampledProcess *process = processes_find(profiler->processes, pid);

	return process && process->followed;
}

static void attach_process(Profiler *profiler, Attachment *attachment, pid_t pid, bool first_pass)
{
	unsigned before = g_hash_table_size(attachment->tids);
	g_autoptr(GError) error = NULL;

	if (!follow_threads(profiler, attachment, pid, &error) && first_pass)
		notes_add(profiler->notes, "attach",
			  "process %d is missing, in whole or in part: %s", pid, error->message);
	/* Read /proc once the records flow, so that no change is missed by both. */
	processes_adopt(profiler->processes, pid);
	sampler_drain(profiler->sampler, &profiler->sink);

	SampledProcess *process = processes_find(profiler->processes, pid);
	if (process && g_hash_table_size(attachment->tids) == before)
		process->followed = true;
}

/* Samples a running process and its descendants. What cannot be sampled is noted. */
static void attach_tree(Profiler *profiler, pid_t root)
{
	g_autoptr(GHashTable) tids = g_hash_table_new(NULL, NULL);
	Attachment attachment = { .tids = tids };

	sampler_drain(profiler->sampler, &profiler->sink);
	if (is_followed(profiler, root))
		return;
	for (unsigned pass = 0; pass < ATTACH_PASSES_MAX; pass++) {
		g_autoptr(GArray) pids = g_array_prepend_val(proc_list_descendants(root), root);
		unsigned before = g_hash_table_size(tids);

		for (unsigned i = 0; i < pids->len; i++)
			if (!is_followed(profiler, g_array_index(pids, pid_t, i)))
				attach_process(profiler, &attachment, g_array_index(pids, pid_t, i),
					       pass == 0);
		if (g_hash_table_size(tids) == before)
			return;
	}
}

static void *run(void *data)
{
	Profiler *profiler = data;

	while (!profiler->stopping) {
		for (void *pid;
		     !profiler->stopping && (pid = g_async_queue_try_pop(profiler->to_attach));)
			attach_tree(profiler, GPOINTER_TO_INT(pid));
		sampler_wait(profiler->sampler);
		sampler_drain(profiler->sampler, &profiler->sink);
		jits_advance(profiler->jits);
	}
	sampler_stop(profiler->sampler, &profiler->sink);
	processes_end_all(profiler->processes,
			  profiler->abandoned ? JIT_ABANDONED : JIT_STILL_RUNS);
	jits_settle(profiler->jits);
	return NULL;
}

Profiler *profiler_new(const ProfileOptions *options, int dir_fd, GError **error)
{
	Notes *notes = notes_new();
	g_autoptr(Sampler) sampler = sampler_new(options, notes, error);

	if (!sampler || (options->launcher && !sampler_follow(sampler, options->launcher, error))) {
		notes_free(notes);
		return NULL;
	}

	Profiler *profiler = g_new0(Profiler, 1);
	profiler->options = options;
	profiler->event = sampler_event(sampler);
	profiler->to_attach = g_async_queue_new();
	profiler->opened_ns = profiler->closed_ns = UINT64_MAX;
	profiler->notes = notes;
	profiler->sampler = g_steal_pointer(&sampler);
	profiler->sink = (SamplerSink){ take_sample, take_change, profiler };
	profiler->jits = jits_new(options, notes, dir_fd);
	profiler->processes = processes_new(options->launcher, profiler->jits);
	profiler->namer =
		stack_namer_new(profiler->jits, sampler_sees_kernel(profiler->sampler), notes);
	profiler->tallies = g_ptr_array_new_with_free_func((GDestroyNotify)tally_free);
	profiler->pid_uses = g_hash_table_new(NULL, NULL);
	profiler->thread = background_start("profiler", run, profiler);
	return profiler;
}

void profiler_free(Profiler *profiler)
{
	if (!profiler)
		return;
	profiler->abandoned = true;
	profiler_stop(profiler);
	g_hash_table_unref(profiler->pid_uses);
	g_ptr_array_unref(profiler->tallies);
	stack_namer_free(profiler->namer);
	processes_free(profiler->processes);
	jits_free(profiler->jits);
	sampler_free(profiler->sampler);
	notes_free(profiler->notes);
	g_async_queue_unref(profiler->to_attach);
	g_free(profiler);
}

void profiler_attach(Profiler *profiler, pid_t pid)
{
	g_async_queue_push(profiler->to_attach, GINT_TO_POINTER(pid));
}

void profiler_open_window(Profiler *profiler)
{
	profiler->opened_ns = clock_now_ns();
}

void profiler_close_window(Profiler *profiler)
{
	profiler->closed_ns = MIN(profiler->closed_ns, clock_now_ns());
}

static void *join_thread(void *thread)
{
	return g_thread_join(thread);
}

void profiler_stop(Profiler *profiler)
{
	if (!profiler->thread)
		return;
	profiler_close_window(profiler);
	profiler->stopping = true;
	background_call(join_thread, g_steal_pointer(&profiler->thread));
}

/* Whether the iteration's CPU time is of just what was sampled, and can be trusted. */
static bool cpu_time_is_comparable(const Profiler *profiler, const Iteration *it)
{
	/* The kernel splits user from system time by ticks, which brief threads get too few of. */
	bool is_split_well =
		metrics_get(it->metrics, METRIC_CPU) > THREAD_SECONDS_MIN * (double)profiler->exits;

	return profiler->options->whole_life &&
	       (sampler_sees_kernel(profiler->sampler) || is_split_well);
}

/*
 * Each thread inherits an event of its own, which starts a whole period away from its first sample.
 * So a thread that exits takes up to one sample's worth of CPU time with it. True if that, or
 * another cause, left so much unsampled that there is a note.
 */
static bool note_unsampled_time(Profiler *profiler, const Iteration *it)
{
	double expected = sampler_expected_samples(profiler->sampler, it->metrics);
	double missing = expected - (double)profiler->taken, exits = (double)profiler->exits;
	double least = MAX(MISSING_SAMPLES_MIN, MISSING_SHARE_MIN * expected);

	if (isnan(expected) || missing < least)
		return false;
	if (exits >= least) {
		notes_add(profiler->notes, "short-threads",
			  "%s %.0f%% of the CPU time has no samples, because %" PRIu64
			  " processes and threads ended, and short ones end before their first "
			  "sample; raise `frequency`",
			  exits < missing ? "up to" : "about", 100 * MIN(missing, exits) / expected,
			  profiler->exits);
		return true;
	}
	if (missing - exits < expected / 2 || !cpu_time_is_comparable(profiler, it))
		return false;

	const char *other_cause = strstr(profiler->event, "-clock")
					  ? ""
					  : "; if it ran none, this host's counter is unreliable, "
					    "so set `event = cpu-clock`";
	notes_add(
		profiler->notes, "unsampled",
		"about %.0f%% of the CPU time has no samples; if the command ran a set-id program, "
		"which the kernel does not sample, start that as its own user%s",
		100 * missing / expected, other_cause);
	return true;
}

/* That the kernel is left out has its own note. This one says when that is most of the time. */
static void note_kernel_time(Profiler *profiler, const Iteration *it)
{
	double kernel_seconds = metrics_get(it->metrics, METRIC_SYSTEM);
	double share = kernel_seconds / metrics_get(it->metrics, METRIC_CPU);

	if (!sampler_sees_kernel(profiler->sampler) && share > 0.5 &&
	    kernel_seconds > THREAD_SECONDS_MIN * (double)(profiler->exits + 1))
		notes_add(profiler->notes, "kernel-time",
			  "about %.0f%% of the CPU time was in the kernel, and has no samples; run "
			  "as root, or set kernel.perf_event_paranoid to 1",
			  100 * MIN(share, 1));
}

static void note_missing_samples(Profiler *profiler, const Iteration *it)
{
	const char *cause = "the processes used too little CPU time; raise `frequency`";

	note_kernel_time(profiler, it);
	if (note_unsampled_time(profiler, it))
		cause = "the CPU time was not sampled";
	if (profiler->of_unknown_process > profiler->counted / 100)
		notes_add(profiler->notes, "unplaced",
			  "%" PRIu64 " samples are left out, because their processes ended before "
			  "they could be looked up",
			  profiler->of_unknown_process);
	if (profiler->of_unknown_command > profiler->counted / 100)
		notes_add(profiler->notes, "unjudged",
			  "%" PRIu64 " samples are left out, because their processes ended before "
			  "their command lines were read, and `process` matches no path of theirs",
			  profiler->of_unknown_command);
	if (profiler->unwanted > 0)
		cause = "no busy thread matched `threads` and `process`";
	else if (profiler->outside_window > 0)
		cause = "nothing ran in the time that `delay`, `duration` and `pulse` leave";
	if (profiler->tallies->len == 0)
		notes_add(profiler->notes, "empty", "there are no samples: %s", cause);
}

typedef struct {
	Profiler *profiler;
	const ReportTarget *target;
	GError **error;
} ReportCall;

static void *write_files(void *data)
{
	const ReportCall *call = data;
	Profiler *profiler = call->profiler;

	return GINT_TO_POINTER(report_write(call->target, profiler->tallies, profiler->options,
					    profiler->event, profiler->notes, call->error));
}

bool profiler_finish(Profiler *profiler, const ReportTarget *target, Iteration *it, GError **error)
{
	profiler_stop(profiler);
	note_missing_samples(profiler, it);

	bool written = background_call(write_files, &(ReportCall){ profiler, target, error });
	notes_add_to_iteration(profiler->notes, it);
	return written;
}
