#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/lookup.h"
#include "results/history/history-files.h"
#include "results/render/file-set.h"
#include "util/error.h"
#include "util/io.h"
#include "util/text.h"

/* Fewer runs are read too quickly to be worth a file in the user's cache directory. */
#define CACHED_RUNS_MIN 100

/* Adds the path of everything in @dir that is named SERIES-NUMBER. */
static void find_series(const char *dir, const char *series, GPtrArray *paths)
{
	g_autoptr(GDir) listing = g_dir_open(dir, 0, NULL);
	g_autofree char *prefix = g_strconcat(series, "-", NULL);

	for (const char *name; listing && (name = g_dir_read_name(listing));)
		if (g_str_has_prefix(name, prefix) &&
		    g_ascii_string_to_unsigned(name + strlen(prefix), 10, 0, UINT64_MAX, NULL,
					       NULL))
			g_ptr_array_add(paths, g_build_filename(dir, name, NULL));
}

/* A run that is named twice counts once. */
static bool find_runs(char **runs, const char *store, GPtrArray *paths, GError **error)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

	for (; *runs; runs++) {
		g_autofree char *found = lookup_run(*runs, store, error);
		g_autofree char *path = found ? realpath(found, NULL) : NULL;

		if (!path)
			return found && fail_errno(error, "cannot open the run %s", found);
		if (!g_hash_table_contains(seen, path)) {
			g_hash_table_add(seen, path);
			g_ptr_array_add(paths, g_steal_pointer(&path));
		}
	}
	return true;
}

/* -1 if there is to be none. */
static int open_cache(const GPtrArray *paths, const char *series)
{
	g_autofree char *parent = g_path_get_dirname(paths->pdata[0]);
	g_autofree char *key = g_canonicalize_filename(series ? series : ".", parent);
	g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
	g_autofree char *dir = g_build_filename(g_get_user_cache_dir(), "perfmnt", "history", NULL);
	g_autofree char *path = g_build_filename(dir, name, NULL);

	if (paths->len < CACHED_RUNS_MIN || g_mkdir_with_parents(dir, 0700) < 0)
		return -1;
	return open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

/* How many bytes at the start of every path name a directory that all of them are in. */
static size_t common_dir_length(const GPtrArray *paths)
{
	const char *first = paths->pdata[0];
	size_t length = strlen(first);

	for (unsigned i = 0; i < paths->len; i++)
		while (length > 0 &&
		       (first[length - 1] != '/' || strncmp(first, paths->pdata[i], length) != 0))
			length--;
	return length;
}

static bool add_runs(History *history, const GPtrArray *paths, const char *series, GError **error)
{
	size_t skipped = common_dir_length(paths);

	for (unsigned i = 0; i < paths->len; i++) {
		const char *path = paths->pdata[i];
		g_autoptr(GError) fault = NULL;

		/* As in the mount, a series is those of its runs that are done. */
		if (history_add(history, AT_FDCWD, path, path + skipped, series, &fault) || series)
			continue;
		if (fault->code != EAGAIN)
			return fail(error, fault->code, "%s", fault->message);
		command_fail(STATUS_OK, "%s", fault->message);
	}
	return history->runs->len > 0 ||
	       fail(error, ENOENT, "none of those runs is done; see perfmnt list");
}

/* A step that came with another host says nothing of the benchmark, so it gets a note. */
static void note_host_changes(const History *history)
{
	g_autoptr(GHashTable) noted = g_hash_table_new(NULL, NULL);

	for (unsigned i = 0; i < history->lines->len; i++) {
		const HistoryLine *line = history->lines->pdata[i];

		for (unsigned j = 0; j < line->changes->len; j++) {
			size_t index = g_array_index(line->changes, ChangePoint, j).index;
			const HistoryRun *run = history_result(history, line, index)->run;
			g_autofree char *change = history_host_change(
				history, history_result(history, line, index - 1)->run, run);

			if (change && g_hash_table_add(noted, (void *)run))
				command_fail(STATUS_OK, "the host changed at %s too: %s", run->name,
					     change);
		}
	}
}

static bool write_files(const History *history, const char *dir, GError **error)
{
	g_autoptr(FileSet) files = file_set_new();
	auto_close int dir_fd = io_make_dir_at(AT_FDCWD, dir, error);

	for (const HistoryFile *file = history_files; dir_fd >= 0 && file->name; file++)
		file->render(history, file_set_add(files, "%s", file->name));
	return dir_fd >= 0 && file_set_write(files, dir_fd, error);
}

static int report(const History *history, const char *output)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GError) error = NULL;

	if (output && !write_files(history, output, &error))
		return command_fail(STATUS_FAILED, "%s", error->message);
	history_file_find("changes")->render(history, text);

	int status = command_print(text);

	note_host_changes(history);

	/* The shards of a suite share a position. */
	const HistoryRun *last = history->runs->pdata[history->runs->len - 1];
	unsigned count = last->position + 1;

	if (count < 2 * LEVEL_VALUES_MIN)
		command_fail(STATUS_OK, "it takes %d runs to find a change, and there %s %u%s",
			     2 * LEVEL_VALUES_MIN, count == 1 ? "is" : "are", count,
			     count < history->runs->len ? ", as a suite's shards count as one"
							: "");
	return status;
}

static int history_main(const Command *command, int argc, char **argv)
{
	g_autofree char *output = NULL, *given_store = NULL;
	const GOptionEntry options[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
		  "Write all files of the history there", "DIR" },
		STORE_OPTION(given_store),
		{ 0 },
	};
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;

	if (!command_parse(command, options, &argc, &argv, 1, G_MAXINT))
		return STATUS_USAGE;

	g_autofree char *store = lookup_store(given_store), *here = g_get_current_dir();
	g_autofree char *absolute_store = g_canonicalize_filename(store, here);

	/* `perfmnt run` numbers its runs in the working directory. */
	if (argc == 2 && !given_store)
		find_series(here, argv[1], paths);
	if (argc == 2 && paths->len == 0)
		find_series(absolute_store, argv[1], paths);

	const char *series = paths->len > 0 ? argv[1] : NULL;

	if (!series && !find_runs(argv + 1, given_store, paths, &error))
		return argc > 2 ? command_fail(STATUS_USAGE, "%s", error->message)
				: command_fail(STATUS_USAGE,
					       "no run here or in %s is named %s-NUMBER, and %s",
					       store, argv[1], error->message);

	auto_close int cache_fd = open_cache(paths, series);
	g_autoptr(History) history = history_new(series, cache_fd);

	if (!add_runs(history, paths, series, &error))
		return command_fail(STATUS_USAGE, "%s", error->message);
	history_analyse(history);
	return report(history, output);
}

const Command history_command = {
	.name = "history",
	.arguments = "SERIES|RUN... [-o DIR]",
	.summary = "Print the runs from which a result changed and stayed changed.",
	.main = history_main,
};
