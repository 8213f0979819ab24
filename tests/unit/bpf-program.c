/*
 * What the BPF program makes of a switch that the kernel did not run it for. It watches this very
 * thread, whose own clock and getrusage() give the expected values.
 */
#include "collectors/tenancy/bpf/object.h"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "collectors/perf/perf-event.h"
#include "collectors/tenancy/bpf/session.h"
#include "util/io.h"

#define PAGES 500
/* For a moment without a switch, on a CPU that other tests share. */
#define PATIENCE_SECONDS 120
/* No task has this address. */
#define SOMEONE_ELSE 1

typedef struct {
	BpfObject *object;
	unsigned cpu;
	__u64 key;
} Fixture;

static bool host_has_bpf(void)
{
	if (session_has_rights() && access("/sys/kernel/btf/vmlinux", R_OK) == 0)
		return true;
	g_test_skip("needs CAP_BPF, CAP_PERFMON and the kernel's BTF");
	return false;
}

static void count_faults(const Fixture *fixture)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_PAGE_FAULTS };
	auto_close int fd = perf_event_open_fd(&attr, -1, (int)fixture->cpu);

	g_assert_no_errno(
		bpf_map_update_elem(fixture->object->events_fd, &fixture->cpu, &fd, BPF_ANY));
	fixture->object->control->faults_counter = 0;
	fixture->object->control->counters = 1;
}

static bool set_up(Fixture *fixture)
{
	const struct root root = { UINT64_MAX, 0, ROOT_ATTACHED };
	g_autoptr(GError) error = NULL;
	pid_t pid = getpid();
	cpu_set_t here;

	if (!host_has_bpf())
		return false;
	*fixture = (Fixture){ object_new(0, true, &error), (unsigned)sched_getcpu(), 0 };
	g_assert_no_error(error);
	CPU_ZERO(&here);
	CPU_SET(fixture->cpu, &here);
	g_assert_no_errno(sched_setaffinity(0, sizeof(here), &here));
	count_faults(fixture);
	g_assert_no_errno(bpf_map_update_elem(fixture->object->roots_fd, &pid, &root, BPF_ANY));
	object_settle(fixture->object, fixture->cpu);
	fixture->key = fixture->object->cpus[fixture->cpu].task;
	return true;
}

static struct thread settle(const Fixture *fixture)
{
	struct thread thread;

	object_settle(fixture->object, fixture->cpu);
	g_assert_no_errno(bpf_map_lookup_elem(fixture->object->threads_fd, &fixture->key, &thread));
	return thread;
}

static void unseat(const Fixture *fixture, enum occupant occupant)
{
	fixture->object->cpus[fixture->cpu].occupant = occupant;
	fixture->object->cpus[fixture->cpu].task = SOMEONE_ELSE;
}

static long switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

static long faults(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

static void touch_pages(void)
{
	size_t page = (size_t)getpagesize(), size = PAGES * page;
	volatile char *memory =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	g_assert_true(memory != MAP_FAILED);
	madvise((void *)memory, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += page)
		memory[at] = 1;
	munmap((void *)memory, size);
}

/* False if a real switch came between. */
static bool arrive_unseen(const Fixture *fixture)
{
	long switches_before = switches(), faults_before = faults();
	struct thread before = settle(fixture);
	volatile __u64 *counted = &fixture->object->counts[fixture->cpu].of[0].value;
	uint64_t counted_before = *counted;

	/* It was preempted on another CPU, and whoever ran here since had faults of their own. */
	before.cpu++;
	before.preempted_since_ns = before.stay_end_ns;
	g_assert_cmpint(
		bpf_map_update_elem(fixture->object->threads_fd, &fixture->key, &before, BPF_EXIST),
		==, 0);
	fixture->object->cpus[fixture->cpu].last[0] -= PAGES;
	unseat(fixture, OCCUPANT_OTHER);
	touch_pages();
	/* This brings the scheduler's clock up to date. */
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &(struct timespec){ 0 });

	struct thread after = settle(fixture);
	if (switches() != switches_before)
		return false;
	g_assert_cmpuint(*counted - counted_before, >=, PAGES);
	g_assert_cmpuint(*counted - counted_before, <=, faults() - faults_before);
	g_assert_cmpint(after.cpu, ==, fixture->cpu);
	g_assert_cmpuint(after.moves, ==, before.moves + 1);
	g_assert_cmpuint(after.preempted_since_ns, ==, 0);
	g_assert_cmpuint(after.preempted_ns - before.preempted_ns, <,
			 after.stay_end_ns - before.stay_end_ns);
	return true;
}

static void unseen_arrival_is_made_up_for(void)
{
	Fixture fixture;

	if (!set_up(&fixture))
		return;
	touch_pages();
	g_test_timer_start();
	while (!arrive_unseen(&fixture))
		g_assert_cmpfloat(g_test_timer_elapsed(), <, PATIENCE_SECONDS);
	object_free(fixture.object);
}

static void unseen_departure_is_a_loss(void)
{
	Fixture fixture;

	if (!set_up(&fixture))
		return;
	g_usleep(1000);
	g_assert_cmpuint(object_lost(fixture.object), ==, 0);
	unseat(&fixture, OCCUPANT_WATCHED);
	settle(&fixture);
	g_assert_cmpuint(object_lost(fixture.object), >=, 1);
	object_free(fixture.object);
}

static unsigned flags_of_threads(void)
{
	g_autoptr(BpfObject) object = object_new(0, false, NULL);
	struct bpf_map_info info = { 0 };
	__u32 size = sizeof(info);

	g_assert_no_errno(bpf_obj_get_info_by_fd(object->threads_fd, &info, &size));
	return info.map_flags;
}

static void an_old_kernel_gets_a_preallocated_map(void)
{
	if (!host_has_bpf())
		return;

	int usual = personality(UNAME26);
	g_assert_cmpuint(flags_of_threads() & BPF_F_NO_PREALLOC, ==, 0);
	personality(usual);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/bpf/unseen-arrival-is-made-up-for", unseen_arrival_is_made_up_for);
	g_test_add_func("/bpf/unseen-departure-is-a-loss", unseen_departure_is_a_loss);
	g_test_add_func("/bpf/an-old-kernel-gets-a-preallocated-map",
			an_old_kernel_gets_a_preallocated_map);
	return g_test_run();
}
