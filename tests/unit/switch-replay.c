/* Made-up switch records, whose right answers can be worked out on paper. Times are in us. */
#include "collectors/series.h"
#include "collectors/tenancy/switch-records/replay.h"
#include "util/clock.h"

#define PID 10

typedef struct {
	Ledger *ledger;
	Replay *replay;
	Iteration *it;
} Fixture;

static void step(Fixture *f, SwitchRecordKind kind, int cpu, uint64_t time_us, pid_t tid)
{
	replay_record(f->replay,
		      &(SwitchRecord){ kind, cpu, time_us * NS_PER_US, PID, .tid = tid });
}

static void start(Fixture *f, uint64_t time_us, pid_t tid)
{
	replay_record(f->replay, &(SwitchRecord){ SWITCH_FORK, 0, time_us * NS_PER_US, PID, PID,
						  PID, tid, "", false });
}

/* The main thread calls exec on CPU 0 at 1,000. */
static void set_up(Fixture *f, const void *data G_GNUC_UNUSED)
{
	f->ledger = ledger_new(NULL, NULL);
	f->ledger->exact = true;
	f->replay = replay_new(f->ledger);
	f->it = iteration_new(1, "default", KIND_MEASURED, NULL);
	replay_record(f->replay, &(SwitchRecord){ SWITCH_NAME, 0, 1000 * NS_PER_US, PID, PID, PID,
						  PID, "main", false });
}

static void tear_down(Fixture *f, const void *data G_GNUC_UNUSED)
{
	replay_free(f->replay);
	ledger_free(f->ledger);
	iteration_free(f->it);
}

static const Thread *published(Fixture *f, unsigned index)
{
	ledger_publish(f->ledger, f->it);
	return f->it->threads->pdata[index];
}

static void assert_stay(const GArray *stays, unsigned index, int cpu, uint64_t cpu_us)
{
	g_assert_cmpint(g_array_index(stays, Stay, index).cpu, ==, cpu);
	g_assert_cmpuint(g_array_index(stays, Stay, index).cpu_ns, ==, cpu_us * NS_PER_US);
}

static void a_stay_leaves_out_sleep(Fixture *f, const void *data G_GNUC_UNUSED)
{
	step(f, SWITCH_OUT, 0, 1100, PID);
	step(f, SWITCH_IN, 0, 5000, PID);
	step(f, SWITCH_PREEMPTED, 0, 5200, PID);
	step(f, SWITCH_IN, 127, 5900, PID);
	step(f, SWITCH_OUT, 127, 5950, PID);
	step(f, SWITCH_IN, 0, 7000, PID);
	step(f, SWITCH_EXIT, 0, 7005, PID);

	const Thread *thread = published(f, 0);
	assert_stay(thread->stays, 0, 0, 300);
	assert_stay(thread->stays, 1, 127, 50);
	assert_stay(thread->stays, 2, 0, 5);
	assert_stay(thread->totals, 0, 0, 305);
	g_assert_cmpuint(thread->preempted_ns, ==, 700 * NS_PER_US);
	g_assert_cmpuint(thread->switches, ==, 3);
	g_assert_cmpuint(thread->migrations, ==, 2);
	g_assert_cmpuint(ledger_tally(f->ledger, 127).migrations, ==, 1);
}

static void a_handover_goes_to_the_newcomer(Fixture *f, const void *data G_GNUC_UNUSED)
{
	start(f, 1010, 11);
	step(f, SWITCH_OUT, 0, 1100, PID);
	step(f, SWITCH_IN, 0, 1102, 11);
	step(f, SWITCH_EXIT, 0, 1110, 11);
	g_assert_cmpuint(published(f, 1)->cpu_ns, ==, 10 * NS_PER_US);
	g_assert_cmpstr(published(f, 1)->name, ==, "main");
}

static void repeated_records_change_nothing(Fixture *f, const void *data G_GNUC_UNUSED)
{
	static const SwitchRecordKind kinds[] = { SWITCH_IN, SWITCH_OUT, SWITCH_IN, SWITCH_EXIT };

	start(f, 1010, 11);
	start(f, 1010, 11);
	for (unsigned i = 0; i < 2 * G_N_ELEMENTS(kinds); i++)
		step(f, kinds[i / 2], 1, 2000 + 100 * (i / 2), 11);
	g_assert_cmpuint(published(f, 1)->cpu_ns, ==, 200 * NS_PER_US);
	g_assert_cmpuint(published(f, 1)->switches, ==, 1);
	g_assert_cmpuint(f->it->threads->len, ==, 2);
}

static void a_gap_is_not_taken_for_running(Fixture *f, const void *data G_GNUC_UNUSED)
{
	start(f, 1010, 11);
	step(f, SWITCH_GAP, 0, 9000, 0);
	step(f, SWITCH_OUT, 0, 9001, PID);
	g_assert_cmpuint(published(f, 0)->cpu_ns, ==, 10 * NS_PER_US);
	g_assert_cmpuint(published(f, 0)->switches, ==, NOT_MEASURED);
}

static void wake_for_5_us(Fixture *f, unsigned from_ms, unsigned times)
{
	for (uint64_t ms = from_ms; ms < from_ms + times; ms++) {
		step(f, SWITCH_IN, 1, 1000 * ms, 11);
		step(f, SWITCH_OUT, 1, 1000 * ms + 5, 11);
	}
}

static void a_clock_teaches_what_waking_costs(Fixture *f, const void *data G_GNUC_UNUSED)
{
	start(f, 1010, 11);
	wake_for_5_us(f, 2, 10);
	replay_calibrate(f->replay, ledger_find(f->ledger, 11), 250 * NS_PER_US, 12 * NS_PER_MS);
	wake_for_5_us(f, 20, 30);
	assert_stay(published(f, 1)->stays, 0, 1, 40 * 25);
}

static void totals_outlast_the_limits(Fixture *f, const void *data G_GNUC_UNUSED)
{
	const uint64_t threads = THREADS_PER_ITERATION_MAX + 50;

	for (uint64_t i = 0; i < threads; i++) {
		Track *track = ledger_add(f->ledger, 11, 11, 0);

		ledger_credit(f->ledger, track, &(Slice){ .cpu = 1, .cpu_ns = 7 });
		ledger_exit(f->ledger, track);
	}
	g_assert_cmpuint(ledger_cpu_ns(f->ledger), ==, 7 * threads);
	g_assert_true(f->ledger->stays_dropped);
	/* With the main thread, 51 are past the limit. */
	g_assert_cmpuint(published(f, THREADS_PER_ITERATION_MAX)->cpu_ns, ==, 7 * 51);
}

static void a_long_series_is_thinned_evenly(Fixture *f, const void *data G_GNUC_UNUSED)
{
	const GArray *points = f->it->series;
	Series series = { 0 };

	for (unsigned i = 1; i <= 35001; i++) {
		metrics_set(f->it->metrics, "cpu_seconds", i);
		series_sample(&series, f->it, i, i == 35001);
		g_assert_cmpuint(points->len, <, SERIES_STEPS_MAX);
	}
	g_assert_cmpuint(points->len, ==, 35000 / 4 + 1);
	for (unsigned i = 0; i < points->len; i++)
		g_assert_cmpfloat(g_array_index(points, SeriesPoint, i).value, ==,
				  MIN(4 * (i + 1), 35001));
}

#define ADD(name, function) g_test_add("/tenancy/" name, Fixture, NULL, set_up, function, tear_down)

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	ADD("a-stay-leaves-out-sleep", a_stay_leaves_out_sleep);
	ADD("a-handover-goes-to-the-newcomer", a_handover_goes_to_the_newcomer);
	ADD("repeated-records-change-nothing", repeated_records_change_nothing);
	ADD("a-gap-is-not-taken-for-running", a_gap_is_not_taken_for_running);
	ADD("a-clock-teaches-what-waking-costs", a_clock_teaches_what_waking_costs);
	ADD("totals-outlast-the-limits", totals_outlast_the_limits);
	ADD("a-long-series-is-thinned-evenly", a_long_series_is_thinned_evenly);
	return g_test_run();
}
