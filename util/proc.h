/* What /proc says about processes. Any of them may vanish at any moment: that is no error. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
	char name[64];
	char state;
	pid_t parent;
	unsigned threads;
	int cpu;
	uint64_t user_ns, system_ns;
	/* Of the children that it has waited for. */
	uint64_t children_user_ns, children_system_ns;
	/* Clock ticks after boot. With the pid, this names one process for good. */
	uint64_t start_ticks;
} ProcStat;

bool proc_parse_stat(const char *text, ProcStat *stat);
/* Of the whole process if @tid is 0. */
bool proc_read_stat(pid_t pid, pid_t tid, ProcStat *stat);
/* The time that a thread ran, and that it waited for a CPU. Not every kernel keeps these. */
bool proc_read_schedstat(pid_t pid, pid_t tid, uint64_t *running_ns, uint64_t *waiting_ns);
/* The value on the line "@key:" of a status file's @text, up to the newline. Or NULL. */
char *proc_status_field(const char *text, const char *key);
/*
 * The id under which /proc shows the memory, the root and the command line of @pid. That is @pid,
 * unless its main thread has exited while others live on.
 */
pid_t proc_live_thread(pid_t pid);
/* Arguments joined by spaces. NULL for a kernel thread, a zombie or a process that has gone. */
char *proc_command_line(pid_t pid);

/* Each gives a new array of pid_t, which may be empty. */
GArray *proc_list_processes(void);
GArray *proc_list_threads(pid_t pid);
/* Parents come before their children; @pid itself is left out. */
GArray *proc_list_descendants(pid_t pid);
bool proc_list_has(const GArray *pids, pid_t pid);

/* For listing descendants often: it remembers each process's parent, and so reads less of /proc. */
typedef struct process_tree ProcessTree;

ProcessTree *process_tree_new(void);
void process_tree_free(ProcessTree *tree);
/* Appends the descendants of @pids to them, less @except, which may be NULL, and what is below. */
void process_tree_add_descendants(ProcessTree *tree, GArray *pids, const GArray *except);
