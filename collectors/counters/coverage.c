/*
 * A thread's event for one CPU is enabled while the thread runs on other CPUs too, so its own times
 * cannot give that CPU's coverage. A software event's running time can. But before Linux 6.2 the
 * kernel starts and stops software and hardware events apart, so the two times differ a little.
 */
#include "collectors/counters/coverage.h"

#include "util/clock.h"

/* By how much the two may differ, at most. */
#define LAG_PER_THREAD_NS NS_PER_MS
#define LAG_PER_SWITCH_NS (5 * NS_PER_US)
#define FULL_SHARE 0.999

bool coverage_is_full(const Counter *counter, const Counter *clock, const Ledger *ledger)
{
	uint64_t running_ns = 0, enabled_ns = 0, clock_ns = 0, switches = 0;

	for (int cpu = 0; cpu + 1 < (int)counter->latest->len; cpu++) {
		running_ns += counter_get(counter, cpu).running_ns;
		enabled_ns = MAX(enabled_ns, counter_get(counter, cpu).enabled_ns);
		clock_ns += counter_get(clock, cpu).running_ns;
		switches += ledger ? ledger_tally(ledger, cpu).switches : 0;
	}
	if (running_ns == 0 || (double)running_ns < FULL_SHARE * (double)enabled_ns)
		return false;
	/* The enabled time of an event that never got its turn may not have been brought up to
	 * date. */
	return clock_ns <= running_ns + switches * LAG_PER_SWITCH_NS +
				   (ledger ? MAX(ledger->births, 1) : 1) * LAG_PER_THREAD_NS;
}

uint64_t coverage_expected_ns(const Counter *counter, const Counter *clock, bool full, int cpu)
{
	if (counter_is_software(counter))
		return 0;
	if (counter->scope != COUNTER_THREADS || cpu == ANY_CPU)
		return counter_get(counter, cpu).enabled_ns;
	return full ? 0 : counter_get(clock, cpu).running_ns;
}
