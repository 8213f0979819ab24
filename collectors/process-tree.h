/* Which process is whose child, kept up to date without reading all of /proc each time. */
#pragma once
#include <glib.h>
#include <sys/types.h>

typedef struct process_tree ProcessTree;

ProcessTree *process_tree_new(void);
void process_tree_free(ProcessTree *tree);
void process_tree_refresh(ProcessTree *tree);
/* Of pid_t, or NULL if there are none. Valid until the next refresh. */
const GArray *process_tree_children(const ProcessTree *tree, pid_t parent);
