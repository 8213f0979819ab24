#include "results/flame/top.h"

#include <math.h>

#include "util/text.h"

typedef struct {
	double self, total;
} FunctionCounts;

typedef struct {
	const Frame *frame;
	FunctionCounts now, before;
	/* How often it is on the stack being walked: recursion counts once in a total. */
	unsigned open;
} Function;

static void add_below(const StackNode *parent, bool baseline, GHashTable *functions)
{
	for (const StackNode *node = parent->first_child; node; node = node->next_sibling) {
		Function *function = g_hash_table_lookup(functions, node->frame);

		if (!function) {
			function = g_new0(Function, 1);
			function->frame = node->frame;
			g_hash_table_insert(functions, (void *)node->frame, function);
		}

		FunctionCounts *counts = baseline ? &function->before : &function->now;
		counts->self += node->self;
		if (function->open++ == 0)
			counts->total += node->total;
		add_below(node, baseline, functions);
		function->open--;
	}
}

static void add_tree(const StackTree *tree, bool threads_first, bool baseline,
		     GHashTable *functions)
{
	if (!threads_first) {
		add_below(&tree->root, baseline, functions);
		return;
	}
	for (const StackNode *thread = tree->root.first_child; thread;
	     thread = thread->next_sibling)
		add_below(thread, baseline, functions);
}

static int largest_change_first(const void *left, const void *right)
{
	const Function *a = left, *b = right;
	double order = fabs(b->now.self - b->before.self) - fabs(a->now.self - a->before.self);

	if (order == 0)
		order = fabs(b->now.total - b->before.total) - fabs(a->now.total - a->before.total);
	return order == 0 ? frame_compare(a->frame, b->frame) : (order > 0) - (order < 0);
}

/* Of Function, which the list owns. Without a @baseline, the busiest come first. */
static GList *list_functions(const StackTree *tree, const StackTree *baseline, bool threads_first)
{
	g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);

	add_tree(tree, threads_first, false, functions);
	if (baseline)
		add_tree(baseline, threads_first, true, functions);
	return g_list_sort(g_hash_table_get_values(functions), largest_change_first);
}

static void put_count_cell(GString *out, double count)
{
	stack_count_append(out, count);
	g_string_append_c(out, '\t');
}

static void put_function_cells(GString *out, const Frame *frame)
{
	g_string_append_printf(out, "%s\t", frame_kind_name(frame->kind));
	text_append_cell(out, frame->name);
	g_string_append_c(out, '\n');
}

void top_render(const StackTree *tree, bool threads_first, GString *out)
{
	GList *rows = list_functions(tree, NULL, threads_first);

	g_string_append(out, "self_percent\ttotal_percent\tself\ttotal\tkind\tfunction\n");
	for (const GList *row = rows; row; row = row->next) {
		const Function *function = row->data;

		g_string_append_printf(out, "%.2f\t%.2f\t",
				       100 * function->now.self / tree->root.total,
				       100 * function->now.total / tree->root.total);
		put_count_cell(out, function->now.self);
		put_count_cell(out, function->now.total);
		put_function_cells(out, function->frame);
	}
	g_list_free_full(rows, g_free);
}

static const char *verdict_of(const ProfileDiff *diff, const Function *function)
{
	if (!profile_diff_is_change(diff, function->before.self, function->now.self))
		return "same";
	if (function->now.self > function->before.self)
		return function->before.total > 0 ? "more" : "new";
	return function->now.total > 0 ? "less" : "gone";
}

void top_render_diff(const ProfileDiff *diff, bool threads_first, GString *out)
{
	GList *rows = list_functions(diff->tree, diff->baseline, threads_first);

	g_string_append(
		out,
		"change\tverdict\tself\tbaseline_self\ttotal\tbaseline_total\tkind\tfunction\n");
	for (const GList *row = rows; row; row = row->next) {
		const Function *function = row->data;

		put_count_cell(out, function->now.self - function->before.self);
		g_string_append_printf(out, "%s\t", verdict_of(diff, function));
		put_count_cell(out, function->now.self);
		put_count_cell(out, function->before.self);
		put_count_cell(out, function->now.total);
		put_count_cell(out, function->before.total);
		put_function_cells(out, function->frame);
	}
	g_list_free_full(rows, g_free);
}
