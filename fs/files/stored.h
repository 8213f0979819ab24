/* A run's regular files in the store. No descriptor is kept, so readers cannot use them up. */
#pragma once
#include "fs/fuse/node.h"

/* The most stored names that one request goes through, since all other requests wait for it. */
#define NAMES_AT_ONCE_MAX 16384

/* Like a NodeType's lookup, for the file that @st describes. */
int stored_file_lookup(Call *call, const struct stat *st, Node **child);
/* The top directory of the run that @node is in. */
const Node *stored_top(const Node *node);
/* The path in the store of @node, which is in a run, or of @name in it. The caller frees it. */
char *stored_path(const Node *node, const char *name);
/* Whether a file of that name at the top of a run is shown. */
bool stored_top_name_is_shown(const char *name);
