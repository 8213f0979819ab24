/*
 * The mount's tree. A node is a file or directory that the kernel has looked up, and its address
 * is its FUSE id. The kernel enforces the modes and owners that nodes give, also on what it caches.
 */
#pragma once
#include <fuse_lowlevel.h>

#include "fs/jobs/state.h"
#include "fs/jobs/waiters.h"

/* How long the kernel may cache what changes only behind the daemon's back. */
#define CACHE_SECONDS 10.0

typedef struct node Node;
typedef struct call Call;

/* One request of the kernel's. */
struct call {
	fuse_req_t req;
	DaemonState *daemon;
	Node *node;
	/* Of the thread that asks. */
	uid_t uid;
	gid_t gid;
	pid_t pid;
	uint64_t arrived_ns;
	/* The name to look up or remove, or the bytes to write. Followed by a NUL if it is a name.
	 */
	const char *data;
	size_t size;
	off_t offset;
	struct fuse_file_info file;
	/* What the store has for a node that is being looked up, which saves a second look. */
	const Node *seen_node;
	struct stat seen;

	int (*serve)(Call *call);
	/* For the node's own use, to remember across a wait that it has set something going. */
	bool begun;
	bool interruptible, copied;
	Waiter waiter;
};

/* What an operation returns instead of 0 or an errno when it has called call_wait(). */
#define CALL_WAITS (-1)

/* Serves @call again from the start once @waiters are woken. Returns CALL_WAITS. */
int call_wait(Call *call, Waiters *waiters);
/* Runs its `serve`, which replies if it returns 0, and replies to any errno. */
void call_serve(Call *call);
/* Replies to a read with what @size bytes hold from its offset on. Returns 0. */
int call_reply_part(Call *call, const char *bytes, size_t size);

typedef struct {
	struct stat st;
	/* How long the kernel may cache the attributes, and the name. */
	double seconds, name_seconds;
} Attributes;

/* The reply to a request for a directory's names. */
typedef struct listing Listing;

/* A kind of node. Each operation is optional, and returns 0, an errno or CALL_WAITS. */
typedef struct {
	/* A new @child has no references yet. */
	int (*lookup)(Call *call, Node **child);
	/* Amends what the node's own fields give. It may wait only if @node is the call's. */
	int (*stat)(Call *call, Node *node, Attributes *attributes);
	int (*list)(Call *call, Listing *listing);
	int (*remove)(Call *call, bool is_dir);
	/* The caller frees @target. */
	int (*readlink)(Call *call, char **target);
	/* Sets up the call's `file`. Directories are opened too. */
	int (*open)(Call *call);
	/* Of these, only `read` replies itself. */
	int (*read)(Call *call);
	int (*write)(Call *call);
	int (*flush)(Call *call);
	/* Whether a read would not block. Takes @handle, which may be NULL. */
	bool (*poll)(Call *call, struct fuse_pollhandle *handle);
	void (*release)(Call *call);
	/* Releases `data`. */
	void (*clear)(Node *node);
} NodeType;

struct node {
	const NodeType *type;
	Node *parent;
	char *name;
	/* Name to Node: the latest of each name. NULL until there is one. */
	GHashTable *children;
	/* The kernel's lookups, and one for each node that has this as its parent. */
	uint64_t references;
	GList link;

	/* The run that it is in, or NULL. */
	RunEntry *entry;
	ino_t inode;
	mode_t mode;
	uid_t uid;
	gid_t gid;
	/* Whether it has ever been open. */
	bool opened;
	int64_t time_unix_us;
	void *data;
};

Node *node_new_root(const NodeType *type, mode_t mode, uid_t uid);
/* Takes the place of any other of that name, which lives on unnamed. Inherits owner and entry. */
Node *node_new(Node *parent, const char *name, const NodeType *type, mode_t mode);
/* The one that has that name now, if it is of @type. Else NULL. */
Node *node_child(const Node *parent, const char *name, const NodeType *type);
/* That one, or else a new one. */
Node *node_ensure(Node *parent, const char *name, const NodeType *type, mode_t mode);
Node *node_ref(Node *node);
void node_unref(Node *node, uint64_t count);

int node_stat(Call *call, Node *node, Attributes *attributes);
/* What tells the kernel of @node. The kernel counts each of these as a reference. */
struct fuse_entry_param node_entry(const Node *node, const Attributes *attributes);

Node *node_of_id(fuse_ino_t id);
fuse_ino_t node_id(const Node *node);
/* The path from below @top down to @node, and then to @name unless that is NULL. */
char *node_path(const Node *top, const Node *node, const char *name);

/* What an open handle's `fh` points to. */
static inline void *call_handle(const Call *call)
{
	return (void *)(uintptr_t)call->file.fh;
}
