#include "fs/fuse/node.h"

#include <string.h>
#include <unistd.h>

#include "fs/fuse/cache.h"

/* Stored files show their own inode numbers, which stay below these. */
#define FIRST_INODE (UINT64_C(1) << 62)
/* Left alone, the kernel keeps every node until memory runs short. */
#define NODES_MAX 20000

static struct {
	Node *root;
	/* Of Node, oldest first, including those that a newer node of their name has replaced. */
	GQueue all;
	uint64_t made;
} tree;

/* The kernel keeps nodes that are in use or have children. They move to the back of the list. */
static void prune_oldest(void)
{
	static bool unsupported;
	uint64_t ids[CACHE_PRUNE_MAX];

	for (size_t i = 0; !unsupported && i < G_N_ELEMENTS(ids); i++) {
		GList *link = g_queue_pop_head_link(&tree.all);

		ids[i] = node_id(link->data);
		g_queue_push_tail_link(&tree.all, link);
	}
	unsupported = unsupported || !cache_prune(ids, G_N_ELEMENTS(ids));
}

static Node *allocate(const NodeType *type, mode_t mode)
{
	Node *node = g_new(Node, 1);

	*node = (Node){
		.type = type,
		.link.data = node,
		.inode = FIRST_INODE + tree.made++,
		.mode = mode,
		.time_unix_us = g_get_real_time(),
	};
	g_queue_push_tail_link(&tree.all, &node->link);
	if (tree.all.length > NODES_MAX && tree.made % (CACHE_PRUNE_MAX / 4) == 0)
		prune_oldest();
	return node;
}

Node *node_new_root(const NodeType *type, mode_t mode, uid_t uid)
{
	tree.root = node_ref(allocate(type, mode));
	tree.root->uid = uid;
	tree.root->gid = getegid();
	return tree.root;
}

Node *node_new(Node *parent, const char *name, const NodeType *type, mode_t mode)
{
	Node *node = allocate(type, mode);

	node->parent = node_ref(parent);
	node->name = g_strdup(name);
	node->entry = parent->entry ? run_entry_ref(parent->entry) : NULL;
	node->uid = parent->uid;
	node->gid = parent->gid;
	if (!parent->children)
		parent->children = g_hash_table_new(g_str_hash, g_str_equal);
	g_hash_table_replace(parent->children, node->name, node);
	return node;
}

Node *node_child(const Node *parent, const char *name, const NodeType *type)
{
	Node *child = parent->children ? g_hash_table_lookup(parent->children, name) : NULL;

	return child && child->type == type ? child : NULL;
}

Node *node_ensure(Node *parent, const char *name, const NodeType *type, mode_t mode)
{
	Node *child = node_child(parent, name, type);

	return child ? child : node_new(parent, name, type, mode);
}

Node *node_ref(Node *node)
{
	node->references++;
	return node;
}

static void node_free(Node *node)
{
	if (node_child(node->parent, node->name, node->type) == node)
		g_hash_table_remove(node->parent->children, node->name);
	if (node->type->clear)
		node->type->clear(node);
	g_queue_unlink(&tree.all, &node->link);
	g_clear_pointer(&node->children, g_hash_table_unref);
	run_entry_unref(node->entry);
	g_free(node->name);
	g_free(node);
}

void node_unref(Node *node, uint64_t count)
{
	while (node != tree.root) {
		Node *parent = node->parent;

		node->references -= count;
		if (node->references > 0)
			return;
		node_free(node);
		node = parent;
		count = 1;
	}
}

int node_stat(Call *call, Node *node, Attributes *attributes)
{
	struct stat *st = &attributes->st;

	*attributes = (Attributes){ 0 };
	st->st_ino = node->inode;
	st->st_mode = node->mode;
	st->st_nlink = 1;
	st->st_uid = node->uid;
	st->st_gid = node->gid;
	st->st_mtim.tv_sec = node->time_unix_us / G_USEC_PER_SEC;
	st->st_mtim.tv_nsec = node->time_unix_us % G_USEC_PER_SEC * 1000;

	int result = node->type->stat ? node->type->stat(call, node, attributes) : 0;
	st->st_atim = st->st_ctim = st->st_mtim;
	/* With fewer blocks than its size needs, archivers would take the file for sparse. */
	st->st_blocks = st->st_size / 512 + (st->st_size % 512 != 0);
	return result;
}

struct fuse_entry_param node_entry(const Node *node, const Attributes *attributes)
{
	return (struct fuse_entry_param){
		.ino = node_id(node),
		.generation = node->inode,
		.attr = attributes->st,
		.attr_timeout = attributes->seconds,
		.entry_timeout = attributes->name_seconds,
	};
}

Node *node_of_id(fuse_ino_t id)
{
	return id == FUSE_ROOT_ID ? tree.root : (Node *)(uintptr_t)id;
}

fuse_ino_t node_id(const Node *node)
{
	return node == tree.root ? FUSE_ROOT_ID : (uintptr_t)node;
}

char *node_path(const Node *top, const Node *node, const char *name)
{
	GString *path = g_string_new(name);

	for (; node != top; node = node->parent) {
		if (path->len > 0)
			g_string_prepend_c(path, '/');
		g_string_prepend(path, node->name);
	}
	return g_string_free(path, FALSE);
}
