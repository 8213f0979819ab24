#include "collectors/waits/off-cpu.h"

#include <math.h>

#include "util/background.h"
#include "util/clock.h"

typedef struct {
	const WaitRecorder *recorder;
	const Timeline *timeline;
	const ProfileOptions *options;
	TimeSpan window;
	const ReportTarget *target;
	Notes *notes;
	GError **error;

	/* Of ProcessTally; and from a pid to its own. */
	GPtrArray *tallies;
	GHashTable *by_pid;
	bool has_unknown;
} OffCpuProfile;

static bool matches(const GRegex *pattern, const char *text)
{
	g_autofree char *valid = pattern ? g_utf8_make_valid(text, -1) : NULL;

	return !pattern || g_regex_match(pattern, valid, 0, NULL);
}

static TimeSpan window_of(const OffCpuProfile *profile, const ThreadHistory *thread)
{
	const ProfileOptions *options = profile->options;
	TimeSpan span =
		options->windowed
			? profile->window
			: (TimeSpan){ timeline_thread(profile->timeline, thread->process)->born_ns,
				      NEVER };

	span.from_ns += span.from_ns == NEVER ? 0 : options->delay_ns;
	if (options->duration_ns && span.from_ns != NEVER)
		span.to_ns = MIN(span.to_ns, span.from_ns + options->duration_ns);
	span.to_ns = MIN(span.to_ns, profile->timeline->full_ns);
	return span;
}

static ProcessTally *find_tally(OffCpuProfile *profile, const ThreadHistory *thread,
				const char *command)
{
	ProcessTally *tally = g_hash_table_lookup(profile->by_pid, GINT_TO_POINTER(thread->pid));

	if (!tally) {
		tally = tally_new(thread->pid, g_strdup_printf("%d", thread->pid));
		tally->command = g_strdup(command);
		tally->stacks->fractional = true;
		g_ptr_array_add(profile->tallies, tally);
		g_hash_table_insert(profile->by_pid, GINT_TO_POINTER(thread->pid), tally);
	}
	g_free(tally->name);
	tally->name = g_strdup(thread->program);
	return tally;
}

/* @ns has the time of each site and state, by their two numbers in one. */
static void add_stacks(OffCpuProfile *profile, const ThreadHistory *thread, const char *command,
		       GHashTable *ns)
{
	GHashTableIter iter;
	void *key, *value;

	for (g_hash_table_iter_init(&iter, ns); g_hash_table_iter_next(&iter, &key, &value);) {
		double microseconds = round(*(double *)value / NS_PER_US);

		if (microseconds == 0)
			continue;

		StackTree *tree = find_tally(profile, thread, command)->stacks;
		g_autofree char *tid = g_strdup_printf("%d", thread->tid);
		g_autofree char *state =
			g_strdup_printf("[%s]", thread_state_name(GPOINTER_TO_UINT(key) % 16));
		StackNode *node = profile->options->busiest_thread
					  ? stack_tree_child(tree, &tree->root, frame_note(tid))
					  : &tree->root;

		node = stack_tree_child(tree, node, frame_get(FRAME_NATIVE, thread->name));
		node = call_stacks_copy(wait_recorder_stacks(profile->recorder),
					GPOINTER_TO_UINT(key) / 16, tree, node);
		stack_node_add(stack_tree_child(tree, node, frame_get(FRAME_KERNEL, state)),
			       microseconds);
	}
}

static void add_thread(OffCpuProfile *profile, const ThreadHistory *thread)
{
	const char *known = wait_recorder_command(profile->recorder, thread->pid);
	const char *command = known ? known : thread->program;
	g_autoptr(GHashTable) ns = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	TimeSpan window = window_of(profile, thread);

	if (thread->serves_perfmnt || !matches(profile->options->threads, thread->name) ||
	    !matches(profile->options->process, command))
		return;
	for (unsigned i = 0; i < thread->pauses->len; i++) {
		const Pause *pause = &g_array_index(thread->pauses, Pause, i);
		uint64_t from_ns = MAX(pause->out_ns, window.from_ns),
			 to_ns = MIN(pause->ready_ns, window.to_ns);
		void *key = GUINT_TO_POINTER(pause->site * 16 + pause->state);

		profile->has_unknown |= pause->state == THREAD_UNEXPLAINED;
		if (from_ns >= to_ns || pause->state == THREAD_UNEXPLAINED)
			continue;
		if (!g_hash_table_contains(ns, key))
			g_hash_table_insert(ns, key, g_new0(double, 1));
		*(double *)g_hash_table_lookup(ns, key) += (double)(to_ns - from_ns);
	}
	add_stacks(profile, thread, command, ns);
}

static void *write_files(void *data)
{
	OffCpuProfile *profile = data;
	const Timeline *timeline = profile->timeline;
	const char *shortfall = wait_recorder_shortfall(profile->recorder);

	for (unsigned i = 0; i < timeline->threads->len; i++)
		add_thread(profile, timeline_thread(timeline, i));
	if (shortfall)
		notes_add(profile->notes, "waits", "%s", shortfall);
	if (timeline->full_ns != NEVER)
		notes_add(profile->notes, "waits-limit",
			  "it ends early, after %d switches and samples; profile less work",
			  TIMELINE_EVENTS_MAX);
	if (profile->has_unknown || timeline->gaps->len > 0)
		notes_add(profile->notes, "lost",
			  "some waits are missing, because records were lost or a set-id program "
			  "ran");
	if (profile->tallies->len == 0)
		notes_add(profile->notes, "empty",
			  "it is empty, as no thread that it covers was blocked");
	return GINT_TO_POINTER(report_write(profile->target, profile->tallies, profile->options,
					    "off-cpu microseconds", profile->notes,
					    profile->error));
}

bool off_cpu_finish(WaitRecorder *recorder, const ProfileOptions *options, TimeSpan window,
		    const ReportTarget *target, Iteration *it, GError **error)
{
	g_autoptr(GPtrArray) tallies = g_ptr_array_new_with_free_func((GDestroyNotify)tally_free);
	g_autoptr(GHashTable) by_pid = g_hash_table_new(NULL, NULL);
	OffCpuProfile profile = { recorder, wait_recorder_end(recorder),
				  options,  window,
				  target,   notes_new(),
				  error,    tallies,
				  by_pid,   false };
	bool written = background_call(write_files, &profile);

	notes_add_to_iteration(profile.notes, it);
	notes_free(profile.notes);
	return written;
}
