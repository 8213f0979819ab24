#include "runner/spec/git.h"

#include <errno.h>
#include <string.h>

#include "util/error.h"

char **git_forget_repository(char **env)
{
	static const char *const names[] = {
		"GIT_DIR",	  "GIT_WORK_TREE",	  "GIT_INDEX_FILE",
		"GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"
	};

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		env = g_environ_unsetenv(env, names[i]);
	return env;
}

char *git_outputv(const char *dir, const char *const *env, const char *const *arguments,
		  GError **error)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_auto(GStrv) own_env = git_forget_repository(g_strdupv((char **)env));
	g_autofree char *output = NULL, *complaint = NULL;
	g_autoptr(GError) fault = NULL;
	int status;

	g_strv_builder_add_many(builder, "git", "-C", dir, NULL);
	g_strv_builder_addv(builder, (const char **)arguments);

	g_auto(GStrv) argv = g_strv_builder_end(builder);

	if (!g_spawn_sync(NULL, argv, own_env, G_SPAWN_SEARCH_PATH_FROM_ENVP, NULL, NULL, &output,
			  &complaint, &status, &fault)) {
		fail(error, EINVAL, "cannot run git, which has to be installed: %s",
		     fault->message);
		return NULL;
	}
	if (status != 0) {
		fail(error, EINVAL, "git in %s says: %s", dir,
		     g_strdelimit(g_strstrip(complaint), "\n\t", ' '));
		return NULL;
	}
	if (g_str_has_suffix(output, "\n"))
		output[strlen(output) - 1] = '\0';
	return g_steal_pointer(&output);
}

char *git_output(const char *dir, const char *const *env, GError **error, ...)
{
	g_autoptr(GPtrArray) arguments = g_ptr_array_new();
	va_list args;

	va_start(args, error);
	for (char *argument; (argument = va_arg(args, char *));)
		g_ptr_array_add(arguments, argument);
	va_end(args);
	g_ptr_array_add(arguments, NULL);
	return git_outputv(dir, env, (const char *const *)arguments->pdata, error);
}

char *git_commit_of(const char *dir, const char *const *env, const char *revision, GError **error)
{
	g_autofree char *shallow =
		git_output(dir, env, error, "rev-parse", "--is-shallow-repository", NULL);

	if (!shallow)
		return NULL;

	/* In two steps, since a revision such as ":/text" would take the suffix for its own. */
	g_autofree char *object = strchr("-^", *revision) ? NULL
							  : git_output(dir, env, NULL, "rev-parse",
								       "--verify", revision, NULL);
	g_autofree char *peeled = object ? g_strconcat(object, "^{commit}", NULL) : NULL;
	char *commit =
		peeled ? git_output(dir, env, NULL, "rev-parse", "--verify", peeled, NULL) : NULL;

	if (!commit)
		fail(error, EINVAL, "\"%.60s\" names no commit in %s; %s", revision, dir,
		     g_str_equal(shallow, "true")
			     ? "the clone is shallow, so fetch more, as with git fetch --unshallow"
			     : "give one branch, tag or hash that git log knows");
	return commit;
}
