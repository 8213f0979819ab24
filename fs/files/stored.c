#include "fs/files/stored.h"

#include <errno.h>
#include <unistd.h>

#include "fs/fuse/cache.h"
#include "fs/fuse/hold.h"
#include "util/io.h"

#define SMALL_FILE_BYTES (32 << 10)

const Node *stored_top(const Node *node)
{
	while (node->parent->entry)
		node = node->parent;
	return node;
}

char *stored_path(const Node *node, const char *name)
{
	return node_path(stored_top(node)->parent, node, name);
}

/* Dot files are still being written, and the mount provides `wait` and `ctl` itself. */
bool stored_top_name_is_shown(const char *name)
{
	return *name != '.' && !g_str_equal(name, "wait") && !g_str_equal(name, "ctl");
}

/* ESTALE if another file has taken its place, or none: the kernel then looks the path up again. */
static int open_stored(const Call *call, const Node *node, int flags, struct stat *st)
{
	g_autofree char *path = stored_path(node, NULL);
	auto_close int fd =
		store_open_at(call->daemon->catalog->store->fd, path, flags, node->uid, st);

	if (fd < 0 && errno != ENOENT)
		return -1;
	if (fd >= 0 && !node->entry->gone && S_ISREG(st->st_mode) && st->st_ino == node->inode)
		return g_steal_fd(&fd);
	errno = ESTALE;
	return -1;
}

static void hold_size(const Call *call, Node *node, struct stat *st)
{
	Hold *hold = hold_find(call, node->parent, node->name);

	if (hold && hold->node == node) {
		st->st_size = hold->size;
		st->st_mtim = hold->modified;
		return;
	}
	hold = hold_add(call, node);
	hold->size = st->st_size;
	hold->modified = st->st_mtim;
}

static int stat_file(Call *call, Node *node, Attributes *attributes)
{
	struct stat st = call->seen;
	auto_close int fd = node == call->seen_node ? -1 : open_stored(call, node, O_PATH, &st);

	if (fd < 0 && node != call->seen_node)
		return errno;
	if (node->entry->job)
		hold_size(call, node, &st);
	else
		attributes->seconds = attributes->name_seconds = CACHE_SECONDS;
	attributes->st.st_mode = S_IFREG | (st.st_mode & S_IXUSR ? 0755 : 0644);
	attributes->st.st_size = st.st_size;
	attributes->st.st_mtim = st.st_mtim;
	return 0;
}

static void fill_cache_if_small(const Call *call)
{
	char bytes[SMALL_FILE_BYTES];
	struct stat st;
	auto_close int fd = open_stored(call, call->node, O_RDONLY, &st);

	if (fd >= 0 && st.st_size <= SMALL_FILE_BYTES && read(fd, bytes, st.st_size) == st.st_size)
		cache_fill(node_id(call->node), bytes, st.st_size);
}

static int open_file(Call *call)
{
	const RunEntry *entry = call->node->entry;

	if (!entry->job && !call->node->opened)
		fill_cache_if_small(call);
	call->file.direct_io = entry->job != NULL;
	call->file.keep_cache = !entry->job;
	return entry->gone ? ESTALE : 0;
}

static int read_file(Call *call)
{
	struct stat st;
	auto_close int fd = open_stored(call, call->node, O_RDONLY, &st);

	if (fd < 0)
		return errno;

	g_autofree char *bytes = g_malloc(call->size);
	ssize_t size = pread(fd, bytes, call->size, call->offset);
	if (size < 0)
		return errno;
	fuse_reply_buf(call->req, bytes, size);
	return 0;
}

int stored_file_lookup(Call *call, const struct stat *st, Node **child)
{
	static const NodeType type = { .stat = stat_file, .open = open_file, .read = read_file };

	*child = node_child(call->node, call->data, &type);
	if (!*child || (*child)->inode != st->st_ino) {
		*child = node_new(call->node, call->data, &type, S_IFREG | 0644);
		(*child)->inode = st->st_ino;
	}
	return 0;
}
