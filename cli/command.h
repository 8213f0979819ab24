/* What the commands share. Each is one file that defines a Command. */
#pragma once
#include <glib.h>
#include <stdbool.h>

enum {
	STATUS_OK = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	/* A gate that was neither passed nor failed. */
	STATUS_UNDECIDED = 3,
};

typedef struct command Command;

struct command {
	const char *name;
	/* For --help: "SPEC [-o DIR]", and one sentence. A hidden command has no summary. */
	const char *arguments, *summary;
	/* argv[0] is the command's name. Returns the exit status. */
	int (*main)(const Command *command, int argc, char **argv);
};

/*
 * Takes the @options, which may be NULL, out of the arguments, and answers --help. Prints the
 * fault and returns false unless from @min to @max operands are left, from (*argv)[1] on.
 */
bool command_parse(const Command *command, const GOptionEntry *options, int *argc, char ***argv,
		   int min, int max);
/* One line of --help. @letter may be 0, and @values NULL. */
void command_print_option(char letter, const char *name, const char *values, const char *help);
/* Prints "perfmnt: MESSAGE" on standard error, and returns @status. */
int command_fail(int status, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Writes to standard output. STATUS_OK, or STATUS_FAILED after a message. */
int command_print(const GString *text);
