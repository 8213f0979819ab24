#include "results/flame/top.h"

#include <inttypes.h>

#include "util/text.h"

typedef struct {
	const Frame *frame;
	uint64_t self, total;
	/* How often it is on the stack being walked: recursion counts once in @total. */
	unsigned open;
} Function;

static void add_below(const StackNode *parent, GHashTable *functions)
{
	for (const StackNode *node = parent->first_child; node; node = node->next_sibling) {
		Function *function = g_hash_table_lookup(functions, node->frame);

		if (!function) {
			function = g_new0(Function, 1);
			function->frame = node->frame;
			g_hash_table_insert(functions, (void *)node->frame, function);
		}
		function->self += node->self;
		if (function->open++ == 0)
			function->total += node->total;
		add_below(node, functions);
		function->open--;
	}
}

static int busiest_first(const void *left, const void *right)
{
	const Function *a = left, *b = right;

	if (a->self != b->self)
		return a->self > b->self ? -1 : 1;
	if (a->total != b->total)
		return a->total > b->total ? -1 : 1;
	return frame_compare(a->frame, b->frame);
}

void top_render(const StackTree *tree, GString *out)
{
	g_autoptr(GHashTable) functions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	double all = (double)tree->root.total;

	for (const StackNode *thread = tree->root.first_child; thread;
	     thread = thread->next_sibling)
		add_below(thread, functions);

	g_autoptr(GList) rows = g_list_sort(g_hash_table_get_values(functions), busiest_first);
	g_string_append(out, "self_percent\ttotal_percent\tself\ttotal\tkind\tfunction\n");
	for (const GList *row = rows; row; row = row->next) {
		const Function *function = row->data;

		g_string_append_printf(out, "%.2f\t%.2f\t%" PRIu64 "\t%" PRIu64 "\t%s\t",
				       100 * (double)function->self / all,
				       100 * (double)function->total / all, function->self,
				       function->total, frame_kind_name(function->frame->kind));
		text_append_cell(out, function->frame->name);
		g_string_append_c(out, '\n');
	}
}
