/* Extra work around an iteration. Each addon is one file, and one row in addons.c. */
#pragma once
#include "collectors/waits/recorder.h"
#include "results/record/record.h"
#include "runner/spec/settings.h"

/* What an addon sees of an iteration. Valid from its start until its destroy. */
typedef struct {
	const Settings *settings;
	Iteration *it;
	Record *record;
	/* The run directory, and the absolute path of iterations/N/files, which exists. */
	int run_dir_fd;
	const char *files_path;
	/* Whether the iteration gets a directory. If not, @files_path is emptied afterwards. */
	bool keep;
	/* Turns true when the run is ending, and nobody will wait for this iteration. */
	const bool *cancelled;
	/* The command's environment. `start` may change it, as with g_environ_setenv(). */
	char **env;
	/*
	 * The idle launcher that will start the command and nothing else, and that ends with a
	 * profiled iteration. 0 when running processes are observed.
	 */
	pid_t launcher;
	/* The CPUs of all variants. */
	const CpuList *all_cpus;
	/* An addon may put a recorder here, which then lasts as long as the launcher. */
	WaitRecorder **recorder;
	/* The name of the variant that it is compared with, whose iteration came first. Or NULL. */
	const char *baseline;
	/*
	 * Runs a shell command as a hook, with PERFMNT_PID set to @pid, and iterates the default
	 * GMainContext until it has ended. A failure is a warning that names @key.
	 */
	bool (*run_hook)(void *hook_data, const char *key, const char *command, pid_t pid);
	void *hook_data;
} AddonContext;

/* Only `wanted`, `start` and `destroy` are required. Any error fails the iteration. */
typedef struct {
	const char *name;
	bool (*wanted)(const Settings *settings, IterationKind kind);
	/* After `prepare`, before the command starts. Private state, or NULL on error. */
	void *(*start)(AddonContext *context, GError **error);
	/* The command has started as @pid, or a running process and its tree have been attached. */
	void (*process)(void *state, pid_t pid);
	/* A server has become ready. */
	void (*ready)(void *state);
	/* The last pulse begins, or has ended. */
	void (*last_pulse)(void *state, bool begins);
	/* The server, or the attached processes, still live, and the measurement is over. */
	void (*stopping)(void *state);
	/* After the iteration, if it went well, and before `conclude`. May add metrics. */
	bool (*finish)(void *state, GError **error);
	void (*destroy)(void *state);
} Addon;

extern const Addon profile_addon, snapshot_addon, spikes_addon, why_addon;
