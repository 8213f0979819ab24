#include "fs/fuse/listing.h"

#include <string.h>

/* The kernel's offsets 1 and 2 are those of "." and "..". */
#define DOTS 2
/* What libfuse gives where the number is not known; readdir() would skip a 0. */
#define UNKNOWN_INODE 0xffffffff
#define REPLY_BYTES_MAX (32 << 10)

typedef struct {
	char *name;
	mode_t type;
	off_t position;
} ListedName;

struct listing {
	const Call *call;
	char *buffer;
	size_t size, used;
	bool full;
	/* Of ListedName: those that have yet to be put in order. */
	GArray *names;
	/* Of Node: a reference for each one in the reply. NULL if it takes none. */
	GPtrArray *nodes;
};

static bool append_entry(Listing *listing, const char *name, const struct fuse_entry_param *entry,
			 off_t offset)
{
	fuse_req_t req = listing->call->req;
	char *end = listing->buffer + listing->used;
	size_t room = listing->size - listing->used;

	if (listing->full)
		return false;

	size_t size = listing->nodes
			      ? fuse_add_direntry_plus(req, end, room, name, entry, offset)
			      : fuse_add_direntry(req, end, room, name, &entry->attr, offset);
	listing->full = size > room;
	if (!listing->full)
		listing->used += size;
	return !listing->full;
}

/* Without a node, the kernel looks the name up when it needs to. */
static bool append(Listing *listing, const char *name, mode_t type, off_t offset)
{
	const struct fuse_entry_param entry = { .attr = { .st_ino = UNKNOWN_INODE,
							  .st_mode = type } };

	return append_entry(listing, name, &entry, offset);
}

static void name_clear(void *data)
{
	g_free(((ListedName *)data)->name);
}

Listing *listing_new(const Call *call, bool with_nodes)
{
	Listing *listing = g_new(Listing, 1);

	*listing = (Listing){ .call = call, .size = MIN(call->size, REPLY_BYTES_MAX) };
	listing->buffer = g_malloc(listing->size);
	listing->names = g_array_new(FALSE, FALSE, sizeof(ListedName));
	listing->nodes = with_nodes ? g_ptr_array_new() : NULL;
	g_array_set_clear_func(listing->names, name_clear);
	for (off_t offset = call->offset; offset < DOTS; offset++)
		append(listing, offset == 0 ? "." : "..", S_IFDIR, offset + 1);
	return listing;
}

bool listing_takes_nodes(const Listing *listing)
{
	return listing->nodes != NULL;
}

void listing_free(Listing *listing)
{
	for (unsigned i = 0; listing->nodes && i < listing->nodes->len; i++)
		node_unref(listing->nodes->pdata[i], 1);
	g_clear_pointer(&listing->nodes, g_ptr_array_unref);
	g_array_unref(listing->names);
	g_free(listing->buffer);
	g_free(listing);
}

/* The highest position is the end of a directory on ext4, and stays what it is. */
static off_t offset_of(off_t position)
{
	return MIN(position, INT64_MAX - DOTS) + DOTS;
}

bool listing_add_next(Listing *listing, const char *name, mode_t type, off_t position)
{
	return append(listing, name, type, offset_of(position));
}

bool listing_add_node(Listing *listing, Call *lookup, Node *node, off_t position)
{
	Attributes attributes;
	bool known = node_stat(lookup, node_ref(node), &attributes) == 0;
	const struct fuse_entry_param entry = node_entry(node, &attributes);

	if (known && append_entry(listing, node->name, &entry, offset_of(position))) {
		g_ptr_array_add(listing->nodes, node);
		return true;
	}

	bool added = listing_add_next(listing, node->name, node->mode & S_IFMT, position);
	node_unref(node, 1);
	return added;
}

off_t listing_position(const Listing *listing)
{
	off_t offset = listing->call->offset;

	return offset == INT64_MAX ? offset : MAX(offset, DOTS) - DOTS;
}

/* By a hash of the name (FNV-1a), so that names that come and go shift no others. */
void listing_add(Listing *listing, const char *name, mode_t type)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (const char *next = name; *next; next++)
		hash = (hash ^ (unsigned char)*next) * UINT64_C(0x100000001b3);

	off_t position = (off_t)(hash >> 2) + 1;
	if (position > listing_position(listing))
		g_array_append_vals(listing->names, &(ListedName){ g_strdup(name), type, position },
				    1);
}

void listing_add_mapped(void *listing, const char *name, bool is_dir)
{
	listing_add(listing, name, is_dir ? S_IFDIR : S_IFREG);
}

static int by_position(const void *a, const void *b)
{
	const ListedName *x = a, *y = b;

	return (x->position > y->position) - (x->position < y->position);
}

void listing_reply(Listing *listing)
{
	g_array_sort(listing->names, by_position);
	for (unsigned i = 0; i < listing->names->len && !listing->full; i++) {
		const ListedName *name = &g_array_index(listing->names, ListedName, i);

		if (i == 0 || strcmp(name->name, name[-1].name) != 0)
			listing_add_next(listing, name->name, name->type, name->position);
	}
	/* The references are the kernel's now. */
	if (fuse_reply_buf(listing->call->req, listing->buffer, listing->used) == 0)
		g_clear_pointer(&listing->nodes, g_ptr_array_unref);
}
