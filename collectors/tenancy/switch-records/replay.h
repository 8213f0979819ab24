/*
 * Turns the kernel's records of switches, births, names and exits into a ledger.
 *
 * The time from a thread's switch-in to its switch-out is less than its CPU clock shows, because
 * the kernel also charges it for the switch that brought it in. Where one watched thread hands
 * the CPU to another, that is the gap between their records. Otherwise it is estimated, from
 * how far the clocks of living threads have run ahead of their records.
 *
 * A thread may carry an event twice after an attachment, so repeated records change nothing.
 */
#pragma once
#include "collectors/tenancy/ledger.h"

typedef enum {
	SWITCH_IN,
	SWITCH_OUT,
	SWITCH_PREEMPTED,
	SWITCH_FORK,
	SWITCH_NAME,
	SWITCH_EXIT,
	/* Records of this CPU are missing from here on. */
	SWITCH_GAP,
} SwitchRecordKind;

typedef struct {
	SwitchRecordKind kind;
	int cpu;
	uint64_t time_ns;
	/* The thread that was running. */
	pid_t pid, tid;
	/* The thread that it started or named. */
	pid_t other_pid, other_tid;
	char name[16];
	/* Whether an exec gave it that name. */
	bool exec;
} SwitchRecord;

typedef struct replay Replay;

/* Borrows @ledger. */
Replay *replay_new(Ledger *ledger);
void replay_free(Replay *replay);
/* After the ledger was reset. What it has learnt about the cost of a switch stays. */
void replay_restart(Replay *replay);

/* Records must come in time order. */
void replay_record(Replay *replay, const SwitchRecord *record);
/* Credits the threads that are running with their time up to @now_ns. */
void replay_settle(Replay *replay, uint64_t now_ns);

/*
 * Adds a thread that was found with @clock_ns on its clock. @running_on is the CPU where it was
 * runnable at @now_ns, or -1.
 */
Track *replay_adopt(Replay *replay, pid_t pid, pid_t tid, uint64_t clock_ns, int running_on,
		    uint64_t now_ns);
/* Whether @track has run enough since its last calibration to make another worth while. */
bool replay_wants_clock(const Track *track, bool last_chance);
/* Corrects @track by its CPU clock, read at @now_ns. The records up to then have been replayed. */
void replay_calibrate(Replay *replay, Track *track, uint64_t clock_ns, uint64_t now_ns);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replay, replay_free)
