#include "collectors/profile/report.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "results/flame/folded.h"
#include "results/flame/svg.h"
#include "results/flame/top.h"
#include "util/error.h"
#include "util/io.h"
#include "util/text.h"

/* A process with fewer samples, or a smaller share of them all, is not worth a warning. */
#define WARN_SAMPLES_MIN 20
#define WARN_SHARE_MIN 0.02
/* With fewer in all, a share can be off by over ten points. */
#define ENOUGH_SAMPLES 100

typedef struct {
	const ReportTarget *target;
	const ProfileOptions *options;
	const char *event;
	Notes *notes;
	StackTree *all;
} ProfileReport;

typedef struct {
	uint64_t samples;
	/* From a Frame to the samples that end in it. */
	GHashTable *by_frame;
	const Frame *commonest;
} Unresolved;

static void count_unresolved(const StackNode *node, Unresolved *found)
{
	if (node->self > 0 && node->frame->kind == FRAME_UNRESOLVED) {
		size_t sum = GPOINTER_TO_SIZE(g_hash_table_lookup(found->by_frame, node->frame)) +
			     (size_t)node->self;

		if (sum > GPOINTER_TO_SIZE(g_hash_table_lookup(found->by_frame, found->commonest)))
			found->commonest = node->frame;
		g_hash_table_insert(found->by_frame, (void *)node->frame, GSIZE_TO_POINTER(sum));
		found->samples += (uint64_t)node->self;
	}
	for (const StackNode *child = node->first_child; child; child = child->next_sibling)
		count_unresolved(child, found);
}

static char *group_name(const GRegex *pattern, int number)
{
	g_auto(GStrv) words = g_strsplit_set(g_regex_get_pattern(pattern), "<>'", -1);

	for (char **word = words; *word; word++)
		if (**word && g_regex_get_string_number(pattern, *word) == number)
			return g_strdup(*word);
	return g_strdup("");
}

char *report_label(const GRegex *pattern, const char *command)
{
	g_autofree char *text = g_utf8_make_valid(command, -1);
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(pattern, text, 0, &match))
		return NULL;
	for (int group = 1, start; g_match_info_fetch_pos(match, group, &start, NULL) &&
				   group < g_match_info_get_match_count(match);
	     group++) {
		if (start < 0)
			continue;

		g_autofree char *name = group_name(pattern, group);
		g_autofree char *value = g_match_info_fetch(match, group);
		return g_strstrip(g_strjoin(" ", name, value, NULL));
	}
	return NULL;
}

static bool write_folded(const ProfileReport *report, const char *stem, const StackTree *tree,
			 GError **error)
{
	g_autofree char *name = g_strconcat(stem, ".folded", NULL);
	auto_close int fd = io_create_at(report->target->dir_fd, name, error);

	if (fd < 0)
		return false;

	FILE *file = fdopen(fd, "w");
	if (!file)
		return fail_errno(error, "cannot write %s", name);
	fd = -1;
	folded_write(tree, file);

	bool written = !ferror(file);
	return (fclose(file) == 0 && written) || fail_errno(error, "cannot write %s", name);
}

static bool write_text(const ProfileReport *report, const char *name, const GString *text,
		       GError **error)
{
	return io_write_at(report->target->dir_fd, name, text->str, text->len, error);
}

/* NULL for samples. */
static const char *unit_of(const char *event)
{
	if (g_strcmp0(event, EVENT_OFF_CPU) == 0 || g_strcmp0(event, EVENT_LOCK) == 0)
		return "microseconds";
	return g_strcmp0(event, EVENT_ALLOC) == 0 ? "bytes" : NULL;
}

static bool write_graph(const ProfileReport *report, const char *stem, const char *subject,
			const StackTree *tree, const StackTree *baseline, GError **error)
{
	g_autofree char *name = g_strconcat(stem, ".svg", NULL);
	const char *variant = report->target->variant;
	g_autofree char *title =
		g_strdup_printf("%s%s%s: %s on %s", variant ? variant : "", variant ? ", " : "",
				subject, report->event, g_get_host_name());
	g_autoptr(GString) svg = g_string_new(NULL);

	flame_render_svg(tree,
			 &(FlameOptions){ .title = title,
					  .baseline = baseline,
					  .threads_first = true,
					  .unit = unit_of(report->options->event) },
			 svg);
	return write_text(report, name, svg, error);
}

static const char *broken_stack_advice(const ProfileReport *report, const ProcessTally *tally)
{
	if (tally->runtime == RUNTIME_HOTSPOT && !report->options->launcher)
		return "start the JVM with -XX:+PreserveFramePointer";
	if (tally->runtime == RUNTIME_OPENJ9)
		return "OpenJ9's Java frames cannot be walked from outside; go by the self_percent "
		       "in `top`, which needs no callers";
	if (report->options->dwarf)
		return "its code has neither frame pointers nor unwind tables";
	return "frame pointers are missing; set `unwind = dwarf`, or build with "
	       "-fno-omit-frame-pointer";
}

static void warn_about(const ProfileReport *report, const ProcessTally *tally, const char *label,
		       const Unresolved *unresolved)
{
	double samples = tally->stacks->root.total;
	/* With `busiest_thread`, these two still count the other threads too. */
	double broken = (double)tally->broken / (double)tally->samples;
	double truncated = (double)tally->truncated / (double)tally->samples;

	if (samples < WARN_SAMPLES_MIN || samples < WARN_SHARE_MIN * report->all->root.total)
		return;
	if (broken > 0.25)
		notes_add(report->notes, "broken",
			  "%.0f%% of the stacks of process %d (%s) lack their callers: %s",
			  100 * broken, tally->pid, label, broken_stack_advice(report, tally));
	if (truncated > 0.05)
		notes_add(report->notes, "truncated",
			  "%.0f%% of the stacks of process %d (%s) are too deep, and start at "
			  "[truncated]; %s",
			  100 * truncated, tally->pid, label,
			  report->options->dwarf ? "`unwind = fp` has no limit in bytes"
						 : "raise kernel.perf_event_max_stack");
	if (unresolved->commonest && (double)unresolved->samples > 0.05 * samples)
		notes_add(report->notes, "unresolved",
			  "%.0f%% of the samples of process %d (%s) are in code with no name, most "
			  "of them in %s; it needs its symbols, debug package or perf map",
			  100 * (double)unresolved->samples / samples, tally->pid, label,
			  unresolved->commonest->name);
}

static bool report_process(const ProfileReport *report, const ProcessTally *tally, bool graph,
			   GString *table, GError **error)
{
	g_autoptr(GHashTable) by_frame = g_hash_table_new(NULL, NULL);
	Unresolved unresolved = { .by_frame = by_frame };
	const GRegex *pattern = report->options->label;
	g_autofree char *found = pattern ? report_label(pattern, tally->command) : NULL;
	const char *label = found && *found ? found : tally->name;

	count_unresolved(&tally->stacks->root, &unresolved);
	warn_about(report, tally, label, &unresolved);

	g_string_append_printf(table, "%d\t", tally->pid);
	text_append_cell(table, label);
	g_string_append_printf(table, "\t%.0f\t", tally->stacks->root.total);
	text_append_cell(table, tally->command);
	g_string_append_printf(table, "\t%" PRIu64 "\t%s\n", unresolved.samples,
			       graph ? tally->stem : "NA");

	g_autofree char *subject = g_strdup_printf("%s (pid %d)", label, tally->pid);
	return !graph || (write_folded(report, tally->stem, tally->stacks, error) &&
			  write_graph(report, tally->stem, subject, tally->stacks, NULL, error));
}

static bool report_processes(const ProfileReport *report, const GPtrArray *tallies, GError **error)
{
	g_autoptr(GString) table = g_string_new("pid\tlabel\tsamples\tcommand\tunresolved\tfile\n");

	for (unsigned i = 0; i < tallies->len; i++)
		if (!report_process(report, tallies->pdata[i], i < PROCESS_GRAPHS_MAX, table,
				    error))
			return false;
	if (tallies->len > PROCESS_GRAPHS_MAX)
		notes_add(report->notes, "graphs",
			  "only the busiest %d of %u processes have graphs of their own; choose "
			  "others with `process`",
			  PROCESS_GRAPHS_MAX, tallies->len);
	return write_text(report, "processes.tsv", table, error);
}

/* A share of one half is the least certain: its 95% interval is 1.96 * sqrt(0.25 / samples). */
static void warn_if_few_samples(const ProfileReport *report)
{
	double samples = report->all->root.total;
	uint64_t period = report->options->period;

	/* With a period of 1, every event is counted. */
	if (samples > 0 && samples < ENOUGH_SAMPLES && period != 1 && !report->all->fractional)
		notes_add(report->notes, "few",
			  "there %s only %.0f sample%s, so a share may be off by %.0f percentage "
			  "points; %s, or profile more work",
			  samples == 1 ? "is" : "are", samples, samples == 1 ? "" : "s",
			  98 / sqrt(samples), period ? "lower `period`" : "raise `frequency`");
}

static bool report_whole(const ProfileReport *report, GError **error)
{
	const ReportTarget *target = report->target;
	g_autoptr(GString) top = g_string_new(NULL);

	top_render(report->all, true, top);
	if (!write_text(report, "top", top, error) ||
	    !write_folded(report, "all", report->all, error) ||
	    !write_graph(report, "all", "all processes", report->all, NULL, error))
		return false;
	if (!target->baseline)
		return true;

	g_auto(ProfileDiff) diff = profile_diff_match(target->baseline, report->all, true);
	top_render_diff(&diff, true, g_string_truncate(top, 0));

	g_autofree char *subject = g_strconcat("against ", target->baseline_name, NULL);
	return write_text(report, "diff", top, error) &&
	       write_graph(report, "diff", subject, report->all, target->baseline, error);
}

static void keep_busiest_thread(ProcessTally *tally)
{
	const StackNode *busiest = tally->stacks->root.first_child;

	for (const StackNode *thread = busiest; thread; thread = thread->next_sibling)
		if (thread->total > busiest->total)
			busiest = thread;
	tally_rebuild(tally, busiest, NULL, NULL);
}

static int busiest_first(const void *left, const void *right)
{
	double a = (*(ProcessTally *const *)left)->stacks->root.total;
	double b = (*(ProcessTally *const *)right)->stacks->root.total;

	return (a < b) - (a > b);
}

bool report_write(const ReportTarget *target, GPtrArray *tallies, const ProfileOptions *options,
		  const char *event, Notes *notes, GError **error)
{
	g_autoptr(StackTree) all = stack_tree_new();
	const ProfileReport report = { target, options, event, notes, all };

	for (unsigned i = 0; i < tallies->len; i++) {
		ProcessTally *tally = tallies->pdata[i];

		if (options->busiest_thread)
			keep_busiest_thread(tally);
		stack_tree_merge(all, &tally->stacks->root, NULL, NULL);
		all->fractional |= tally->stacks->fractional;
	}
	warn_if_few_samples(&report);
	g_ptr_array_sort(tallies, busiest_first);
	return report_processes(&report, tallies, error) && report_whole(&report, error);
}
