#include "collectors/bpf/hook.h"

#include <bpf/bpf.h>

#include "util/io.h"

/* A hook holds the table that the stubs jump through, and then each stub and its link. */
#define TABLE 0
#define STUB(point) (1 + 2 * (point))
#define HOOK_FDS STUB(HOOK_POINTS)
G_STATIC_ASSERT(HOOK_FDS <= PARCEL_FDS_MAX);

#define SET(target, value)                                                       \
	{                                                                        \
		.code = BPF_ALU64 | BPF_MOV, .dst_reg = (target), .imm = (value) \
	}

static int load(const char *name, const struct bpf_insn *code, size_t count)
{
	return bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, name, "Dual MIT/GPL", code, count, NULL);
}

/* With a constant index, the kernel makes the tail call a direct jump. */
static int load_stub(int table_fd, HookPoint point)
{
	const struct bpf_insn code[] = {
		{ .code = BPF_LD | BPF_DW,
		  .dst_reg = BPF_REG_2,
		  .src_reg = BPF_PSEUDO_MAP_FD,
		  .imm = table_fd },
		{ 0 },
		SET(BPF_REG_3, (int)point),
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_tail_call },
		SET(BPF_REG_0, 0),
		{ .code = BPF_JMP | BPF_EXIT },
	};

	return load("perfmnt_hook", code, G_N_ELEMENTS(code));
}

static bool keep(Parcel *hook, int fd)
{
	if (fd >= 0)
		hook->fds[hook->count++] = fd;
	return fd >= 0;
}

static bool fill(const Parcel *hook, const int program_fds[HOOK_POINTS])
{
	for (unsigned point = 0; point < HOOK_POINTS; point++)
		if (bpf_map_update_elem(hook->fds[TABLE], &point, &program_fds[point], BPF_ANY) < 0)
			return false;
	return true;
}

static bool create(Parcel *hook, const int program_fds[HOOK_POINTS])
{
	/* Not sched_process_fork, which misses the workers of io_uring. */
	static const char *const names[] = {
		[HOOK_SWITCH] = "sched_switch", [HOOK_BIRTH] = "task_newtask"
	};

	if (!keep(hook, bpf_map_create(BPF_MAP_TYPE_PROG_ARRAY, "perfmnt_hook", sizeof(int),
				       sizeof(int), HOOK_POINTS, NULL)) ||
	    !fill(hook, program_fds))
		return false;
	for (HookPoint point = 0; point < HOOK_POINTS; point++)
		if (!keep(hook, load_stub(hook->fds[TABLE], point)) ||
		    !keep(hook, bpf_raw_tracepoint_open(names[point], hook->fds[STUB(point)])))
			return false;
	return true;
}

bool hook_attach(Parcel *hook, const int program_fds[HOOK_POINTS])
{
	if (hook->count == HOOK_FDS && fill(hook, program_fds))
		return true;
	parcel_clear(hook);
	if (create(hook, program_fds))
		return true;
	parcel_clear(hook);
	return false;
}

uint64_t hook_missed_births(const Parcel *hook)
{
	struct bpf_prog_info info = { 0 };
	__u32 size = sizeof(info);

	bpf_obj_get_info_by_fd(hook->fds[STUB(HOOK_BIRTH)], &info, &size);
	return info.recursion_misses;
}

/* Emptying a place in the table would wait for a grace period too. */
void hook_vacate(Parcel *hook)
{
	static const struct bpf_insn code[] = { SET(BPF_REG_0, 0), { .code = BPF_JMP | BPF_EXIT } };
	auto_close int idle_fd = load("perfmnt_idle", code, G_N_ELEMENTS(code));

	if (idle_fd < 0 || !fill(hook, (const int[HOOK_POINTS]){ idle_fd, idle_fd }))
		parcel_clear(hook);
}
