#include "results/flame/diff.h"

#include <math.h>
#include <string.h>

#include "util/rewrite.h"

/* The kernel cuts a program's name to this, to name its first thread. */
#define THREAD_NAME_BYTES 15

static const Rewrite rewrites[] = {
	/* An offset, as perf prints it: "parse+0x1f". */
	{ "\\+0x[0-9a-f]+$", "" },
	/* The compiler's copies and parts of a function: "parse.constprop.0.cold". */
	{ "(?:\\.(?:constprop|isra|part|lto_priv|llvm|__uniq|cold|specialized)\\.\\d+|"
	  "\\.localalias)+(?:\\.cold)?$|^([a-z_]\\w*)\\.cold$",
	  "\\1" },
	/* Rust's hash, and the number and address of a class that the JVM made for a lambda. */
	{ "::h[0-9a-f]{16}$|(?<=\\$\\$Lambda)(?:\\$\\d+)?(?:[/.](?:0x[0-9a-f]+|\\d+))?", "" },
	/* A script's directory and line: "hot /srv/old/n.js:1:13", "run (lib/job.py:12)". */
	{ "( \\(?)(?:[^()]*/)?([^/ ()]+\\.\\w+)(?::\\d+)+(\\)?)$", "\\1\\2\\3" },
	/* A library's version: "[libz.so.1.3]". */
	{ "^(\\[.+\\.so)(?:\\.\\d+)+\\]$", "\\1]" },
	/* An address with no name. */
	{ "^0x[0-9a-f]+$", "[unknown]" },
};

const Frame *frame_across_builds(const Frame *frame)
{
	static GRegex *patterns[G_N_ELEMENTS(rewrites)];
	g_autofree char *name =
		rewrite_text(frame->name, rewrites, patterns, G_N_ELEMENTS(rewrites));

	return frame->kind == FRAME_NATIVE ? frame_parse(name) : frame_get(frame->kind, name);
}

/* One profile's threads whose names the other lacks. */
typedef struct {
	/* Sets: of their names, and of the frames that they call first. */
	GHashTable *names, *callees;
	const StackNode *busiest;
} OwnThreads;

static void own_threads_clear(OwnThreads *own)
{
	g_hash_table_unref(own->names);
	g_hash_table_unref(own->callees);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OwnThreads, own_threads_clear)

static OwnThreads find_own_threads(const StackTree *tree, const StackTree *other)
{
	OwnThreads own = { .names = g_hash_table_new(g_str_hash, g_str_equal),
			   .callees = g_hash_table_new(NULL, NULL) };

	for (const StackNode *node = tree->root.first_child; node; node = node->next_sibling) {
		if (stack_tree_find(other, &other->root, node->frame))
			continue;
		g_hash_table_add(own.names, (void *)node->frame->name);
		if (!own.busiest || node->total > own.busiest->total)
			own.busiest = node;
		for (const StackNode *call = node->first_child; call; call = call->next_sibling)
			g_hash_table_add(own.callees, (void *)call->frame);
	}
	return own;
}

static gboolean is_in_set(void *key, void *value G_GNUC_UNUSED, void *set)
{
	return g_hash_table_contains(set, key);
}

/* The frame that both sides' own threads share, or NULL if they stay apart. */
static const Frame *pair_threads(const OwnThreads *old, const OwnThreads *new, bool threads_first)
{
	if (!old->busiest || !new->busiest ||
	    !(threads_first || g_hash_table_find(old->callees, is_in_set, new->callees)))
		return NULL;

	bool several = g_hash_table_size(old->names) > 1 || g_hash_table_size(new->names) > 1;
	g_autofree char *name =
		g_strdup_printf("%s (was %s)%s", new->busiest->frame->name,
				old->busiest->frame->name, several ? " and others" : "");
	return frame_get(FRAME_NATIVE, name);
}

typedef struct {
	/* NULL if no threads were paired. */
	const OwnThreads *own;
	/* From a frame to the one that replaces it. */
	GHashTable *known;
} FrameMatcher;

/* Code with no symbol is named "[its file]", and a program's file names its first thread. */
static bool is_own_program(const OwnThreads *own, const Frame *frame)
{
	if (frame->kind != FRAME_UNRESOLVED || strlen(frame->name) < 2)
		return false;

	g_autofree char *name =
		g_strndup(frame->name + 1, MIN(strlen(frame->name) - 2, THREAD_NAME_BYTES));
	return g_hash_table_contains(own->names, name);
}

static const Frame *match_frame(const Frame *frame, void *data)
{
	const FrameMatcher *matcher = data;
	const Frame *matched = g_hash_table_lookup(matcher->known, frame);

	if (matched)
		return matched;
	matched = matcher->own && is_own_program(matcher->own, frame) ? frame_note("program")
								      : frame_across_builds(frame);
	g_hash_table_insert(matcher->known, (void *)frame, (void *)matched);
	return matched;
}

/* @paired, if it is not NULL, replaces the frames of the @own threads. */
static StackTree *copy_matched(const StackTree *from, const OwnThreads *own, const Frame *paired)
{
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
	FrameMatcher matcher = { paired ? own : NULL, known };
	StackTree *tree = stack_tree_new();

	tree->fractional = from->fractional;
	for (const StackNode *node = from->root.first_child; node; node = node->next_sibling) {
		const Frame *frame = paired && g_hash_table_contains(own->names, node->frame->name)
					     ? paired
					     : match_frame(node->frame, &matcher);

		stack_tree_merge_at(tree, stack_tree_child(tree, &tree->root, frame), node,
				    match_frame, &matcher);
	}
	return tree;
}

ProfileDiff profile_diff_match(const StackTree *baseline, const StackTree *tree, bool threads_first)
{
	g_auto(OwnThreads) old = find_own_threads(baseline, tree);
	g_auto(OwnThreads) new = find_own_threads(tree, baseline);
	const Frame *paired = pair_threads(&old, &new, threads_first);

	return (ProfileDiff){ copy_matched(baseline, &old, paired),
			      copy_matched(tree, &new, paired) };
}

void profile_diff_clear(ProfileDiff *diff)
{
	g_clear_pointer(&diff->baseline, stack_tree_free);
	g_clear_pointer(&diff->tree, stack_tree_free);
}

bool profile_diff_is_change(const ProfileDiff *diff, double before, double now)
{
	/* Fractions are weights in some unit, whose sampling error cannot be known. */
	if (diff->baseline->fractional || diff->tree->fractional)
		return fabs(now - before) > 0.05 * MAX(now, before);
	/* Counts vary by their square root. Among hundreds of frames, twice that occurs by chance.
	 */
	return fabs(now - before) > 3 * sqrt(now + before);
}
