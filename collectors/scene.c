#include <unistd.h>

#include "collectors/collector.h"
#include "collectors/tenancy/ledger.h"
#include "util/proc.h"

static bool has_pid(const GArray *pids, pid_t pid)
{
	for (unsigned i = 0; i < pids->len; i++)
		if (g_array_index(pids, pid_t, i) == pid)
			return true;
	return false;
}

typedef struct {
	pid_t pid, parent;
} Kinship;

/* One pass over /proc, however many roots there are. */
static GArray *read_kinships(void)
{
	g_autoptr(GArray) pids = proc_list_processes();
	GArray *all = g_array_new(FALSE, FALSE, sizeof(Kinship));

	for (unsigned i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		ProcStat stat;

		if (proc_read_stat(pid, pid, &stat))
			g_array_append_val(all, ((Kinship){ pid, stat.parent }));
	}
	return all;
}

/* Appends the descendants of those in @tree, stopping at the scene's roots and at perfmnt. */
static void add_descendants(const Scene *scene, GArray *tree)
{
	g_autoptr(GArray) all = read_kinships();

	for (unsigned done = 0; done < tree->len; done++) {
		for (unsigned i = 0; i < all->len; i++) {
			Kinship *kin = &g_array_index(all, Kinship, i);

			if (kin->parent != g_array_index(tree, pid_t, done))
				continue;
			kin->parent = -1;
			if (kin->pid != getpid() && !has_pid(scene->roots, kin->pid))
				g_array_append_val(tree, kin->pid);
		}
	}
}

GArray *scene_list_processes(const Scene *scene)
{
	if (scene->ledger && scene->ledger->exact && !scene->ledger->lossy)
		return ledger_list_processes(scene->ledger);
	if (scene->launcher)
		return proc_list_descendants(scene->launcher);

	GArray *tree = g_array_copy(scene->roots);
	if (tree->len > 0)
		add_descendants(scene, tree);
	return tree;
}

GArray *scene_list_new_tree(const Scene *scene, pid_t pid)
{
	GArray *tree = g_array_new(FALSE, FALSE, sizeof(pid_t));

	g_array_append_val(tree, pid);
	add_descendants(scene, tree);
	return tree;
}

GArray *scene_list_new_threads(const Scene *scene, pid_t pid)
{
	g_autoptr(GArray) tree = scene_list_new_tree(scene, pid);
	GArray *threads = g_array_new(FALSE, FALSE, sizeof(ThreadId));

	for (unsigned i = 0; i < tree->len; i++) {
		ThreadId id = { .pid = g_array_index(tree, pid_t, i) };
		g_autoptr(GArray) tids = proc_list_threads(id.pid);

		for (unsigned j = 0; j < tids->len; j++) {
			id.tid = g_array_index(tids, pid_t, j);
			g_array_append_val(threads, id);
		}
	}
	return threads;
}

void scene_blame(const Scene *scene, pid_t pid, const char *name, uint64_t weight)
{
	Intruder suspect = { .pid = pid };

	g_strlcpy(suspect.name, name, sizeof(suspect.name));

	Intruder *intruder = g_hash_table_lookup(scene->intruders, suspect.name);
	if (!intruder) {
		intruder = g_memdup2(&suspect, sizeof(suspect));
		g_hash_table_insert(scene->intruders, intruder->name, intruder);
	}
	intruder->weight += weight;
}
