#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "util/text.h"

extern const Command mount_command, unmount_command, run_command, check_command, compare_command,
	history_command, flame_command, spikes_command, tenancy_command, worker_command;

static const Command *const commands[] = {
	&mount_command,	  &unmount_command, &run_command,    &check_command,   &compare_command,
	&history_command, &flame_command,   &spikes_command, &tenancy_command, &worker_command,
};

static void print_usage(FILE *out)
{
	fputs("Usage: perfmnt COMMAND [ARGUMENTS]\n\n"
	      "Benchmarks as files: write a spec to the mount's ctl, and read the run back.\n\n",
	      out);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		if (commands[i]->summary)
			fprintf(out, "  %s %s\n      %s\n", commands[i]->name,
				commands[i]->arguments, commands[i]->summary);
	fputs("\nExample:\n"
	      "  perfmnt mount ~/perfmnt\n"
	      "  echo 'command = gzip -9 -kf big.txt' > ~/perfmnt/ctl\n"
	      "  cat ~/perfmnt/last/wait ~/perfmnt/last/summary\n\n"
	      "perfmnt COMMAND --help gives a command's options, and --version the version.\n",
	      out);
}

int main(int argc, char **argv)
{
	const char *names[G_N_ELEMENTS(commands) + 1] = { NULL };
	size_t listed = 0;

	if (argc < 2) {
		print_usage(stderr);
		return STATUS_USAGE;
	}
	if (g_strv_contains((const char *[]){ "--help", "-h", "help", NULL }, argv[1])) {
		print_usage(stdout);
		return STATUS_OK;
	}
	if (strcmp(argv[1], "--version") == 0) {
		puts("perfmnt " PERFMNT_VERSION);
		return STATUS_OK;
	}
	/* As mount(8) calls its helpers: STORE DIR -o OPTIONS. */
	if (argc >= 3 && (argv[1][0] == '/' || g_str_has_prefix(basename(argv[0]), "mount.")))
		return mount_command.main(&mount_command, argc, argv);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		if (strcmp(argv[1], commands[i]->name) == 0)
			return commands[i]->main(commands[i], argc - 1, argv + 1);
		if (commands[i]->summary)
			names[listed++] = commands[i]->name;
	}

	const char *nearest = text_nearest(argv[1], names);
	if (nearest)
		return command_fail(STATUS_USAGE, "unknown command \"%s\"; did you mean \"%s\"?",
				    argv[1], nearest);
	return command_fail(STATUS_USAGE, "unknown command \"%s\"; see perfmnt --help", argv[1]);
}
