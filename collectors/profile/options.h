/* What to profile. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/cpu-list.h"

/* Not an event to sample: see collectors/waits/off-cpu.h. */
#define EVENT_OFF_CPU "off-cpu"
/* Events of a JVM's flight recorder. */
#define EVENT_ALLOC "alloc"
#define EVENT_LOCK "lock"

/* Whatever is a pointer may be NULL. */
typedef struct {
	/* Its descendants are profiled. With 0, only what profiler_attach() is given. */
	pid_t launcher;
	/* The sampling goes on until the command has ended, so it covers all of its CPU time. */
	bool whole_life;
	/* Where most samples are expected. All other CPUs are sampled too. */
	CpuList cpus;
	/* By default cycles, or else cpu-clock. @period, if it is not 0, overrides @frequency. */
	const char *event;
	uint64_t frequency, period;
	bool dwarf;
	/* How much of the stack that copies. 0 for UNWIND_STACK_BYTES. */
	unsigned stack_bytes;
	/* Also records each time that a thread comes to a CPU or leaves it. */
	bool switches;
	/* Takes no samples, and only keeps track of processes and their code. */
	bool changes_only;

	/* On thread names, and on command lines. */
	GRegex *threads, *process, *label;
	/* Of each process's matching threads, only the one with the most samples. */
	bool busiest_thread;

	/* The delay counts from profiler_open_window(), not from the start of each process. */
	bool windowed;
	/* A duration of 0 has no end. */
	uint64_t delay_ns, duration_ns;

	/* Has @pid's perf map written, in place of asking HotSpot. Called from any thread. */
	bool (*write_map)(void *data, pid_t pid);
	void *write_map_data;
} ProfileOptions;
