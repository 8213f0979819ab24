/* What commands and hooks find in their environment. */
#pragma once
#include "runner/spec/origin.h"
#include "runner/spec/settings.h"

/* The submitter's, or the clean part of it, with [env] on top. Release with g_strfreev(). */
char **environment_new(const Origin *origin, const Settings *settings);
/* Like g_environ_setenv(). */
char **environment_set_number(char **env, const char *name, int64_t number);
/* The size of the environment shifts the stack, and with it the speed of some programs. */
char **environment_pad(char **env, GRand *random);
