/*
 * What the BPF program makes of a switch that the kernel did not run it for. It watches this very
 * thread, whose own clock and getrusage() give the expected values.
 */
#include "collectors/bpf/program.h"

#include <bpf/bpf.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define PAGES 500
#define ATTEMPTS 200
/* No task has this address. */
#define SOMEONE_ELSE 1

typedef struct {
	Program *program;
	unsigned cpu;
	__u64 key;
} Fixture;

static void on_report(void *data, const struct report *report)
{
	if (report->news == NEWS_WATCHED && report->thread.tid == gettid())
		((Fixture *)data)->key = report->key;
}

static bool set_up(Fixture *fixture)
{
	g_autoptr(GError) error = NULL;
	cpu_set_t here;

	*fixture = (Fixture){ .cpu = (unsigned)sched_getcpu() };
	CPU_ZERO(&here);
	CPU_SET(fixture->cpu, &here);
	g_assert_cmpint(sched_setaffinity(0, sizeof(here), &here), ==, 0);
	fixture->program = program_new(0, NULL, on_report, fixture, &error);
	if (!fixture->program) {
		g_test_skip(error->message);
		return false;
	}
	g_assert_true(program_count_faults(fixture->program));
	g_assert_true(program_attach(fixture->program, getpid(), NULL));
	program_settle(fixture->program, fixture->cpu);
	program_drain(fixture->program);
	return true;
}

static struct thread settle(const Fixture *fixture)
{
	struct thread thread;

	program_settle(fixture->program, fixture->cpu);
	g_assert_true(program_look_up(fixture->program, fixture->key, &thread));
	return thread;
}

static void unseat(const Fixture *fixture, enum occupant occupant)
{
	fixture->program->seats[fixture->cpu].occupant = occupant;
	fixture->program->seats[fixture->cpu].task = SOMEONE_ELSE;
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

	/* It was preempted on another CPU, and whoever ran here since had faults of their own. */
	before.cpu++;
	before.preempted_since_ns = before.stay_end_ns;
	g_assert_cmpint(bpf_map_update_elem(fixture->program->threads_fd, &fixture->key, &before,
					    BPF_EXIST),
			==, 0);
	fixture->program->seats[fixture->cpu].faults -= PAGES;
	unseat(fixture, OCCUPANT_OTHER);
	touch_pages();
	/* This brings the scheduler's clock up to date. */
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &(struct timespec){ 0 });

	struct thread after = settle(fixture);
	if (switches() != switches_before)
		return false;
	g_assert_cmpuint(after.faults - before.faults, >=, PAGES);
	g_assert_cmpuint(after.faults - before.faults, <=, faults() - faults_before);
	g_assert_cmpint(after.cpu, ==, fixture->cpu);
	g_assert_cmpuint(after.moves, ==, before.moves + 1);
	g_assert_cmpuint(after.preempted_since_ns, ==, 0);
	g_assert_cmpuint(after.preempted_ns - before.preempted_ns, <,
			 after.stay_end_ns - before.stay_end_ns);
	return true;
}

static void unseen_arrival_is_made_up_for(void)
{
	unsigned attempts = 1;
	Fixture fixture;

	if (!set_up(&fixture))
		return;
	touch_pages();
	while (!arrive_unseen(&fixture))
		g_assert_cmpuint(attempts++, <, ATTEMPTS);
	program_free(fixture.program);
}

static void unseen_departure_is_a_loss(void)
{
	Fixture fixture;

	if (!set_up(&fixture))
		return;
	g_usleep(1000);
	g_assert_cmpuint(program_lost(fixture.program), ==, 0);
	unseat(&fixture, OCCUPANT_WATCHED);
	settle(&fixture);
	g_assert_cmpuint(program_lost(fixture.program), >=, 1);
	program_free(fixture.program);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/bpf/unseen-arrival-is-made-up-for", unseen_arrival_is_made_up_for);
	g_test_add_func("/bpf/unseen-departure-is-a-loss", unseen_departure_is_a_loss);
	return g_test_run();
}
