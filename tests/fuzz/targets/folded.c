/* Folded stacks keep their samples when they are written and read back, and draw as XML. */
#include "results/flame/folded.h"

#include <stdlib.h>

#include "results/flame/svg.h"
#include "results/flame/top.h"
#include "tests/fuzz/fuzz.h"

/* NULL if it is refused. */
static StackTree *read_tree(const char *data, size_t size)
{
	g_autoptr(StackTree) tree = stack_tree_new();
	g_autoptr(GError) error = NULL;
	FILE *file = fmemopen((void *)data, size, "r");
	bool ok = folded_read(tree, file, "input", &error);

	fclose(file);
	return fuzz_outcome(ok, &error) ? g_steal_pointer(&tree) : NULL;
}

static StackTree *write_and_read(const StackTree *tree)
{
	g_autofree char *text = NULL;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	folded_write(tree, file);
	fclose(file);
	return read_tree(text, size);
}

void fuzz_one(const char *data, size_t size)
{
	g_autoptr(StackTree) tree = read_tree(data, size);

	if (!tree)
		return;

	g_autoptr(StackTree) again = write_and_read(tree);
	g_assert_nonnull(again);
	g_assert_cmpuint(again->root.total, ==, tree->root.total);

	g_autoptr(GString) text = g_string_new(NULL);
	top_render(tree, text);
	fuzz_assert_printable(text);

	g_autoptr(StackTree) baseline = read_tree(data, size / 2);
	FlameOptions options = { .title = "", .baseline = baseline, .threads_first = size % 2 };
	flame_render_svg(tree, &options, g_string_truncate(text, 0));
	fuzz_assert_xml(text);
}
