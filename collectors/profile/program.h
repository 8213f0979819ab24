/* One program in one process, from its exec or fork on: what it takes to find its files later. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "collectors/profile/root.h"

typedef enum {
	RUNTIME_OTHER,
	RUNTIME_HOTSPOT,
	RUNTIME_OPENJ9,
	RUNTIME_NODE,
} Runtime;

typedef struct {
	/* The second is its number in its own namespace. */
	pid_t pid, own_pid;
	uid_t uid;
	Root *root;
	/* Its working directory, or NULL. */
	char *dir;
	int64_t started_unix_ns;
	Runtime runtime;
} Program;

/* Looks @program->pid up in /proc. If it has gone, what is known stays. */
void program_refresh(Program *program);
Program program_copy(const Program *program);
void program_clear(Program *program);
/* Tells its runtime by the @name of a binary that it has mapped. */
void program_notice_binary(Program *program, const char *name);
/* As it sees the path. The caller owns the result. */
char *program_map_path(const Program *program);
/* Whether a file with that owner and time can be its own work, or that of a tool run for it. */
bool program_may_have_written(const Program *program, uid_t owner, int64_t modified_unix_ns);

/* Adds the options that make JVMs and Node keep frame pointers and write perf maps. Takes @env. */
char **program_prepare_environment(char **env);
/* Removes the perf map, and Node's log, that those options or a request have left. */
void program_remove_leftovers(const Program *program);
