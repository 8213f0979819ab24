#include <unistd.h>

#include "cli/command.h"
#include "cli/execute.h"
#include "util/io.h"

#define SUMMARY_BYTES_MAX (256 << 20)

static int print_summary(G_GNUC_UNUSED void *data, const Place *place, const GError *failure)
{
	g_autoptr(GString) summary = io_read_at(place->dir_fd, "summary", SUMMARY_BYTES_MAX, NULL);
	int status = summary ? command_print(summary) : STATUS_OK;

	/* The summary starts with the error, so a terminal would show it twice. */
	if (failure && !(summary && isatty(STDOUT_FILENO)))
		command_fail(STATUS_FAILED, "%s", failure->message);
	if (isatty(STDERR_FILENO))
		command_fail(STATUS_OK, "the run is in %s/", place->path);
	return status;
}

static int run_main(const Command *command, int argc, char **argv)
{
	g_autofree char *output = NULL;
	g_auto(GStrv) sets = NULL;
	const GOptionEntry options[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
		  "Where the run is written (default: its name)", "DIR" },
		SET_OPTION(sets),
		{ 0 },
	};
	g_auto(SpecFile) file = { 0 };

	if (!command_parse(command, options, &argc, &argv, 1, 1) ||
	    !spec_file_load(&file, argv[1], sets))
		return STATUS_USAGE;
	return execute(&file, &(Execution){ .destination = { output, .in_working_dir = true },
					    .report = print_summary });
}

const Command run_command = {
	"run",
	"SPEC [-o DIR] [--set KEY=VALUE]",
	"Run a spec without a mount, and print its results. \"-\" is standard input.",
	run_main,
};
