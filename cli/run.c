#include <unistd.h>

#include "cli/command.h"
#include "cli/execute.h"
#include "cli/terminal.h"
#include "util/io.h"

#define SUMMARY_BYTES_MAX (256 << 20)

static int print_brief(G_GNUC_UNUSED void *data, const Place *place, const RunData *run,
		       const GError *failure)
{
	return terminal_report(place->path, run, failure, terminal_style());
}

static int print_summary(G_GNUC_UNUSED void *data, const Place *place,
			 G_GNUC_UNUSED const RunData *run, const GError *failure)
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
	gboolean verbose = FALSE;
	const GOptionEntry options[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
		  "Where the run is written (default: its name)", "DIR" },
		SET_OPTION(sets),
		{ "verbose", 'v', 0, G_OPTION_ARG_NONE, &verbose,
		  "Print the whole summary on a terminal too", NULL },
		{ 0 },
	};
	g_auto(SpecFile) file = { 0 };

	if (!command_parse(command, options, &argc, &argv, 1, 1) ||
	    !spec_file_load(&file, argv[1], sets))
		return STATUS_USAGE;

	bool brief = isatty(STDOUT_FILENO) && !verbose;
	return execute(&file, &(Execution){ .destination = { output, .in_working_dir = true },
					    .report = brief ? print_brief : print_summary });
}

const Command run_command = {
	"run",
	"SPEC [-o DIR] [--set KEY=VALUE] [-v]",
	"Run a spec without a mount, and print its results. \"-\" is standard input.",
	run_main,
};
