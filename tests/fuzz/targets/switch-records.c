/*
 * Well-formed records of switches, births, names and exits, in any order and with any losses.
 * No CPU is credited with more time than has passed, and a thread's time is that of its CPUs.
 */
#include "collectors/tenancy/switch-records/rings.h"
#include "tests/fuzz/kernel.h"

#define CPUS 3
#define THREADS 6
#define START_NS 1000000000

static void write_record(Choices *choices, uint64_t now_ns)
{
	static const struct perf_event_header kinds[] = {
		{ PERF_RECORD_SWITCH, 0, 0 },
		{ PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, 0 },
		{ PERF_RECORD_SWITCH,
		  PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT, 0 },
		{ PERF_RECORD_FORK, 0, 24 },
		{ PERF_RECORD_EXIT, 0, 24 },
		{ PERF_RECORD_COMM, 0, 24 },
		{ PERF_RECORD_LOST, 0, 16 },
		{ PERF_RECORD_THROTTLE, 0, 24 },
	};
	struct perf_event_header kind = kinds[choose(choices, 1) % G_N_ELEMENTS(kinds)];
	unsigned who = choose(choices, 1), tid = who % THREADS + 1;
	unsigned other = kind.size ? choose(choices, 1) % THREADS + 1 : 0;
	struct {
		uint32_t pid, tid;
		uint64_t time_ns;
	} trailer = { (tid - 1) / 2 * 2 + 1, tid, now_ns };
	uint32_t body[6] = { (other - 1) / 2 * 2 + 1, other, other };

	if (kind.type == PERF_RECORD_COMM)
		strcpy((char *)&body[2], who % 2 ? "C2 CompilerThre" : "GC Thread#0");
	kernel_write(who / THREADS, kind, body, kind.size, &trailer, sizeof(trailer));
}

static void check(const Ledger *ledger, uint64_t elapsed_ns)
{
	g_autoptr(Iteration) it = iteration_new(1, "default", KIND_MEASURED, NULL);
	uint64_t all_ns = 0;

	it->start_ns = START_NS;
	ledger_publish(ledger, it);
	for (unsigned i = 0; i < it->threads->len; i++) {
		const Thread *thread = it->threads->pdata[i];
		uint64_t sum_ns = 0;

		for (unsigned j = 0; j < thread->totals->len; j++)
			sum_ns += g_array_index(thread->totals, Stay, j).cpu_ns;
		g_assert_cmpuint(sum_ns, ==, thread->cpu_ns);
		g_assert_true(thread->preempted_ns == NOT_MEASURED ||
			      thread->preempted_ns <= elapsed_ns);
		all_ns += sum_ns;
	}
	g_assert_cmpuint(all_ns, ==, ledger_cpu_ns(ledger));
	for (int cpu = 0; cpu < CPUS; cpu++)
		g_assert_cmpuint(ledger_tally(ledger, cpu).cpu_ns, <=, elapsed_ns);
}

void fuzz_one(const char *data, size_t size)
{
	static Ledger *ledger;
	CpuList cpus = { { (1 << CPUS) - 1 } };
	SwitchRings *rings = switch_rings_new(&cpus, NULL, NULL, NULL);
	Choices choices = { data, size };
	uint64_t now_ns = START_NS;

	if (!ledger)
		ledger = ledger_new(NULL, NULL);
	ledger_reset(ledger);
	ledger->exact = true;

	g_autoptr(Replay) replay = replay_new(ledger);
	while (choices.size > 0) {
		uint64_t step = choose(&choices, 1);

		now_ns += 1 + step * step;
		if (step % 16 == 15) {
			switch_rings_replay(rings, replay, now_ns);
			replay_settle(replay, now_ns);
		} else {
			write_record(&choices, now_ns);
		}
	}
	switch_rings_replay(rings, replay, now_ns);
	replay_settle(replay, now_ns);
	check(ledger, now_ns - START_NS);
	switch_rings_free(rings);
	kernel_forget_rings();
}
