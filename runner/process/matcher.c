#include "runner/process/matcher.h"

#include <string.h>
#include <unistd.h>

#include "runner/spec/pattern.h"
#include "util/proc.h"

struct matcher {
	GRegex *pattern;
	GHashTable *ancestors;
	/*
	 * The command lines of @ancestors. A shell that was given the spec with -c has the pattern
	 * in its command line, and so has each of its children until it execs.
	 */
	GHashTable *ancestors_commands;
	/* The matches that were alive at the latest look. */
	GHashTable *known;
};

static void add_ancestors(Matcher *matcher, pid_t pid)
{
	ProcStat stat;

	for (; pid > 0 && g_hash_table_add(matcher->ancestors, GINT_TO_POINTER(pid));
	     pid = stat.parent) {
		char *command = proc_command_line(pid);

		if (command)
			g_hash_table_add(matcher->ancestors_commands, command);
		if (!proc_read_stat(pid, pid, &stat))
			return;
	}
}

Matcher *matcher_new(const char *pattern, pid_t submitter)
{
	Matcher *matcher = g_new(Matcher, 1);

	*matcher = (Matcher){
		.pattern = pattern_compile(pattern, NULL),
		.ancestors = g_hash_table_new(NULL, NULL),
		.ancestors_commands = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.known = g_hash_table_new(NULL, NULL),
	};
	add_ancestors(matcher, submitter);
	add_ancestors(matcher, getpid());
	return matcher;
}

void matcher_free(Matcher *matcher)
{
	g_regex_unref(matcher->pattern);
	g_hash_table_unref(matcher->ancestors);
	g_hash_table_unref(matcher->ancestors_commands);
	g_hash_table_unref(matcher->known);
	g_free(matcher);
}

static bool is_perfmnt(const char *command)
{
	g_autofree char *program = g_strndup(command, strcspn(command, " "));
	g_autofree char *name = g_path_get_basename(program);

	return strcmp(name, "perfmnt") == 0 || strcmp(name, "perfmnt-launcher") == 0 ||
	       strcmp(name, "mount.fuse.perfmnt") == 0;
}

GArray *matcher_find_new(Matcher *matcher)
{
	g_autoptr(GArray) all = proc_list_processes();
	GArray *found = g_array_new(FALSE, FALSE, sizeof(pid_t));
	GHashTable *known = g_hash_table_new(NULL, NULL);

	/* Every process is read each time, as exec gives it a new command line. */
	for (unsigned i = 0; i < all->len; i++) {
		pid_t pid = g_array_index(all, pid_t, i);

		if (g_hash_table_contains(matcher->known, GINT_TO_POINTER(pid))) {
			g_hash_table_add(known, GINT_TO_POINTER(pid));
			continue;
		}

		g_autofree char *command = proc_command_line(pid);
		if (!command || !g_regex_match(matcher->pattern, command, 0, NULL) ||
		    is_perfmnt(command) ||
		    g_hash_table_contains(matcher->ancestors, GINT_TO_POINTER(pid)) ||
		    g_hash_table_contains(matcher->ancestors_commands, command))
			continue;
		g_hash_table_add(known, GINT_TO_POINTER(pid));
		g_array_append_val(found, pid);
	}
	g_hash_table_unref(matcher->known);
	matcher->known = known;
	return found;
}
