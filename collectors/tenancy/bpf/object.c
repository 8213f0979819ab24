#include "collectors/tenancy/bpf/object.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "util/error.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"
#define RING_BYTES_MIN (1U << 20)
#define RING_BYTES_MAX (8U << 20)
#define RING_BYTES_PER_CPU (128U << 10)

static const _Alignas(8) char object_bytes[] = {
#include "tenancy.bpf.o.inc"
};

static struct bpf_map *map_named(const BpfObject *object, const char *name)
{
	return bpf_object__find_map_by_name(object->object, name);
}

static int program_fd(const BpfObject *object, const char *name)
{
	return bpf_program__fd(bpf_object__find_program_by_name(object->object, name));
}

static size_t map_bytes(const struct bpf_map *map)
{
	return (size_t)bpf_map__value_size(map) * bpf_map__max_entries(map);
}

static void *map_into_memory(const BpfObject *object, const char *name)
{
	const struct bpf_map *map = map_named(object, name);
	void *memory =
		mmap(NULL, map_bytes(map), PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static void unmap(const BpfObject *object, const char *name, volatile void *memory)
{
	if (memory)
		munmap((void *)memory, map_bytes(map_named(object, name)));
}

static bool kernel_is_at_least(const char *version)
{
	struct utsname names;

	return uname(&names) == 0 && strverscmp(names.release, version) >= 0;
}

/* Gives the size of the ring. */
static unsigned size_maps(const BpfObject *object, bool attaches)
{
	unsigned cpus = object->cpu_count, ring_bytes = RING_BYTES_MIN;

	while (ring_bytes < MIN(cpus * RING_BYTES_PER_CPU, RING_BYTES_MAX))
		ring_bytes *= 2;
	bpf_map__set_max_entries(map_named(object, "reports"), ring_bytes);
	bpf_map__set_max_entries(map_named(object, "cpus"), cpus);
	bpf_map__set_max_entries(map_named(object, "counts"), cpus * BPF_TREES_MAX);
	bpf_map__set_max_entries(map_named(object, "events"), cpus * BPF_COUNTERS_MAX);
	bpf_map__set_max_entries(map_named(object, "roots"),
				 attaches ? BPF_ROOTS_MAX : BPF_TREES_MAX);
	/* An older kernel raises a WARNING if a tracing program's map allocates as it goes. */
	if (kernel_is_at_least("6.1"))
		bpf_map__set_map_flags(map_named(object, "threads"), BPF_F_NO_PREALLOC);
	return ring_bytes;
}

static bool load(BpfObject *object, unsigned viewer, bool attaches)
{
	object->object = bpf_object__open_mem(object_bytes, sizeof(object_bytes) - 1, NULL);
	if (!object->object)
		return false;

	struct setup setup = { viewer, attaches, object->cpu_count,
			       size_maps(object, attaches) / 8 };
	struct rlimit lockable;

	/* libbpf may raise the limit on locked memory, which must not reach the commands. */
	getrlimit(RLIMIT_MEMLOCK, &lockable);
	bpf_map__set_initial_value(map_named(object, ".rodata"), &setup, sizeof(setup));
	int status = bpf_object__load(object->object);
	setrlimit(RLIMIT_MEMLOCK, &lockable);
	errno = -status;
	return status == 0;
}

static bool find_maps(BpfObject *object)
{
	object->threads_fd = bpf_map__fd(map_named(object, "threads"));
	object->roots_fd = bpf_map__fd(map_named(object, "roots"));
	object->events_fd = bpf_map__fd(map_named(object, "events"));
	object->reports_fd = bpf_map__fd(map_named(object, "reports"));
	object->control = map_into_memory(object, ".bss");
	object->cpus = map_into_memory(object, "cpus");
	object->counts = map_into_memory(object, "counts");
	return object->control && object->cpus && object->counts;
}

static bool run_once(const BpfObject *object, unsigned flags, unsigned cpu)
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
	return bpf_prog_test_run_opts(program_fd(object, "on_switch"), &options) == 0;
}

static bool attach(BpfObject *object)
{
	struct bpf_program *program = NULL;

	object->control->faults_counter = BPF_NO_COUNTER;
	if (!run_once(object, 0, 0))
		return false;
	for (unsigned i = 0; i < BPF_PROGRAMS; i++) {
		program = bpf_object__next_program(object->object, program);
		object->links[i] = bpf_program__attach(program);
		if (!object->links[i])
			return false;
	}
	return true;
}

BpfObject *object_new(unsigned viewer, bool attaches, GError **error)
{
	g_autoptr(BpfObject) object = g_new0(BpfObject, 1);

	if (!g_getenv("PERFMNT_DEBUG_BPF"))
		libbpf_set_print(NULL);
	object->cpu_count = (unsigned)MAX(libbpf_num_possible_cpus(), 1);
	if (load(object, viewer, attaches) && find_maps(object) && attach(object))
		return g_steal_pointer(&object);

	int errnum = errno;
	if (access(BTF_PATH, R_OK) < 0 || !kernel_is_at_least("5.14"))
		fail(error, ENOSYS, "it needs Linux 5.14 or later, with its BTF in " BTF_PATH);
	else
		fail(error, errnum,
		     "the kernel refused the program (%s); PERFMNT_DEBUG_BPF=1 perfmnt run shows "
		     "why",
		     g_strerror(errnum));
	return NULL;
}

void object_free(BpfObject *object)
{
	if (!object)
		return;
	for (unsigned i = 0; i < BPF_PROGRAMS; i++)
		bpf_link__destroy(object->links[i]);
	unmap(object, ".bss", object->control);
	unmap(object, "cpus", object->cpus);
	unmap(object, "counts", object->counts);
	bpf_object__close(object->object);
	g_free(object);
}

void object_settle(const BpfObject *object, unsigned cpu)
{
	/* This fails only for a CPU that is offline, where nothing runs. */
	run_once(object, BPF_F_TEST_RUN_ON_CPU, cpu);
}

uint64_t object_lost(const BpfObject *object)
{
	struct bpf_prog_info info = { 0 };
	__u32 size = sizeof(info);

	/* A kernel that has preempted a program skips it on that CPU meanwhile. */
	bpf_obj_get_info_by_fd(program_fd(object, "on_birth"), &info, &size);
	return object->control->lost + info.recursion_misses;
}
