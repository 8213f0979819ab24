/* Telling the kernel about its cache. None of it takes a lock that a waiting request could hold. */
#pragma once
#include <fuse_lowlevel.h>
#include <stdbool.h>

#define CACHE_PRUNE_MAX 512

void cache_attach(struct fuse_session *session);
/* Makes the kernel ask for the node's attributes again. */
void cache_expire_attributes(fuse_ino_t id);
/* Puts a file into the page cache, which saves two requests. It must never have been open. */
void cache_fill(fuse_ino_t id, const char *bytes, size_t size);
/* Makes the kernel forget those of the nodes that are not in use. False before Linux 6.18. */
bool cache_prune(const uint64_t *ids, uint32_t count);
