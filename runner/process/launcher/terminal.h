/* Lends the terminal to a command that wants to prompt, as a shell does for a job. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

/* Before the launcher leaves its parent's process group. False if there is no terminal. */
bool terminal_open(void);
/* For a command, the leader of its group, that @signal has stopped. */
void terminal_lend(pid_t command, int signal);
/* When the command has ended. */
void terminal_take_back(void);
