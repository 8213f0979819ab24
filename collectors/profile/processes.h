/* The processes and threads being sampled, as of the record that is being read. */
#pragma once
#include <linux/perf_event.h>

#include "collectors/profile/jit.h"
#include "collectors/profile/mappings.h"

typedef struct processes Processes;

typedef struct {
	SampledProgram program;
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
	/* From a tid to its SampledTask. */
	GHashTable *tasks;

	/* Set by the profiler. An exec resets the selection and the Jit, and keeps the tally. */
	enum {
		SELECTION_PENDING,
		SELECTION_WANTED,
		SELECTION_UNWANTED
	} selection;
	ProcessTally *tally;
	Jit *jit;
} SampledProcess;

typedef struct {
	SampledProcess *process;
	char name[16];
	/* Set by the profiler. A new name resets the frame. */
	const Frame *frame;
	bool wanted;
	/* For each CPU, the one event whose samples of this thread count. */
	uint64_t *source_of_ring;
} SampledTask;

/* Brings the name and the command line in its tally up to date. */
void process_describe(SampledProcess *process);

/* Borrows @jits. @launcher may be 0. */
Processes *processes_new(pid_t launcher, Jits *jits);
void processes_free(Processes *processes);
/* Takes in a process that was already running, from /proc, unless it is known. */
void processes_adopt(Processes *processes, pid_t pid);
/* Or NULL. */
SampledProcess *processes_find(const Processes *processes, pid_t pid);
void processes_apply(Processes *processes, const struct perf_event_header *record,
		     uint64_t time_ns);
/* NULL for the launcher, and for a thread of a process that is not known and has gone. */
SampledTask *processes_task(Processes *processes, pid_t pid, pid_t tid);
/* Forgets them all, as the profile ends. */
void processes_end_all(Processes *processes, JitEnd how);
