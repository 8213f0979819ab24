/* Folded stacks keep their samples when they are written and read back, and draw as XML. */
#include "results/flame/folded.h"

#include <math.h>
#include <stdlib.h>

#include "results/flame/svg.h"
#include "results/flame/top.h"
#include "tests/fuzz/fuzz.h"

/* NULL if it is refused. */
static StackTree *read_tree(const char *data, size_t size, StackTree **first_counts)
{
	g_autoptr(StackTree) tree = stack_tree_new();
	g_autoptr(Reader) reader = reader_new_for_data(data, size);
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;
	bool ok = folded_read(tree, first_counts, reader, warnings, &error);

	return fuzz_outcome(ok, &error) ? g_steal_pointer(&tree) : NULL;
}

static StackTree *write_and_read(const StackTree *tree)
{
	g_autofree char *text = NULL;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	folded_write(tree, file);
	fclose(file);

	g_autoptr(StackTree) first_counts = NULL;
	StackTree *again = read_tree(text, size, &first_counts);
	g_assert_null(first_counts);
	return again;
}

void fuzz_one(const char *data, size_t size)
{
	g_autoptr(StackTree) baseline = NULL;
	g_autoptr(StackTree) tree = read_tree(data, size, &baseline);

	if (!tree)
		return;

	g_autoptr(StackTree) again = write_and_read(tree);
	g_assert_nonnull(again);
	g_assert_cmpfloat(fabs(again->root.total - tree->root.total), <=,
			  tree->fractional ? 1e-8 * tree->root.total : 0);

	g_autoptr(GString) text = g_string_new(NULL);
	top_render(tree, size % 2, text);
	fuzz_assert_printable(text);

	if (!baseline)
		baseline = read_tree(data, size / 2, NULL);
	if (baseline) {
		g_auto(ProfileDiff) diff = profile_diff_match(baseline, tree, size % 2);

		top_render_diff(&diff, size % 2, g_string_truncate(text, 0));
		fuzz_assert_printable(text);
	}

	FlameOptions options = { .title = "", .baseline = baseline, .threads_first = size % 2 };
	flame_render_svg(tree, &options, g_string_truncate(text, 0));
	fuzz_assert_xml(text);
}
