/* `rm -r` of a run, one name at a time. */
#pragma once
#include "fs/fuse/node.h"

/* Removes @path, which is @entry's directory or in it, from the store. 0 or an errno. */
int removal_remove(const Call *call, RunEntry *entry, const char *path, bool is_dir);
