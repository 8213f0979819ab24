/*
 * Adds up each watched thread's time in the kernel, from the scheduler's own clock, and reports
 * only births, ends of stays and exits. It also reads CPU-wide counters whenever a tree comes to a
 * CPU or leaves it, so that threads need not inherit any. It runs at every switch of the machine.
 */
#include <linux/bpf.h>
#include <linux/errno.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "collectors/tenancy/bpf/kernel-types.h"
#include "collectors/tenancy/bpf/shared.h"

/* Other work is reported each time that this much of it has gone by on a CPU. */
#define OTHER_WORK_REPORT_NS 1000000

const volatile struct setup setup;
struct control control;

#include "collectors/tenancy/bpf/tasks.bpf.h"

/* By the address of the task, as a thread's id changes when it calls exec. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, BPF_THREADS_MAX);
	__uint(key_size, sizeof(Task));
	__uint(value_size, sizeof(struct thread));
} threads SEC(".maps");

/* perfmnt sets the sizes of this map and the rest. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct cpu_state));
} cpus SEC(".maps");

/* By tree, and then by CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct counts));
} counts SEC(".maps");

/* By counter, and then by CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} events SEC(".maps");

__noinline int report(enum report_kind kind, Task key, const struct thread *thread)
{
	if (!thread)
		return 0;

	struct report *report = bpf_ringbuf_reserve(&reports, sizeof(*report), 0);
	if (!report) {
		count_loss();
		return 0;
	}
	report->kind = kind;
	report->key = key;
	report->thread = *thread;

	/* Only the report that crosses the mark, or one of the next few, wakes perfmnt. */
	__u64 past = bpf_ringbuf_query(&reports, BPF_RB_AVAIL_DATA) % setup.wake_bytes;
	bpf_ringbuf_submit(report, past >= setup.wake_bytes - 8 * sizeof(*report)
					   ? BPF_RB_FORCE_WAKEUP
					   : BPF_RB_NO_WAKEUP);
	return 0;
}

static __always_inline void copy_name(struct thread *thread, Task task)
{
	BPF_CORE_READ_STR_INTO(&thread->name, (struct task_struct *)task, comm);
}

static __always_inline struct thread *lookup(Task task)
{
	return bpf_map_lookup_elem(&threads, &task);
}

/* A kernel keeps it only with CONFIG_SCHED_INFO. */
#define HAS_RUN_DELAY bpf_core_field_exists(((struct task_struct *)0)->sched_info)

__noinline int watch(Task task, __u32 tree, int creator)
{
	struct thread thread = {
		.watched_ns = bpf_ktime_get_ns(),
		.clock_ns = READ_TASK(task, se.sum_exec_runtime),
		.kernel_faults = READ_TASK(task, min_flt) + READ_TASK(task, maj_flt),
		.run_delay_before_ns = HAS_RUN_DELAY ? READ_TASK(task, sched_info.run_delay) : 0,
		.cpu = -1,
		.epoch = control.epoch - 1,
		.exec_id = READ_TASK(task, self_exec_id),
		.tree = tree,
		.pid = local_id(leader_of(task)),
		.tid = local_id(task),
		.creator = creator,
	};

	copy_name(&thread, task);
	if (!thread.tid)
		return 0;
	if (bpf_map_update_elem(&threads, &task, &thread, BPF_ANY) < 0)
		count_loss();
	else
		report(REPORT_WATCHED, task, &thread);
	return 0;
}

/* A thread of an attached process is watched from when it is first seen on a CPU. */
static __always_inline struct thread *find(Task task)
{
	struct thread *thread = lookup(task);

	if (thread || !setup.attaches)
		return thread;

	int tree = tree_of_root(task, ROOT_ATTACHED);
	if (tree < 0)
		return NULL;
	watch(task, tree, 0);
	return lookup(task);
}

static __always_inline void arrive(struct thread *thread, Task task, __u32 cpu, __u64 now_ns)
{
	if (thread->preempted_since_ns) {
		thread->preempted_ns += now_ns - thread->preempted_since_ns;
		thread->preempted_since_ns = 0;
	}
	if (thread->cpu == (__s32)cpu)
		return;
	if (thread->cpu >= 0) {
		report(REPORT_STAY_ENDED, task, thread);
		thread->moves++;
	}
	thread->cpu = cpu;
	thread->stay_start_ns = thread->stay_end_ns = now_ns;
}

/*
 * For a thread that was not seen to come: it was running already when it was attached, or the
 * kernel did not run this program for that switch, as some do not when certain tasks leave. Its
 * clock tells when it came.
 */
static __always_inline void arrive_late(struct thread *thread, Task task,
					struct task_struct *running, __u32 cpu, __u64 now_ns)
{
	__u64 came_ns = now_ns - (running->se.sum_exec_runtime - thread->clock_ns);
	__u64 left_ns = thread->stay_end_ns ?: thread->watched_ns;

	if (came_ns < left_ns)
		came_ns = left_ns;
	arrive(thread, task, cpu, came_ns < now_ns ? came_ns : now_ns);
}

static __always_inline void credit(struct thread *thread, Task task, struct task_struct *running,
				   struct cpu_state *state, __u64 now_ns)
{
	__u64 clock_ns = running->se.sum_exec_runtime, faults = running->min_flt + running->maj_flt;

	thread->cpu_ns += clock_ns - thread->clock_ns;
	state->unread_ns += clock_ns - thread->clock_ns;
	state->unread_faults += faults - thread->kernel_faults;
	if (HAS_RUN_DELAY)
		thread->runqueue_ns = running->sched_info.run_delay - thread->run_delay_before_ns;
	thread->clock_ns = clock_ns;
	thread->kernel_faults = faults;
	thread->stay_end_ns = now_ns;
	((__u64 *)thread->name)[0] = ((__u64 *)running->comm)[0];
	((__u64 *)thread->name)[1] = ((__u64 *)running->comm)[1];
	if (thread->epoch != control.epoch) {
		thread->epoch = control.epoch;
		report(REPORT_ACTIVE, task, thread);
	}
}

static __always_inline void depart(struct thread *thread, Task task, struct task_struct *running,
				   int preempted, __u64 now_ns)
{
	/* Like perf, count no switch of a thread that is on its way out. */
	if (!(running->flags & PF_EXITING)) {
		thread->switches++;
		if (preempted || running->__state == 0)
			thread->preempted_since_ns = now_ns;
	} else if (running->__state & TASK_DEAD) {
		report(REPORT_EXITED, task, thread);
		bpf_map_delete_elem(&threads, &task);
	}
}

/*
 * Reads this CPU's counters, and gives @tree what they have gained, if it is not negative. Unless
 * the tree ran @alone since the last reading, the gain is partly others', and is not used. Page
 * faults then come from the kernel's own count, which also has pages brought in ahead of use.
 */
__noinline int read_counters(__u32 cpu, int tree, int alone)
{
	struct cpu_state *state = bpf_map_lookup_elem(&cpus, &cpu);
	__u32 index = tree < 0 ? -1 : tree * setup.cpu_count + cpu;
	struct counts *sums = bpf_map_lookup_elem(&counts, &index);

	if (!state)
		return 0;
	for (__u32 i = 0; i < BPF_COUNTERS_MAX && i < control.counters; i++) {
		/* Not bpf_perf_event_read_value(), which some 6.12 kernels lack. */
		__s64 now = bpf_perf_event_read(&events, i * setup.cpu_count + cpu);
		__u64 last = state->last[i], gain = now + 1 - last;
		int known = now >= 0 && last;

		state->last[i] = now < 0 ? 0 : now + 1;
		if (now == -EBUSY)
			state->stopped |= 1 << i;
		if (!sums)
			continue;
		sums->of[i].enabled_ns += state->unread_ns;
		if (known && alone) {
			sums->of[i].value += gain;
			sums->of[i].running_ns += state->unread_ns;
		} else if (i == control.faults_counter) {
			int is_closer = known && !setup.viewer && gain < state->unread_faults;

			sums->of[i].value += is_closer ? gain : state->unread_faults;
		}
	}
	state->unread_ns = state->unread_faults = 0;
	return 0;
}

static __noinline int note_other_work(struct cpu_state *state, Task task, __u32 cpu, __u64 now_ns)
{
	state->other_work_ns += state->since_ns ? now_ns - state->since_ns : 0;
	if (state->other_work_ns < OTHER_WORK_REPORT_NS)
		return 0;

	struct thread other = {
		.cpu_ns = state->other_work_ns,
		.stay_end_ns = now_ns,
		.cpu = cpu,
		.pid = local_id(leader_of(task)),
	};
	copy_name(&other, leader_of(task));
	state->other_work_ns = 0;
	return report(REPORT_OTHER_WORK, 0, &other);
}

/*
 * perfmnt also runs this by itself, with arguments of 0: first to show it its pid namespace, and
 * then on any CPU, to account for the task that is running there.
 */
SEC("raw_tp/sched_switch")
int on_switch(__u64 *arguments)
{
	Task prev = arguments[1] ?: bpf_get_current_task(), next = arguments[2] ?: prev;
	struct task_struct *running = bpf_get_current_task_btf();
	__u32 cpu = bpf_get_smp_processor_id();
	struct cpu_state *state = bpf_map_lookup_elem(&cpus, &cpu);

	if (!state || !control.pid_namespace) {
		find_namespace(prev);
		return 0;
	}
	if (running->pid == 0)
		state->idle = prev;

	int seen = prev == state->task, followed = seen && state->occupant == OCCUPANT_WATCHED;
	if (!seen && state->occupant == OCCUPANT_WATCHED)
		count_loss();

	/* A task that was not watched when it came is not looked up again as it leaves. */
	struct thread *leaving = prev != next && seen && !followed ? NULL : find(prev);
	if (leaving && is_past_unchecked_exec(leaving->exec_id, running)) {
		report(REPORT_HIDDEN, prev, leaving);
		bpf_map_delete_elem(&threads, &prev);
		leaving = NULL;
	}

	struct thread *coming = next == state->idle ? NULL : find(next);
	/* volatile keeps clang from ORing the two pointers, which the verifier does not allow. */
	volatile int from_tree = leaving ? leaving->tree : -1, to_tree = coming ? coming->tree : -1;
	int watched = from_tree >= 0 || to_tree >= 0;
	int names_others = state->pinned && !setup.viewer;
	__u64 now_ns = watched || names_others ? bpf_ktime_get_ns() : 0;

	if (leaving) {
		if (!followed)
			arrive_late(leaving, prev, running, cpu, now_ns);
		credit(leaving, prev, running, state, now_ns);
	} else if (names_others && prev != state->idle) {
		note_other_work(state, prev, cpu, now_ns);
	}
	/* Counts are kept by CPU, so a switch within a tree needs no reading. */
	if (watched && (from_tree != to_tree || prev == next || !followed))
		read_counters(cpu, from_tree, followed);
	if (leaving && prev != next)
		depart(leaving, prev, running, (__u8)arguments[0], now_ns);
	if (coming)
		arrive(coming, next, cpu, now_ns);
	state->occupant = to_tree >= 0		? OCCUPANT_WATCHED
			  : next == state->idle ? OCCUPANT_IDLE
						: OCCUPANT_OTHER;
	state->task = next;
	state->since_ns = now_ns;
	return 0;
}

/* Not sched_process_fork, which misses the workers of io_uring. */
SEC("raw_tp/task_newtask")
int on_birth(__u64 *arguments)
{
	Task parent = bpf_get_current_task();
	struct thread *creator = find(parent);

	if (creator && is_past_unchecked_exec(creator->exec_id, bpf_get_current_task_btf()))
		return 0;

	int tree = creator ? creator->tree : tree_of_root(parent, ROOT_LAUNCHER);
	if (tree >= 0)
		watch(arguments[0], tree, local_id(parent));
	return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(__u64 *arguments)
{
	Task task = arguments[0];
	struct thread *thread = lookup(task);
	__u32 unwatched = 0;

	if (check_exec(task, (void *)arguments[2], thread ? &thread->exec_id : &unwatched))
		return 0;
	return report(REPORT_SET_ID, task, thread);
}
