#include "collectors/tenancy/switch-records/replay.h"

#include "util/clock.h"

/* A longer gap between two threads means that something else ran, or that the CPU was idle. */
#define HANDOVER_MAX_NS (10 * NS_PER_US)
#define WAKE_COST_MAX_NS (100 * NS_PER_US)
/* The clock of a running thread lags, so it is used only this soon after a switch-in. */
#define CLOCK_LAG_MAX_NS (50 * NS_PER_US)
#define CALIBRATE_AFTER_SWITCHES 4
#define CALIBRATE_AFTER_NS (20 * NS_PER_MS)

typedef struct {
	/* The CPU that it is running on, or -1. */
	int cpu;
	/* When it came in; up to when it has been credited; and what its coming in has cost. */
	uint64_t in_ns, credited_ns, entry_cost_ns;
	/* When it was preempted, or 0. */
	uint64_t preempted_ns;

	/* What its clock showed when it was found. */
	uint64_t clock_origin_ns;
	/* Until its first calibration, the clock of a command also holds the time before its exec.
	 */
	bool origin_known;
	/* At the last calibration. */
	uint64_t calibrated_switches, calibrated_cpu_ns;
	/* Since then: switch-ins that were no handover, and the cost that was assumed for them. */
	uint64_t wakes, assumed_ns;
} Notes;

typedef struct {
	/* 0 if no watched thread is running. */
	pid_t tid;
	uint64_t left_ns, last_step_ns;
} Seat;

struct replay {
	Ledger *ledger;
	GArray *seats; /* of Seat, by CPU */
	/* What calibrations have shown about switch-ins that were no handover. */
	uint64_t wakes, wakes_cost_ns;
};

Replay *replay_new(Ledger *ledger)
{
	Replay *replay = g_new0(Replay, 1);

	replay->ledger = ledger;
	replay->seats = g_array_new(FALSE, TRUE, sizeof(Seat));
	return replay;
}

void replay_free(Replay *replay)
{
	if (!replay)
		return;
	g_array_unref(replay->seats);
	g_free(replay);
}

void replay_restart(Replay *replay)
{
	g_array_set_size(replay->seats, 0);
}

static Seat *seat_of(Replay *replay, int cpu)
{
	if ((unsigned)cpu >= replay->seats->len)
		g_array_set_size(replay->seats, cpu + 1);
	return &g_array_index(replay->seats, Seat, cpu);
}

static Track *add_track(Replay *replay, pid_t pid, pid_t tid)
{
	Track *track = ledger_add(replay->ledger, pid, tid, sizeof(Notes));

	((Notes *)track->notes)->cpu = -1;
	return track;
}

static void credit(Replay *replay, Track *track, uint64_t until_ns, unsigned switches)
{
	Notes *notes = track->notes;

	until_ns = MAX(until_ns, notes->credited_ns);

	Slice slice = { notes->cpu, notes->credited_ns, until_ns,
			until_ns - notes->credited_ns + notes->entry_cost_ns,
			.switches = switches };
	ledger_credit(replay->ledger, track, &slice);
	notes->credited_ns = until_ns;
	notes->entry_cost_ns = 0;
}

static void leave(Replay *replay, Track *track, uint64_t time_ns, unsigned switches)
{
	Notes *notes = track->notes;
	Seat *seat = seat_of(replay, notes->cpu);

	credit(replay, track, time_ns, switches);
	seat->tid = 0;
	seat->left_ns = notes->credited_ns;
	notes->cpu = -1;
}

static void enter(Track *track, int cpu, uint64_t time_ns)
{
	Notes *notes = track->notes;

	if (notes->preempted_ns && time_ns > notes->preempted_ns)
		track->preempted_ns += time_ns - notes->preempted_ns;
	notes->preempted_ns = 0;
	notes->cpu = cpu;
	notes->in_ns = notes->credited_ns = time_ns;
}

static void charge_entry(Replay *replay, Notes *notes, const Seat *seat)
{
	if (notes->in_ns - seat->left_ns <= HANDOVER_MAX_NS) {
		notes->entry_cost_ns = notes->in_ns - seat->left_ns;
		return;
	}
	notes->entry_cost_ns = replay->wakes ? replay->wakes_cost_ns / replay->wakes : 0;
	notes->assumed_ns += notes->entry_cost_ns;
	notes->wakes++;
}

/* Ends the turn of the thread on @cpu, whose switch-out will not come, at its last sign of life. */
static void vacate(Replay *replay, int cpu)
{
	Seat *seat = seat_of(replay, cpu);
	Track *track = seat->tid ? ledger_find(replay->ledger, seat->tid) : NULL;

	if (track && ((Notes *)track->notes)->cpu == cpu)
		leave(replay, track, seat->last_step_ns, 0);
	else if (seat->tid) /* Its id has been reused, and nobody knows when it left. */
		seat->left_ns = 0;
	seat->tid = 0;
}

/* Any record shows that its thread is running, even if no switch-in said so. */
static void take_seat(Replay *replay, Track *track, const Step *step)
{
	Notes *notes = track->notes;

	if (notes->cpu == step->cpu && seat_of(replay, step->cpu)->tid == track->tid)
		return;
	vacate(replay, step->cpu);
	/* A thread that was found runnable has been running since, unless it comes in only now. */
	if (notes->cpu != step->cpu || step->kind == STEP_IN) {
		if (notes->cpu >= 0 && seat_of(replay, notes->cpu)->tid == track->tid)
			vacate(replay, notes->cpu);
		enter(track, step->cpu, step->time_ns);
	}

	Seat *seat = seat_of(replay, step->cpu);
	if (step->kind == STEP_IN)
		charge_entry(replay, notes, seat);
	seat->tid = track->tid;
}

static void start_thread(Replay *replay, const Track *creator, const Step *step)
{
	Track *known = ledger_find(replay->ledger, step->other_tid);

	/* A repeated record, or a thread that an attachment found before this record was read. */
	Track *track = known && known->cpu_ns == 0
			       ? known
			       : add_track(replay, step->other_pid, step->other_tid);
	track->creator = creator->tid;
	track->born_ns = step->time_ns;
	((Notes *)track->notes)->origin_known = true;
	if (!track->name[0])
		ledger_rename(replay->ledger, track, creator->name);
}

/* A thread that calls exec takes over its process's id, and the old leader has exited by then. */
static void end_former_self(Replay *replay, const Step *step)
{
	Track *former = ledger_find(replay->ledger, seat_of(replay, step->cpu)->tid);

	if (!former || former->pid != step->pid || ((Notes *)former->notes)->cpu != step->cpu)
		return;
	leave(replay, former, step->time_ns, 0);
	ledger_exit(replay->ledger, former);
}

static void apply(Replay *replay, Track *track, const Step *step)
{
	Track *other;

	switch (step->kind) {
	case STEP_OUT:
	case STEP_PREEMPTED:
		leave(replay, track, step->time_ns, 1);
		((Notes *)track->notes)->preempted_ns = step->kind == STEP_OUT ? 0 : step->time_ns;
		break;
	case STEP_FORK:
		start_thread(replay, track, step);
		break;
	case STEP_NAME:
		other = ledger_find(replay->ledger, step->other_tid);
		if (other)
			ledger_rename(replay->ledger, other, step->name);
		break;
	case STEP_EXIT:
		leave(replay, track, step->time_ns, 0);
		/* It goes on running unseen, so what follows is no handover. */
		seat_of(replay, step->cpu)->left_ns = 0;
		ledger_exit(replay->ledger, track);
		break;
	default:
		break;
	}
}

void replay_step(Replay *replay, const Step *step)
{
	if (step->kind == STEP_GAP) {
		replay->ledger->lossy = true;
		vacate(replay, step->cpu);
		return;
	}

	Track *track = ledger_find(replay->ledger, step->tid);
	bool out = step->kind == STEP_OUT || step->kind == STEP_PREEMPTED;
	if (step->tid <= 0 || (!track && step->kind == STEP_EXIT) ||
	    (track && out && ((Notes *)track->notes)->cpu < 0))
		return;
	if (!track && step->tid == step->pid)
		end_former_self(replay, step);
	if (!track)
		track = add_track(replay, step->pid, step->tid);
	take_seat(replay, track, step);
	apply(replay, track, step);
	seat_of(replay, step->cpu)->last_step_ns = step->time_ns;
}

void replay_settle(Replay *replay, uint64_t now_ns)
{
	for (unsigned i = 0; i < replay->ledger->alive->len; i++) {
		Track *track = replay->ledger->alive->pdata[i];
		Notes *notes = track->notes;

		if (notes->cpu >= 0)
			credit(replay, track, now_ns, 0);
		if (notes->preempted_ns && now_ns > notes->preempted_ns) {
			track->preempted_ns += now_ns - notes->preempted_ns;
			notes->preempted_ns = now_ns;
		}
	}
}

Track *replay_adopt(Replay *replay, pid_t pid, pid_t tid, uint64_t clock_ns, int running_on,
		    uint64_t now_ns)
{
	Track *track = add_track(replay, pid, tid);
	Notes *notes = track->notes;

	notes->clock_origin_ns = clock_ns;
	notes->origin_known = running_on < 0;
	if (running_on >= 0)
		enter(track, running_on, now_ns);
	return track;
}

bool replay_wants_clock(const Track *track, bool last_chance)
{
	const Notes *notes = track->notes;
	uint64_t switches = track->switches - notes->calibrated_switches;

	return switches >= (last_chance ? 1 : CALIBRATE_AFTER_SWITCHES) ||
	       (switches > 0 && track->cpu_ns - notes->calibrated_cpu_ns >= CALIBRATE_AFTER_NS);
}

/* Time stolen from a long run, or lost records, would swamp the cost of a few switch-ins. */
static void learn_wake_cost(Replay *replay, const Track *track, int64_t surprise_ns)
{
	const Notes *notes = track->notes;
	int64_t cost_ns = (int64_t)notes->assumed_ns + surprise_ns;

	if (!notes->origin_known || replay->ledger->lossy || cost_ns < 0 ||
	    (uint64_t)cost_ns > notes->wakes * WAKE_COST_MAX_NS ||
	    track->cpu_ns - notes->calibrated_cpu_ns > notes->wakes * NS_PER_MS)
		return;
	replay->wakes += notes->wakes;
	replay->wakes_cost_ns += (uint64_t)cost_ns;
	/* The cost changes with how idle the CPUs are, so old evidence fades. */
	while (replay->wakes > 1000) {
		replay->wakes /= 2;
		replay->wakes_cost_ns /= 2;
	}
}

void replay_calibrate(Replay *replay, Track *track, uint64_t clock_ns, uint64_t now_ns)
{
	Notes *notes = track->notes;

	if (clock_ns < notes->clock_origin_ns ||
	    (notes->cpu >= 0 && now_ns > notes->in_ns + CLOCK_LAG_MAX_NS))
		return;

	int64_t correction_ns = (int64_t)(clock_ns - notes->clock_origin_ns - track->cpu_ns);
	learn_wake_cost(replay, track, correction_ns - track->correction_ns);
	track->correction_ns = correction_ns;
	notes->origin_known = true;
	notes->calibrated_switches = track->switches;
	notes->calibrated_cpu_ns = track->cpu_ns;
	notes->wakes = notes->assumed_ns = 0;
}
