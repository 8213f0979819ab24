#include "results/spikes/load.h"

#include <string.h>
#include <sys/stat.h>

#include "results/spikes/optrack.h"
#include "util/background.h"
#include "util/clock.h"
#include "util/cpu-list.h"
#include "util/error.h"
#include "util/io.h"

/* The lines of `errors` are shared out among the files. */
#define ERRORS_MAX 100000
#define ERRORS_PER_FILE_MIN 20

typedef struct {
	const TraceSource *source;
	char *clean_name;
	Trace *trace;
	GError *error;
} TraceFile;

typedef struct {
	const TraceOptions *options;
	GArray *files;
	atomic_uint next;
	atomic_bool failed;
} Loader;

static bool read_binary(Optrack *log, const char *path, GError **error)
{
	g_autofree char *map_path = optrack_map_path(path, error);
	if (!map_path)
		return false;

	auto_close int fd = open(map_path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	if (fd < 0 && errno == ENOENT)
		return fail(error, ENOENT,
			    "its map file %s is missing; copy it from where the log was written",
			    map_path);
	if (fd < 0)
		return fail_errno(error, "cannot read its map file %s", map_path);

	g_autoptr(Reader) map = reader_new(fd, NULL);
	return optrack_read_binary(log, map, error);
}

static bool load(const Loader *loader, const TraceFile *file, GError **error)
{
	const TraceOptions *options = loader->options;
	auto_close int fd = open(file->source->path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return fail_errno(error, "cannot read it");

	g_autoptr(Reader) reader = reader_new(fd, options->progress);
	g_autoptr(TraceMatcher) matcher =
		trace_match(file->trace, MAX(ERRORS_MAX / loader->files->len, ERRORS_PER_FILE_MIN));
	Optrack log = { reader, matcher, file->source->skip_bytes, 0 };
	bool binary = optrack_is_binary(reader);

	if (binary ? !read_binary(&log, file->source->path, error)
		   : !reader_check_plain(reader, error) || !optrack_read_text(&log, error))
		return false;
	trace_match_end(matcher);
	if (options->clean_dir_fd >= 0 &&
	    !trace_write_clean(file->trace, log.unix_seconds, options->clean_dir_fd,
			       file->clean_name, error))
		return false;
	return trace_finish(file->trace, binary ? NS_PER_S : options->units_per_second, error);
}

static void *load_next_files(void *data)
{
	Loader *loader = data;

	for (unsigned i; !loader->failed && (i = loader->next++) < loader->files->len;) {
		TraceFile *file = &g_array_index(loader->files, TraceFile, i);

		if (!load(loader, file, &file->error))
			loader->failed = true;
	}
	return NULL;
}

static void load_all(Loader *loader)
{
	g_autoptr(GPtrArray) threads = g_ptr_array_new();
	unsigned count = loader->options->jobs;
	CpuList allowed;

	if (count == 0 && cpu_list_get_affinity(&allowed, 0))
		count = cpu_list_count(&allowed);
	for (unsigned i = 1; i < MIN(count, loader->files->len); i++)
		g_ptr_array_add(threads, background_start("spikes", load_next_files, loader));
	load_next_files(loader);
	for (unsigned i = 0; i < threads->len; i++)
		g_thread_join(threads->pdata[i]);
}

/* Whether @path is the decoded or the cleaned form of a log whose path is in @paths. */
static bool is_derived(const char *path, GHashTable *paths)
{
	static const char *const suffixes[] = { "-internal.txt", "-external.txt", "-clean.txt" };

	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
		if (!g_str_has_suffix(path, suffixes[i]))
			continue;

		g_autofree char *stem = g_strndup(path, strlen(path) - strlen(suffixes[i]));
		g_autofree char *text = g_strconcat(stem, ".txt", NULL);
		return g_hash_table_contains(paths, stem) || g_hash_table_contains(paths, text) ||
		       is_derived(text, paths);
	}
	return false;
}

/* Adds the file's identity to @seen. */
static bool was_seen(const char *path, GHashTable *seen)
{
	struct stat file;

	return stat(path, &file) == 0 &&
	       !g_hash_table_add(seen, g_strdup_printf("%ju:%ju", (uintmax_t)file.st_dev,
						       (uintmax_t)file.st_ino));
}

/* Adds the result to @taken, which owns it. Files of different directories may share a name. */
static char *choose_clean_name(const char *base, GHashTable *taken)
{
	int length = (int)strlen(base) - (g_str_has_suffix(base, ".txt") ? 4 : 0);
	char *name = g_strdup_printf("%.*s-clean.txt", length, base);

	for (unsigned copy = 2; g_hash_table_contains(taken, name); copy++) {
		g_free(name);
		name = g_strdup_printf("%.*s-%u-clean.txt", length, base, copy);
	}
	g_hash_table_add(taken, name);
	return name;
}

static void choose_files(const GArray *sources, GArray *files, GHashTable *clean_names,
			 GPtrArray *notes)
{
	g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	const char *repeat = NULL;
	unsigned repeats = 0;

	for (unsigned i = 0; i < sources->len; i++)
		g_hash_table_add(paths, (char *)g_array_index(sources, TraceSource, i).path);
	for (unsigned i = 0; i < sources->len; i++) {
		const TraceSource *source = &g_array_index(sources, TraceSource, i);
		g_autofree char *base = g_path_get_basename(source->path);

		if (g_str_has_prefix(base, OPTRACK_MAP_PREFIX))
			continue;
		if (is_derived(source->path, paths) || was_seen(source->path, seen)) {
			repeat = repeats++ ? repeat : source->label;
			continue;
		}

		TraceFile file = { source, choose_clean_name(base, clean_names),
				   trace_new(source->label), NULL };
		g_array_append_val(files, file);
	}
	if (repeat)
		g_ptr_array_add(notes,
				g_strdup_printf("files that repeat another one were left out, so "
						"that no call counts twice: %s (%u in all)",
						repeat, repeats));
}

static void clear_file(void *data)
{
	TraceFile *file = data;

	trace_free(file->trace);
	g_clear_error(&file->error);
}

static bool check_count(size_t files, GError **error)
{
	if (files == 0)
		return fail(
			error, EINVAL,
			"a map file is not a trace; give the optrack.PID.SESSION files beside it");
	return files <= TRACE_FILES_MAX ||
	       fail(error, EFBIG, "%zu files are more than the limit of %d; give fewer at a time",
		    files, TRACE_FILES_MAX);
}

GPtrArray *traces_load(const GArray *sources, const TraceOptions *options, GPtrArray *notes,
		       GError **error)
{
	g_autoptr(GHashTable) clean_names =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func((GDestroyNotify)trace_free);
	g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(TraceFile));
	Loader loader = { .options = options, .files = files };

	g_array_set_clear_func(files, clear_file);
	choose_files(sources, files, clean_names, notes);
	if (!check_count(files->len, error))
		return NULL;
	load_all(&loader);

	for (unsigned i = 0; i < files->len; i++) {
		TraceFile *file = &g_array_index(files, TraceFile, i);

		if (file->error) {
			g_propagate_prefixed_error(error, g_steal_pointer(&file->error),
						   "%s: ", file->source->label);
			return NULL;
		}
		g_ptr_array_add(traces, g_steal_pointer(&file->trace));
	}
	return g_steal_pointer(&traces);
}
