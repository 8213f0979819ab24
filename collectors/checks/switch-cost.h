/* What a context switch takes on this machine. It differs threefold between common ones. */
#pragma once

/*
 * The CPU time of waking a thread through a pipe and switching to it, in nanoseconds, or 0 if that
 * cannot be measured. Keeps the caller's CPU busy for about a millisecond.
 */
double switch_cost_measure(void);
