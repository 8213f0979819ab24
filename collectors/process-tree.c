#include "collectors/process-tree.h"

#include "util/clock.h"
#include "util/proc.h"

/* A pid that has been given out again between two refreshes goes unnoticed for this long. */
#define TRUSTED_NS (3 * NS_PER_S)

struct process_tree {
	/* By pid: the parent's pid, and an array of the children's. */
	GHashTable *parents, *children;
	uint64_t read_all_ns;
};

ProcessTree *process_tree_new(void)
{
	ProcessTree *tree = g_new0(ProcessTree, 1);

	tree->parents = g_hash_table_new(NULL, NULL);
	tree->children = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	return tree;
}

void process_tree_free(ProcessTree *tree)
{
	g_hash_table_unref(tree->parents);
	g_hash_table_unref(tree->children);
	g_free(tree);
}

static void add_child(ProcessTree *tree, pid_t parent, pid_t child)
{
	GArray *children = g_hash_table_lookup(tree->children, GINT_TO_POINTER(parent));

	if (!children) {
		children = g_array_new(FALSE, FALSE, sizeof(pid_t));
		g_hash_table_insert(tree->children, GINT_TO_POINTER(parent), children);
	}
	g_array_append_val(children, child);
	g_hash_table_insert(tree->parents, GINT_TO_POINTER(child), GINT_TO_POINTER(parent));
}

void process_tree_refresh(ProcessTree *tree)
{
	g_autoptr(GArray) pids = proc_list_processes();
	g_autoptr(GHashTable) before = g_steal_pointer(&tree->parents);
	g_autoptr(GHashTable) alive = g_hash_table_new(NULL, NULL);

	if (clock_now_ns() - tree->read_all_ns > TRUSTED_NS) {
		g_hash_table_remove_all(before);
		tree->read_all_ns = clock_now_ns();
	}
	tree->parents = g_hash_table_new(NULL, NULL);
	g_hash_table_remove_all(tree->children);
	for (unsigned i = 0; i < pids->len; i++)
		g_hash_table_add(alive, GINT_TO_POINTER(g_array_index(pids, pid_t, i)));
	for (unsigned i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		void *parent = g_hash_table_lookup(before, GINT_TO_POINTER(pid));
		ProcStat stat;

		/* A process gets another parent only when its own has gone. */
		if (parent && g_hash_table_contains(alive, parent))
			add_child(tree, GPOINTER_TO_INT(parent), pid);
		else if (proc_read_stat(pid, pid, &stat))
			add_child(tree, stat.parent, pid);
	}
}

const GArray *process_tree_children(const ProcessTree *tree, pid_t parent)
{
	return g_hash_table_lookup(tree->children, GINT_TO_POINTER(parent));
}
