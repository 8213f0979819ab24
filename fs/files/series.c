/*
 * series/NAME/: the history of one user's runs of that series. A worker with that user's rights
 * makes each file, and the directory is closed to whoever may not read those runs.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "fs/files/files.h"
#include "fs/fuse/listing.h"
#include "fs/fuse/version.h"
#include "fs/log.h"
#include "fs/worker/spawn.h"
#include "results/history/history-files.h"
#include "util/clock.h"
#include "util/io.h"

#define FILE_BYTES_MAX (128 << 20)
#define DEADLINE_SECONDS 60

/* The data of a series' directory. It has one worker at a time. */
typedef struct {
	/* What one worker leaves for the next. The daemon never reads it. -1 before the first. */
	int cache_fd;
	Worker *worker;
	Waiters waiters;
	/* Of the latest worker: the file, what has come of it, and why that is not all, or 0. */
	const HistoryFile *file;
	GString *text;
	int errnum;
	uint64_t started_ns;
} SeriesDir;

static bool is_member(Catalog *catalog, RunEntry *entry, const char *series)
{
	return g_str_has_prefix(entry->name, series) &&
	       g_strcmp0(catalog_series(catalog, entry), series) == 0;
}

/* The caller's first run of the series, or else anybody's first. NULL if there is none. */
static const RunEntry *first_run(const Call *call, const char *series)
{
	const RunEntry *first = NULL;

	catalog_foreach(entry, call->daemon->catalog) {
		if (!is_member(call->daemon->catalog, entry, series))
			continue;
		if (entry->uid == call->uid)
			return entry;
		first = first ? first : entry;
	}
	return first;
}

/* Of RunEntry, which are borrowed. */
static GPtrArray *runs_of(Catalog *catalog, const Node *dir)
{
	GPtrArray *runs = g_ptr_array_new();

	catalog_foreach(entry, catalog) {
		if (entry->uid == dir->uid && is_member(catalog, entry, dir->name))
			g_ptr_array_add(runs, entry);
	}
	return runs;
}

static uint64_t hash_runs(const Call *call)
{
	g_autoptr(GPtrArray) runs = runs_of(call->daemon->catalog, call->node);
	uint64_t hash = 0;

	for (unsigned i = 0; i < runs->len; i++)
		hash = (hash + ((const RunEntry *)runs->pdata[i])->serial) *
		       UINT64_C(0x100000001b3);
	return hash;
}

static void set_outcome(SeriesDir *series, int errnum)
{
	series->worker = NULL;
	series->errnum = errnum;
	waiters_wake(&series->waiters);
}

static void on_message(void *data, WireKind kind, GVariant *body)
{
	const Node *dir = data;
	SeriesDir *series = dir->data;

	if (kind == WIRE_TEXT)
		g_string_append_len(series->text, g_variant_get_data(body),
				    (gssize)g_variant_get_size(body));
	if (kind == WIRE_TEXT && series->text->len <= FILE_BYTES_MAX)
		return;
	worker_dismiss(series->worker);
	set_outcome(series, kind == WIRE_ENDED ? 0 : EFBIG);
}

static void on_gone(void *data, const char *how)
{
	const Node *dir = data;

	log_line("the worker that reads the series %s %s", dir->name, how);
	set_outcome(dir->data, EIO);
}

static GVariant *make_request(Catalog *catalog, const Node *dir, const HistoryFile *file)
{
	g_autoptr(GPtrArray) runs = runs_of(catalog, dir);
	g_autoptr(GString) names = g_string_new(NULL);

	for (unsigned i = 0; i < runs->len; i++)
		g_string_append(g_string_append(names, i ? " " : ""),
				((const RunEntry *)runs->pdata[i])->name);
	return g_variant_new("(^ay^ay^ay)", dir->name, file->name, names->str);
}

/* Returns 0 or an errno. */
static int start_worker(const Call *call, Node *dir, const HistoryFile *file)
{
	static const WorkerEvents events = { on_message, on_gone };
	Catalog *catalog = call->daemon->catalog;
	SeriesDir *series = dir->data;
	g_auto(Identity) reader = { 0 };
	g_autoptr(GError) error = NULL;

	/* A process can trace a worker of its own user, and no other. */
	if (call->uid == dir->uid && !check_may_start_worker(call, &reader, &error))
		return error->code;
	if (series->cache_fd < 0)
		series->cache_fd = memfd_create("perfmnt-history", MFD_CLOEXEC);

	/* With O_PATH the worker has only what the store's mode gives its user. */
	auto_close int store_fd = openat(catalog->store->fd, ".", O_PATH | O_CLOEXEC);

	if (store_fd < 0)
		return errno;
	series->worker = worker_start(
		"history",
		&(Identity){ .uid = dir->uid, .gid = call->uid == dir->uid ? call->gid : dir->gid },
		&(RunDescriptors){ store_fd, series->cache_fd, -1 }, &events, dir, &error);
	if (!series->worker)
		return error->code;
	series->file = file;
	series->started_ns = clock_now_ns();
	g_string_truncate(series->text, 0);
	worker_send(series->worker, WIRE_HISTORY, make_request(catalog, dir, file));
	worker_set_deadline(series->worker, DEADLINE_SECONDS);
	return 0;
}

static int render_file(Call *call, GString *out)
{
	Node *dir = call->node->parent;
	SeriesDir *series = dir->data;
	const HistoryFile *file = history_file_find(call->node->name);

	if (!series->worker && series->file == file && series->started_ns >= call->arrived_ns) {
		GString empty = *out;

		/* The text moves, so that the daemon does not keep it twice. */
		*out = *series->text;
		*series->text = empty;
		series->file = series->errnum ? file : NULL;
		return series->errnum;
	}

	int result = series->worker ? 0 : start_worker(call, dir, file);

	return result ? result : call_wait(call, &series->waiters);
}

static int lookup_file(Call *call, Node **child)
{
	static const Rendered rendered = { .render = render_file, .inputs = hash_runs };

	catalog_refresh(call->daemon->catalog);
	return history_file_find(call->data) ? version_lookup_rendered(call, &rendered, child)
					     : ENOENT;
}

static int list_files(G_GNUC_UNUSED Call *call, Listing *listing)
{
	for (const HistoryFile *file = history_files; file->name; file++)
		listing_add(listing, file->name, S_IFREG);
	return 0;
}

static int stat_dir(Call *call, Node *node, Attributes *attributes)
{
	restrict_to_readers(call->daemon, node->uid, &attributes->st);
	return 0;
}

static void clear_dir(Node *node)
{
	SeriesDir *series = node->data;

	g_clear_pointer(&series->worker, worker_dismiss);
	close_if_open(&series->cache_fd);
	g_string_free(series->text, TRUE);
	g_free(series);
}

static int lookup_dir(Call *call, Node **child)
{
	static const NodeType type = {
		.lookup = lookup_file, .stat = stat_dir, .list = list_files, .clear = clear_dir
	};

	catalog_refresh(call->daemon->catalog);

	const RunEntry *first = first_run(call, call->data);

	if (!first)
		return ENOENT;
	*child = node_child(call->node, call->data, &type);
	if (!*child || (*child)->uid != first->uid) {
		SeriesDir series = { .cache_fd = -1, .text = g_string_new(NULL) };

		*child = node_new(call->node, call->data, &type, S_IFDIR | 0755);
		(*child)->uid = first->uid;
		(*child)->gid = first->gid;
		(*child)->data = g_memdup2(&series, sizeof(series));
	}
	return 0;
}

static int list_dirs(Call *call, Listing *listing)
{
	return list_series(call, listing, S_IFDIR);
}

int series_lookup(Call *call, Node **child)
{
	static const NodeType type = { .lookup = lookup_dir,
				       .stat = stat_constant,
				       .list = list_dirs };

	*child = node_ensure(call->node, call->data, &type, S_IFDIR | 0755);
	return 0;
}
