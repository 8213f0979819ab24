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

char *proc_command_line(pid_t pid)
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

/* Goes by every process's parent, because not all kernels have the "children" files. */
GArray *proc_list_descendants(pid_t pid)
{
	g_autoptr(GArray) all = proc_list_processes();
	g_autofree pid_t *parents = g_new0(pid_t, all->len + 1);
	GArray *found = g_array_new(FALSE, FALSE, sizeof(pid_t));

	for (unsigned i = 0; i < all->len; i++) {
		pid_t id = g_array_index(all, pid_t, i);
		ProcStat stat;

		/* A thread's stat file is cheap; a process's adds up all of its threads. */
		parents[i] = id != pid && proc_read_stat(id, id, &stat) ? stat.parent : -1;
	}
	for (unsigned done = 0;; pid = g_array_index(found, pid_t, done++)) {
		for (unsigned i = 0; i < all->len; i++) {
			if (parents[i] == pid) {
				g_array_append_val(found, g_array_index(all, pid_t, i));
				parents[i] = -1;
			}
		}
		if (done == found->len)
			return found;
	}
}
