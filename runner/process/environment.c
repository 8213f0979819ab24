#include "runner/process/environment.h"
#include "runner/process/command-line.h"
#include "runner/spec/git.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* One page, which covers every alignment of the stack. */
#define PADDING_BYTES 4096

static bool is_inherited(const char *pair, bool clean)
{
	static const char *const essentials[] = { "PATH=", "HOME=", "USER=", "LANG=", "TZ=" };
	/* Those of a run that submitted this one. */
	static const char *const stale[] = { "PERFMNT_PID=", "PERFMNT_RUN=", "PERFMNT_STDOUT=" };
	const char *const *listed = clean ? essentials : stale;

	for (size_t i = 0; i < (clean ? G_N_ELEMENTS(essentials) : G_N_ELEMENTS(stale)); i++)
		if (g_str_has_prefix(pair, listed[i]))
			return clean;
	return !clean;
}

/* @pair is NAME=DIRECTORY. The directory is made absolute, as a command may change its own. */
static char **prepend(char **env, const char *pair, const char *base)
{
	g_auto(GStrv) parts = g_strsplit(pair, "=", 2);
	const char *list = g_environ_getenv(env, parts[0]), *home = g_environ_getenv(env, "HOME");
	bool at_home = home && g_str_has_prefix(parts[1], "~/");
	g_autofree char *dir =
		g_path_is_absolute(parts[1])
			? g_strdup(parts[1])
			: g_build_filename(at_home ? home : base, parts[1] + at_home, NULL);

	if (!list && g_str_equal(parts[0], "PATH"))
		list = DEFAULT_PATH;

	/* An empty item would stand for the working directory. */
	g_autofree char *longer = g_strjoin(":", dir, list && *list ? list : NULL, NULL);

	return g_environ_setenv(env, parts[0], longer, TRUE);
}

char **environment_new(const Origin *origin, const Settings *settings)
{
	char **env = g_new0(char *, g_strv_length((char **)origin->env) + 1);
	size_t count = 0;

	for (const char *const *pair = origin->env; *pair; pair++)
		if (is_inherited(*pair, settings->clean_env))
			env[count++] = g_strdup(*pair);
	if (settings->in_checkout)
		env = git_forget_repository(env);
	if (g_environ_getenv(env, "PWD"))
		env = g_environ_setenv(env, "PWD", settings->dir, TRUE);
	for (unsigned i = 0; i < settings->env->len; i++) {
		g_auto(GStrv) pair = g_strsplit(settings->env->pdata[i], "=", 2);

		env = g_environ_setenv(env, pair[0], pair[1], TRUE);
	}
	for (unsigned i = 0; i < settings->env_prepend->len; i++)
		env = prepend(env, settings->env_prepend->pdata[i], settings->dir);
	return environment_set_number(env, "PERFMNT_SUPERVISOR", getpid());
}

char **environment_set_number(char **env, const char *name, int64_t number)
{
	char digits[24];

	g_snprintf(digits, sizeof(digits), "%" PRId64, number);
	return g_environ_setenv(env, name, digits, TRUE);
}

char **environment_pad(char **env, GRand *random)
{
	g_autofree char *padding = g_strnfill(g_rand_int_range(random, 0, PADDING_BYTES), 'x');

	return g_environ_setenv(env, "PERFMNT_PADDING", padding, TRUE);
}
