/* The processes and threads being sampled, as of the record that is being read. */
#pragma once
#include <linux/perf_event.h>

#include "collectors/profile/jit.h"
#include "collectors/profile/mappings.h"

typedef struct processes Processes;

typedef struct {
	Program program;
	/* The command line; the program's path if it ended before that could be read; or NULL. */
	char *command;
	enum {
		COMMAND_READ,
		COMMAND_INHERITED,
		COMMAND_GUESSED
	} command_origin;
	/* When it was forked or attached. */
	uint64_t began_ns;
	/* A child of the launcher that has not become the command yet. */
	bool launching;
	/* It, and all that it starts, are known to be sampled already. */
	bool followed;
	GArray *mappings;
	/* From a tid to its Task. */
	GHashTable *tasks;

	/* The sampling's own. All three are reset by an exec, but for the tally. */
	enum {
		VERDICT_OPEN,
		VERDICT_WANTED,
		VERDICT_UNWANTED
	} verdict;
	Tally *tally;
	Jit *jit;
} Process;

typedef struct {
	Process *process;
	char name[16];
	/* The sampling's own. The frame is reset with each new name. */
	const Frame *frame;
	bool wanted;
	uint64_t *source_of_ring;
} Task;

/* Brings the name and the command line in its tally up to date. */
void process_describe(Process *process);

/* Borrows @jits. @launcher may be 0. */
Processes *processes_new(pid_t launcher, Jits *jits);
void processes_free(Processes *processes);
/* Takes in a process that was already running, from /proc, unless it is known. */
void processes_adopt(Processes *processes, pid_t pid);
/* Or NULL. */
Process *processes_find(const Processes *processes, pid_t pid);
void processes_apply(Processes *processes, const struct perf_event_header *record,
		     uint64_t time_ns);
/* NULL for the launcher, and for a thread of a process that is not known and has gone. */
Task *processes_task(Processes *processes, pid_t pid, pid_t tid);
/* Forgets them all, as the profile ends. */
void processes_end_all(Processes *processes, JitEnd how);
