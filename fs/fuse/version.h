/*
 * Files that the daemon holds in memory. A node's text never changes: a new text is a new node,
 * as if it had been renamed into place, so sizes are true and the kernel may cache everything.
 */
#pragma once
#include "fs/fuse/node.h"

/* What one user can make the daemon hold, by keeping old versions open. */
#define VERSION_BYTES_MAX (256 << 20)

/* Like a NodeType's lookup: the node for the call's name that has @size bytes at @bytes. */
int version_lookup(Call *call, const char *bytes, size_t size, Node **child);
/* The same, sharing @text. The caller holds it afterwards (see hold.h). */
int version_lookup_held(Call *call, GBytes *text, Node **child);
/* The version of the call's name that the caller holds, or NULL. */
Node *version_held(const Call *call);
/* If @node is a version, frees its text as soon as it is not open. */
void version_retire(Node *node);

/*
 * A file whose text is made only when its size or content is wanted. Unlike a lookup, that can
 * wait without the kernel holding a lock on the directory.
 */
typedef struct {
	/* Returns 0, an errno or CALL_WAITS. */
	int (*render)(Call *call, GString *out);
	/* It differs from user to user. */
	bool private;
	/* Optional, at a lookup: the text stays current for as long as this number is the same. */
	uint64_t (*inputs)(const Call *call);
} Rendered;

int version_lookup_rendered(Call *call, const Rendered *rendered, Node **child);
