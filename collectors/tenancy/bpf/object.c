#include "collectors/tenancy/bpf/object.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/error.h"
#include "util/time-namespace.h"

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

static int program_fd(const struct bpf_object *object, const char *name)
{
	return bpf_program__fd(bpf_object__find_program_by_name(object, name));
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

static bool run_once(const struct bpf_object *object, unsigned flags, unsigned cpu)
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

struct bpf_object *object_open(const char *bytes, size_t size, unsigned ring_bytes, unsigned roots)
{
	if (!g_getenv("PERFMNT_DEBUG_BPF"))
		libbpf_set_print(NULL);

	struct bpf_object *object = bpf_object__open_mem(bytes, size, NULL);
	if (!object)
		return NULL;
	bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "reports"), ring_bytes);
	bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "roots"), roots);
	/* An older kernel raises a WARNING if a tracing program's map allocates as it goes. */
	if (kernel_is_at_least("6.1"))
		bpf_map__set_map_flags(bpf_object__find_map_by_name(object, "threads"),
				       BPF_F_NO_PREALLOC);
	return object;
}

bool object_load(struct bpf_object *object, const void *setup, size_t size)
{
	struct rlimit lockable;
	int status = bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata"),
						setup, size);

	/* libbpf may raise the limit on locked memory, which must not reach the commands. */
	getrlimit(RLIMIT_MEMLOCK, &lockable);
	if (status == 0)
		status = bpf_object__load(object);
	setrlimit(RLIMIT_MEMLOCK, &lockable);
	errno = -status;
	return status == 0 && run_once(object, 0, 0);
}

void object_explain_failure(const char *version, GError **error)
{
	int errnum = errno;

	if (access(BTF_PATH, R_OK) < 0 || !kernel_is_at_least(version))
		fail(error, ENOSYS, "it needs Linux %s or later, with its BTF in " BTF_PATH,
		     version);
	else
		fail(error, errnum,
		     "the kernel refused the program (%s); PERFMNT_DEBUG_BPF=1 perfmnt run shows "
		     "why",
		     g_strerror(errnum));
}

/*
 * The root is entered before the viewer's right is checked, and takes effect afterwards. A set-id
 * exec in between removes it, so the check cannot be outrun.
 */
bool object_add_root(const struct bpf_object *object, Viewer viewer, pid_t pid, struct root root,
		     GError **error)
{
	struct root pending = { .kind = ROOT_PENDING };
	int fd = bpf_object__find_map_fd_by_name(object, "roots");

	root.added_ns = time_namespace_to_kernel(clock_now_ns());
	if (bpf_map_update_elem(fd, &pid, &pending, BPF_ANY) < 0)
		return fail(error, EFBIG, "BPF cannot follow more than %d processes",
			    BPF_ROOTS_MAX);
	if (!viewer_may_watch(viewer, pid, error)) {
		bpf_map_delete_elem(fd, &pid);
		return false;
	}
	return bpf_map_update_elem(fd, &pid, &root, BPF_EXIST) == 0 ||
	       fail(error, EACCES, "process %d has executed a set-id program", pid);
}

static bool load(BpfObject *object, unsigned viewer, bool attaches)
{
	unsigned cpus = object->cpu_count, ring_bytes = RING_BYTES_MIN;

	while (ring_bytes < MIN(cpus * RING_BYTES_PER_CPU, RING_BYTES_MAX))
		ring_bytes *= 2;
	object->object = object_open(object_bytes, sizeof(object_bytes) - 1, ring_bytes,
				     attaches ? BPF_ROOTS_MAX : BPF_TREES_MAX);
	if (!object->object)
		return false;
	bpf_map__set_max_entries(map_named(object, "cpus"), cpus);
	bpf_map__set_max_entries(map_named(object, "counts"), cpus * BPF_TREES_MAX);
	bpf_map__set_max_entries(map_named(object, "events"), cpus * BPF_COUNTERS_MAX);

	struct setup setup = { viewer, attaches, cpus, ring_bytes / 8 };
	return object_load(object->object, &setup, sizeof(setup));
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

static bool attach(BpfObject *object)
{
	struct bpf_program *program = NULL;

	object->control->faults_counter = BPF_NO_COUNTER;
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

	object->cpu_count = (unsigned)MAX(libbpf_num_possible_cpus(), 1);
	if (load(object, viewer, attaches) && find_maps(object) && attach(object))
		return g_steal_pointer(&object);
	object_explain_failure("5.14", error);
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
	run_once(object->object, BPF_F_TEST_RUN_ON_CPU, cpu);
}

uint64_t object_lost(const BpfObject *object)
{
	struct bpf_prog_info info = { 0 };
	__u32 size = sizeof(info);

	/* A kernel that has preempted a program skips it on that CPU meanwhile. */
	bpf_obj_get_info_by_fd(program_fd(object->object, "on_birth"), &info, &size);
	return object->control->lost + info.recursion_misses;
}
