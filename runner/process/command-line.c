#include "runner/process/command-line.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/error.h"

static bool starts_with_shell_word(const char *command)
{
	static const char *const words[] = {
		"!",	  ".",	    ":",     "alias", "case", "cd",	  "command", "eval", "exec",
		"exit",	  "export", "for",   "if",    "read", "readonly", "set",     "trap", "type",
		"ulimit", "umask",  "unset", "until", "wait", "while",	  "{",	     NULL,
	};
	g_autofree char *word = g_strndup(command, strcspn(command, " \t"));
	size_t name = strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");

	return (name > 0 && word[name] == '=') || g_strv_contains(words, word);
}

bool command_line_needs_shell(const char *command)
{
	char quote = 0;

	for (const char *c = command; *c; c++) {
		bool starts_word = c == command || g_ascii_isspace(c[-1]);

		if (quote == '\'')
			quote = *c == '\'' ? 0 : quote;
		else if (*c == '\\' && c[1])
			c++;
		else if (*c == '"' || (*c == '\'' && !quote))
			quote = quote ? 0 : *c;
		else if (strchr(quote	      ? "$`"
				: starts_word ? "$`|&;<>()*?[\n~#"
					      : "$`|&;<>()*?[\n",
				*c))
			return true;
	}
	return starts_with_shell_word(command);
}

bool command_line_uses_shell(const char *command, Shell shell)
{
	return shell.use == SHELL_YES ||
	       (shell.use == SHELL_AUTO && command_line_needs_shell(command));
}

char **command_line_split(const char *command, Shell shell, GError **error)
{
	char **argv = NULL;

	if (command_line_uses_shell(command, shell)) {
		g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

		g_strv_builder_addv(builder, shell.argv ? (const char **)shell.argv
							: (const char *[]){ "/bin/sh", NULL });
		g_strv_builder_add_many(builder, "-c", command, NULL);
		return g_strv_builder_end(builder);
	}
	if (!g_shell_parse_argv(command, NULL, &argv, NULL))
		fail(error, EINVAL,
		     "the command \"%.60s\" is empty, or has a quote that is not closed", command);
	return argv;
}

char *command_line_first_program(const char *command)
{
	/* Programs of these names exist too, but a shell does not run them. */
	static const char *const builtins[] = { "echo", "false", "kill", "printf", "pwd",
						"test", "time",	 "true", NULL };
	g_autofree char *word = g_strndup(command, strcspn(command, " \t\n|&;<>"));

	if (!*word || strpbrk(word, "'\"\\") || command_line_needs_shell(word) ||
	    g_strv_contains(builtins, word))
		return NULL;
	return g_steal_pointer(&word);
}

static char *within(const char *dir, const char *path)
{
	if (g_str_has_prefix(path, "./"))
		path += 2;
	return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(dir, path, NULL);
}

static bool is_program(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static void explain_missing(const char *program, const char *dir, const char *search,
			    GError **error)
{
	g_autofree char *local = within(dir, program);

	if (strchr(program, ' '))
		fail(error, ENOENT,
		     "the program \"%.200s\" was not found; if that is a whole command, drop the "
		     "quotes around it",
		     program);
	else if (strchr(program, '/'))
		fail(error, ENOENT,
		     "the program %.1000s was not found; check its path, and \"dir\"", local);
	else if (is_program(local))
		fail(error, ENOENT, "the program \"%s\" was not found in PATH; write ./%s", program,
		     program);
	else
		fail(error, ENOENT,
		     "the program \"%.200s\" was not found in PATH (%.300s); give its full path, "
		     "or "
		     "set PATH under [env]",
		     program, search);
}

char *command_line_find_program(const char *program, const char *dir, char **env, GError **error)
{
	const char *search = g_environ_getenv(env, "PATH");

	if (!search)
		search = DEFAULT_PATH;
	if (strchr(program, '/')) {
		g_autofree char *path = within(dir, program);

		/* Any other fault is named when it is executed. */
		if (access(path, F_OK) == 0 || errno != ENOENT)
			return g_steal_pointer(&path);
	} else {
		g_auto(GStrv) places = g_strsplit(search, ":", -1);

		for (char **place = places; *place; place++) {
			g_autofree char *relative = g_build_filename(*place, program, NULL);
			g_autofree char *path = within(dir, relative);

			if (is_program(path))
				return g_steal_pointer(&path);
		}
	}
	explain_missing(program, dir, search, error);
	return NULL;
}
