/*
 * Records what every thread of a launcher's commands does, one iteration at a time: with BPF, or
 * else with switch records. A thread of its own reads the events and names their stacks, and the
 * calls that wait for that keep iterating the default GMainContext.
 */
#pragma once
#include "collectors/waits/call-stacks.h"

typedef struct {
	pid_t launcher;
	/* Where its commands are pinned. */
	CpuList cpus;
	/* Between two samples on a CPU. */
	uint32_t period_ns;
	bool may_use_bpf;
	/* On thread names. NULL for those of the known runtimes. */
	GRegex *jit_threads, *gc_threads;
	/* As in ProfileOptions. May be NULL. */
	bool (*write_map)(void *data, pid_t pid);
	void *write_map_data;
} WaitOptions;

typedef struct wait_recorder WaitRecorder;

/* NULL with a clause if neither way is open to this user. @warnings gets a failure of BPF. */
WaitRecorder *wait_recorder_new(const WaitOptions *options, Warnings *warnings, GError **error);
/* Accepts NULL. */
void wait_recorder_free(WaitRecorder *recorder);
/* What it cannot tell, and what would let it, as a sentence. NULL if it lacks nothing. */
const char *wait_recorder_shortfall(const WaitRecorder *recorder);

/* Before a command starts. With @waits_for_window it keeps little until the window opens. */
void wait_recorder_begin(WaitRecorder *recorder, bool waits_for_window);
void wait_recorder_open_window(WaitRecorder *recorder);
/* While the processes still run: asks their runtimes for names. Later stacks have none. */
void wait_recorder_name_code(WaitRecorder *recorder);
/* After the command has ended. The result, and the stacks, are borrowed until the drop. */
const Timeline *wait_recorder_end(WaitRecorder *recorder);
const CallStacks *wait_recorder_stacks(const WaitRecorder *recorder);
/* The command line of the process @pid, if it was seen. Borrowed in the same way. */
const char *wait_recorder_command(const WaitRecorder *recorder, pid_t pid);
/* Follows every begin, and may come before the end. */
void wait_recorder_drop(WaitRecorder *recorder);
