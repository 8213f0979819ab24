/* The members of the kernel's types that the program reads. libbpf finds their offsets (CO-RE). */
#pragma once

#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_DEAD 0x80
#define PF_EXITING 0x4
#define BINPRM_FLAGS_ENFORCE_NONDUMP 0x1
#define NET_RX_SOFTIRQ 3
#define AF_UNIX 1
#define S_IFMT 0170000
#define S_IFIFO 0010000
#define S_IFSOCK 0140000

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

typedef struct {
	unsigned int val;
} kgid_t;

struct cred {
	kuid_t uid, euid;
	kgid_t gid, egid;
};

struct sock_common {
	unsigned short skc_family;
};

struct sock {
	struct sock_common __sk_common;
	__u32 sk_max_ack_backlog;
};

struct socket {
	struct sock *sk;
};

struct inode {
	unsigned short i_mode;
};

struct file {
	struct inode *f_inode;
	void *private_data;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct mm_struct {
	unsigned long start_code, end_code;
};

struct sched_entity {
	__u64 sum_exec_runtime;
};

struct sched_info {
	unsigned long long run_delay;
};

struct task_struct {
	unsigned int __state, flags;
	unsigned int in_execve : 1, in_iowait : 1;
	int exit_state;
	struct mm_struct *mm;
	struct files_struct *files;
	struct sched_entity se;
	struct sched_info sched_info;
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
