#include "util/proc.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/io.h"

bool proc_parse_stat(const char *text, ProcStat *stat)
{
	/* The name may hold spaces and parentheses. */
	const char *open = strchr(text, '('), *close = strrchr(text, ')');
	uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
	/* Numbered as in proc(5). */
	uint64_t field[40];

	if (!open || !close || close < open || close[1] != ' ' || !close[2])
		return false;

	const char *next = close + 3;
	for (size_t i = 4; i < G_N_ELEMENTS(field); i++) {
		char *end;

		field[i] = strtoull(next, &end, 10);
		if (end == next)
			return false;
		next = end;
	}
	*stat = (ProcStat){
		.state = close[2],
		.parent = (pid_t)field[4],
		.user_ns = field[14] * tick_ns,
		.system_ns = field[15] * tick_ns,
		.children_user_ns = field[16] * tick_ns,
		.children_system_ns = field[17] * tick_ns,
		.threads = (unsigned)field[20],
		.start_ticks = field[22],
		.cpu = (int)field[39],
	};
	g_strlcpy(stat->name, open + 1, MIN((size_t)(close - open), sizeof(stat->name)));
	return true;
}

bool proc_read_stat(pid_t pid, pid_t tid, ProcStat *stat)
{
	g_autofree char *text = tid ? io_read_value("/proc/%d/task/%d/stat", pid, tid)
				    : io_read_value("/proc/%d/stat", pid);

	return text && proc_parse_stat(text, stat);
}

bool proc_read_schedstat(pid_t pid, pid_t tid, uint64_t *running_ns, uint64_t *waiting_ns)
{
	g_autofree char *text = io_read_value("/proc/%d/task/%d/schedstat", pid, tid);
	char *rest;

	if (!text)
		return false;
	*running_ns = g_ascii_strtoull(text, &rest, 10);
	*waiting_ns = g_ascii_strtoull(rest, NULL, 10);
	return true;
}

char *proc_status_field(const char *text, const char *key)
{
	size_t length = strlen(key);

	for (const char *line = text; *line;) {
		const char *end = strchrnul(line, '\n');

		if (strncmp(line, key, length) == 0 && line[length] == ':')
			return g_strstrip(g_strndup(line + length + 1, end - line - length - 1));
		line = *end ? end + 1 : end;
	}
	return NULL;
}

pid_t proc_live_thread(pid_t pid)
{
	ProcStat stat;

	if (!proc_read_stat(pid, pid, &stat) || stat.state != 'Z' || stat.threads < 2)
		return pid;

	g_autoptr(GArray) tids = proc_list_threads(pid);
	return tids->len > 1 ? g_array_index(tids, pid_t, 1) : pid;
}

static char *read_command_line(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
	g_autoptr(GString) text = io_read_at(AT_FDCWD, path, 8 << 20, NULL);

	if (!text || text->len == 0)
		return NULL;
	for (size_t i = 0; i < text->len; i++)
		if (text->str[i] == '\0')
			text->str[i] = ' ';
	return g_strchomp(g_string_free(g_steal_pointer(&text), FALSE));
}

char *proc_command_line(pid_t pid)
{
	char *command = read_command_line(pid);

	return command ? command : read_command_line(proc_live_thread(pid));
}

static GArray *list_numbers(const char *path)
{
	GArray *ids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);

	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		pid_t id = (pid_t)strtol(name, NULL, 10);

		if (id > 0)
			g_array_append_val(ids, id);
	}
	return ids;
}

GArray *proc_list_processes(void)
{
	return list_numbers("/proc");
}

GArray *proc_list_threads(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);

	return list_numbers(path);
}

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

/* Goes by every process's parent, because not all kernels have the "children" files. */
static void refresh(ProcessTree *tree)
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

void process_tree_add_descendants(ProcessTree *tree, GArray *pids, const GArray *except)
{
	refresh(tree);
	for (unsigned done = 0; done < pids->len; done++) {
		const GArray *children = g_hash_table_lookup(
			tree->children, GINT_TO_POINTER(g_array_index(pids, pid_t, done)));

		for (unsigned i = 0; children && i < children->len; i++) {
			pid_t child = g_array_index(children, pid_t, i);

			/* A pid that was given out again during the reading can close a loop. */
			if (child != g_array_index(pids, pid_t, 0) &&
			    !(except && proc_list_has(except, child)))
				g_array_append_val(pids, child);
		}
	}
}

bool proc_list_has(const GArray *pids, pid_t pid)
{
	for (unsigned i = 0; i < pids->len; i++)
		if (g_array_index(pids, pid_t, i) == pid)
			return true;
	return false;
}

GArray *proc_list_descendants(pid_t pid)
{
	GArray *pids = g_array_append_val(g_array_new(FALSE, FALSE, sizeof(pid_t)), pid);
	ProcessTree *tree = process_tree_new();

	process_tree_add_descendants(tree, pids, NULL);
	process_tree_free(tree);
	return g_array_remove_index(pids, 0);
}
