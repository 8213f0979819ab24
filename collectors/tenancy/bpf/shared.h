/* What the BPF program and perfmnt both see. */
#pragma once
#include <linux/types.h>

#define BPF_THREADS_MAX 65536
/* A tree is what one launcher starts, or what one run attaches to. */
#define BPF_TREES_MAX 16
#define BPF_COUNTERS_MAX 8
#define BPF_NO_COUNTER 0xffffffff

/* A watched thread. Ids are those of perfmnt's pid namespace, and every count is a total so far. */
struct thread {
	/* When it was born, or found running. With the tid, this names one thread for good. */
	__u64 watched_ns;
	/* Its CPU clock, and the kernel's count of its faults, when it was last credited. */
	__u64 clock_ns, kernel_faults;
	__u64 cpu_ns, switches, preempted_ns;
	/* The kernel's count of its waiting for a CPU: when it was first watched, and since. */
	__u64 run_delay_before_ns, runqueue_ns;
	/* When it was preempted, or 0. */
	__u64 preempted_since_ns;
	/* Of its current stay. */
	__u64 stay_start_ns, stay_end_ns;
	/* -1 before it has run. */
	__s32 cpu;
	__u32 moves;
	/* The last epoch in which it was credited. */
	__u32 epoch;
	/* The kernel's number for its latest exec that gained no rights. */
	__u32 exec_id;
	__u32 tree;
	__s32 pid, tid, creator;
	char name[16];
};

enum report_kind {
	/* It was started, or found running. */
	REPORT_WATCHED,
	/* It has run in this epoch. */
	REPORT_ACTIVE,
	REPORT_STAY_ENDED,
	REPORT_EXITED,
	/* It has executed a set-id program, at which the kernel drops its perf events. */
	REPORT_SET_ID,
	/* It is no longer watched, because the viewer may not see past that. */
	REPORT_HIDDEN,
	/* Not a watched thread: only pid, name, cpu, cpu_ns and stay_end_ns are set. */
	REPORT_OTHER_WORK,
};

struct report {
	__u64 kind;
	/* Its key in the `threads` map. That is a kernel address, which no user may learn. */
	__u64 key;
	struct thread thread;
};

/* A process from which a tree grows. */
struct root {
	/* A process that started later has only got the same pid. */
	__u64 added_ns;
	__u32 tree;
	enum {
		/* The viewer's right to it is still being checked. */
		ROOT_PENDING,
		/* Only what it starts is watched. */
		ROOT_LAUNCHER,
		ROOT_ATTACHED,
	} kind;
};

/* A counter's value, for how long it was due to count, and for how long it did. */
struct count {
	__u64 value, enabled_ns, running_ns;
};

/* What one tree has counted on one CPU. */
struct counts {
	struct count of[BPF_COUNTERS_MAX];
};

enum occupant {
	OCCUPANT_UNKNOWN,
	OCCUPANT_IDLE,
	OCCUPANT_WATCHED,
	OCCUPANT_OTHER,
};

/* A whole number of cache lines for each CPU. */
struct cpu_state {
	/* The addresses of the task that runs there, and of the CPU's idle task once it has run. */
	__u64 task, idle;
	__u64 since_ns, other_work_ns;
	/* Of the watched threads, since the counters were last read. */
	__u64 unread_ns, unread_faults;
	__u32 occupant;
	/* Set by perfmnt: whether a command is pinned there. */
	__u32 pinned;
	/* A bit for each counter that has stopped, as all do for good when their CPU goes offline.
	 */
	__u32 stopped;
	/* The CPU-wide counters as they were last read, plus one. 0 if that is not known. */
	__u64 last[BPF_COUNTERS_MAX];
} __attribute__((aligned(64)));

/* The program's only constant, set before it is loaded, so the kernel drops what is not used. */
struct setup {
	/* The uid of the user that it works for, who is shown nothing of others'. 0 for no limit.
	 */
	__u32 viewer;
	/* Whether there may be a ROOT_ATTACHED. */
	__u32 attaches;
	__u32 cpu_count;
	/* A power of two. */
	__u32 wake_bytes;
};

/* The program's only variable. */
struct control {
	/* perfmnt's pid namespace, which the program finds when it is first run. */
	__u64 pid_namespace;
	__u32 pid_level;
	__u32 epoch;
	/* How many counters there are, and which of them counts page faults. */
	__u32 counters, faults_counter;
	/* Reports that did not fit, threads that could not be watched, and unseen departures. */
	__u64 lost;
};
