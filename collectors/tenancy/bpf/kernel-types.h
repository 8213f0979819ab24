/* The members of the kernel's types that the program reads. libbpf finds their offsets (CO-RE). */
#pragma once

#define TASK_DEAD 0x80
#define PF_EXITING 0x4
#define BINPRM_FLAGS_ENFORCE_NONDUMP 0x1

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

/* A thread's id in one pid namespace. */
struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[];
};

typedef struct {
	unsigned int val;
} kuid_t;

struct cred {
	kuid_t uid, euid;
};

struct sched_entity {
	__u64 sum_exec_runtime;
};

struct task_struct {
	unsigned int __state, flags;
	unsigned int in_execve : 1;
	struct sched_entity se;
	int pid;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	const struct cred *real_cred;
	__u64 start_time, self_exec_id;
	unsigned long min_flt, maj_flt;
	char comm[16];
};

struct linux_binprm {
	unsigned int secureexec : 1;
	unsigned int interp_flags;
};

#pragma clang attribute pop
