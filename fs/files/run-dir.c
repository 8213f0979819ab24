/* A run's directories: what the store holds, and over that, while it is live, its views. */
#include <errno.h>
#include <string.h>

#include "fs/files/files.h"
#include "fs/files/removal.h"
#include "fs/files/stored.h"
#include "fs/fuse/cache.h"
#include "fs/fuse/listing.h"
#include "fs/fuse/version.h"
#include "fs/jobs/job.h"

/* A view's directory may vanish, and then shows as an empty one for this long. */
#define LIVE_DIR_SECONDS 1.0
/* A live run's top-level files are copied when looked up. Larger ones are read in place. */
#define COPIED_BYTES_MAX (2 << 20)

/* How an open directory is listed. It must not change when the run ends. */
enum {
	LIST_STORED,
	LIST_MIXED,
};

static const NodeType dir_type;

static bool is_top(const Node *node)
{
	return !node->parent->entry;
}

/* Of @name in @dir, or with a NULL @name, of @dir, which is then not the top. */
static ViewGroup group_of(const Node *dir, const char *name)
{
	for (; !is_top(dir); dir = dir->parent)
		name = dir->name;
	return live_group_of(name);
}

/* The same every time that the kernel looks the directory up. */
static ino_t directory_inode(const Node *node)
{
	uint64_t above = is_top(node) ? node->entry->serial : node->parent->inode;

	return (above * UINT64_C(0x9e3779b97f4a7c15) + g_str_hash(node->name)) | UINT64_C(1) << 63;
}

static int lookup_dir(Call *call, Node **child)
{
	*child = node_ensure(call->node, call->data, &dir_type, S_IFDIR | 0755);
	(*child)->inode = directory_inode(*child);
	return 0;
}

static int lookup_line(Call *call, const char *text, Node **child)
{
	g_autofree char *line = g_strconcat(text, "\n", NULL);

	return version_lookup(call, line, strlen(line), child);
}

/* lookup_own(), lookup_view() and lookup_stored() give ENOENT for a name that is not theirs. */
static int lookup_own(Call *call, Node **child)
{
	RunEntry *entry = call->node->entry;

	if (g_str_equal(call->data, "wait"))
		return run_wait_lookup(call, child);
	if (g_str_equal(call->data, "ctl"))
		return run_ctl_lookup(call, child);
	if (g_str_equal(call->data, "state") && (entry->job || entry->fault))
		return lookup_line(call, state_name(run_entry_state(call->daemon, entry)), child);
	if (g_str_equal(call->data, "error") && entry->fault)
		return lookup_line(call, entry->fault, child);
	return ENOENT;
}

static int lookup_view(Call *call, Job *job, Node **child)
{
	ViewGroup group = group_of(call->node, call->data);

	*child = version_held(call);
	if (*child)
		return 0;
	if (group == GROUP_COUNT)
		return ENOENT;

	Waiters *waiters = job_refresh(job, group, call->arrived_ns);
	if (waiters)
		return call_wait(call, waiters);

	FileMap *files = job_live(job, group)->files;
	g_autofree char *path = node_path(stored_top(call->node), call->node, call->data);
	GBytes *text = file_map_file(files, path);
	if (text)
		return version_lookup_held(call, text, child);
	return file_map_has_dir(files, path) ? lookup_dir(call, child) : ENOENT;
}

/* Of a file or directory that is read in place. */
static int lookup_in_place(Call *call, const struct stat *st, Node **child)
{
	int result = S_ISDIR(st->st_mode) ? lookup_dir(call, child)
					  : stored_file_lookup(call, st, child);

	call->seen_node = *child;
	call->seen = *st;
	return result;
}

static int lookup_stored(Call *call, Node **child)
{
	const RunEntry *entry = call->node->entry;
	int store_fd = call->daemon->catalog->store->fd;
	g_autofree char *path = stored_path(call->node, call->data);
	struct stat st;

	if (is_top(call->node) && !stored_top_name_is_shown(call->data))
		return ENOENT;
	if (!store_stat_at(store_fd, path, entry->uid, &st))
		return errno;
	if (S_ISDIR(st.st_mode) || !entry->job || !is_top(call->node) ||
	    g_str_equal(call->data, "log") || st.st_size > COPIED_BYTES_MAX)
		return lookup_in_place(call, &st, child);

	/* The supervisor replaces these by rename, and a reader must keep the one that it opened.
	 */
	GString *copy = store_read_at(store_fd, path, entry->uid, COPIED_BYTES_MAX);
	if (!copy)
		return errno;

	g_autoptr(GBytes) text = g_string_free_to_bytes(copy);
	return version_lookup_held(call, text, child);
}

static int lookup_in_dir(Call *call, Node **child)
{
	const RunEntry *entry = call->node->entry;

	if (entry->gone)
		return ESTALE;

	int result = is_top(call->node) ? lookup_own(call, child) : ENOENT;
	if (result == ENOENT && entry->job)
		result = lookup_view(call, entry->job, child);
	return result == ENOENT ? lookup_stored(call, child) : result;
}

/* On a shared mount this directory's mode is all that keeps other users out of the run. */
void restrict_to_readers(const DaemonState *daemon, uid_t owner, struct stat *st)
{
	if (daemon->shared && daemon->config->readers != NO_GROUP) {
		st->st_mode = S_IFDIR | 0750;
		st->st_gid = daemon->config->readers;
	} else if (daemon->shared || owner != daemon->served_uid) {
		st->st_mode = S_IFDIR | 0700;
	}
}

static int stat_dir(Call *call, Node *node, Attributes *attributes)
{
	const RunEntry *entry = node->entry;
	struct stat st = call->seen;

	if (entry->gone)
		return ESTALE;
	if (is_top(node))
		restrict_to_readers(call->daemon, entry->uid, &attributes->st);
	attributes->seconds = entry->job && !is_top(node) ? LIVE_DIR_SECONDS : CACHE_SECONDS;
	attributes->name_seconds = attributes->seconds;
	/* A live directory's time stands still, or tar would say that it changed as it was read. */
	if (entry->job)
		return 0;

	g_autofree char *path = stored_path(node, NULL);
	if (node != call->seen_node &&
	    !store_stat_at(call->daemon->catalog->store->fd, path, entry->uid, &st))
		return errno == ENOENT ? ESTALE : errno;
	attributes->st.st_mtim = st.st_mtim;
	return 0;
}

static int open_dir(Call *call)
{
	const Node *dir = call->node;

	call->file.fh = is_top(dir) || (dir->entry->job && group_of(dir, NULL) != GROUP_COUNT)
				? LIST_MIXED
				: LIST_STORED;
	/* The kernel drops a listing when the directory's mtime changes. */
	call->file.cache_readdir = call->file.keep_cache = !dir->entry->job && !dir->entry->fault;
	return dir->entry->gone ? ESTALE : 0;
}

typedef struct {
	const Call *call;
	Listing *listing;
	unsigned seen;
} DirWalk;

/* Gives a node with the name only in an ended run: in a live one, a lookup freezes the size. */
static bool add_next(const DirWalk *walk, const struct dirent64 *item, const struct stat *st)
{
	if (!listing_takes_nodes(walk->listing) || walk->call->node->entry->job)
		return listing_add_next(walk->listing, item->d_name, st->st_mode & S_IFMT,
					item->d_off);

	Call lookup = *walk->call;
	Node *child;

	lookup.data = item->d_name;
	lookup_in_place(&lookup, st, &child);
	return listing_add_node(walk->listing, &lookup, child, item->d_off);
}

static bool add_stored(void *data, int dir_fd, const struct dirent64 *item)
{
	const char *name = item->d_name;
	DirWalk *walk = data;
	const Node *dir = walk->call->node;
	bool hidden = is_top(dir) ? !stored_top_name_is_shown(name)
				  : dir->entry->job && g_str_equal(name, ".staged");
	struct stat st;
	bool shown = !hidden && store_stat_at(dir_fd, name, dir->uid, &st);

	if (++walk->seen > NAMES_AT_ONCE_MAX)
		return false;
	if (shown && walk->call->file.fh == LIST_STORED)
		return add_next(walk, item, &st);
	if (shown)
		listing_add(walk->listing, name, st.st_mode & S_IFMT);
	return true;
}

static int list_views(Call *call, Job *job, Listing *listing)
{
	g_autofree char *path = node_path(stored_top(call->node), call->node, NULL);
	Waiters *waiters = NULL;

	for (ViewGroup group = 0; group < GROUP_COUNT; group++) {
		if (!is_top(call->node) && group != group_of(call->node, NULL))
			continue;

		Waiters *more = job_refresh(job, group, call->arrived_ns);
		waiters = waiters ? waiters : more;
		file_map_list(job_live(job, group)->files, path, listing_add_mapped, listing);
	}
	return waiters ? call_wait(call, waiters) : 0;
}

static int list_dir(Call *call, Listing *listing)
{
	const RunEntry *entry = call->node->entry;
	bool mixed = call->file.fh == LIST_MIXED;
	g_autofree char *path = stored_path(call->node, NULL);
	int result = mixed && entry->job ? list_views(call, entry->job, listing) : 0;

	if (result != 0 || entry->gone || listing_position(listing) == INT64_MAX)
		return result;
	if (is_top(call->node) && entry->fault && !entry->removing) {
		listing_add(listing, "state", S_IFREG);
		listing_add(listing, "error", S_IFREG);
	}

	DirWalk walk = { call, listing, 0 };
	if (!store_list_at(call->daemon->catalog->store->fd, path, entry->uid,
			   mixed ? 0 : listing_position(listing), add_stored, &walk))
		return errno == ENOENT ? 0 : errno;
	return walk.seen > NAMES_AT_ONCE_MAX ? EFBIG : 0;
}

static int remove_from_dir(Call *call, bool is_dir)
{
	g_autofree char *path = stored_path(call->node, call->data);

	if (is_top(call->node) && !stored_top_name_is_shown(call->data))
		return EPERM;
	return removal_remove(call, call->node->entry, path, is_dir);
}

/* The top directory of a live run has a Waiter for the run's end. */
static void clear_dir(Node *node)
{
	if (node->data)
		waiter_leave(node->data);
	g_free(node->data);
}

static const NodeType dir_type = {
	.lookup = lookup_in_dir,
	.stat = stat_dir,
	.open = open_dir,
	.list = list_dir,
	.remove = remove_from_dir,
	.clear = clear_dir,
};

/* The kernel may keep the nodes of the last views for days, and would keep their texts alive. */
static void on_run_ended(void *top)
{
	g_autoptr(GPtrArray) nodes = g_ptr_array_new();

	for (g_ptr_array_add(nodes, top); nodes->len > 0;) {
		Node *node = g_ptr_array_remove_index(nodes, nodes->len - 1);
		GHashTableIter children;
		void *child;

		version_retire(node);
		if (S_ISDIR(node->mode))
			cache_expire_attributes(node_id(node));
		if (!node->children)
			continue;
		g_hash_table_iter_init(&children, node->children);
		while (g_hash_table_iter_next(&children, NULL, &child))
			g_ptr_array_add(nodes, child);
	}
}

int run_dir_lookup(Call *call, RunEntry *entry, Node **child)
{
	Node *top = node_child(call->node, entry->name, &dir_type);

	if (!top || top->entry != entry) {
		top = node_new(call->node, entry->name, &dir_type, S_IFDIR | 0755);
		top->entry = run_entry_ref(entry);
		top->uid = entry->uid;
		top->gid = entry->gid;
		top->inode = directory_inode(top);
		if (entry->job) {
			top->data = g_new(Waiter, 1);
			waiters_add(job_waiters(entry->job), top->data, on_run_ended, top);
		}
	}
	*child = top;
	return 0;
}
