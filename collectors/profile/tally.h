/* The samples of one process. It outlives the process. */
#pragma once
#include "collectors/profile/program.h"
#include "results/flame/stack-tree.h"

typedef struct {
	pid_t pid;
	/* Of its files: the pid, or "PID-2" for the second process that had that pid. */
	char *stem;
	/* Of the latest program that was sampled. Until an exec, they are the parent's. */
	char *command, *name;
	bool borrows_command;
	Runtime runtime;
	/* With `busiest_thread`, a frame for each thread comes before the thread's name. */
	StackTree *stacks;
	/* All that were taken, those whose stack is too deep, and those whose stack ends early. */
	uint64_t samples, truncated, broken;
} ProcessTally;

/* Takes @stem. */
ProcessTally *tally_new(pid_t pid, char *stem);
void tally_free(ProcessTally *tally);
/* Replaces its stacks by those below @from, one of their nodes. @rename may be NULL. */
void tally_rebuild(ProcessTally *tally, const StackNode *from, FrameRename *rename, void *data);
