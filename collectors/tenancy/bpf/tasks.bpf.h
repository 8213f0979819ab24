/*
 * What both BPF programs know of tasks: their ids, the roots that they descend from, and how far a
 * viewer may follow them. Each program first defines `control`, and a `setup` with a viewer.
 */
#pragma once

/* The kernel lends its tracing helpers only to programs that may be used under the GPL. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* The address of a task_struct. Unlike a pointer, it can be passed to any function. */
typedef __u64 Task;
#define READ_TASK(task, ...) BPF_CORE_READ((struct task_struct *)(task), __VA_ARGS__)

/* By pid. perfmnt sets the sizes of this map and the next. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(key_size, sizeof(__s32));
	__uint(value_size, sizeof(struct root));
} roots SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} reports SEC(".maps");

static __always_inline Task leader_of(Task task)
{
	return (Task)READ_TASK(task, group_leader);
}

static __always_inline struct upid *upid_at(struct pid *ids, __u32 level)
{
	return (void *)ids + bpf_core_field_offset(ids->numbers) +
	       level * bpf_core_type_size(struct upid);
}

/*
 * 0 if it is not in perfmnt's pid namespace. This and others are not static, so that the verifier
 * checks them once instead of at each call.
 */
__noinline int local_id(Task task)
{
	struct pid *ids = READ_TASK(task, thread_pid);
	struct upid *upid = upid_at(ids, control.pid_level);

	if (BPF_CORE_READ(ids, level) < control.pid_level ||
	    (__u64)BPF_CORE_READ(upid, ns) != control.pid_namespace)
		return 0;
	return BPF_CORE_READ(upid, nr);
}

static __always_inline void count_loss(void)
{
	__sync_fetch_and_add(&control.lost, 1);
}

static __always_inline void find_namespace(Task task)
{
	struct pid *ids = READ_TASK(task, thread_pid);

	control.pid_level = BPF_CORE_READ(ids, level);

	struct upid *upid = upid_at(ids, control.pid_level);
	control.pid_namespace = (__u64)BPF_CORE_READ(upid, ns);
}

static __always_inline int belongs_to_viewer(Task task)
{
	return READ_TASK(task, real_cred, uid.val) == setup.viewer &&
	       READ_TASK(task, real_cred, euid.val) == setup.viewer &&
	       READ_TASK(task, real_cred, gid.val) == READ_TASK(task, real_cred, egid.val);
}

/* The tree that grows from @task's process, if that is a root of @kind. Otherwise -1. */
__noinline int tree_of_root(Task task, int kind)
{
	__s32 pid = local_id(leader_of(task));
	struct root *root = bpf_map_lookup_elem(&roots, &pid);

	if (!root || root->kind != kind || READ_TASK(leader_of(task), start_time) > root->added_ns)
		return -1;
	return !setup.viewer || belongs_to_viewer(task) ? root->tree : -1;
}

/*
 * Whether the running thread is past an exec that check_exec() has not found harmless. So a thread
 * is hidden from the viewer even if the kernel skipped the program that calls that.
 */
static __always_inline int is_past_unchecked_exec(__u32 exec_id, struct task_struct *running)
{
	__u32 unchecked = setup.viewer ? (__u32)running->self_exec_id - exec_id : 0;

	return unchecked > 1 ||
	       (unchecked == 1 && !BPF_CORE_READ_BITFIELD_PROBED(running, in_execve));
}

/*
 * Whether the exec that @task has just made is harmless. One that gains rights, or of a program
 * that may not be read, is where perf stops too. *@exec_id is its latest exec that was harmless.
 */
static __always_inline int check_exec(Task task, struct linux_binprm *program, __u32 *exec_id)
{
	__s32 pid = local_id(task);

	if (!BPF_CORE_READ_BITFIELD_PROBED(program, secureexec) &&
	    !(BPF_CORE_READ(program, interp_flags) & BINPRM_FLAGS_ENFORCE_NONDUMP)) {
		if (*exec_id + 1 == (__u32)READ_TASK(task, self_exec_id))
			++*exec_id;
		return 1;
	}
	/* With two unchecked execs, it stays hidden during its next exec too. */
	--*exec_id;
	if (setup.viewer)
		bpf_map_delete_elem(&roots, &pid);
	return 0;
}
