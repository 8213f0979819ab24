#include "collectors/tenancy/switch-records/replay.h"

#include "util/clock.h"

/* A longer gap between two threads means that something else ran, or that the CPU was idle. */
#define HANDOVER_MAX_NS (10 * NS_PER_US)
#define WAKE_COST_MAX_NS (100 * NS_PER_US)
/* The clock of a running thread lags, so it is used only this soon after a switch-in. */
#define CLOCK_LAG_MAX_NS (50 * NS_PER_US)
/* No program is even loaded in this time. */
#define SHORTEST_PROGRAM_NS (15 * NS_PER_US)
#define CALIBRATE_AFTER_SWITCHES 4
#define CALIBRATE_AFTER_NS (20 * NS_PER_MS)

typedef struct {
	/* The CPU that it is running on, or -1. */
	int cpu;
	/* When it came in; up to when it has been credited; and what its coming in has cost. */
	uint64_t in_ns, credited_ns, entry_cost_ns;
	/* When it was preempted, or 0. */
	uint64_t preempted_ns;
	/* When it last called exec, or 0. */
	uint64_t exec_ns;

	/* What its clock showed when it was found. */
	uint64_t clock_origin_ns;
	/* Until its first calibration, the clock of a command also holds the time before its exec.
	 */
	bool origin_known;
	/* At the last calibration. */
	uint64_t calibrated_switches, calibrated_cpu_ns;
	/* Since then: switch-ins that were no handover, and the cost that was assumed for them. */
	uint64_t wakes, assumed_ns;
} ReplayedThread;

typedef struct {
	/* 0 if no watched thread is running. */
	pid_t tid;
	uint64_t left_ns, last_record_ns;
} ReplayedCpu;

struct replay {
	Ledger *ledger;
	GArray *cpus; /* of ReplayedCpu, by CPU */
	/* What calibrations have shown about switch-ins that were no handover. */
	uint64_t wakes, wakes_cost_ns;
};

Replay *replay_new(Ledger *ledger)
{
	Replay *replay = g_new0(Replay, 1);

	replay->ledger = ledger;
	replay->cpus = g_array_new(FALSE, TRUE, sizeof(ReplayedCpu));
	return replay;
}

void replay_free(Replay *replay)
{
	if (!replay)
		return;
	g_array_unref(replay->cpus);
	g_free(replay);
}

void replay_restart(Replay *replay)
{
	g_array_set_size(replay->cpus, 0);
}

static ReplayedCpu *cpu_state(Replay *replay, int cpu)
{
	if ((unsigned)cpu >= replay->cpus->len)
		g_array_set_size(replay->cpus, cpu + 1);
	return &g_array_index(replay->cpus, ReplayedCpu, cpu);
}

static Track *add_track(Replay *replay, pid_t pid, pid_t tid)
{
	Track *track = ledger_add(replay->ledger, pid, tid, sizeof(ReplayedThread));

	((ReplayedThread *)track->source_data)->cpu = -1;
	return track;
}

static void credit(Replay *replay, Track *track, uint64_t until_ns, unsigned switches)
{
	ReplayedThread *thread = track->source_data;

	until_ns = MAX(until_ns, thread->credited_ns);

	Slice slice = { thread->cpu, thread->credited_ns, until_ns,
			until_ns - thread->credited_ns + thread->entry_cost_ns,
			.switches = switches };
	ledger_credit(replay->ledger, track, &slice);
	thread->credited_ns = until_ns;
	thread->entry_cost_ns = 0;
}

static void leave(Replay *replay, Track *track, uint64_t time_ns, unsigned switches)
{
	ReplayedThread *thread = track->source_data;
	ReplayedCpu *state = cpu_state(replay, thread->cpu);

	credit(replay, track, time_ns, switches);
	state->tid = 0;
	state->left_ns = thread->credited_ns;
	thread->cpu = -1;
}

static void enter(Track *track, int cpu, uint64_t time_ns)
{
	ReplayedThread *thread = track->source_data;

	if (thread->preempted_ns && time_ns > thread->preempted_ns)
		track->preempted_ns += time_ns - thread->preempted_ns;
	thread->preempted_ns = 0;
	thread->cpu = cpu;
	thread->in_ns = thread->credited_ns = time_ns;
}

static void charge_entry(Replay *replay, ReplayedThread *thread, const ReplayedCpu *state)
{
	if (thread->in_ns - state->left_ns <= HANDOVER_MAX_NS) {
		thread->entry_cost_ns = thread->in_ns - state->left_ns;
		return;
	}
	thread->entry_cost_ns = replay->wakes ? replay->wakes_cost_ns / replay->wakes : 0;
	thread->assumed_ns += thread->entry_cost_ns;
	thread->wakes++;
}

/* Ends the turn of the thread on @cpu, whose switch-out will not come, at its last record. */
static void clear_cpu(Replay *replay, int cpu)
{
	ReplayedCpu *state = cpu_state(replay, cpu);
	Track *track = state->tid ? ledger_find(replay->ledger, state->tid) : NULL;

	if (track && ((ReplayedThread *)track->source_data)->cpu == cpu)
		leave(replay, track, state->last_record_ns, 0);
	else if (state->tid) /* Its id has been reused, and nobody knows when it left. */
		state->left_ns = 0;
	state->tid = 0;
}

/* Any record shows that its thread is running, even if no switch-in said so. */
static void put_on_cpu(Replay *replay, Track *track, const SwitchRecord *record)
{
	ReplayedThread *thread = track->source_data;

	if (thread->cpu == record->cpu && cpu_state(replay, record->cpu)->tid == track->tid)
		return;
	clear_cpu(replay, record->cpu);
	/* A thread that was found runnable has been running since, unless it comes in only now. */
	if (thread->cpu != record->cpu || record->kind == SWITCH_IN) {
		if (thread->cpu >= 0 && cpu_state(replay, thread->cpu)->tid == track->tid)
			clear_cpu(replay, thread->cpu);
		enter(track, record->cpu, record->time_ns);
	}

	ReplayedCpu *state = cpu_state(replay, record->cpu);
	if (record->kind == SWITCH_IN)
		charge_entry(replay, thread, state);
	state->tid = track->tid;
}

static void start_thread(Replay *replay, const Track *creator, const SwitchRecord *record)
{
	Track *known = ledger_find(replay->ledger, record->other_tid);

	/* A repeated record, or a thread that an attachment found before this record was read. */
	Track *track = known && known->cpu_ns == 0
			       ? known
			       : add_track(replay, record->other_pid, record->other_tid);
	track->creator = creator->tid;
	track->born_ns = record->time_ns;
	((ReplayedThread *)track->source_data)->origin_known = true;
	if (!track->name[0])
		ledger_rename(replay->ledger, track, creator->name);
}

/* A thread that calls exec takes over its process's id, and the old leader has exited by then. */
static void end_thread_before_exec(Replay *replay, const SwitchRecord *record)
{
	Track *former = ledger_find(replay->ledger, cpu_state(replay, record->cpu)->tid);

	if (!former || former->pid != record->pid ||
	    ((ReplayedThread *)former->source_data)->cpu != record->cpu)
		return;
	leave(replay, former, record->time_ns, 0);
	ledger_exit(replay->ledger, former);
}

static void apply(Replay *replay, Track *track, const SwitchRecord *record)
{
	ReplayedThread *thread = track->source_data;
	Track *other;

	switch (record->kind) {
	case SWITCH_OUT:
	case SWITCH_PREEMPTED:
		leave(replay, track, record->time_ns, 1);
		thread->preempted_ns = record->kind == SWITCH_OUT ? 0 : record->time_ns;
		break;
	case SWITCH_FORK:
		start_thread(replay, track, record);
		break;
	case SWITCH_NAME:
		other = ledger_find(replay->ledger, record->other_tid);
		if (other)
			ledger_rename(replay->ledger, other, record->name);
		if (record->exec)
			thread->exec_ns = record->time_ns;
		break;
	case SWITCH_EXIT:
		/* The kernel drops the events of a set-id program as if it had exited. */
		if (thread->exec_ns && record->time_ns - thread->exec_ns < SHORTEST_PROGRAM_NS)
			replay->ledger->saw_set_id = replay->ledger->hides_threads = true;
		leave(replay, track, record->time_ns, 0);
		/* It goes on running unseen, so what follows is no handover. */
		cpu_state(replay, record->cpu)->left_ns = 0;
		ledger_exit(replay->ledger, track);
		break;
	default:
		break;
	}
}

void replay_record(Replay *replay, const SwitchRecord *record)
{
	if (record->kind == SWITCH_GAP) {
		replay->ledger->lossy = true;
		clear_cpu(replay, record->cpu);
		return;
	}

	Track *track = ledger_find(replay->ledger, record->tid);
	bool out = record->kind == SWITCH_OUT || record->kind == SWITCH_PREEMPTED;
	if (record->tid <= 0 || (!track && record->kind == SWITCH_EXIT) ||
	    (track && out && ((ReplayedThread *)track->source_data)->cpu < 0))
		return;
	if (!track && record->tid == record->pid)
		end_thread_before_exec(replay, record);
	if (!track)
		track = add_track(replay, record->pid, record->tid);
	put_on_cpu(replay, track, record);
	apply(replay, track, record);
	cpu_state(replay, record->cpu)->last_record_ns = record->time_ns;
}

void replay_settle(Replay *replay, uint64_t now_ns)
{
	for (unsigned i = 0; i < replay->ledger->alive->len; i++) {
		Track *track = replay->ledger->alive->pdata[i];
		ReplayedThread *thread = track->source_data;

		if (thread->cpu >= 0)
			credit(replay, track, now_ns, 0);
		if (thread->preempted_ns && now_ns > thread->preempted_ns) {
			track->preempted_ns += now_ns - thread->preempted_ns;
			thread->preempted_ns = now_ns;
		}
	}
}

Track *replay_adopt(Replay *replay, pid_t pid, pid_t tid, uint64_t clock_ns, int running_on,
		    uint64_t now_ns)
{
	Track *track = add_track(replay, pid, tid);
	ReplayedThread *thread = track->source_data;

	thread->clock_origin_ns = clock_ns;
	thread->origin_known = running_on < 0;
	if (running_on >= 0)
		enter(track, running_on, now_ns);
	return track;
}

bool replay_wants_clock(const Track *track, bool last_chance)
{
	const ReplayedThread *thread = track->source_data;
	uint64_t switches = track->switches - thread->calibrated_switches;

	return switches >= (last_chance ? 1 : CALIBRATE_AFTER_SWITCHES) ||
	       (switches > 0 && track->cpu_ns - thread->calibrated_cpu_ns >= CALIBRATE_AFTER_NS);
}

/* Time stolen from a long run, or lost records, would swamp the cost of a few switch-ins. */
static void learn_wake_cost(Replay *replay, const Track *track, int64_t error_ns)
{
	const ReplayedThread *thread = track->source_data;
	int64_t cost_ns = (int64_t)thread->assumed_ns + error_ns;

	if (!thread->origin_known || replay->ledger->lossy || cost_ns < 0 ||
	    (uint64_t)cost_ns > thread->wakes * WAKE_COST_MAX_NS ||
	    track->cpu_ns - thread->calibrated_cpu_ns > thread->wakes * NS_PER_MS)
		return;
	replay->wakes += thread->wakes;
	replay->wakes_cost_ns += (uint64_t)cost_ns;
	/* The cost changes with how idle the CPUs are, so old evidence fades. */
	while (replay->wakes > 1000) {
		replay->wakes /= 2;
		replay->wakes_cost_ns /= 2;
	}
}

void replay_calibrate(Replay *replay, Track *track, uint64_t clock_ns, uint64_t now_ns)
{
	ReplayedThread *thread = track->source_data;

	if (clock_ns < thread->clock_origin_ns ||
	    (thread->cpu >= 0 && now_ns > thread->in_ns + CLOCK_LAG_MAX_NS))
		return;

	int64_t correction_ns = (int64_t)(clock_ns - thread->clock_origin_ns - track->cpu_ns);
	learn_wake_cost(replay, track, correction_ns - track->correction_ns);
	track->correction_ns = correction_ns;
	thread->origin_known = true;
	thread->calibrated_switches = track->switches;
	thread->calibrated_cpu_ns = track->cpu_ns;
	thread->wakes = thread->assumed_ns = 0;
}
