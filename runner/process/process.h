/* One command, with all its descendants, started through a launcher. */
#pragma once
#include "runner/process/launcher-client.h"
#include "runner/process/output.h"
#include "runner/spec/settings.h"

/* The code of an error whose cause lay outside the run, and has passed: a second try may do. */
#define EDISTURBED EINTR

typedef struct process Process;

/* Needed only while the process is made, except for @reader_data. */
typedef struct {
	const char *command;
	/* As in "the command" or "[load x]". NULL for a hook, which bears on no measurement, so
	 * that it may pause, and runs on whatever is left of its CPUs. */
	const char *subject;
	Shell shell;
	/* @input is NULL for /dev/null. */
	const char *dir, *input;
	char **env;
	mode_t umask;
	/* @memory_nodes may be NULL. */
	const CpuList *cpus, *memory_nodes;
	/* The directory of the cgroup that it starts in. NULL for that of the launcher. */
	const char *cgroup;

	/* Of each stream. With 0 and no @reader, both go to /dev/null. */
	uint64_t keep_bytes;
	/* In place of that: both go to perfmnt's own; standard output goes to this file. */
	bool inherits_output;
	const char *output_file;
	/* A file that also gets its standard output, up to @copy_bytes; unused if those are 0. */
	int copy_fd;
	uint64_t copy_bytes;
	/* Sees both streams. May be NULL. */
	OutputLines *reader;
	/* If set as well, it sees standard output in place of @reader. */
	OutputLines *stdout_reader;
	void *reader_data;

	/* 0 for none. */
	uint64_t timeout_ns;
	int stop_signal;
	uint64_t stop_timeout_ns;
	/* Whether process_report() is to have the pid and the start before the end. */
	bool report_start;
	/* Whether it is to have the clocks of the first thread. */
	bool report_clocks;
	/* Whether the launcher is to stay awake afterwards, as another command follows at once. */
	bool stay_awake;
	/* What outlives the command is left to the launcher's end, instead of being stopped. */
	bool keep_leftovers;
	/* It may exit with 0 and go on in the background, as a process for process_follow(). */
	bool detaches;
} ProcessOptions;

/* @launcher is idle, and outlives the result. NULL if the program or the input is missing. */
Process *process_start(Launcher *launcher, const ProcessOptions *options, GError **error);
/* The same in two steps, of which the first does all the slow work. */
Process *process_new(const ProcessOptions *options, GError **error);
bool process_launch(Process *process, Launcher *launcher, GError **error);
/* Kills it if it still runs, and waits for that. Accepts NULL. */
void process_free(Process *process);

/* Whether it has gone with all its descendants, and its output has been read to the end. */
bool process_has_ended(const Process *process);
/* All zeros until the launcher has told of the start or the end. Borrowed. */
const LaunchReport *process_report(const Process *process);
/* The absolute path of what was executed. Borrowed. */
const char *process_program(const Process *process);
/* From now on @pid is the command. Fails unless that is a live process of its tree. */
bool process_follow(Process *process, pid_t pid, GError **error);
/* Fails if that process has exited, which the launcher sees only if it is its parent. */
bool process_check_followed(const Process *process, GError **error);
/* Sends the stop signal to the whole tree, and SIGKILL after the stop timeout. Does not wait. */
void process_stop(Process *process);
void process_kill(Process *process);

/* As a shell gives it; -1 if it never ran or has not ended. */
int process_exit_code(const Process *process);
/* Whether it ran, within its timeout, and ended with one of @ok_exit (NULL: with 0). */
bool process_succeeded(const Process *process, const CpuList *ok_exit);
/*
 * How it ended, to follow a subject, with its last words: `exited with status 1: no such table`,
 * `was killed by SIGSEGV`, `could not be started: ...`. The caller owns the result.
 */
char *process_describe_end(const Process *process);
/* EDISTURBED if its CPUs have changed since it was started. */
bool process_check_cpus(const Process *process, GError **error);
/* Warns if perfmnt was not permitted to signal some process of its tree. */
void process_warn_of_refusal(const Process *process, Warnings *warnings, unsigned iteration);

/* NULL if they go to /dev/null. Borrowed. */
Output *process_stdout(const Process *process);
Output *process_stderr(const Process *process);
/* output_save() for both, as PREFIXstdout and PREFIXstderr. */
bool process_save_output(Process *process, int dir_fd, const char *prefix, GError **error);
/* False if those files could not be written in full. Accepts NULL. */
bool process_check_output(const Process *process, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Process, process_free)
