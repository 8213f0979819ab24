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

/* GLib takes "-j 4" and "--jobs=4", but not "-j4". The new text is needed until the exit. */
static char *spell_out(const GOptionEntry *options, char *argument)
{
	if (argument[0] != '-' || !argument[1] || !argument[2])
		return argument;
	for (const GOptionEntry *option = options; option && option->long_name; option++) {
		if (option->short_name == argument[1] && option->arg != G_OPTION_ARG_NONE) {
			g_autofree char *text =
				g_strdup_printf("--%s=%s", option->long_name, argument + 2);

			return (char *)g_intern_string(text);
		}
	}
	return argument;
}

void command_print_option(char letter, const char *name, const char *values, const char *help)
{
	const char short_form[] = { '-', letter, ',', '\0' };
	g_autofree char *form = g_strjoin(" ", name, values, NULL);

	/* The completions find the end of the values by the two spaces. */
	printf("  %3s --%-20s  %s\n", letter ? short_form : "", form, help);
}

static void print_help(const Command *command, const char *usage, const GOptionEntry *options)
{
	printf("Usage: %s\n\n%s\n%s", usage, command->summary ? command->summary : "",
	       options ? "\n" : "");
	for (const GOptionEntry *option = options; option && option->long_name; option++)
		if (!(option->flags & G_OPTION_FLAG_HIDDEN))
			command_print_option(option->short_name, option->long_name,
					     option->arg_description, option->description);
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
	for (char **argument = *argv + 1; *argument && strcmp(*argument, "--") != 0; argument++) {
		if (strcmp(*argument, "--help") == 0 || strcmp(*argument, "-h") == 0) {
			print_help(command, usage, options);
			exit(STATUS_OK);
		}
		*argument = spell_out(options, *argument);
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
