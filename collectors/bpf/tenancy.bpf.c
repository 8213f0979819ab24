/*
 * Adds up each watched thread's time in the kernel, from the scheduler's own clock, and reports
 * only births, ends of stays and exits. It runs at every switch of the machine, so it stays small.
 */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "collectors/bpf/shared.h"

#define TASK_DEAD 0x80
#define PF_EXITING 0x4
/* An intruder is reported each time that this much foreign time has gone by on a CPU. */
#define BLAME_EVERY_NS 1000000

/* The kernel lends its tracing helpers only to programs that may be used under the GPL. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* The address of a task_struct. */
typedef __u64 Task;

/* A thread's id in one pid namespace. */
struct upid {
	int nr;
	__u64 ns;
};

const volatile struct setup setup;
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

#define FIELD(type, base, offset)                                                        \
	({                                                                               \
		type value;                                                              \
		bpf_probe_read_kernel(&value, sizeof(value), (char *)(base) + (offset)); \
		value;                                                                   \
	})

/* Of the running task, whose type the verifier knows: a plain load, where FIELD() is three calls.
 */
#define OWN(type, running, offset) (*(type *)((char *)(running) + (offset)))

static __always_inline Task leader_of(Task task)
{
	return FIELD(Task, task, setup.layout.leader);
}

static __always_inline struct upid upid_at(void *ids, __u32 level)
{
	return FIELD(struct upid, ids, setup.layout.ids_numbers + level * sizeof(struct upid));
}

/* The verifier checks a function that is not static once, instead of at each call. */

/* 0 if it is not in perfmnt's pid namespace. */
__noinline int local_id(Task task)
{
	void *ids = FIELD(void *, task, setup.layout.ids);

	if (FIELD(__u32, ids, setup.layout.ids_level) < control.pid_level)
		return 0;

	struct upid upid = upid_at(ids, control.pid_level);
	return upid.ns == control.pid_namespace ? upid.nr : 0;
}

__noinline int report(enum news news, __u64 key, const struct thread *thread)
{
	if (!thread)
		return 0;

	struct report *report = bpf_ringbuf_reserve(&reports, sizeof(*report), 0);
	if (!report) {
		__sync_fetch_and_add(&control.lost, 1);
		return 0;
	}
	report->news = news;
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
	bpf_probe_read_kernel(thread->name, sizeof(thread->name), (char *)task + setup.layout.name);
}

static __always_inline struct thread *lookup(Task task)
{
	return bpf_map_lookup_elem(&threads, &task);
}

__noinline int watch(Task task, int creator)
{
	struct thread thread = {
		.clock_ns = FIELD(__u64, task, setup.layout.entity + setup.layout.entity_clock),
		.kernel_faults = FIELD(long, task, setup.layout.minor_faults) +
				 FIELD(long, task, setup.layout.major_faults),
		.stay_start_ns = bpf_ktime_get_ns(),
		.cpu = -1,
		.pid = local_id(leader_of(task)),
		.tid = local_id(task),
		.creator = creator,
	};

	copy_name(&thread, task);
	if (!thread.tid)
		return 0;
	if (bpf_map_update_elem(&threads, &task, &thread, BPF_ANY) < 0)
		__sync_fetch_and_add(&control.lost, 1);
	else
		report(NEWS_WATCHED, task, &thread);
	return 0;
}

/* A thread of an attached process is taken up when it is first seen on a CPU. */
__noinline int adopt(Task task)
{
	__s32 pid = local_id(leader_of(task));
	__u64 *attached_ns = bpf_map_lookup_elem(&attached, &pid);

	/* A later process may have got the same pid. */
	if (!attached_ns || FIELD(__u64, leader_of(task), setup.layout.start_time) > *attached_ns)
		return 0;
	watch(task, 0);
	return 1;
}

static __always_inline struct thread *find(Task task)
{
	struct thread *thread = lookup(task);

	if (thread || setup.launcher)
		return thread;
	return adopt(task) ? lookup(task) : NULL;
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
		report(NEWS_STAY_ENDED, task, thread);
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
	return total - before;
}

static __always_inline __u64 clock_of(void *running)
{
	return OWN(__u64, running, setup.layout.entity + setup.layout.entity_clock);
}

/* Unlike perf's event, this includes the pages that a system call brought in ahead of use. */
static __always_inline __u64 kernel_faults_of(void *running)
{
	return OWN(long, running, setup.layout.minor_faults) +
	       OWN(long, running, setup.layout.major_faults);
}

/*
 * For a thread that was not seen to come: it was running already when it was adopted, or the kernel
 * did not run this program for that switch, as some do not when certain tasks leave. Its clock
 * tells when it came. Gives its share of @cpu_faults, which others have had a part in.
 */
static __always_inline __u64 catch_up(struct thread *thread, Task task, void *running,
				      __u64 cpu_faults, __u32 cpu, __u64 now_ns)
{
	__u64 came_ns = now_ns - (clock_of(running) - thread->clock_ns);
	__u64 own_faults = kernel_faults_of(running) - thread->kernel_faults;
	__u64 left_ns = thread->stay_end_ns ?: thread->stay_start_ns;

	if (came_ns < left_ns)
		came_ns = left_ns;
	arrive(thread, task, cpu, came_ns < now_ns ? came_ns : now_ns);
	return own_faults < cpu_faults ? own_faults : cpu_faults;
}

static __always_inline void credit(struct thread *thread, void *running, __u64 new_faults,
				   __u64 now_ns)
{
	__u64 clock_ns = clock_of(running);

	thread->cpu_ns += clock_ns - thread->clock_ns;
	thread->clock_ns = clock_ns;
	thread->kernel_faults = kernel_faults_of(running);
	thread->faults += new_faults;
	thread->stay_end_ns = now_ns;
	((__u64 *)thread->name)[0] = OWN(__u64, running, setup.layout.name);
	((__u64 *)thread->name)[1] = OWN(__u64, running, setup.layout.name + 8);
}

static __always_inline void announce(struct thread *thread, Task task)
{
	if (thread->epoch != control.epoch) {
		thread->epoch = control.epoch;
		report(NEWS_ACTIVE, task, thread);
	}
}

static __noinline int blame(struct seat *seat, Task task, __u32 cpu, __u64 now_ns)
{
	__u64 from_ns = seat->since_ns > control.begun_ns ? seat->since_ns : control.begun_ns;

	if (now_ns > from_ns)
		seat->foreign_ns += now_ns - from_ns;
	if (seat->foreign_ns < BLAME_EVERY_NS)
		return 0;

	struct thread intruder = {
		.cpu_ns = seat->foreign_ns,
		.cpu = cpu,
		.pid = local_id(leader_of(task)),
	};
	copy_name(&intruder, leader_of(task));
	seat->foreign_ns = 0;
	return report(NEWS_INTRUDER, 0, &intruder);
}

static __always_inline void reseat(struct seat *seat, Task task, int watched, __u64 now_ns)
{
	seat->occupant = watched	      ? OCCUPANT_WATCHED
			 : task == seat->idle ? OCCUPANT_IDLE
					      : OCCUPANT_OTHER;
	seat->task = task;
	seat->since_ns = now_ns;
}

static __always_inline void depart(struct thread *thread, Task task, void *running, int preempted,
				   __u64 now_ns)
{
	__u32 state = OWN(__u32, running, setup.layout.state);

	/* Like perf, count no switch of a thread that is on its way out. */
	if (!(OWN(__u32, running, setup.layout.flags) & PF_EXITING)) {
		thread->switches++;
		if (preempted || state == 0)
			thread->preempted_since_ns = now_ns;
	} else if (state & TASK_DEAD) {
		report(NEWS_EXITED, task, thread);
		bpf_map_delete_elem(&threads, &task);
	}
}

static __always_inline void find_namespace(Task task)
{
	void *ids = FIELD(void *, task, setup.layout.ids);

	control.pid_level = FIELD(__u32, ids, setup.layout.ids_level);
	control.pid_namespace = upid_at(ids, control.pid_level).ns;
}

/*
 * perfmnt also runs this by itself, with arguments of 0: first to show it its pid namespace, and
 * then on any CPU, to account for the task that is running there.
 */
SEC("raw_tp/sched_switch")
int on_switch(__u64 *arguments)
{
	Task prev = arguments[1] ?: bpf_get_current_task(), next = arguments[2] ?: prev;
	__u32 cpu = bpf_get_smp_processor_id();
	struct seat *seat = bpf_map_lookup_elem(&seats, &cpu);

	if (!seat || !control.pid_namespace) {
		find_namespace(prev);
		return 0;
	}

	void *running = bpf_get_current_task_btf();
	if (OWN(int, running, setup.layout.global_id) == 0)
		seat->idle = prev;

	int seen = prev == seat->task, followed = seen && seat->occupant == OCCUPANT_WATCHED;
	if (!seen && seat->occupant == OCCUPANT_WATCHED)
		__sync_fetch_and_add(&control.lost, 1);

	/* A task that was not watched when it came is not looked up again as it leaves. */
	int stranger = prev != next && seen && !followed;
	struct thread *leaving = stranger ? NULL : find(prev);
	struct thread *coming = next == seat->idle ? NULL : find(next);
	/* Hides from clang that the two could be ORed, which the verifier does not allow. */
	volatile int watched = leaving != NULL;

	watched += coming != NULL;

	/* Faults are shown only by CPU, so the last of a row of watched threads takes them all. */
	int handover = watched == 2 && prev != next && followed;
	__u64 new_faults = watched && !handover ? take_faults(seat) : 0;
	__u64 now_ns = watched || seat->pinned ? bpf_ktime_get_ns() : 0;

	if (leaving) {
		if (!followed)
			new_faults = catch_up(leaving, prev, running, new_faults, cpu, now_ns);
		credit(leaving, running, new_faults, now_ns);
		announce(leaving, prev);
	} else if (seat->pinned && control.begun_ns && prev != seat->idle) {
		blame(seat, prev, cpu, now_ns);
	}
	if (leaving && prev != next)
		depart(leaving, prev, running, (__u8)arguments[0], now_ns);
	if (coming)
		arrive(coming, next, cpu, now_ns);
	reseat(seat, next, coming != NULL, now_ns);
	return 0;
}

SEC("raw_tp/task_newtask")
int on_birth(__u64 *arguments)
{
	Task parent = bpf_get_current_task();
	struct thread *creator = find(parent);

	if (creator || (setup.launcher && local_id(parent) == setup.launcher))
		watch(arguments[0], creator ? creator->tid : setup.launcher);
	return 0;
}
