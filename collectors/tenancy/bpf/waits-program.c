#include "collectors/tenancy/bpf/waits-program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

#include "collectors/perf/perf-event.h"
#include "collectors/tenancy/bpf/object.h"
#include "collectors/waits/syscalls.h"
#include "util/error.h"
#include "util/io.h"

#define RING_BYTES (16U << 20)

static const _Alignas(8) char object_bytes[] = {
#include "waits.bpf.o.inc"
};

/* The layout of struct pt_regs, and in it the registers of unwind_register_mask(). */
#if defined(__x86_64__)
static const struct waits_setup layout = {
	.syscall_word = 15,
	.argument_words = { 14, 13 },
	.pc_word = 16,
	.sp_word = 19,
	.register_count = 17,
	.register_words = { 10, 5, 11, 12, 13, 14, 4, 19, 16, 9, 8, 7, 6, 3, 2, 1, 0 },
};
#elif defined(__aarch64__)
static const struct waits_setup layout = {
	.syscall_word = 35,
	.argument_words = { 34, 1 },
	.pc_word = 32,
	.sp_word = 31,
	.register_count = 14,
	.register_words = { 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 },
};
#else
static const struct waits_setup layout;
#endif

struct waits_program {
	struct bpf_object *object;
	GPtrArray *links;
	struct ring_buffer *ring;
	/* During a read. */
	BpfReceive *receive;
	void *data;
	size_t read_bytes;
	struct {
		BpfMessage message;
		char events[BPF_PAYLOAD_BYTES_MAX];
	} batch;
};

static void send_batch(WaitsProgram *program)
{
	if (program->batch.message.payload_bytes > 0)
		program->receive(program->data, &program->batch.message);
	program->batch.message.payload_bytes = 0;
}

/* An error ends the read, which a busy program could otherwise keep going. */
static int on_event(void *data, void *event, size_t bytes)
{
	WaitsProgram *program = data;
	uint32_t *used = &program->batch.message.payload_bytes;

	if (*used + bytes > sizeof(program->batch.events))
		send_batch(program);
	memcpy(program->batch.events + *used, event, bytes);
	*used += bytes;
	program->read_bytes += bytes;
	return program->read_bytes > RING_BYTES ? -EAGAIN : 0;
}

static struct perf_event_attr timer_event(uint32_t period_ns)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_CPU_CLOCK,
					 .sample_period = period_ns,
					 .exclude_idle = 1 };
}

/* Stacks are copied only for a viewer to whom perf would give them. */
static uint32_t allowed_period_ns(Viewer viewer, const BpfRequest *request)
{
	struct perf_event_attr attr = timer_event(MAX(request->period_ns, WAIT_PERIOD_MIN_NS));

	attr.exclude_kernel = attr.exclude_hv = 1;
	return request->period_ns && viewer_may_count(viewer, attr, -1, NULL) ? attr.sample_period
									      : 0;
}

static bool load(WaitsProgram *program, Viewer viewer, uint32_t period_ns)
{
	struct waits_setup setup = layout;

	setup.viewer = viewer.uid;
	setup.period_ns = period_ns;
	for (unsigned number = 0; number < WAIT_SYSCALLS; number++)
		setup.reasons[number] = syscall_wait_reason(number);
	program->object = object_open(object_bytes, sizeof(object_bytes) - 1, RING_BYTES, 1);
	return program->object && object_load(program->object, &setup, sizeof(setup));
}

static bool keep_link(WaitsProgram *program, struct bpf_link *link)
{
	if (link)
		g_ptr_array_add(program->links, link);
	return link;
}

/* A CPU that is offline is no error. */
static bool sample_on(WaitsProgram *program, const struct bpf_program *sampler, int cpu,
		      uint32_t period_ns)
{
	struct perf_event_attr attr = timer_event(period_ns);
	auto_close int fd = perf_event_open_fd(&attr, -1, cpu);

	if (fd < 0)
		return errno == ENODEV || errno == EINVAL;
	if (!keep_link(program, bpf_program__attach_perf_event(sampler, fd)))
		return false;
	/* The link closes it. */
	fd = -1;
	return true;
}

static bool attach(WaitsProgram *program, const CpuList *cpus, uint32_t period_ns)
{
	const struct bpf_program *sampler =
		bpf_object__find_program_by_name(program->object, "on_sample");
	struct bpf_program *each;

	bpf_object__for_each_program(
		each,
		program->object) if (each != sampler &&
				     !keep_link(program, bpf_program__attach(each))) return false;
	cpu_list_foreach(cpu, cpus)
		if (period_ns && !sample_on(program, sampler, cpu, period_ns))
			return false;
	program->ring =
		ring_buffer__new(bpf_object__find_map_fd_by_name(program->object, "reports"),
				 on_event, program, NULL);
	return program->ring;
}

static void destroy_link(void *link)
{
	bpf_link__destroy(link);
}

WaitsProgram *waits_program_new(Viewer viewer, const BpfRequest *request, GError **error)
{
	g_autoptr(WaitsProgram) program = g_new0(WaitsProgram, 1);
	uint32_t period_ns = allowed_period_ns(viewer, request);

	program->links = g_ptr_array_new_with_free_func(destroy_link);
	program->batch.message.kind = BPF_MESSAGE_WAITS;
	if (layout.register_count == 0) {
		fail(error, ENOPKG, "it records waits only on x86-64 and AArch64");
		return NULL;
	}
	if (!load(program, viewer, period_ns) || !attach(program, &request->cpus, period_ns)) {
		object_explain_failure("5.15", error);
		return NULL;
	}
	return object_add_root(program->object, viewer, request->pid,
			       (struct root){ .kind = ROOT_LAUNCHER }, error)
		       ? g_steal_pointer(&program)
		       : NULL;
}

void waits_program_free(WaitsProgram *program)
{
	if (!program)
		return;
	ring_buffer__free(program->ring);
	g_ptr_array_unref(program->links);
	bpf_object__close(program->object);
	g_free(program);
}

uint64_t waits_program_read(WaitsProgram *program, BpfReceive *receive, void *data)
{
	struct control control = { 0 };

	program->receive = receive;
	program->data = data;
	program->read_bytes = 0;
	ring_buffer__consume(program->ring);
	send_batch(program);
	bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(program->object, ".bss"),
			    &(uint32_t){ 0 }, &control);
	return control.lost;
}
