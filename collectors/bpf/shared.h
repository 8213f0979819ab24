/* What the BPF program and perfmnt both see. */
#pragma once
#include <linux/types.h>

#define BPF_THREADS_MAX 65536

/* A watched thread. Ids are those of perfmnt's pid namespace, and every count is a total so far. */
struct thread {
	/* Its CPU clock, and the kernel's count of its faults, when it was last credited. */
	__u64 clock_ns, kernel_faults;
	__u64 cpu_ns, switches, faults, preempted_ns;
	/* When it was preempted, or 0. */
	__u64 preempted_since_ns;
	/* Of its current stay. Before it has run, the start is its birth. */
	__u64 stay_start_ns, stay_end_ns;
	/* -1 before it has run. */
	__s32 cpu;
	__u32 moves;
	/* The last epoch in which it was credited. */
	__u32 epoch;
	__s32 pid, tid, creator;
	char name[16];
};

enum news {
	/* It was started, or found running. */
	NEWS_WATCHED,
	/* It has run for the first time in this epoch, so it is worth looking up. */
	NEWS_ACTIVE,
	NEWS_STAY_ENDED,
	NEWS_EXITED,
	/* Not a watched thread: only pid, name, cpu and cpu_ns are set. */
	NEWS_INTRUDER,
};

struct report {
	__u64 news;
	/* Its key in the `threads` map. */
	__u64 key;
	struct thread thread;
};

enum occupant {
	OCCUPANT_UNKNOWN,
	OCCUPANT_IDLE,
	OCCUPANT_WATCHED,
	OCCUPANT_OTHER,
};

/* One cache line for each CPU. */
struct seat {
	__u64 since_ns, faults, foreign_ns;
	__u32 occupant;
	/* Set by perfmnt: whether intruders matter here. */
	__u32 pinned;
	/* The addresses of the task that runs there, and of the CPU's idle task once it has run. */
	__u64 task, idle;
	__u64 padding[2];
};

/* Offsets in the running kernel's task_struct, and in its sched_entity and pid. */
struct layout {
	__u32 state, flags, entity, global_id, leader, ids, start_time, name;
	__u32 minor_faults, major_faults;
	__u32 entity_clock, ids_level, ids_numbers;
};

/* The program's only constant, set before it is loaded, so the kernel drops what is not used. */
struct setup {
	struct layout layout;
	/* Its children are watched. 0 if processes are attached instead. */
	__s32 launcher;
	/* A power of two. */
	__u64 wake_bytes;
};

/* The program's only variable. */
struct control {
	/* perfmnt's pid namespace, which the program finds when it is first run. */
	__u64 pid_namespace;
	__u32 pid_level;
	__u32 epoch;
	__u32 counts_faults;
	/* 0 between iterations. */
	__u64 begun_ns;
	/* Reports that did not fit, threads that could not be watched, and unseen departures. */
	__u64 lost;
};
