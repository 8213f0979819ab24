/* For how long a hardware event should have counted, had it not taken turns with others. */
#pragma once
#include "collectors/counters/counter.h"
#include "collectors/tenancy/ledger.h"

/*
 * Whether @counter, which threads inherit, ran whenever they did. @clock is a software event on
 * the same threads and CPUs. @ledger may be NULL.
 */
bool coverage_is_full(const Counter *counter, const Counter *clock, const Ledger *ledger);
/* For counter_count(). @full is the answer above, for a counter that threads inherit. */
uint64_t coverage_expected_ns(const Counter *counter, const Counter *clock, bool full, int cpu);
