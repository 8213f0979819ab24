#include <unistd.h>

#include "collectors/collector.h"
#include "collectors/tenancy/ledger.h"
#include "util/clock.h"
#include "util/proc.h"

bool scene_has_root(const Scene *scene, pid_t pid)
{
	for (unsigned i = 0; i < scene->roots->len; i++)
		if (g_array_index(scene->roots, pid_t, i) == pid)
			return true;
	return false;
}

/* Appends the descendants of those in @tree, stopping at the scene's roots and at perfmnt. */
static void add_descendants(const Scene *scene, GArray *tree)
{
	pid_t self = getpid();

	family_refresh(scene->family);
	for (unsigned done = 0; done < tree->len; done++) {
		const GArray *children =
			family_children(scene->family, g_array_index(tree, pid_t, done));

		for (unsigned i = 0; children && i < children->len; i++) {
			pid_t child = g_array_index(children, pid_t, i);

			if (child != self && !scene_has_root(scene, child))
				g_array_append_val(tree, child);
		}
	}
}

GArray *scene_list_processes(const Scene *scene)
{
	if (ledger_is_whole(scene->ledger))
		return ledger_list_processes(scene->ledger);
	if (scene->launcher)
		return g_array_remove_index(scene_list_new_tree(scene, scene->launcher), 0);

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

void scene_warn_of_denied(const Scene *scene, pid_t pid)
{
	warnings_add(scene->warnings, "attach-denied", 0,
		     "process %d is left out: it is not this user's to watch", pid);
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

uint64_t scene_own_cpu_ns(const Scene *scene)
{
	return scene->shares_cpus ? clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) : 0;
}
