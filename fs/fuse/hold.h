/*
 * tar and cp look at a file several times, and spoil their copy if it changes in between. So for a
 * moment after its first look, a process goes on seeing what it saw.
 */
#pragma once
#include "fs/fuse/node.h"

typedef struct {
	/* With a reference. */
	Node *node;
	/* Of a file that grows in place. */
	off_t size;
	struct timespec modified;
} Hold;

/* What the caller holds of @name in @dir, or NULL. Borrowed until the next call. */
Hold *hold_find(const Call *call, const Node *dir, const char *name);
/* Replaces any hold of the caller's on that name. */
Hold *hold_add(const Call *call, Node *node);
