#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "util/text.h"

extern const Command bench_command, list_command, show_command, why_command, rerun_command,
	export_command, mount_command, unmount_command, run_command, check_command, compare_command,
	history_command, bisect_command, flame_command, spikes_command, tenancy_command,
	worker_command;

static const Command *const commands[] = {
	&bench_command,	  &list_command,    &show_command,    &why_command,   &rerun_command,
	&export_command,  &mount_command,   &unmount_command, &run_command,   &check_command,
	&compare_command, &history_command, &bisect_command,  &flame_command, &spikes_command,
	&tenancy_command, &worker_command,
};

static void print_usage(FILE *out)
{
	fputs("Usage: perfmnt COMMAND [ARGUMENTS]\n\n"
	      "Benchmarks: from the command line, or as files in a mount.\n\n",
	      out);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		if (commands[i]->summary)
			fprintf(out, "  %s %s\n      %s\n", commands[i]->name,
				commands[i]->arguments, commands[i]->summary);
	fputs("\nExamples:\n"
	      "  perfmnt 'gzip -1 -c big.txt' 'gzip -9 -c big.txt'\n\n"
	      "  perfmnt mount ~/perfmnt\n"
	      "  echo 'command = gzip -9 -kf big.txt' > ~/perfmnt/ctl\n"
	      "  cat ~/perfmnt/last/wait ~/perfmnt/last/summary\n\n"
	      "perfmnt help COMMAND gives a command's options, and --version the version.\n",
	      out);
}

static const Command *find_command(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		if (strcmp(name, commands[i]->name) == 0)
			return commands[i];
	return NULL;
}

static int fail_unknown(const char *word)
{
	const char *names[G_N_ELEMENTS(commands) + 1] = { NULL };
	g_autofree char *program = g_find_program_in_path(word);
	size_t listed = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		if (commands[i]->summary)
			names[listed++] = commands[i]->name;

	const char *nearest = program ? NULL : text_nearest(word, names);
	if (nearest)
		return command_fail(STATUS_USAGE, "unknown command \"%s\"; did you mean \"%s\"?",
				    word, nearest);
	if (g_str_has_suffix(word, ".ini"))
		return command_fail(
			STATUS_USAGE,
			"unknown command \"%s\"; to run that spec, write: perfmnt run %s", word,
			word);
	return command_fail(STATUS_USAGE,
			    "unknown command \"%s\"; to measure it, write: perfmnt bench %s", word,
			    word);
}

static int print_help(char *name)
{
	const Command *command = name ? find_command(name) : NULL;

	if (command)
		return command->main(command, 2, (char *[]){ name, "--help", NULL });
	if (name && *name != '-' && strcmp(name, "help") != 0)
		return fail_unknown(name);
	print_usage(stdout);
	return STATUS_OK;
}

/*
 * mount(8) calls its helpers with STORE DIR -o OPTIONS, where neither directory need exist. Two
 * commands that are given by their paths look much the same.
 */
static bool is_mount_helper(int argc, char **argv)
{
	if (argc < 3 || g_str_has_prefix(basename(argv[0]), "mount."))
		return argc >= 3;
	if (argv[1][0] != '/' || g_file_test(argv[1], G_FILE_TEST_IS_REGULAR))
		return false;
	if (g_file_test(argv[1], G_FILE_TEST_IS_DIR) || g_file_test(argv[2], G_FILE_TEST_IS_DIR))
		return true;
	return argv[2][0] != '-' && !strchr(argv[1], ' ') && !strchr(argv[2], ' ') &&
	       !g_file_test(argv[2], G_FILE_TEST_EXISTS) &&
	       g_strv_contains((const char *const *)argv, "-o");
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return STATUS_USAGE;
	}
	if (g_strv_contains((const char *[]){ "--help", "-h", "help", NULL }, argv[1]))
		return print_help(argv[2]);
	if (is_mount_helper(argc, argv))
		return mount_command.main(&mount_command, argc, argv);

	const Command *command = find_command(argv[1]);
	if (command)
		return command->main(command, argc - 1, argv + 1);
	/* That includes --version. */
	if (argv[1][0] == '-' || strpbrk(argv[1], " \t\n/"))
		return bench_command.main(&bench_command, argc, argv);
	return fail_unknown(argv[1]);
}
