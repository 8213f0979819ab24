#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "results/flame/folded.h"
#include "results/flame/svg.h"
#include "util/error.h"

static bool read_file(StackTree *tree, const char *path, GError **error)
{
	if (strcmp(path, "-") == 0)
		return folded_read(tree, stdin, "standard input", error);

	FILE *file = fopen(path, "re");
	if (!file)
		return fail_errno(error, "cannot read %s", path);

	bool ok = folded_read(tree, file, path, error);
	fclose(file);
	return ok;
}

static StackTree *read_files(char **paths, GError **error)
{
	g_autoptr(StackTree) tree = stack_tree_new();

	for (char **path = paths; *path; path++) {
		if (g_file_test(*path, G_FILE_TEST_IS_DIR)) {
			fail(error, EISDIR,
			     "%s is a directory; a run's stacks are in "
			     "iterations/N/profile/all.folded",
			     *path);
			return NULL;
		}
		if (!read_file(tree, *path, error))
			return NULL;
	}
	if (tree->root.total > 0)
		return g_steal_pointer(&tree);
	fail(error, EINVAL, "there are no samples in %s%s", paths[0],
	     paths[1] ? " or the other files" : "");
	return NULL;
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
	const GOptionEntry options[] = {
		{ "diff", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &baselines,
		  "Colour by the change since these stacks; may be repeated", "BASE" },
		{ "title", 0, 0, G_OPTION_ARG_FILENAME, &title, "The heading", "TEXT" },
		{ 0 },
	};

	if (!command_parse(command, options, &argc, &argv, 1, G_MAXINT))
		return STATUS_USAGE;
	if (isatty(STDOUT_FILENO))
		return command_fail(STATUS_USAGE, "the output is an SVG picture; add > flame.svg");

	g_autoptr(GError) error = NULL;
	g_autoptr(StackTree) tree = read_files(argv + 1, &error);
	g_autoptr(StackTree) baseline = tree && baselines ? read_files(baselines, &error) : NULL;
	if (error)
		return command_fail(STATUS_FAILED, "%s", error->message);

	g_autoptr(GString) svg = g_string_new(NULL);
	if (!title)
		title = default_title(argv + 1, baselines);
	flame_render_svg(tree, &(FlameOptions){ .title = title, .baseline = baseline }, svg);
	return command_print(svg);
}

const Command flame_command = {
	.name = "flame",
	.arguments = "[--diff BASE] FILE...",
	.summary = "Draw one flame graph from files of folded stacks.",
	.main = flame_main,
};
