#include "cli/command.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/io.h"
#include "util/text.h"

/* GLib leaves "--" in place when an operand after it starts with a dash. */
static void drop_separator(int *argc, char **argv)
{
	for (int i = 1; i < *argc; i++) {
		if (strcmp(argv[i], "--") == 0) {
			memmove(&argv[i], &argv[i + 1], (*argc - i) * sizeof(*argv));
			(*argc)--;
			return;
		}
	}
}

bool command_parse(const Command *command, const GOptionEntry *options, int *argc, char ***argv,
		   int min, int max)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autoptr(GError) error = NULL;
	g_autofree char *usage =
		g_strdup_printf("perfmnt %s %s", command->name, command->arguments);

	g_option_context_set_help_enabled(context, FALSE);
	if (options)
		g_option_context_add_main_entries(context, options, NULL);

	for (int i = 1; i < *argc && strcmp((*argv)[i], "--") != 0; i++) {
		if (strcmp((*argv)[i], "--help") != 0 && strcmp((*argv)[i], "-h") != 0)
			continue;
		printf("Usage: %s\n\n%s\n%s", usage, command->summary ? command->summary : "",
		       options ? "\n" : "");
		for (const GOptionEntry *option = options; option && option->long_name; option++) {
			const char letter[] = { '-', option->short_name, ',', '\0' };
			g_autofree char *form =
				g_strjoin(" ", option->long_name, option->arg_description, NULL);

			if (!(option->flags & G_OPTION_FLAG_HIDDEN))
				printf("  %3s --%-20s %s\n", option->short_name ? letter : "", form,
				       option->description);
		}
		exit(STATUS_OK);
	}

	if (!g_option_context_parse(context, argc, argv, &error)) {
		command_fail(STATUS_USAGE, "%s; usage: %s", error->message, usage);
		return false;
	}
	drop_separator(argc, *argv);
	if (*argc - 1 < min || *argc - 1 > max) {
		command_fail(STATUS_USAGE, "too %s arguments; usage: %s",
			     *argc - 1 < min ? "few" : "many", usage);
		return false;
	}
	return true;
}

int command_fail(int status, const char *format, ...)
{
	g_autoptr(GString) line = g_string_new("perfmnt: ");
	va_list args;

	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);
	text_append_sentence(line, message);
	fprintf(stderr, "%s\n", line->str);
	return status;
}

int command_print(const GString *text)
{
	if (io_write_all(STDOUT_FILENO, text->str, text->len))
		return STATUS_OK;
	return command_fail(STATUS_FAILED, "cannot write the output: %s", g_strerror(errno));
}
