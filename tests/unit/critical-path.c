/* The critical path and the time of requests, on made-up timelines. Times are in milliseconds. */
#include "results/why/critical-path.h"

#include <math.h>

#include "results/why/requests.h"

#define MS(ms) ((uint64_t)((ms)*1e6))
#define assert_ms(causes, state, text, ms) \
	g_assert_cmpfloat_with_epsilon(sum_ms(causes, state, text), ms, 1e-6)

static uint32_t site(Timeline *timeline, const char *function)
{
	g_array_append_val(timeline->sites, ((CallSite){ g_intern_string(function),
							 .signature = g_intern_string(function) }));
	return timeline->sites->len - 1;
}

/* Its program is @name. With @pid 0 it is a thread of its creator's process. */
static uint32_t spawn(Timeline *timeline, uint32_t creator, pid_t pid, const char *name,
		      double born, double exit)
{
	uint32_t index =
		timeline_add_thread(timeline, pid ? pid : timeline_thread(timeline, creator)->pid,
				    (pid_t)timeline->threads->len + 100, creator, MS(born));

	timeline_thread(timeline, index)->program = g_intern_string(name);
	timeline_thread(timeline, index)->exit_ns = MS(exit);
	timeline_add_pause(
		timeline, index,
		(Pause){ 0, 0, MS(born), NO_THREAD, .cpu = index, .state = THREAD_RUNQUEUE });
	if (creator == NO_THREAD)
		timeline->first = index;
	return index;
}

static void block(Timeline *timeline, uint32_t thread, double from, double to, ThreadState state,
		  uint32_t waker, const char *function)
{
	timeline_add_pause(timeline, thread,
			   (Pause){ MS(from), MS(to), MS(to), waker, site(timeline, function),
				    .cpu = thread, .state = state });
}

static GArray *finish(Charges *charges, double divisor, double throttled_seconds)
{
	GArray *causes = g_array_new(FALSE, FALSE, sizeof(Cause));

	charges_finish(charges, divisor, throttled_seconds, causes);
	return causes;
}

/* Of the causes with that state, and that program or function. Either may be NULL for any. */
static double sum_ms(const GArray *causes, const char *state, const char *text)
{
	double seconds = 0;

	for (unsigned i = 0; i < causes->len; i++) {
		const Cause *cause = &g_array_index(causes, Cause, i);

		if ((!state || g_str_equal(cause->state, state)) &&
		    (!text || g_str_equal(cause->program, text) ||
		     g_str_equal(cause->function, text)))
			seconds += cause->seconds;
	}
	return seconds * 1e3;
}

/* Every walk must add up to the wall time. */
static GArray *walk(const Timeline *timeline, double end)
{
	g_autoptr(Charges) charges = charges_new(timeline);

	critical_path_charge(timeline, (TimeSpan){ MS(1), MS(end) }, charges);

	GArray *causes = finish(charges, 1, NAN);
	assert_ms(causes, NULL, NULL, end - 1);
	return causes;
}

static void running_is_shared_among_its_samples(void)
{
	g_autoptr(Timeline) timeline = timeline_new();
	uint32_t prog = spawn(timeline, NO_THREAD, 1, "prog", 2, 102);

	for (int i = 0; i < 4; i++)
		timeline_add_sample(timeline, prog, MS(10 + i),
				    site(timeline, i ? "parse" : "print"));
	block(timeline, prog, 42, 62, THREAD_DISK, NO_THREAD, "fsync < save");

	g_autoptr(GArray) causes = walk(timeline, 103);
	assert_ms(causes, "running", "parse", 60);
	assert_ms(causes, "running", "print", 20);
	assert_ms(causes, "disk", "fsync < save", 20);
	assert_ms(causes, "other", "perfmnt", 2);

	timeline->user_sample_ns = MS(1);
	g_autoptr(GArray) in_user_mode = walk(timeline, 103);
	assert_ms(in_user_mode, "running", "parse", 3);
	assert_ms(in_user_mode, "running", "[kernel]", 76);
}

static void the_longest_job_is_blamed_for_all_its_time(void)
{
	g_autoptr(Timeline) timeline = timeline_new();
	uint32_t make = spawn(timeline, NO_THREAD, 1, "make", 1, 102);
	uint32_t slow = spawn(timeline, make, 2, "slow", 2, 100),
		 quick = spawn(timeline, make, 3, "quick", 3, 90);

	block(timeline, make, 4, 90, THREAD_CHILD, quick, "wait");
	block(timeline, make, 91, 100, THREAD_CHILD, slow, "wait");

	g_autoptr(GArray) causes = walk(timeline, 102);
	assert_ms(causes, "running", "slow", 98);
	assert_ms(causes, "running", "make", 3);
}

static void a_holder_is_blamed_while_it_is_waited_for(void)
{
	g_autoptr(Timeline) timeline = timeline_new();
	uint32_t waiter = spawn(timeline, NO_THREAD, 1, "waiter", 1, 101);
	uint32_t holder = spawn(timeline, waiter, 0, "holder", 2, 100);

	block(timeline, holder, 70, 80, THREAD_DISK, NO_THREAD, "fsync");
	block(timeline, waiter, 60, 90, THREAD_LOCK, holder, "lock");

	g_autoptr(GArray) causes = walk(timeline, 101);
	assert_ms(causes, "running", "holder", 20);
	assert_ms(causes, "disk", "holder", 10);
	assert_ms(causes, "running", "waiter", 70);
}

static void a_sleeper_beside_the_work_is_not_blamed(void)
{
	g_autoptr(Timeline) timeline = timeline_new();
	uint32_t worker = spawn(timeline, NO_THREAD, 1, "worker", 1, 106);
	uint32_t poller = spawn(timeline, worker, 2, "poller", 2, 105);

	for (int at = 5; at < 105; at += 10)
		block(timeline, poller, at, at + 10, THREAD_SLEEP, NO_THREAD, "poll");
	block(timeline, worker, 101, 105, THREAD_CHILD, poller, "wait");

	g_autoptr(GArray) causes = walk(timeline, 106);
	assert_ms(causes, "sleep", NULL, 4);
	assert_ms(causes, "running", "worker", 101);

	timeline->knows_wakers = true;
	g_autoptr(GArray) with_wakers = walk(timeline, 106);
	assert_ms(with_wakers, "sleep", NULL, 10);
	assert_ms(with_wakers, "running", "worker", 95);
}

static void a_job_that_sleeps_longest_is_blamed_for_all_its_time(void)
{
	g_autoptr(Timeline) timeline = timeline_new();
	uint32_t make = spawn(timeline, NO_THREAD, 1, "make", 1, 102);
	uint32_t slow = spawn(timeline, make, 2, "slow", 2, 100),
		 quick = spawn(timeline, make, 3, "quick", 3, 90);

	timeline->knows_wakers = true;
	block(timeline, slow, 9, 99, THREAD_SLEEP, NO_THREAD, "sleep");
	block(timeline, make, 4, 90, THREAD_CHILD, quick, "wait");
	block(timeline, make, 91, 100, THREAD_CHILD, slow, "wait");

	g_autoptr(GArray) causes = walk(timeline, 102);
	assert_ms(causes, "sleep", "slow", 90);
	assert_ms(causes, "running", "slow", 8);
	assert_ms(causes, NULL, "quick", 0);
}

static void the_thread_that_ends_the_process_leads(void)
{
	g_autoptr(Timeline) timeline = timeline_new();
	uint32_t leader = spawn(timeline, NO_THREAD, 1, "leader", 1, 100);
	uint32_t spinner = spawn(timeline, leader, 0, "spinner", 2, 101);

	block(timeline, leader, 3, 99, THREAD_SLEEP, NO_THREAD, "sleep");
	timeline_thread(timeline, leader)->how = EXIT_PROCESS;
	timeline_thread(timeline, spinner)->how = EXIT_KILLED;

	g_autoptr(GArray) causes = walk(timeline, 101);
	assert_ms(causes, "sleep", NULL, 96);
	assert_ms(causes, "running", "spinner", 1);
}

static void a_wait_for_a_cpu_says_who_had_it(void)
{
	g_autoptr(Timeline) timeline = timeline_new();
	uint32_t prog = spawn(timeline, NO_THREAD, 1, "prog", 1, 101);
	uint32_t other = timeline_add_thread(timeline, 1, 2, prog, MS(5));
	g_autoptr(Charges) charges = NULL;

	timeline_add_pause(timeline, other,
			   (Pause){ 0, 0, MS(20), NO_THREAD, .state = THREAD_RUNQUEUE });
	timeline_thread(timeline, other)->exit_ns = MS(50);
	timeline_add_pause(timeline, prog,
			   (Pause){ MS(10), MS(10), MS(60), NO_THREAD, .state = THREAD_RUNQUEUE });
	charges = charges_new(timeline);
	critical_path_charge(timeline, (TimeSpan){ MS(1), MS(101) }, charges);

	g_autoptr(GArray) causes = finish(charges, 1, 0.015);
	assert_ms(causes, "runqueue", "[behind its own threads]", 30);
	assert_ms(causes, "runqueue", "[behind other programs]", 5);
	assert_ms(causes, "throttled", NULL, 15);
}

static void what_was_lost_or_is_past_the_limit_is_unexplained(void)
{
	g_autoptr(Timeline) timeline = timeline_new();
	uint32_t prog = spawn(timeline, NO_THREAD, 1, "prog", 1, 1001);

	timeline->events_max = timeline->events + 49;
	timeline_add_unknown(timeline, prog, MS(8), SITE_LOST);
	for (int at = 10; at < 1000; at += 10)
		block(timeline, prog, at, at + 5, THREAD_SLEEP, NO_THREAD, "nap");
	g_array_append_val(timeline->gaps, ((TimeSpan){ MS(100), MS(120) }));

	g_autoptr(GArray) causes = walk(timeline, 1001);
	assert_ms(causes, "unexplained", "[records were lost]", 7 + 20);
	assert_ms(causes, "unexplained", FUNCTION_PAST_LIMIT, 1001 - 495);
	assert_ms(causes, "sleep", NULL, 47 * 5);
	g_assert_cmpuint(timeline_thread(timeline, prog)->pauses->len, <=, 52);
}

/* Wakers that are guessed may be anything. */
static void any_timeline_adds_up(void)
{
	for (int round = 0; round < 2000; round++) {
		g_autoptr(Timeline) timeline = timeline_new();
		int threads = g_test_rand_int_range(1, 6);

		timeline->knows_wakers = g_test_rand_bit();
		for (int i = 0; i < threads; i++) {
			int born = g_test_rand_int_range(1, 20);

			spawn(timeline, i ? (uint32_t)g_test_rand_int_range(0, i) : NO_THREAD,
			      i && g_test_rand_bit() ? 0 : i + 1, "prog", born,
			      born + g_test_rand_int_range(0, 40));
			timeline_thread(timeline, i)->how = g_test_rand_int_range(0, 3);
			for (int at = born, length; at < 50;
			     at += length + g_test_rand_int_range(0, 4)) {
				length = g_test_rand_int_range(0, 10);
				block(timeline, i, at, at + length,
				      g_test_rand_int_range(THREAD_DISK, THREAD_UNEXPLAINED),
				      (uint32_t)g_test_rand_int_range(-1, threads), "wait");
			}
		}
		g_array_unref(walk(timeline, 50));
	}
}

static void idle_workers_are_left_out(void)
{
	g_autoptr(Timeline) timeline = timeline_new();
	uint32_t busy = spawn(timeline, NO_THREAD, 1, "server", 1, 300),
		 spare = spawn(timeline, busy, 0, "server", 1, 300);
	uint32_t timer = spawn(timeline, busy, 0, "server", 1, 300);
	const LoadWindow window = { { MS(100), MS(200) }, MS(250), NEVER };

	block(timeline, spare, 2, 299, THREAD_LOCK, NO_THREAD, "take < worker");
	for (int at = 2; at < 290; at += 4)
		block(timeline, timer, at, at + 4, THREAD_SLEEP, NO_THREAD, "sleep < tick");
	/* Ten requests: each runs for 1, sleeps for 2 and waits 3 for a lock. */
	for (int at = 100; at < 200; at += 10) {
		block(timeline, busy, at + 1, at + 3, THREAD_SLEEP, NO_THREAD, "sleep < handle");
		block(timeline, busy, at + 3, at + 6, THREAD_LOCK, timer, "lock < handle");
		block(timeline, busy, at + 6, at + (at < 190 ? 10 : 100), THREAD_LOCK, NO_THREAD,
		      "take < worker");
	}

	g_autoptr(Charges) charges = charges_new(timeline);
	requests_charge(timeline, &window, charges);

	g_autoptr(GArray) causes = finish(charges, 10, NAN);
	assert_ms(causes, "sleep", "sleep < handle", 2);
	assert_ms(causes, "lock", "lock < handle", 3);
	assert_ms(causes, NULL, NULL, 6);
}

static void a_servers_wait_for_its_child_or_collector_counts_once(void)
{
	g_autoptr(Timeline) timeline = timeline_new();
	uint32_t worker = spawn(timeline, NO_THREAD, 1, "server", 1, 300),
		 reaper = spawn(timeline, worker, 0, "server", 1, 300);
	uint32_t gc = spawn(timeline, worker, 0, "server", 1, 300),
		 child = spawn(timeline, worker, 2, "helper", 100, 160);

	timeline_thread(timeline, gc)->role = ROLE_GC;
	block(timeline, child, 100, 160, THREAD_SLEEP, NO_THREAD, "sleep");
	block(timeline, reaper, 100, 160, THREAD_CHILD, child, "wait");
	block(timeline, reaper, 160, 299, THREAD_LOCK, NO_THREAD, "take");
	block(timeline, worker, 100, 160, THREAD_LOCK, reaper, "waitFor");
	block(timeline, gc, 2, 160, THREAD_LOCK, worker, "idle");
	block(timeline, worker, 160, 200, THREAD_LOCK, gc, "safepoint");
	block(timeline, worker, 200, 299, THREAD_LOCK, NO_THREAD, "take");

	g_autoptr(Charges) charges = charges_new(timeline);
	requests_charge(timeline, &(LoadWindow){ { MS(100), MS(200) }, MS(250), NEVER }, charges);

	g_autoptr(GArray) causes = finish(charges, 1, NAN);
	assert_ms(causes, "sleep", "helper", 60);
	assert_ms(causes, "running", "[GC]", 40);
	assert_ms(causes, NULL, NULL, 100);
}

#define add(name) g_test_add_func("/critical-path/" #name, name)

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	add(running_is_shared_among_its_samples);
	add(the_longest_job_is_blamed_for_all_its_time);
	add(a_holder_is_blamed_while_it_is_waited_for);
	add(a_sleeper_beside_the_work_is_not_blamed);
	add(a_job_that_sleeps_longest_is_blamed_for_all_its_time);
	add(the_thread_that_ends_the_process_leads);
	add(a_wait_for_a_cpu_says_who_had_it);
	add(what_was_lost_or_is_past_the_limit_is_unexplained);
	add(any_timeline_adds_up);
	add(idle_workers_are_left_out);
	add(a_servers_wait_for_its_child_or_collector_counts_once);
	return g_test_run();
}
