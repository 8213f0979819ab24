#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "results/flame/folded.h"
#include "results/flame/svg.h"
#include "results/flame/top.h"
#include "util/error.h"
#include "util/io.h"

/* *@baseline is set if the file has two counts a line. */
static bool read_file(StackTree *tree, StackTree **baseline, const char *path, GError **error)
{
	bool from_input = strcmp(path, "-") == 0;
	const char *label = from_input ? "standard input" : path;
	auto_close int fd = from_input ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (!from_input && fd < 0)
		return fail_errno(error, "cannot read %s", path);
	if (!from_input && g_file_test(path, G_FILE_TEST_IS_DIR))
		return fail(error, EISDIR,
			    "%s is a directory; a run's stacks are in profiles/VARIANT/all.folded",
			    path);

	g_autoptr(Reader) reader = reader_new(from_input ? STDIN_FILENO : fd, NULL);
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	if (!folded_read(tree, baseline, reader, warnings, error)) {
		g_prefix_error(error, "%s: ", label);
		return false;
	}
	for (unsigned i = 0; i < warnings->len; i++)
		command_fail(STATUS_OK, "warning: %s: %s", label, (char *)warnings->pdata[i]);
	return true;
}

/* A file with two counts a line is a diff already. It is refused if @baseline is NULL. */
static StackTree *read_files(char **paths, StackTree **baseline, GError **error)
{
	g_autoptr(StackTree) tree = stack_tree_new();

	for (char **path = paths; *path; path++) {
		g_autoptr(StackTree) first_counts = NULL;

		if (!read_file(tree, &first_counts, *path, error))
			return NULL;
		if (first_counts && (!baseline || paths[1])) {
			fail(error, EINVAL,
			     "%s has two counts a line, so it is a diff already; give it alone, "
			     "without --diff",
			     *path);
			return NULL;
		}
		if (first_counts)
			*baseline = g_steal_pointer(&first_counts);
	}
	if (tree->root.total > 0)
		return g_steal_pointer(&tree);
	fail(error, EINVAL, "there are no samples in %s%s", paths[0],
	     paths[1] ? " or the other files" : "");
	return NULL;
}

static void render_table(const StackTree *tree, const StackTree *baseline, GString *out)
{
	if (!baseline) {
		top_render(tree, false, out);
		return;
	}

	g_auto(ProfileDiff) diff = profile_diff_match(baseline, tree, false);
	top_render_diff(&diff, false, out);
}

static char *default_title(char **paths, char **baselines)
{
	GString *title = g_string_new(strcmp(paths[0], "-") == 0 ? "Flame graph" : paths[0]);

	if (paths[1])
		g_string_append_printf(title, " and %u more", g_strv_length(paths) - 1);
	if (baselines)
		g_string_append_printf(title, ", against %s", baselines[0]);
	if (baselines && baselines[1])
		g_string_append_printf(title, " and %u more", g_strv_length(baselines) - 1);
	return g_string_free(title, FALSE);
}

static int flame_main(const Command *command, int argc, char **argv)
{
	g_auto(GStrv) baselines = NULL;
	g_autofree char *title = NULL;
	gboolean as_text = FALSE;
	const GOptionEntry options[] = {
		{ "diff", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &baselines,
		  "Colour by the change since these stacks; may be repeated", "BASE" },
		{ "text", 0, 0, G_OPTION_ARG_NONE, &as_text,
		  "Print a table of functions in place of the picture", NULL },
		{ "title", 0, 0, G_OPTION_ARG_FILENAME, &title, "The heading", "TEXT" },
		{ 0 },
	};

	if (!command_parse(command, options, &argc, &argv, 1, G_MAXINT))
		return STATUS_USAGE;
	if (!as_text && isatty(STDOUT_FILENO))
		return command_fail(STATUS_USAGE,
				    "the output is an SVG picture; add > flame.svg, or --text");

	g_autoptr(GError) error = NULL;
	g_autoptr(StackTree) baseline = NULL;
	g_autoptr(StackTree) tree = read_files(argv + 1, baselines ? NULL : &baseline, &error);
	if (tree && baselines)
		baseline = read_files(baselines, NULL, &error);
	if (error)
		return command_fail(STATUS_FAILED, "%s", error->message);

	g_autoptr(GString) out = g_string_new(NULL);
	if (!title)
		title = default_title(argv + 1, baselines);
	if (as_text)
		render_table(tree, baseline, out);
	else
		flame_render_svg(tree, &(FlameOptions){ .title = title, .baseline = baseline },
				 out);
	return command_print(out);
}

const Command flame_command = {
	.name = "flame",
	.arguments = "[--diff BASE] FILE...",
	.summary = "Draw one flame graph from files of folded stacks.",
	.main = flame_main,
};
