/*
 * The frames are written twice: the wide ones as shapes, for viewers that run no script, and all
 * of them as data, from which flame.js draws whatever the zoom shows.
 */
#include "results/flame/svg.h"

#include <math.h>
#include <string.h>

#include "results/flame/diff.h"
#include "results/page/page.h"
#include "util/text.h"

#define HEADER_PX 84
#define ROW_PX 18
/* Shares of the whole width. */
#define SHAPE_MIN 0.001
#define LABEL_MIN 0.02

static const char script[] = {
#include "flame.js.inc"
};
static const char style[] = {
#include "flame.css.inc"
};

typedef struct {
	/* NULL for the root. */
	const Frame *frame;
	unsigned depth;
	double start, samples, baseline;
} Box;

typedef struct {
	/* The last two are NULL unless it is a diff. */
	const StackTree *tree, *baseline;
	const ProfileDiff *diff;
	const FlameOptions *options;
	/* Of Box, each before those that it calls. */
	GArray *boxes;
	/* A frame with fewer samples in both profiles is left out. */
	double least;
} Graph;

static double total_of(const StackNode *node)
{
	return node ? node->total : 0;
}

static int by_name(const void *a, const void *b)
{
	return frame_compare(*(const Frame *const *)a, *(const Frame *const *)b);
}

/* What either profile calls from here. @node or @old may be NULL. */
static GPtrArray *list_callees(const Graph *graph, const StackNode *node, const StackNode *old)
{
	GPtrArray *frames = g_ptr_array_new();

	for (const StackNode *c = node ? node->first_child : NULL; c; c = c->next_sibling)
		g_ptr_array_add(frames, (void *)c->frame);
	for (const StackNode *c = old ? old->first_child : NULL; c; c = c->next_sibling)
		if (!stack_tree_find(graph->tree, node, c->frame))
			g_ptr_array_add(frames, (void *)c->frame);
	g_ptr_array_sort(frames, by_name);
	return frames;
}

static void add_boxes(Graph *graph, Box box, const StackNode *node, const StackNode *old)
{
	box.samples = total_of(node);
	box.baseline = total_of(old);
	if (graph->boxes->len > FLAME_BOXES_MAX ||
	    (box.frame && MAX(box.samples, box.baseline) < graph->least))
		return;
	g_array_append_val(graph->boxes, box);

	g_autoptr(GPtrArray) callees = list_callees(graph, node, old);
	box.depth++;
	for (unsigned i = 0; i < callees->len; i++) {
		box.frame = callees->pdata[i];

		const StackNode *child = stack_tree_find(graph->tree, node, box.frame);
		add_boxes(graph, box, child,
			  old ? stack_tree_find(graph->baseline, old, box.frame) : NULL);
		box.start += total_of(child);
	}
}

static bool is_fractional(const Graph *graph)
{
	return graph->tree->fractional || (graph->baseline && graph->baseline->fractional);
}

static void lay_out(Graph *graph)
{
	const StackNode *root = &graph->tree->root,
			*old = graph->baseline ? &graph->baseline->root : NULL;
	/* Two samples, or a weight that is far too narrow to see. */
	double first_least = is_fractional(graph) ? MAX(root->total / 1e7, DBL_MIN) : 2;

	for (graph->least = 0;; graph->least = MAX(first_least, 2 * graph->least)) {
		g_array_set_size(graph->boxes, 0);
		add_boxes(graph, (Box){ 0 }, root, old);
		if (graph->boxes->len <= FLAME_BOXES_MAX)
			return;
	}
}

static const char *change_colour(const Graph *graph, const Box *box)
{
	static const char *const colours[2][3] = { { "less0", "less1", "less2" },
						   { "more0", "more1", "more2" } };
	double now = box->samples, before = box->baseline;
	double share = fabs(now - before) / MAX(now, before);

	if (!profile_diff_is_change(graph->diff, before, now))
		return "same";
	if (now == 0)
		return "gone";
	return colours[now > before][(share >= 0.2) + (share >= 0.5)];
}

static const char *kind_colour(const Graph *graph, const Box *box)
{
	static const char *const colours[][3] = {
		[FRAME_NATIVE] = { "native0", "native1", "native2" },
		[FRAME_JIT] = { "jit0", "jit1", "jit2" },
		[FRAME_KERNEL] = { "kernel0", "kernel1", "kernel2" },
		[FRAME_UNRESOLVED] = { "unresolved", "unresolved", "unresolved" },
	};

	if (!box->frame || (box->depth == 1 && graph->options->threads_first))
		return "thread";
	return colours[box->frame->kind][g_str_hash(box->frame->name) % 3];
}

static const char *name_of(const Box *box)
{
	return box->frame ? box->frame->name : "all";
}

static double share_of(const Graph *graph, double samples)
{
	return samples > 0 ? samples / graph->tree->root.total : 0;
}

static void put_shape(const Graph *graph, const Box *box, GString *out)
{
	double share = share_of(graph, box->samples);

	g_string_append_printf(
		out,
		"<svg class=\"%s\" x=\"%.3f%%\" y=\"%u\" width=\"%.3f%%\" height=\"%d\"><title>",
		graph->baseline ? change_colour(graph, box) : kind_colour(graph, box),
		100 * share_of(graph, box->start), HEADER_PX + box->depth * ROW_PX, 100 * share,
		ROW_PX);
	text_append_markup(out, name_of(box));
	stack_count_append(g_string_append(out, ": "), box->samples);
	g_string_append_printf(out, " (%.2f%%)</title>", 100 * share);
	g_string_append(out, "<rect width=\"100%\" height=\"100%\"/>");
	if (share >= LABEL_MIN) {
		g_string_append(out, "<text x=\"4\" y=\"13\">");
		text_append_markup(out, name_of(box));
		g_string_append(out, "</text>");
	}
	g_string_append(out, "</svg>\n");
}

/* Returns the number of rows. */
static unsigned put_shapes(const Graph *graph, GString *out)
{
	unsigned rows = 0;

	for (unsigned i = 0; i < graph->boxes->len; i++) {
		const Box *box = &g_array_index(graph->boxes, Box, i);

		if (share_of(graph, box->samples) >= SHAPE_MIN) {
			put_shape(graph, box, out);
			rows = MAX(rows, box->depth + 1);
		}
	}
	return rows;
}

static void put_legend(const Graph *graph, GString *out)
{
	static const char *const entries[2][4][2] = {
		{ { "jit1", "Java, JIT" },
		  { "native1", "native" },
		  { "kernel1", "kernel" },
		  { "unresolved", "unresolved" } },
		{ { "more2", "grew" },
		  { "less2", "shrank" },
		  { "gone", "gone" },
		  { "same", "no clear change" } },
	};
	const char *const(*entry)[2] = entries[graph->baseline != NULL];
	size_t x = 8;

	g_string_append(out, "<g id=\"legend\">");
	for (size_t i = 0; i < G_N_ELEMENTS(entries[0]) && entry[i][0]; i++) {
		g_string_append_printf(out,
				       "<g class=\"%s\"><rect x=\"%zu\" y=\"43\" width=\"12\" "
				       "height=\"12\"/></g><text x=\"%zu\" y=\"53\">%s</text>",
				       entry[i][0], x, x + 16, entry[i][1]);
		x += 30 + 7 * strlen(entry[i][1]);
	}
	g_string_append(out, "</g>\n");
}

static void put_count_between(GString *out, const char *before, double count, const char *after)
{
	stack_count_append(g_string_append(out, before), count);
	g_string_append(out, after);
}

static const char *unit_of(const Graph *graph)
{
	return graph->options->unit ? graph->options->unit : "samples";
}

static void put_header(const Graph *graph, GString *out)
{
	g_string_append(out, "<text id=\"heading\" x=\"8\" y=\"24\">");
	text_append_markup(out, graph->options->title);
	put_count_between(out, "</text>\n<text id=\"status\" x=\"8\" y=\"75\">",
			  graph->tree->root.total, " ");
	g_string_append(out, unit_of(graph));
	if (graph->baseline)
		put_count_between(out, ", against ", graph->baseline->root.total,
				  " in the baseline");
	if (graph->least > 0)
		put_count_between(out, "; frames with under ", graph->least, " are left out");
	g_string_append(out, "</text>\n");
	put_legend(graph, out);
}

static unsigned put_name_once(GHashTable *numbers, const char *name, GString *out)
{
	unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));

	if (number == 0) {
		number = g_hash_table_size(numbers) + 1;
		g_hash_table_insert(numbers, (void *)name, GUINT_TO_POINTER(number));
		text_append_json(out, name);
		g_string_append(out, ",\n");
	}
	return number - 1;
}

static void put_data(const Graph *graph, GString *out)
{
	g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
	g_autoptr(GString) rows = g_string_new(NULL);

	g_string_append_printf(out,
			       "const profile = {top: %d, row: %d, diff: %s, partial: %s, "
			       "fractional: %s, unit: \"%s\", words: [\n",
			       HEADER_PX, ROW_PX, graph->baseline ? "true" : "false",
			       graph->least > 0 ? "true" : "false",
			       is_fractional(graph) ? "true" : "false", unit_of(graph));
	for (unsigned i = 0; i < graph->boxes->len; i++) {
		const Box *box = &g_array_index(graph->boxes, Box, i);
		unsigned name = put_name_once(numbers, name_of(box), out);
		unsigned colour = put_name_once(numbers, kind_colour(graph, box), out);

		g_string_append_printf(rows, "%u,%u,%u", box->depth, name, colour);
		put_count_between(rows, ",", box->samples, "");
		put_count_between(rows, ",", box->baseline, ",\n");
	}
	g_string_append(out, "], frames: [\n");
	g_string_append_len(out, rows->str, (gssize)rows->len);
	g_string_append(out, "]};\n");
}

void flame_render_svg(const StackTree *tree, const FlameOptions *options, GString *out)
{
	g_autoptr(GArray) boxes = g_array_new(FALSE, FALSE, sizeof(Box));
	g_autoptr(GString) shapes = g_string_new(NULL);
	Graph graph = { .tree = tree, .options = options, .boxes = boxes };
	g_auto(ProfileDiff) diff = { 0 };

	if (options->baseline) {
		diff = profile_diff_match(options->baseline, tree, options->threads_first);
		graph.diff = &diff;
		graph.tree = diff.tree;
		graph.baseline = diff.baseline;
	}
	lay_out(&graph);

	unsigned rows = put_shapes(&graph, shapes);
	g_string_append_printf(out,
			       "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
			       "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" "
			       "height=\"%u\">\n<title>",
			       HEADER_PX + (rows + 1) * ROW_PX);
	text_append_markup(out, options->title);
	g_string_append_printf(out, "</title>\n<style><![CDATA[\n%s%s]]></style>\n", page_theme,
			       style);
	g_string_append(out, "<rect id=\"page\" width=\"100%\" height=\"100%\"/>\n");
	put_header(&graph, out);
	g_string_append_printf(out, "<g id=\"frames\">\n%s</g>\n", shapes->str);
	g_string_append(out, "<script><![CDATA[\n\"use strict\";\n");
	put_data(&graph, out);
	g_string_append_printf(out, "%s%s]]></script>\n</svg>\n", page_base_script, script);
}
