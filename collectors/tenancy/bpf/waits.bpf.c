/*
 * Reports each time that a watched thread was off its CPU: for how long, why, where in its code,
 * and who woke it. It also samples the threads that run. Only user-mode state of watched threads
 * is reported, and it is loaded only for iterations that are not measured.
 */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "collectors/tenancy/bpf/kernel-types.h"
#include "collectors/tenancy/bpf/shared.h"
#include "collectors/tenancy/bpf/waits-shared.h"

#define PAGE_BYTES 4096
#define SAMPLE_STACK_BYTES 8192
#define SITES 8
#define CALLER_SLOTS 16
/* Callers are looked for in this much of the stack, and in libraries this near the one that waits.
 */
#define CALLER_WORDS 64
#define LIBRARIES_BYTES (64ULL << 20)
#define HASH_FACTOR 0x9e3779b97f4a7c15ULL
/* A CPU earns one copy of a blocked stack each period. It can save up some, and borrow more. */
#define COPIES_SAVED_MAX 256
#define COPIES_BORROWED_MAX 2048
/* A thread may be woken while it is still on its way off the CPU. */
#define EARLY_WAKE_MAX_NS 50000

const volatile struct waits_setup setup;
struct control control;

#include "collectors/tenancy/bpf/tasks.bpf.h"

struct waiter {
	__s32 pid, tid;
	__u32 exec_id, sequence;
	/* Of the pause that it is in. @out_ns is 0 while it runs. */
	__u64 out_ns, clock_ns;
	__u32 site, reason;
	/* Of its latest wake-up, with what that says about the wait, or WAIT_OTHER. */
	__u64 woken_ns;
	__s32 waker;
	__u32 wake_reason;
	/* The sites whose stacks have been reported: without their callers, and with them; and
	 * when. */
	__u32 sites[SITES], with_callers[CALLER_SLOTS];
	__u64 copied_ns[SITES];
};

enum hard_interrupt {
	HARD_NONE,
	HARD_DEVICE,
	HARD_TIMER,
};

struct cpu_context {
	/* The interrupts that are being served: a hard one, and the number of a soft one plus 1. */
	__u32 hard, soft;
	/* The copies of stacks so far have been earned by this time. */
	__u64 paid_ns;
	struct stack_event event;
	char stack[WAIT_STACK_BYTES + PAGE_BYTES];
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, BPF_THREADS_MAX);
	__uint(key_size, sizeof(Task));
	__uint(value_size, sizeof(struct waiter));
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct cpu_context));
} contexts SEC(".maps");

static __always_inline struct waiter *lookup(Task task)
{
	return bpf_map_lookup_elem(&threads, &task);
}

static __always_inline struct cpu_context *this_cpu(void)
{
	__u32 key = 0;

	return bpf_map_lookup_elem(&contexts, &key);
}

/* perfmnt polls the ring. */
static __always_inline void send(void *event, __u64 bytes)
{
	if (bpf_ringbuf_output(&reports, event, bytes, BPF_RB_NO_WAKEUP) < 0)
		count_loss();
}

/* A register of the running thread, as it was when that last left user mode. */
__noinline long user_register(__u32 word)
{
	long value = 0;

	bpf_probe_read_kernel(&value, sizeof(value),
			      (void *)bpf_task_pt_regs(bpf_get_current_task_btf()) +
				      8 * (word & 63));
	return value;
}

static __always_inline int syscall_number(void)
{
	return (int)user_register(setup.syscall_word);
}

__noinline int reason_of_syscall(void)
{
	__u64 number = (__u32)syscall_number();

	barrier_var(number);
	return number < WAIT_SYSCALLS ? setup.reasons[number] : WAIT_OTHER;
}

/* An accepted TCP socket inherits its listener's backlog, and one that connects has none. */
__noinline int reason_of_descriptor(__u32 fd)
{
	struct fdtable *table = READ_TASK(bpf_get_current_task(), files, fdt);
	struct file *file = NULL;

	if (fd < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + fd);

	int type = BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT;
	if (type != S_IFSOCK)
		return type == S_IFIFO ? WAIT_PIPE : WAIT_OTHER;

	struct socket *socket = BPF_CORE_READ(file, private_data);
	struct sock *sock = BPF_CORE_READ(socket, sk);
	return BPF_CORE_READ(sock, __sk_common.skc_family) != AF_UNIX &&
			       BPF_CORE_READ(sock, sk_max_ack_backlog)
		       ? WAIT_CLIENT
		       : WAIT_NETWORK;
}

__noinline int reason_of_wait(void)
{
	struct task_struct *running = bpf_get_current_task_btf();
	int reason = reason_of_syscall(), fd = -1;

	if (BPF_CORE_READ_BITFIELD_PROBED(running, in_iowait))
		return WAIT_DISK;
	if (reason < WAIT_FILE)
		return reason;
	if (reason == WAIT_FILE)
		fd = (int)user_register(setup.argument_words[0]);
	else if (reason == WAIT_POLL && user_register(setup.argument_words[1]) == 1)
		bpf_probe_read_user(&fd, sizeof(fd),
				    (void *)user_register(setup.argument_words[0]));

	int of_file = reason_of_descriptor(fd);
	/* Only a file system or a block device keeps a read or a write from being interrupted. */
	return of_file == WAIT_OTHER && reason == WAIT_FILE &&
			       (running->__state & TASK_UNINTERRUPTIBLE)
		       ? WAIT_DISK
		       : of_file;
}

/* During an exec the memory already belongs to a program that on_exec() has not yet checked. */
static __always_inline int may_copy_stack(const struct waiter *waiter, struct task_struct *running)
{
	if (BPF_CORE_READ_BITFIELD_PROBED(running, in_execve) || (running->flags & PF_EXITING))
		return 0;
	return !setup.viewer || ((__u32)running->self_exec_id == waiter->exec_id &&
				 belongs_to_viewer(bpf_get_current_task()));
}

/* Sends the running thread's registers and up to @limit bytes of its stack; with 0, neither. */
__noinline int send_stack(int kind, int tid, __u32 site, __u32 mode, __u32 limit)
{
	struct cpu_context *cpu = this_cpu();
	__u64 sp = user_register(setup.sp_word), done = 0;

	if (!cpu)
		return 0;
	for (int i = 0; i < WAIT_REGISTERS; i++)
		cpu->event.registers[i] = limit && i < setup.register_count
						  ? user_register(setup.register_words[i])
						  : 0;
	/* A read fails as a whole, so each goes only to the end of a page. */
	for (int i = 0; i <= WAIT_STACK_BYTES / PAGE_BYTES && done < limit; i++) {
		__u64 bytes = PAGE_BYTES - (sp + done) % PAGE_BYTES, offset = done;

		barrier_var(offset);
		if (bpf_probe_read_user(cpu->stack + offset % WAIT_STACK_BYTES, bytes,
					(void *)(sp + done)) < 0)
			break;
		done += bytes;
	}
	done &= ~7ULL;
	barrier_var(done);
	if (done > WAIT_STACK_BYTES)
		done = WAIT_STACK_BYTES;
	cpu->event.head =
		(struct wait_event){ kind, sizeof(cpu->event) + done, tid, bpf_ktime_get_ns() };
	cpu->event.site = site;
	cpu->event.mode = mode;
	send(&cpu->event, sizeof(cpu->event) + done);
	return 0;
}

/* Of the words on top of the running thread's stack that may be return addresses. */
__noinline __u32 hash_callers(__u64 pc, __u64 sp)
{
	struct cpu_context *cpu = this_cpu();
	struct mm_struct *mm = READ_TASK(bpf_get_current_task(), mm);
	__u64 start = BPF_CORE_READ(mm, start_code), end = BPF_CORE_READ(mm, end_code), hash = 0;

	if (!cpu || bpf_probe_read_user(cpu->stack, 8 * CALLER_WORDS, (void *)sp) < 0)
		return 1;
	for (int i = 0; i < CALLER_WORDS; i++) {
		__u64 word = ((const __u64 *)cpu->stack)[i];

		if (word - start < end - start || word - pc + LIBRARIES_BYTES < 2 * LIBRARIES_BYTES)
			hash = (hash ^ word) * HASH_FACTOR;
	}
	return (__u32)(hash >> 32) % WAIT_CALLERS_MASK + 1;
}

/*
 * A site is a program counter, a stack pointer and the nearest callers, and nearly always has one
 * stack. Where threads block more often than their stacks can be copied, a site's last copy stands
 * for its later waits. Data can pass for callers, so those alone get only half of the credit.
 */
static __always_inline __u32 note_site(struct waiter *waiter, struct cpu_context *cpu, __u64 now_ns)
{
	__u64 pc = user_register(setup.pc_word), sp = user_register(setup.sp_word);
	__u64 mixed = (pc ^ sp << 16) * HASH_FACTOR;
	__u32 place = (mixed >> 32 | 1U << 31) & ~WAIT_CALLERS_MASK, slot = (mixed >> 61) % SITES;
	__u32 site = place | hash_callers(pc, sp), caller_slot = site + slot;
	__s64 period_ns = setup.period_ns, needed = -COPIES_BORROWED_MAX;

	barrier_var(caller_slot);
	caller_slot %= CALLER_SLOTS;
	if (waiter->with_callers[caller_slot] == site)
		needed =
			now_ns - waiter->copied_ns[slot] < 4 * period_ns ? COPIES_SAVED_MAX / 2 : 1;
	else if (waiter->sites[slot] == place)
		needed = -COPIES_BORROWED_MAX / 2;
	if ((__s64)(now_ns - cpu->paid_ns) > COPIES_SAVED_MAX * period_ns)
		cpu->paid_ns = now_ns - COPIES_SAVED_MAX * period_ns;
	if ((__s64)(now_ns - cpu->paid_ns) < needed * period_ns)
		return site;

	cpu->paid_ns += period_ns;
	waiter->sites[slot] = place;
	waiter->with_callers[caller_slot] = site;
	waiter->copied_ns[slot] = now_ns;
	send_stack(WAIT_EVENT_STACK, waiter->tid, site, MODE_USER, WAIT_STACK_BYTES);
	return site;
}

__noinline int send_life(int kind, const struct waiter *waiter, Task task, int creator)
{
	if (!waiter)
		return 0;

	struct life_event event = {
		.head = { kind, sizeof(event), waiter->tid, bpf_ktime_get_ns() },
		.pid = waiter->pid,
		.creator = creator,
		.sequence = waiter->sequence,
		.cpu = bpf_get_smp_processor_id(),
	};
	if (kind != WAIT_EVENT_HIDDEN)
		BPF_CORE_READ_STR_INTO(&event.name, (struct task_struct *)task, comm);
	send(&event, sizeof(event));
	return 0;
}

__noinline int end_pause(struct waiter *waiter, __u64 in_ns, int after_idle)
{
	if (!waiter || !waiter->out_ns)
		return 0;

	struct pause_event event = {
		.head = { WAIT_EVENT_PAUSE, sizeof(event), waiter->tid, in_ns },
		.out_ns = waiter->out_ns,
		.ready_ns = waiter->reason == WAIT_CPU ? waiter->out_ns : in_ns,
		.sequence = waiter->sequence++,
		.site = waiter->site,
		.cpu = bpf_get_smp_processor_id(),
		.reason = waiter->reason,
		.after_idle = after_idle,
	};
	if (waiter->reason != WAIT_CPU && waiter->woken_ns + EARLY_WAKE_MAX_NS > waiter->out_ns) {
		event.ready_ns = waiter->woken_ns;
		event.waker = waiter->waker;
		/* A wait for a futex that times out was a sleep. */
		if (waiter->reason == WAIT_OTHER ||
		    (waiter->reason == WAIT_LOCK && waiter->wake_reason == WAIT_SLEEP))
			event.reason = waiter->wake_reason;
	}
	waiter->out_ns = waiter->woken_ns = 0;
	send(&event, sizeof(event));
	return 0;
}

/*
 * The running thread, if it is watched and the viewer may still see it. If the kernel did not run
 * on_switch() as it came, its clock tells when that was.
 */
static __always_inline struct waiter *find_running(void)
{
	struct task_struct *running = bpf_get_current_task_btf();
	Task task = bpf_get_current_task();
	struct waiter *waiter = lookup(task);

	if (!waiter)
		return NULL;
	if (is_past_unchecked_exec(waiter->exec_id, running)) {
		send_life(WAIT_EVENT_HIDDEN, waiter, task, 0);
		bpf_map_delete_elem(&threads, &task);
		return NULL;
	}
	if (waiter->out_ns)
		end_pause(waiter,
			  bpf_ktime_get_ns() - (running->se.sum_exec_runtime - waiter->clock_ns),
			  0);
	return waiter;
}

static __always_inline void leave(struct waiter *waiter, struct cpu_context *cpu, int preempted,
				  __u64 now_ns)
{
	struct task_struct *running = bpf_get_current_task_btf();
	Task task = bpf_get_current_task();

	/* Its parent has been told, so what little it still does holds up nobody. */
	if (running->exit_state) {
		int call = reason_of_syscall();

		send_life(call == WAIT_EXIT	    ? WAIT_EVENT_EXITED
			  : call == WAIT_EXIT_GROUP ? WAIT_EVENT_EXITED_ALL
						    : WAIT_EVENT_KILLED,
			  waiter, task, 0);
		bpf_map_delete_elem(&threads, &task);
		return;
	}
	waiter->reason = preempted || running->__state == 0 ? WAIT_CPU : reason_of_wait();
	waiter->site =
		waiter->reason != WAIT_CPU && setup.period_ns && may_copy_stack(waiter, running)
			? note_site(waiter, cpu, now_ns)
			: 0;
	waiter->clock_ns = running->se.sum_exec_runtime;
	waiter->out_ns = now_ns;
}

/* perfmnt first runs this by itself, to show it its pid namespace. */
SEC("raw_tp/sched_switch")
int on_switch(__u64 *arguments)
{
	struct cpu_context *cpu = this_cpu();

	if (!cpu || !control.pid_namespace) {
		find_namespace(bpf_get_current_task());
		return 0;
	}
	cpu->hard = cpu->soft = 0;

	__u64 now_ns = bpf_ktime_get_ns();
	struct waiter *leaving = find_running();
	if (leaving)
		leave(leaving, cpu, (__u8)arguments[0], now_ns);

	struct waiter *coming = lookup(arguments[2]);
	if (coming)
		end_pause(coming, now_ns, bpf_get_current_task_btf()->pid == 0);
	return 0;
}

/* What the running thread's system call says about a wait for several descriptors that it ends. */
static __always_inline int reason_of_waker(void)
{
	if (bpf_get_current_task_btf()->flags & PF_EXITING)
		return WAIT_CHILD;
	if (reason_of_syscall() != WAIT_FILE)
		return WAIT_OTHER;

	int reason = reason_of_descriptor(user_register(setup.argument_words[0]));
	return reason == WAIT_CLIENT ? WAIT_NETWORK : reason;
}

/*
 * An interrupt wakes threads in the name of whatever was running, which is no waker. But loopback
 * traffic is delivered by a soft interrupt within the sender's own system call.
 */
SEC("raw_tp/sched_waking")
int on_waking(__u64 *arguments)
{
	struct waiter *waiter = lookup(arguments[0]);
	struct cpu_context *cpu = waiter ? this_cpu() : NULL;

	if (!cpu || !waiter)
		return 0;

	int is_network = cpu->soft == NET_RX_SOFTIRQ + 1, by_thread = !cpu->hard && !cpu->soft;
	if (cpu->hard) {
		waiter->wake_reason = cpu->hard == HARD_TIMER ? WAIT_SLEEP : WAIT_OTHER;
	} else if (is_network) {
		waiter->wake_reason = WAIT_NETWORK;
		by_thread = reason_of_waker() == WAIT_NETWORK;
	} else {
		waiter->wake_reason =
			by_thread && waiter->reason == WAIT_OTHER ? reason_of_waker() : WAIT_OTHER;
	}

	struct waiter *waker = by_thread ? lookup(bpf_get_current_task()) : NULL;
	waiter->waker = waker && !is_past_unchecked_exec(waker->exec_id, bpf_get_current_task_btf())
				? waker->tid
				: 0;
	waiter->woken_ns = bpf_ktime_get_ns();
	return 0;
}

#define ON_INTERRUPT(tracepoint, field, value)        \
	SEC("raw_tp/" #tracepoint)                    \
	int on_##tracepoint(__u64 *arguments)         \
	{                                             \
		struct cpu_context *cpu = this_cpu(); \
		if (cpu)                              \
			cpu->field = (value);         \
		return 0;                             \
	}

/* The exits come first, so that no entry is ever attached without its exit. */
ON_INTERRUPT(irq_handler_exit, hard, HARD_NONE)
ON_INTERRUPT(hrtimer_expire_exit, hard, HARD_NONE)
ON_INTERRUPT(softirq_exit, soft, 0)
ON_INTERRUPT(irq_handler_entry, hard, HARD_DEVICE)
ON_INTERRUPT(hrtimer_expire_entry, hard, HARD_TIMER)
ON_INTERRUPT(softirq_entry, soft, (__u32)arguments[0] + 1)

SEC("raw_tp/task_newtask")
int on_birth(__u64 *arguments)
{
	struct waiter *creator = find_running();
	Task task = arguments[0];

	if (!creator && tree_of_root(bpf_get_current_task(), ROOT_LAUNCHER) < 0)
		return 0;

	struct waiter waiter = {
		.pid = local_id(leader_of(task)),
		.tid = local_id(task),
		.exec_id = READ_TASK(task, self_exec_id),
		.reason = WAIT_CPU,
	};
	if (!waiter.tid)
		return 0;
	send_life(WAIT_EVENT_BORN, &waiter, task, creator ? creator->tid : 0);
	waiter.out_ns = bpf_ktime_get_ns();
	if (bpf_map_update_elem(&threads, &task, &waiter, BPF_ANY) < 0)
		count_loss();
	return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(__u64 *arguments)
{
	struct waiter *waiter = find_running();
	Task task = arguments[0];
	__u32 unwatched = 0;

	if (!check_exec(task, (void *)arguments[2], waiter ? &waiter->exec_id : &unwatched) &&
	    setup.viewer)
		return 0;
	if (waiter) {
		__builtin_memset(waiter->sites, 0, sizeof(waiter->sites));
		__builtin_memset(waiter->with_callers, 0, sizeof(waiter->with_callers));
	}
	return send_life(WAIT_EVENT_EXEC, waiter, task, 0);
}

/* A timer of the whole CPU runs this, so that even the briefest thread has its chance. */
SEC("perf_event")
int on_sample(void *context)
{
	struct task_struct *running = bpf_get_current_task_btf();
	struct waiter *waiter = find_running();
	struct cpu_context *cpu = this_cpu();
	__u32 mode = MODE_USER;
	__u64 kernel_address;

	if (!waiter || !cpu)
		return 0;
	if (running->flags & PF_EXITING)
		mode = MODE_EXIT;
	else if (BPF_CORE_READ_BITFIELD_PROBED(running, in_execve))
		mode = MODE_EXEC;
	else if (bpf_get_stack(context, &kernel_address, sizeof(kernel_address), 0) > 0)
		mode = syscall_number() >= 0 ? MODE_SYSCALL
		       : cpu->soft	     ? MODE_KERNEL
					     : MODE_PAGE_FAULT;
	return send_stack(WAIT_EVENT_SAMPLE, waiter->tid, 0, mode,
			  may_copy_stack(waiter, running) ? SAMPLE_STACK_BYTES : 0);
}
