/* One program in one process, from its exec or fork on: what it takes to find its files later. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A process's root directory, held open so that its files can be read after it has exited. */
typedef struct {
	int fd;
} Root;

Root *root_of_host(void);
Root *root_ref(Root *root);
/* Accepts NULL. */
void root_unref(Root *root);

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
} SampledProgram;

/* Looks @program->pid up in /proc. If it has gone, what is known stays. */
void program_refresh(SampledProgram *program);
SampledProgram program_copy(const SampledProgram *program);
void program_clear(SampledProgram *program);
/* Tells its runtime by the @name of a binary that it has mapped. */
void program_detect_runtime(SampledProgram *program, const char *name);
/* The path of its perf map, in its own mount namespace. The caller owns the result. */
char *program_map_path(const SampledProgram *program);
/* Whether a file with that owner and time can be its own work, or that of a tool run for it. */
bool program_may_have_written(const SampledProgram *program, uid_t owner, int64_t modified_unix_ns);

/* Adds the options that make JVMs and Node keep frame pointers and write perf maps. Takes @env. */
char **program_prepare_environment(char **env);
/* Removes the perf map, and Node's log, that those options or a request have left. */
void program_remove_leftovers(const SampledProgram *program);
