/*
 * Adds up each watched thread's time in the kernel, from the scheduler's own clock, and reports
 * only births, ends of stays and exits. It runs at every switch of the machine, so it stays small.
 */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "collectors/bpf/shared.h"

#define TASK_DEAD 0x80
#define PF_EXITING 0x4
/* An intruder is reported each time that this much foreign time has gone by on a CPU. */
#define BLAME_EVERY_NS 1000000

/* The kernel lends its tracing helpers only to programs that may be used under the GPL. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* The few fields that are needed. libbpf finds them in the running kernel. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct upid {
	int nr;
	void *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct sched_entity {
	__u64 sum_exec_runtime;
};

struct task_struct {
	unsigned int __state, flags;
	struct sched_entity se;
	int pid;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	__u64 start_time;
	char comm[16];
};
#pragma clang attribute pop

/* As struct upid has always been laid out. */
struct plain_upid {
	int nr;
	__u64 ns;
};

struct control control;

/* By the address of the task, as a thread's id changes when it calls exec. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, BPF_THREADS_MAX);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(struct thread));
} threads SEC(".maps");

/* When each process was attached, by pid. perfmnt sets the sizes of this map and the rest. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(key_size, sizeof(__s32));
	__uint(value_size, sizeof(__u64));
} attached SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct seat));
} seats SEC(".maps");

/* A machine-wide page-faults event for each CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} faults SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} reports SEC(".maps");

static __always_inline struct plain_upid read_upid(struct pid *pid, __u32 level)
{
	struct plain_upid upid;

	bpf_probe_read_kernel(&upid, sizeof(upid),
			      (char *)pid + bpf_core_field_offset(struct pid, numbers) +
				      level * sizeof(upid));
	return upid;
}

/* 0 if it is not in perfmnt's pid namespace. */
static __noinline int local_id(struct pid *pid)
{
	if (pid->level < control.pid_level)
		return 0;

	struct plain_upid upid = read_upid(pid, control.pid_level);
	return upid.ns == control.pid_namespace ? upid.nr : 0;
}

static __noinline int report(enum news news, __u64 key, const struct thread *thread)
{
	struct report *report = bpf_ringbuf_reserve(&reports, sizeof(*report), 0);

	if (!report) {
		__sync_fetch_and_add(&control.lost, 1);
		return 0;
	}
	report->news = news;
	report->key = key;
	report->thread = *thread;

	/* Only the report that crosses the mark, or one of the next few, wakes perfmnt. */
	__u64 past = bpf_ringbuf_query(&reports, BPF_RB_AVAIL_DATA) % control.wake_bytes;
	bpf_ringbuf_submit(report, past >= control.wake_bytes - 8 * sizeof(*report)
					   ? BPF_RB_FORCE_WAKEUP
					   : BPF_RB_NO_WAKEUP);
	return 0;
}

static __always_inline void copy_name(struct thread *thread, struct task_struct *task)
{
	__builtin_memcpy(thread->name, __builtin_assume_aligned(task->comm, 8),
			 sizeof(thread->name));
}

static __always_inline struct thread *lookup(struct task_struct *task)
{
	__u64 key = (__u64)task;

	return bpf_map_lookup_elem(&threads, &key);
}

static __noinline int watch(struct task_struct *task, int creator)
{
	__u64 key = (__u64)task;
	struct thread thread = {
		.clock_ns = task->se.sum_exec_runtime,
		.stay_start_ns = bpf_ktime_get_ns(),
		.cpu = -1,
		.pid = local_id(task->group_leader->thread_pid),
		.tid = local_id(task->thread_pid),
		.creator = creator,
	};

	copy_name(&thread, task);
	if (!thread.tid)
		return 0;
	if (bpf_map_update_elem(&threads, &key, &thread, BPF_ANY) < 0)
		__sync_fetch_and_add(&control.lost, 1);
	else
		report(NEWS_WATCHED, key, &thread);
	return 0;
}

/* A thread of an attached process is taken up when it is first seen on a CPU. */
static __noinline int adopt(struct task_struct *task)
{
	__s32 pid = local_id(task->group_leader->thread_pid);
	__u64 *attached_ns = bpf_map_lookup_elem(&attached, &pid);

	/* A later process may have got the same pid. */
	if (!attached_ns || task->group_leader->start_time > *attached_ns)
		return 0;
	watch(task, 0);
	return 1;
}

static __always_inline struct thread *find(struct task_struct *task)
{
	if (!task->pid)
		return NULL;

	struct thread *thread = lookup(task);
	if (thread || control.launcher)
		return thread;
	return adopt(task) ? lookup(task) : NULL;
}

static __always_inline void arrive(struct thread *thread, struct task_struct *task, __u32 cpu,
				   __u64 now_ns)
{
	if (thread->preempted_since_ns) {
		thread->preempted_ns += now_ns - thread->preempted_since_ns;
		thread->preempted_since_ns = 0;
	}
	if (thread->cpu == (__s32)cpu)
		return;
	if (thread->cpu >= 0) {
		report(NEWS_STAY_ENDED, (__u64)task, thread);
		thread->moves++;
	}
	thread->cpu = cpu;
	thread->stay_start_ns = thread->stay_end_ns = now_ns;
}

/* Gives the page faults on this CPU since the last call. */
static __always_inline __u64 take_faults(struct seat *seat)
{
	__s64 total = control.counts_faults ? bpf_perf_event_read(&faults, BPF_F_CURRENT_CPU) : 0;
	__u64 before = seat->faults;

	if (total < 0)
		return 0;
	seat->faults = total;
	return seat->occupant == OCCUPANT_WATCHED ? total - before : 0;
}

static __always_inline void credit(struct thread *thread, struct task_struct *task,
				   __u64 new_faults, __u32 cpu, __u64 now_ns)
{
	__u64 clock_ns = task->se.sum_exec_runtime;

	/* It was running already when it was adopted. */
	if (thread->cpu < 0) {
		thread->cpu = cpu;
		thread->stay_start_ns = now_ns;
	}
	thread->cpu_ns += clock_ns - thread->clock_ns;
	thread->clock_ns = clock_ns;
	thread->faults += new_faults;
	thread->stay_end_ns = now_ns;
	copy_name(thread, task);
	if (thread->epoch != control.epoch) {
		thread->epoch = control.epoch;
		report(NEWS_ACTIVE, (__u64)task, thread);
	}
}

static __noinline int blame(struct seat *seat, struct task_struct *task, __u32 cpu, __u64 now_ns)
{
	__u64 from_ns = seat->since_ns > control.begun_ns ? seat->since_ns : control.begun_ns;

	if (now_ns > from_ns)
		seat->foreign_ns += now_ns - from_ns;
	if (seat->foreign_ns < BLAME_EVERY_NS)
		return 0;

	struct thread intruder = {
		.cpu_ns = seat->foreign_ns,
		.cpu = cpu,
		.pid = local_id(task->group_leader->thread_pid),
	};
	copy_name(&intruder, task->group_leader);
	seat->foreign_ns = 0;
	return report(NEWS_INTRUDER, 0, &intruder);
}

static __always_inline void reseat(struct seat *seat, struct task_struct *task, int watched,
				   __u64 now_ns)
{
	seat->occupant = watched ? OCCUPANT_WATCHED : task->pid ? OCCUPANT_OTHER : OCCUPANT_IDLE;
	seat->since_ns = now_ns;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
	struct task_struct *prev = (void *)arguments[1], *next = (void *)arguments[2];
	__u32 cpu = bpf_get_smp_processor_id();
	struct seat *seat = bpf_map_lookup_elem(&seats, &cpu);

	if (!seat)
		return 0;

	struct thread *leaving = find(prev), *coming = find(next);
	/* Hides from clang that the two could be ORed, which the verifier does not allow. */
	volatile int watched = leaving != NULL;

	watched |= coming != NULL;

	__u64 now_ns = watched || seat->pinned ? bpf_ktime_get_ns() : 0;
	__u64 new_faults = watched ? take_faults(seat) : 0;

	if (leaving) {
		__u64 key = (__u64)prev;

		credit(leaving, prev, new_faults, cpu, now_ns);
		/* Like perf, count no switch of a thread that is on its way out. */
		if (!(prev->flags & PF_EXITING)) {
			leaving->switches++;
			if ((__u8)arguments[0] || prev->__state == 0)
				leaving->preempted_since_ns = now_ns;
		} else if (prev->__state & TASK_DEAD) {
			report(NEWS_EXITED, key, leaving);
			bpf_map_delete_elem(&threads, &key);
		}
	} else if (prev->pid && seat->pinned && control.begun_ns) {
		blame(seat, prev, cpu, now_ns);
	}
	if (coming)
		arrive(coming, next, cpu, now_ns);
	reseat(seat, next, coming != NULL, now_ns);
	return 0;
}

/* Not sched_process_fork, which misses the workers of io_uring. */
SEC("tp_btf/task_newtask")
int on_birth(__u64 *arguments)
{
	struct task_struct *parent = bpf_get_current_task_btf();
	struct thread *creator = find(parent);

	if (creator)
		watch((void *)arguments[0], creator->tid);
	else if (control.launcher && local_id(parent->thread_pid) == control.launcher)
		watch((void *)arguments[0], control.launcher);
	return 0;
}

/* perfmnt runs this on a CPU to account for the task that is running there. */
SEC("raw_tp")
int settle(void *unused)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 cpu = bpf_get_smp_processor_id();
	struct seat *seat = bpf_map_lookup_elem(&seats, &cpu);
	__u64 now_ns = bpf_ktime_get_ns();

	if (!control.pid_namespace) {
		control.pid_level = task->thread_pid->level;
		control.pid_namespace = read_upid(task->thread_pid, control.pid_level).ns;
		return 0;
	}
	if (!seat)
		return 0;

	struct thread *thread = find(task);
	if (thread)
		credit(thread, task, take_faults(seat), cpu, now_ns);
	else if (task->pid && seat->pinned && control.begun_ns)
		blame(seat, task, cpu, now_ns);
	reseat(seat, task, thread != NULL, now_ns);
	return 0;
}
