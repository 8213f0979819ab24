/* What the BPF program that records waits and perfmnt both see. */
#pragma once
#include <linux/types.h>

#define WAIT_STACK_BYTES 16384
#define WAIT_REGISTERS 17
#define WAIT_SYSCALLS 512
/* These bits of a site's number are a hash of its nearest callers, which is never 0. */
#define WAIT_CALLERS_MASK 0x3ffU
/* The shortest time between two samples on a CPU. */
#define WAIT_PERIOD_MIN_NS 200000

/* What a thread waits for, as far as its system call tells. */
enum wait_reason {
	WAIT_OTHER,
	/* It was preempted, or has just been born. */
	WAIT_CPU,
	WAIT_DISK,
	WAIT_NETWORK,
	/* A listening socket, or a connection that one has accepted. */
	WAIT_CLIENT,
	WAIT_PIPE,
	WAIT_LOCK,
	WAIT_SLEEP,
	WAIT_CHILD,
	/* The rest occur only in the table of system calls. The first argument is a descriptor. */
	WAIT_FILE,
	/* The first two arguments are an array of struct pollfd and its length. */
	WAIT_POLL,
	WAIT_EXIT,
	WAIT_EXIT_GROUP,
};

enum wait_event_kind {
	/* A struct pause_event. */
	WAIT_EVENT_PAUSE,
	/* A struct stack_event: where a thread blocked, or where a sample found it. */
	WAIT_EVENT_STACK,
	WAIT_EVENT_SAMPLE,
	/* The rest are a struct life_event. */
	WAIT_EVENT_BORN,
	WAIT_EVENT_EXEC,
	/* It ended only itself; ended its process; or was ended by a signal or by another thread.
	 */
	WAIT_EVENT_EXITED,
	WAIT_EVENT_EXITED_ALL,
	WAIT_EVENT_KILLED,
	/* It is no longer watched, because the viewer may not see past a set-id exec. */
	WAIT_EVENT_HIDDEN,
};

struct wait_event {
	__u16 kind;
	/* With this header. A multiple of 8. */
	__u16 bytes;
	/* As at its birth, in perfmnt's pid namespace. */
	__s32 tid;
	__u64 time_ns;
};

/* A thread is back on a CPU. */
struct pause_event {
	struct wait_event head;
	/* When it left the CPU, and when it became runnable. */
	__u64 out_ns, ready_ns;
	/* How many pauses it has had before, so that a lost one is noticed. */
	__u32 sequence;
	/* Names the thread's latest WAIT_EVENT_STACK with the same number. 0 for none. */
	__u32 site;
	/* The watched thread that woke it, or 0. */
	__s32 waker;
	__u16 cpu;
	__u8 reason;
	/* Whether the CPU was idle before. */
	__u8 after_idle;
};

struct life_event {
	struct wait_event head;
	/* The creator is 0 if that is the launcher. */
	__s32 pid, creator;
	__u32 sequence, cpu;
	char name[16];
};

enum sample_mode {
	MODE_USER,
	MODE_SYSCALL,
	MODE_PAGE_FAULT,
	MODE_EXEC,
	MODE_EXIT,
	/* In the kernel for another or an unknown cause. */
	MODE_KERNEL,
	MODE_COUNT,
};

/* A thread's user-mode state. The rest of the event is its stack, from the stack pointer up. */
struct stack_event {
	struct wait_event head;
	__u32 site, mode;
	/* As unwind_stack() takes them. */
	__u64 registers[WAIT_REGISTERS];
};

/* The program's only constant, set before it is loaded. */
struct waits_setup {
	/* As in struct setup. */
	__u32 viewer;
	/* Between samples, and on average between copies of a blocked stack. 0 for no stacks. */
	__u32 period_ns;
	/* Where things are in the kernel's struct pt_regs, in 64-bit words. */
	__u8 syscall_word, argument_words[2], pc_word, sp_word, register_count;
	__u8 register_words[WAIT_REGISTERS];
	/* Of enum wait_reason, by system call. */
	__u8 reasons[WAIT_SYSCALLS];
};
