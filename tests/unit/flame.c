#include <string.h>

#include "results/flame/folded.h"
#include "results/flame/svg.h"
#include "results/flame/top.h"
#include "util/error.h"

static StackTree *parse_fully(const char *text, StackTree **baseline, GPtrArray *warnings,
			      GError **error)
{
	g_autoptr(StackTree) tree = stack_tree_new();
	g_autoptr(Reader) reader = reader_new_for_data(text, strlen(text));

	return folded_read(tree, baseline, reader, warnings, error) ? g_steal_pointer(&tree) : NULL;
}

static StackTree *parse(const char *text, GError **error)
{
	return parse_fully(text, NULL, NULL, error);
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

	g_assert_cmpfloat(tree->root.total, ==, 10);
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
		{ "\na;b\n", "line 2: no count" },
		{ "a 1\na;b 1,5\n", "line 2: \"1,5\" is not a count" },
		{ "a 1\na;b 1.234.567\n", "line 2: \"1.234.567\" is not a count" },
		{ "a 1\na;b -1\n", "line 2: \"-1\" is not a count" },
		{ "a -1\n", "line 1: no count" },
		{ "12\n", "line 1: no count" },
		{ "a 1e999\n", "2^53" },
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

static void other_tools_lines_are_read(void)
{
	/* The text; its stacks; its first counts; and its warning. */
	const char *const cases[][4] = {
		{ "# interval: 100\n#duration: 9000\n# a;b 5\n#1;a 2\n", "#1;a 2\n" },
		{ "a;b 10.5\na;b .25\na;c\t1e-3\na;d   2.\n", "a;b 10.75\na;c 0.001\na;d 2\n" },
		{ "\xef\xbb\xbf"
		  "a;b 1\r\n",
		  "a;b 1\n" },
		{ "a 1\nStarted\nSamples: 30\na;b\n", "a 1\n", NULL,
		  "skipped 3 lines that are no stacks, first line 2" },
		{ "a;b 1 2\na;c 3 0\na;d 0 4.5\n", "a;b 2\na;d 4.5\n", "a;b 1\na;c 3\n" },
		{ "a;worker 7 2\na;c 3\na;worker 8 1\n", "a;c 3\na;worker_7 2\na;worker_8 1\n",
		  NULL, "line 1 ends in two numbers but line 2 in one" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
		g_autoptr(StackTree) baseline = NULL;
		g_autoptr(StackTree) tree = parse_fully(cases[i][0], &baseline, warnings, NULL);

		assert_folds_to(tree, cases[i][1]);
		if (cases[i][2])
			assert_folds_to(baseline, cases[i][2]);
		else
			g_assert_null(baseline);
		g_assert_cmpuint(warnings->len, ==, cases[i][3] != NULL);
		if (cases[i][3])
			g_assert_true(g_str_has_prefix(warnings->pdata[0], cases[i][3]));
	}
}

static void names_lose_what_differs_between_builds(void)
{
	const char *const cases[][2] = {
		{ "parse.constprop.0.isra.1", "parse" },
		{ "parse.part.0.cold", "parse" },
		{ "parse.cold", "parse" },
		{ "parse.llvm.8712345", "parse" },
		{ "parse+0x1f", "parse" },
		{ "app::run::h0123456789abcdef", "app::run" },
		{ "A$$Lambda$12/0x0000000800c03000.test_[j]", "A$$Lambda.test" },
		{ "hot /srv/old/n.js:1:13_[j]", "hot n.js" },
		{ "run (lib/job.py:12)", "run (job.py)" },
		{ "[libz.so.1.2.13]", "[libz.so]" },
		{ "0x7f12ab", "[unknown]" },
		{ "main.(*Cache).cold", "main.(*Cache).cold" },
		{ "main.init.0", "main.init.0" },
		{ "Cache.cold_[j]", "Cache.cold" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		g_assert_cmpstr(frame_across_builds(frame_parse(cases[i][0]))->name, ==,
				cases[i][1]);
}

static void a_diff_matches_programs_of_two_names(void)
{
	g_autoptr(StackTree) before = parse("sh;wait 9\nold;main;f.isra.0 100\nold;main;g "
					    "100\nold;main;lost 40\nold;main;[old] 50\n",
					    NULL);
	g_autoptr(StackTree) after = parse(
		"sh;wait 8\nnew;main;f 300\nnew;main;g 110\nnew;main;found 30\nnew;main;[new] 52\n",
		NULL);
	g_auto(ProfileDiff) diff = profile_diff_match(before, after, true);
	g_autoptr(GString) table = g_string_new(NULL);

	assert_folds_to(diff.baseline,
			"new (was old);main;[program] 50\nnew (was old);main;f 100\n"
			"new (was old);main;g 100\nnew (was old);main;lost 40\nsh;wait 9\n");
	top_render_diff(&diff, true, table);
	g_assert_cmpstr(strchr(table->str, '\n') + 1, ==,
			"200\tmore\t300\t100\t300\t100\tnative\tf\n"
			"-40\tgone\t0\t40\t0\t40\tnative\tlost\n"
			"30\tnew\t30\t0\t30\t0\tnative\tfound\n"
			"10\tsame\t110\t100\t110\t100\tnative\tg\n"
			"2\tsame\t52\t50\t52\t50\tunresolved\t[program]\n"
			"-1\tsame\t8\t9\t8\t9\tnative\twait\n"
			"0\tsame\t0\t0\t492\t290\tnative\tmain\n");
}

static void unrelated_first_frames_stay_apart(void)
{
	g_autoptr(StackTree) before = parse("read;a 1\n", NULL);
	g_autoptr(StackTree) after = parse("write;b 1\n", NULL);
	g_auto(ProfileDiff) diff = profile_diff_match(before, after, false);

	assert_folds_to(diff.baseline, "read;a 1\n");
	assert_folds_to(diff.tree, "write;b 1\n");
}

static void top_counts_recursion_once(void)
{
	g_autoptr(StackTree) tree = parse("t;f;f;f 6\nt;f;=g_[k] 1\nu;[libz.so] 1\n", NULL);
	g_autoptr(GString) top = g_string_new(NULL);

	top_render(tree, true, top);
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
	g_test_add_func("/flame/other-tools-lines", other_tools_lines_are_read);
	g_test_add_func("/flame/names-across-builds", names_lose_what_differs_between_builds);
	g_test_add_func("/flame/programs-of-two-names", a_diff_matches_programs_of_two_names);
	g_test_add_func("/flame/unrelated-first-frames", unrelated_first_frames_stay_apart);
	g_test_add_func("/flame/top-counts-recursion-once", top_counts_recursion_once);
	g_test_add_func("/flame/a-huge-graph", a_huge_graph_says_what_it_leaves_out);
	return g_test_run();
}
