/*
 * Attaches programs to the scheduler's tracepoints through stubs that only jump to them.
 *
 * Whoever attaches soon after a detachment is made to wait out the kernel's grace periods, for
 * longer than all the rest of a short run takes. A hook can stay attached from one run to the next
 * instead, as its programs are exchanged without a wait.
 */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "util/parcel.h"

typedef enum {
	HOOK_SWITCH,
	HOOK_BIRTH,
	HOOK_POINTS,
} HookPoint;

/* Makes @hook if it is empty; parcel_clear() detaches it. On failure it is empty, with errno. */
bool hook_attach(Parcel *hook, const int program_fds[HOOK_POINTS]);
/* A kernel that has preempted a program skips it on that CPU meanwhile. Gives the total so far. */
uint64_t hook_missed_births(const Parcel *hook);
/* Takes the programs out of it, or failing that, detaches it. */
void hook_vacate(Parcel *hook);
