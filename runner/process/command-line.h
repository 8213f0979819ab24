/* From the text of a command to what is executed. */
#pragma once
#include "runner/spec/settings.h"

/* Whether @command means something else to a shell than a program and its arguments. */
bool command_line_needs_shell(const char *command);
/* The arguments, which may be /bin/sh, -c and @command. NULL on error; see g_strfreev(). */
char **command_line_split(const char *command, ShellChoice shell, GError **error);
/* The absolute path of @program, for a process in @dir with @env. NULL, with ENOENT, if none. */
char *command_line_find_program(const char *program, const char *dir, char **env, GError **error);
