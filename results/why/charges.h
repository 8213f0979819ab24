/* Adds up stretches of threads' time by state, program and function. */
#pragma once
#include "results/why/timeline.h"

/* For each state, the smaller causes past this many in all are added up. */
#define CAUSES_PER_ITERATION_MAX 200
#define FUNCTION_MANY "[many functions]"
#define FUNCTION_PAST_LIMIT "[past the limit on switches]"

typedef struct charges Charges;

/* Borrows @timeline, which must not change any more. */
Charges *charges_new(const Timeline *timeline);
void charges_free(Charges *charges);

void charge(Charges *charges, ThreadState state, const char *program, const char *function,
	    double ns);
/* Each takes a @span within that part of the thread's life. */
void charge_running(Charges *charges, const ThreadHistory *thread, TimeSpan span);
void charge_runnable(Charges *charges, const ThreadHistory *thread, const Pause *pause,
		     TimeSpan span);
void charge_blocked(Charges *charges, const ThreadHistory *thread, const Pause *pause,
		    TimeSpan span);

double charges_total_ns(const Charges *charges);
/*
 * Appends to @causes, an array of Cause, the largest first, with the times divided by @divisor. Up
 * to @throttled_seconds, which may be NaN, of the wait for a CPU was a quota's doing.
 */
void charges_finish(Charges *charges, double divisor, double throttled_seconds, GArray *causes);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Charges, charges_free)
