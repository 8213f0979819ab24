/* From the text of a command to what is executed. */
#pragma once
#include "runner/spec/settings.h"

/* Where programs are looked for if PATH is not set. */
#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

/* Whether @command means something else to a shell than a program and its arguments. */
bool command_line_needs_shell(const char *command);
bool command_line_uses_shell(const char *command, Shell shell);
/* The arguments, which may be a shell, -c and @command. NULL on error; see g_strfreev(). */
char **command_line_split(const char *command, Shell shell, GError **error);
/* The first word of @command, if a shell would run that as a program. Otherwise NULL. */
char *command_line_first_program(const char *command);
/* The absolute path of @program, for a process in @dir with @env. NULL, with ENOENT, if none. */
char *command_line_find_program(const char *program, const char *dir, char **env, GError **error);
