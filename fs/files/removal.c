#include "fs/files/removal.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "fs/files/stored.h"
#include "fs/fuse/cache.h"
#include "util/io.h"

/* Freeing the blocks of a larger file can take long enough for other readers to notice. */
#define LARGE_FILE_BYTES (16 << 20)

/* Opens a directory of the run, and adds @bits to its mode. */
static int open_dir_with(int store_fd, const char *path, uid_t owner, mode_t bits)
{
	struct stat st;
	auto_close int fd = store_open_at(store_fd, path, O_RDONLY | O_DIRECTORY, owner, &st);

	if (fd >= 0 && (st.st_mode & bits) != bits && fchmod(fd, st.st_mode | bits) < 0)
		return -1;
	return g_steal_fd(&fd);
}

/* From here on the mount answers for both names itself, and does not list them. */
static void remove_state_and_error(int run_fd, const Node *top)
{
	static const char *const names[] = { "state", "error" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		const Node *cached =
			top->children ? g_hash_table_lookup(top->children, names[i]) : NULL;

		unlinkat(run_fd, names[i], 0);
		if (cached)
			cache_expire_attributes(node_id(cached));
	}
	cache_expire_attributes(node_id(top));
}

/* Sets MODE_REMOVING, and removes `state` first so that a copy cannot pass for a whole run. */
static int begin_removal(Catalog *catalog, const Node *dir)
{
	RunEntry *entry = dir->entry;
	auto_close int fd =
		open_dir_with(catalog->store->fd, entry->name, entry->uid, MODE_REMOVING | S_IRWXU);

	if (fd < 0)
		return errno;
	remove_state_and_error(fd, stored_top(dir));
	catalog_set_removing(catalog, entry);
	return 0;
}

static void close_later(void *fd, G_GNUC_UNUSED void *data)
{
	close(GPOINTER_TO_INT(fd));
}

/* The blocks are freed by the last close. */
static int unlink_file(int dir_fd, const char *name, uid_t owner)
{
	static GThreadPool *closer;
	struct stat st;
	auto_close int fd = store_open_at(dir_fd, name, O_PATH, owner, &st);

	if (unlinkat(dir_fd, name, 0) < 0)
		return errno;
	if (fd >= 0 && st.st_size >= LARGE_FILE_BYTES) {
		if (!closer)
			closer = g_thread_pool_new(close_later, NULL, 1, FALSE, NULL);
		g_thread_pool_push(closer, GINT_TO_POINTER(g_steal_fd(&fd)), NULL);
	}
	return 0;
}

typedef struct {
	const RunEntry *entry;
	bool top;
	unsigned seen;
} Sweep;

/* Links, FIFOs and the like are not shown, so no `rm -r` can have asked for them. */
static bool remove_unshown(void *data, int dir_fd, const struct dirent64 *item)
{
	const char *name = item->d_name;
	Sweep *sweep = data;
	struct stat st;

	if (++sweep->seen > NAMES_AT_ONCE_MAX)
		return false;
	if ((!sweep->top || stored_top_name_is_shown(name)) &&
	    (store_stat_at(dir_fd, name, sweep->entry->uid, &st) || errno != ENOENT))
		return false;
	return unlinkat(dir_fd, name, 0) == 0 || unlinkat(dir_fd, name, AT_REMOVEDIR) == 0;
}

static int remove_dir(int parent_fd, const char *name, const RunEntry *entry, bool top)
{
	if (unlinkat(parent_fd, name, AT_REMOVEDIR) == 0)
		return 0;
	if (errno != ENOTEMPTY)
		return errno;

	auto_close int fd = open_dir_with(parent_fd, name, entry->uid, S_IRWXU);
	if (fd >= 0)
		store_list_at(fd, ".", entry->uid, 0, remove_unshown, &(Sweep){ entry, top, 0 });
	return unlinkat(parent_fd, name, AT_REMOVEDIR) == 0 ? 0 : errno;
}

int removal_remove(const Call *call, RunEntry *entry, const char *path, bool is_dir)
{
	Catalog *catalog = call->daemon->catalog;
	const char *slash = strrchr(path, '/');

	if (call->uid != 0 && call->uid != entry->uid)
		return EPERM;
	if (entry->job)
		return EBUSY;
	if (entry->gone)
		return ESTALE;
	if (!slash)
		return remove_dir(catalog->store->fd, path, entry, true);

	g_autofree char *parent = g_strndup(path, slash - path);
	auto_close int parent_fd = open_dir_with(catalog->store->fd, parent, entry->uid, S_IRWXU);
	if (parent_fd < 0)
		return errno;

	/* An rmdir that fails must leave the run whole, and one that works took nothing from it. */
	int result = is_dir || entry->removing ? 0 : begin_removal(catalog, call->node);
	if (result != 0)
		return result;
	if (is_dir)
		return remove_dir(parent_fd, slash + 1, entry, false);
	result = unlink_file(parent_fd, slash + 1, entry->uid);
	/* The `state` and `error` of a damaged run are shown even if they are not stored. */
	return result == ENOENT && entry->fault ? 0 : result;
}
