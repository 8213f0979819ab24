/* Directories are listed without state: each name has an offset from which the rest follows. */
#pragma once
#include "fs/fuse/node.h"

/* @with_nodes if the kernel takes nodes along with the names, which saves it their lookups. */
Listing *listing_new(const Call *call, bool with_nodes);
bool listing_takes_nodes(const Listing *listing);
void listing_free(Listing *listing);
void listing_reply(Listing *listing);

/*
 * For a directory that has an order of its own. The names after listing_position(), which is 0 at
 * the start, are added until this returns false. @position is above 0.
 */
bool listing_add_next(Listing *listing, const char *name, mode_t type, off_t position);
/* The same with the node that @lookup has found, if it takes nodes. */
bool listing_add_node(Listing *listing, Call *lookup, Node *node, off_t position);
off_t listing_position(const Listing *listing);
/* For any other: all its names are added, in any order, and may repeat. */
void listing_add(Listing *listing, const char *name, mode_t type);
/* The same, as a FileMapVisitor. */
void listing_add_mapped(void *listing, const char *name, bool is_dir);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)
