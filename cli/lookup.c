#include "cli/lookup.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fs/store/fields.h"
#include "fs/store/store.h"
#include "results/model/shards.h"
#include "results/tables/load-run.h"
#include "util/error.h"
#include "util/io.h"

#define PEEK_BYTES 4096

char *lookup_store(const char *given)
{
	const char *chosen = g_getenv("PERFMNT_STORE");

	if (given || (chosen && *chosen))
		return g_strdup(given ? given : chosen);
	return geteuid() == 0 ? g_strdup("/var/lib/perfmnt")
			      : g_build_filename(g_get_user_state_dir(), "perfmnt", NULL);
}

char *lookup_peek(const char *store, const char *name, const char *file)
{
	g_autofree char *path = g_build_filename(store, name, file, NULL);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
	char bytes[PEEK_BYTES];
	ssize_t size = fd < 0 ? 0 : pread(fd, bytes, sizeof(bytes), 0);

	return g_strndup(bytes, MAX(size, 0));
}

static void listed_run_free(void *data)
{
	ListedRun *run = data;

	g_free(run->name);
	g_array_unref(run->info);
	g_free(run);
}

static int by_submission(const void *a, const void *b)
{
	const ListedRun *x = *(ListedRun *const *)a, *y = *(ListedRun *const *)b;

	if (x->submitted_unix_us != y->submitted_unix_us)
		return x->submitted_unix_us < y->submitted_unix_us ? -1 : 1;
	return strverscmp(x->name, y->name);
}

static bool has_format_file(const char *dir)
{
	g_autofree char *path = g_build_filename(dir, "format", NULL);

	return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

/* NULL if @name is no run. */
static ListedRun *read_listed(const char *store, const char *name)
{
	g_autofree char *path = g_build_filename(store, name, NULL);
	struct stat status;

	if (!store_name_is_valid(name) || lstat(path, &status) < 0 || !S_ISDIR(status.st_mode))
		return NULL;

	g_autofree char *info = lookup_peek(store, name, "info");
	if (!*info && !has_format_file(path))
		return NULL;

	ListedRun *run = g_new(ListedRun, 1);
	*run = (ListedRun){ g_strdup(name), status.st_uid, fields_parse(info), 0 };
	run->submitted_unix_us = field_time(run->info, "submitted");
	if (!run->submitted_unix_us)
		run->submitted_unix_us = status.st_mtime * G_USEC_PER_SEC;
	return run;
}

GPtrArray *lookup_list(const char *store, GError **error)
{
	DIR *dir = opendir(store);

	if (!dir && errno != ENOENT) {
		fail_errno(error, "cannot read the store %s", store);
		return NULL;
	}

	GPtrArray *runs = g_ptr_array_new_with_free_func(listed_run_free);
	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		ListedRun *run = read_listed(store, entry->d_name);

		if (run)
			g_ptr_array_add(runs, run);
	}
	g_clear_pointer(&dir, closedir);
	g_ptr_array_sort(runs, by_submission);
	return runs;
}

static char *find_last(const char *store, GError **error)
{
	g_autoptr(GPtrArray) runs = lookup_list(store, error);

	if (!runs)
		return NULL;
	for (unsigned i = runs->len; i-- > 0;) {
		const ListedRun *run = runs->pdata[i];

		if (run->owner == geteuid())
			return g_build_filename(store, run->name, NULL);
	}
	fail(error, ENOENT, "the store %s has no run of yours; make one with perfmnt bench", store);
	return NULL;
}

char *lookup_run(const char *run, const char *store, GError **error)
{
	g_autofree char *top = lookup_store(store);

	if (!run)
		return find_last(top, error);
	if (has_format_file(run))
		return g_strdup(run);

	g_autofree char *stored = g_build_filename(top, run, NULL);
	if (store_name_is_valid(run) && g_file_test(stored, G_FILE_TEST_IS_DIR))
		return g_steal_pointer(&stored);
	if (g_str_equal(run, "last"))
		return find_last(top, error);
	/* Whoever reads it can say what it lacks. */
	if (g_file_test(run, G_FILE_TEST_IS_DIR))
		return g_strdup(run);

	if (access(run, F_OK) == 0)
		fail(error, ENOTDIR, "%s is a file; give a run's directory, unpacked", run);
	else if (errno != ENOENT || !store_name_is_valid(run))
		fail_errno(error, "cannot open the run %s", run);
	else
		fail(error, ENOENT,
		     "cannot open the run %s: it is no directory, and not in the store %s; see "
		     "perfmnt list",
		     run, top);
	return NULL;
}

RunData *lookup_load(const char *path, GError **error)
{
	auto_close int dir_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (dir_fd < 0) {
		fail_errno(error, "cannot open the run %s", path);
		return NULL;
	}

	RunData *data = stored_run_load(dir_fd, error);
	if (!data)
		g_prefix_error(error, "%s: ", path);
	return data;
}

GPtrArray *lookup_load_all(char **runs, const char *store, GError **error)
{
	g_autoptr(GPtrArray) loaded = g_ptr_array_new_with_free_func((GDestroyNotify)run_data_free);

	for (; *runs; runs++) {
		g_autofree char *path = lookup_run(*runs, store, error);
		RunData *data = path ? lookup_load(path, error) : NULL;

		if (!data)
			return NULL;
		data->label = g_strdup(*runs);
		g_ptr_array_add(loaded, data);
	}
	return shards_join(loaded, error) ? g_steal_pointer(&loaded) : NULL;
}
