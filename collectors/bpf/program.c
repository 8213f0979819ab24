#include "collectors/bpf/program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <glib-unix.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "collectors/bpf/hook.h"
#include "collectors/bpf/layout.h"
#include "collectors/perf-event.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"
#include "util/topology.h"

#define RING_BYTES_MIN (1U << 20)
#define RING_BYTES_MAX (8U << 20)
#define RING_BYTES_PER_CPU (128U << 10)
#define ATTACHED_PROCESSES_MAX 32768

static const _Alignas(8) char object_bytes[] = {
#include "tenancy.bpf.o.inc"
};

static struct bpf_map *map_named(const Program *program, const char *name)
{
	return bpf_object__find_map_by_name(program->object, name);
}

static int map_fd(const Program *program, const char *name)
{
	return bpf_map__fd(map_named(program, name));
}

static int program_fd(const Program *program, const char *name)
{
	return bpf_program__fd(bpf_object__find_program_by_name(program->object, name));
}

static void *share(const Program *program, const char *name, size_t size)
{
	void *map = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, map_fd(program, name), 0);

	return map == MAP_FAILED ? NULL : map;
}

static bool fail_to(const char *what, GError **error)
{
	if (errno == EPERM)
		return fail(error, EPERM, "BPF needs root, or CAP_BPF and CAP_PERFMON");
	return fail_errno(error, "cannot %s the BPF program", what);
}

/* libbpf may raise the limit on locked memory, which must not reach the commands. */
static bool load_object(struct bpf_object *object)
{
	struct rlimit limit;

	getrlimit(RLIMIT_MEMLOCK, &limit);

	int status = bpf_object__load(object);
	setrlimit(RLIMIT_MEMLOCK, &limit);
	errno = -status;
	return status == 0;
}

static bool load(Program *program, pid_t launcher, GError **error)
{
	unsigned ring_bytes = RING_BYTES_MIN;

	if (!g_getenv("PERFMNT_DEBUG_BPF"))
		libbpf_set_print(NULL);
	program->seat_count = (unsigned)MAX(libbpf_num_possible_cpus(), 1);
	program->object = bpf_object__open_mem(object_bytes, sizeof(object_bytes) - 1, NULL);
	if (!program->object)
		return fail_to("open", error);

	while (ring_bytes < MIN(program->seat_count * RING_BYTES_PER_CPU, RING_BYTES_MAX))
		ring_bytes *= 2;
	bpf_map__set_max_entries(map_named(program, "reports"), ring_bytes);
	bpf_map__set_max_entries(map_named(program, "seats"), program->seat_count);
	bpf_map__set_max_entries(map_named(program, "attached"),
				 launcher ? 1 : ATTACHED_PROCESSES_MAX);

	struct setup setup = { .launcher = launcher, .wake_bytes = ring_bytes / 8 };
	if (!layout_of_kernel(&setup.layout))
		return fail(error, ENOTSUP,
			    "BPF needs Linux 5.14 or later, with its BTF in /sys/kernel/btf");
	if (bpf_map__set_initial_value(map_named(program, ".rodata"), &setup, sizeof(setup)) < 0 ||
	    !load_object(program->object))
		return fail_to("load", error);

	program->control = share(program, ".bss", sizeof(struct control));
	program->seats = share(program, "seats", program->seat_count * sizeof(struct seat));
	if (!program->control || !program->seats)
		return fail_to("share memory with", error);
	program->threads_fd = map_fd(program, "threads");
	program->switch_fd = program_fd(program, "on_switch");
	return true;
}

static bool run_once(const Program *program, unsigned flags, unsigned cpu)
{
	const uint64_t no_arguments[3] = { 0 };
	struct bpf_test_run_opts options;

	/* libbpf refuses options whose padding is not zero. */
	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.ctx_in = no_arguments;
	options.ctx_size_in = sizeof(no_arguments);
	options.flags = flags;
	options.cpu = cpu;
	return bpf_prog_test_run_opts(program->switch_fd, &options) == 0;
}

static bool start(Program *program, GError **error)
{
	const int fds[] = {
		[HOOK_SWITCH] = program->switch_fd, [HOOK_BIRTH] = program_fd(program, "on_birth")
	};

	if (!run_once(program, 0, 0))
		return fail_to("run", error);
	if (program->spare_hook) {
		program->hook = *program->spare_hook;
		*program->spare_hook = (Parcel){ 0 };
	}
	return hook_attach(&program->hook, fds) || fail_to("attach", error);
}

static void stop(Program *program)
{
	if (program->spare_hook && program->hook.count > 0) {
		hook_vacate(&program->hook);
		*program->spare_hook = program->hook;
	} else {
		parcel_clear(&program->hook);
	}
}

static int on_sample(void *data, void *report, size_t size G_GNUC_UNUSED)
{
	Program *program = data;

	program->on_report(program->data, report);
	return 0;
}

static gboolean on_readable(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, void *data)
{
	program_drain(data);
	return G_SOURCE_CONTINUE;
}

Program *program_new(pid_t launcher, Parcel *spare_hook, ReportFunc on_report, void *data,
		     GError **error)
{
	g_autoptr(Program) program = g_new0(Program, 1);

	program->spare_hook = spare_hook;
	program->on_report = on_report;
	program->data = data;
	if (!load(program, launcher, error))
		return NULL;
	program->ring = ring_buffer__new(map_fd(program, "reports"), on_sample, program, NULL);
	if (!program->ring) {
		fail_to("read from", error);
		return NULL;
	}
	if (!start(program, error))
		return NULL;
	program->source = g_unix_fd_add(map_fd(program, "reports"), G_IO_IN, on_readable, program);
	return g_steal_pointer(&program);
}

void program_free(Program *program)
{
	if (!program)
		return;
	g_clear_handle_id(&program->source, g_source_remove);
	stop(program);
	ring_buffer__free(program->ring);
	if (program->control)
		munmap((void *)program->control, sizeof(struct control));
	if (program->seats)
		munmap((void *)program->seats, program->seat_count * sizeof(struct seat));
	bpf_object__close(program->object);
	g_free(program);
}

/* The map keeps each event open, so they take no descriptors. */
bool program_count_faults(Program *program)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_PAGE_FAULTS };

	cpu_list_foreach(cpu, &topology_of_host()->online) {
		auto_close int fd = perf_event_open_fd(&attr, -1, cpu);

		if (fd < 0 ||
		    bpf_map_update_elem(map_fd(program, "faults"), &cpu, &fd, BPF_ANY) < 0)
			return false;
	}
	program->control->counts_faults = true;
	return true;
}

bool program_attach(Program *program, pid_t pid, GError **error)
{
	uint64_t now_ns = clock_now_ns();

	return bpf_map_update_elem(map_fd(program, "attached"), &pid, &now_ns, BPF_ANY) == 0 ||
	       fail_errno(error, "BPF cannot follow more than %d processes",
			  ATTACHED_PROCESSES_MAX);
}

void program_settle(Program *program, unsigned cpu)
{
	/* This fails only for a CPU that is offline, where nothing runs. */
	run_once(program, BPF_F_TEST_RUN_ON_CPU, cpu);
}

uint64_t program_lost(const Program *program)
{
	return program->control->lost + hook_missed_births(&program->hook);
}

void program_drain(Program *program)
{
	ring_buffer__consume(program->ring);
}

bool program_look_up(Program *program, __u64 key, struct thread *thread)
{
	return bpf_map_lookup_elem(program->threads_fd, &key, thread) == 0;
}
