#include <unistd.h>

#include "cli/command.h"
#include "results/readers/perf-script.h"
#include "results/render/views.h"
#include "util/error.h"
#include "util/io.h"

static void print_warnings(const Warnings *warnings)
{
	g_autoptr(GString) text = g_string_new(NULL);

	warnings_render(warnings, text);

	g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
	for (char **line = lines; *line && **line; line++)
		command_fail(STATUS_OK, "warning: %s", *line);
}

static int tenancy_main(const Command *command, int argc, char **argv)
{
	if (!command_parse(command, NULL, &argc, &argv, 0, 1))
		return STATUS_USAGE;
	if (argc == 1 && isatty(STDIN_FILENO))
		return command_fail(STATUS_USAGE,
				    "give a file, or pipe the output of perf script in");

	bool from_input = argc == 1 || g_str_equal(argv[1], "-");
	const char *label = from_input ? "standard input" : argv[1];
	auto_close int fd = from_input ? -1 : open(argv[1], O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (!from_input && fd < 0)
		return command_fail(STATUS_FAILED, "cannot read %s: %s", label, g_strerror(errno));

	g_autoptr(Reader) reader = reader_new(from_input ? STDIN_FILENO : fd, NULL);
	g_autoptr(Warnings) warnings = warnings_new();
	g_autoptr(Iteration) it = iteration_new(0, "", KIND_MEASURED, warnings);
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GError) error = NULL;

	if (!perf_script_read(reader, it, &error))
		return command_fail(STATUS_FAILED, "%s: %s", label, error->message);
	print_warnings(warnings);
	views_show_tenancy(it, text);
	return command_print(text);
}

const Command tenancy_command = {
	.name = "tenancy",
	.arguments = "[FILE]",
	.summary = "Show how long each thread ran on each CPU, from the text of perf script.",
	.main = tenancy_main,
};
