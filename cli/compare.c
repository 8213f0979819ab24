#include <math.h>

#include "cli/command.h"
#include "results/render/compare-runs.h"
#include "results/tables/load-run.h"
#include "util/error.h"
#include "util/io.h"
#include "util/units.h"

static RunData *load_run(const char *path, GError **error)
{
	auto_close int dir_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (dir_fd < 0 && errno == ENOTDIR) {
		fail(error, ENOTDIR, "%s is a file; give a run's directory, unpacked", path);
		return NULL;
	}
	if (dir_fd < 0) {
		fail_errno(error, "cannot open the run %s", path);
		return NULL;
	}

	RunData *data = stored_run_load(dir_fd, error);
	if (!data)
		g_prefix_error(error, "%s: ", path);
	return data;
}

static int compare_main(const Command *command, int argc, char **argv)
{
	g_autofree char *limit = NULL;
	g_autofree char *metric = NULL;
	gboolean markdown = FALSE;
	/* As file names, the values keep their bytes in any locale. */
	const GOptionEntry options[] = {
		{ "max-regression", 0, 0, G_OPTION_ARG_FILENAME, &limit,
		  "Exit 1 if a whole interval is more than PCT worse", "PCT" },
		{ "metric", 0, 0, G_OPTION_ARG_FILENAME, &metric,
		  "Compare M instead of the primary metric", "M" },
		{ "markdown", 0, 0, G_OPTION_ARG_NONE, &markdown,
		  "Write Markdown, for a pull request", NULL },
		{ 0 },
	};
	g_autoptr(GError) error = NULL;
	double max_regression = NAN;

	if (!command_parse(command, options, &argc, &argv, 1, 2))
		return STATUS_USAGE;
	if (limit && !units_parse_percent(limit, &max_regression, &error))
		return command_fail(STATUS_USAGE, "--max-regression: %s", error->message);

	g_autoptr(RunData) first = load_run(argv[1], &error);
	g_autoptr(RunData) second = first && argc > 2 ? load_run(argv[2], &error) : NULL;
	g_autoptr(GString) text = g_string_new(NULL);
	const CompareRequest request = {
		.runs = { { argv[1], first }, { argv[argc - 1], second } },
		.metric = metric,
		.max_regression = max_regression,
		.markdown = markdown,
	};
	bool passed;

	if (error || !compare_runs(&request, text, &passed, &error))
		return command_fail(STATUS_USAGE, "%s", error->message);
	return command_print(text) == STATUS_OK && passed ? STATUS_OK : STATUS_FAILED;
}

const Command compare_command = {
	.name = "compare",
	.arguments = "RUN [RUN] [--max-regression PCT] [--metric M] [--markdown]",
	.summary = "Compare one run's variants, or a second run with the first.",
	.main = compare_main,
};
