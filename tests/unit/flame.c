#include <string.h>

#include "results/flame/folded.h"
#include "results/flame/svg.h"
#include "results/flame/top.h"
#include "util/error.h"

static StackTree *parse(const char *text, GError **error)
{
	g_autoptr(StackTree) tree = stack_tree_new();
	FILE *file = fmemopen((void *)text, strlen(text), "r");
	bool read = folded_read(tree, file, "in", error);

	fclose(file);
	return read ? g_steal_pointer(&tree) : NULL;
}

static void assert_folds_to(const StackTree *tree, const char *expected)
{
	g_autofree char *text = NULL;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	folded_write(tree, file);
	fclose(file);
	g_assert_cmpstr(text, ==, expected);
}

static void equal_stacks_add_up(void)
{
	g_autoptr(StackTree) tree = parse(
		"# a comment\nmain;b c_[j] 2\r\n\nmain;a 1\nmain 4\nidle 0\nmain;b c_[j] 3", NULL);

	g_assert_cmpuint(tree->root.total, ==, 10);
	assert_folds_to(tree, "main 4\nmain;a 1\nmain;b c_[j] 5\n");
}

static void a_name_stays_one_frame(void)
{
	g_autoptr(StackTree) tree = stack_tree_new();
	StackNode *node = stack_tree_child(tree, &tree->root, frame_get(FRAME_JIT, "La;\n<&\xff"));

	stack_node_add(stack_tree_child(tree, node, frame_get(FRAME_NATIVE, "worker 7")), 1);
	stack_node_add(stack_tree_child(tree, node, frame_get(FRAME_NATIVE, " ")), 1);
	assert_folds_to(tree, "La:\\n<&\uFFFD_[j];[unnamed] 1\nLa:\\n<&\uFFFD_[j];worker_7 1\n");
}

static void a_long_name_is_cut_between_characters(void)
{
	g_autoptr(GString) name = g_string_new("x");

	while (name->len < 2 * FRAME_NAME_MAX)
		g_string_append(name, "é");

	const Frame *frame = frame_get(FRAME_NATIVE, name->str);
	g_assert_cmpuint(strlen(frame->name), ==, FRAME_NAME_MAX - 1);
	g_assert_true(g_utf8_validate(frame->name, -1, NULL));
}

static void bad_lines_are_named(void)
{
	g_autofree char *deep = g_strnfill(STACK_DEPTH_MAX, ';');
	g_autofree char *deep_line = g_strconcat(deep, " 1", NULL);
	const char *const cases[][2] = {
		{ "a 1\na;b\n", "in: line 2: no whole count" },
		{ "a 1.5\n", "line 1: no whole count" },
		{ "a -1\n", "line 1: no whole count" },
		{ "12\n", "line 1: no whole count" },
		{ "a 99999999999999999999999\n", "2^53" },
		{ "a 9007199254740992\nb 1\n", "line 2: the counts add up" },
		{ deep_line, "deeper than the limit of 4096" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;

		g_assert_null(parse(cases[i][0], &error));
		g_assert_nonnull(strstr(error->message, cases[i][1]));
	}
}

static void top_counts_recursion_once(void)
{
	g_autoptr(StackTree) tree = parse("t;f;f;f 6\nt;f;=g_[k] 1\nu;[libz.so] 1\n", NULL);
	g_autoptr(GString) top = g_string_new(NULL);

	top_render(tree, top);
	g_assert_cmpstr(top->str, ==,
			"self_percent\ttotal_percent\tself\ttotal\tkind\tfunction\n"
			"75.00\t87.50\t6\t7\tnative\tf\n"
			"12.50\t12.50\t1\t1\tkernel\t\\=g\n"
			"12.50\t12.50\t1\t1\tunresolved\t[libz.so]\n");
}

static void a_huge_graph_says_what_it_leaves_out(void)
{
	g_autoptr(StackTree) tree = parse("wide 1000\n", NULL);
	g_autoptr(GString) svg = g_string_new(NULL);
	const Frame *frames[500];

	for (size_t i = 0; i < G_N_ELEMENTS(frames); i++) {
		g_autofree char *name = g_strdup_printf("f%zu", i);

		frames[i] = frame_get(FRAME_NATIVE, name);
	}
	for (size_t i = 0; i < FLAME_BOXES_MAX; i++) {
		StackNode *caller = stack_tree_child(tree, &tree->root, frames[i / 500]);

		stack_node_add(stack_tree_child(tree, caller, frames[i % 500]), 1);
	}
	flame_render_svg(tree, &(FlameOptions){ .title = "" }, svg);
	g_assert_nonnull(strstr(svg->str, "201000 samples; frames with under 2 are left out"));
	g_assert_cmpuint(svg->len, <, 200000);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/flame/equal-stacks-add-up", equal_stacks_add_up);
	g_test_add_func("/flame/a-name-stays-one-frame", a_name_stays_one_frame);
	g_test_add_func("/flame/a-long-name-is-cut", a_long_name_is_cut_between_characters);
	g_test_add_func("/flame/bad-lines-are-named", bad_lines_are_named);
	g_test_add_func("/flame/top-counts-recursion-once", top_counts_recursion_once);
	g_test_add_func("/flame/a-huge-graph", a_huge_graph_says_what_it_leaves_out);
	return g_test_run();
}
