/* Tenancy from perf's switch records, which need no privilege. */
#include <inttypes.h>

#include "collectors/alarm.h"
#include "collectors/perf/perf-event.h"
#include "collectors/tenancy/source.h"
#include "collectors/tenancy/switch-records/rings.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/proc.h"

/* Calibrations come often at first, so that short-lived threads gain from them too. */
#define FIRST_CALIBRATION_NS (5 * NS_PER_MS)
#define CLOCKS_PER_SAMPLE_MAX 64

typedef struct {
	CollectorShared *shared;
	SwitchRings *rings;
	Replay *replay;
	GSource *alarm;
	/* Where the last calibration stopped among the living threads. */
	unsigned next_clock;
	/* Whether the events that write the records also count something. */
	bool counts;
} RecordSource;

static uint64_t catch_up(RecordSource *records)
{
	uint64_t now_ns = clock_now_ns();

	switch_rings_replay(records->rings, records->replay, now_ns);
	return now_ns;
}

static void on_filling(void *data)
{
	catch_up(data);
}

static void calibrate_thread(RecordSource *records, pid_t pid, pid_t tid)
{
	uint64_t clock_ns;

	if (!source_read_clock(pid, tid, &clock_ns))
		return;

	uint64_t now_ns = catch_up(records);
	Track *track = ledger_find(records->shared->ledger, tid);
	if (track)
		replay_calibrate(records->replay, track, clock_ns, now_ns);
}

static void calibrate(RecordSource *records, bool last_chance)
{
	const GPtrArray *alive = records->shared->ledger->alive;
	unsigned clocks = 0;

	/* Threads come and go during the loop. One that is passed over has its turn next time. */
	for (unsigned left = alive->len; left > 0 && alive->len > 0; left--) {
		const Track *track = alive->pdata[records->next_clock++ % alive->len];

		if (!replay_wants_clock(track, last_chance))
			continue;
		calibrate_thread(records, track->pid, track->tid);
		if (++clocks == CLOCKS_PER_SAMPLE_MAX && !last_chance)
			return;
	}
}

static void calibrate_early(void *data)
{
	RecordSource *records = data;
	uint64_t now_ns = catch_up(records), age_ns = now_ns - records->shared->it->start_ns;

	calibrate(records, false);
	if (age_ns < records->shared->options->interval_ns)
		alarm_set(records->alarm, now_ns + age_ns / 2);
}

static void records_close(void *state)
{
	RecordSource *records = state;

	alarm_free(records->alarm);
	switch_rings_free(records->rings);
	replay_free(records->replay);
	g_free(records);
}

static bool check_budget(const RecordSource *records, size_t threads, GError **error)
{
	unsigned cpus = cpu_list_count(&records->shared->options->cpus);

	if (threads * cpus <= perf_event_budget())
		return true;
	return fail(error, EMFILE,
		    "switch records would need %zu file descriptors on %u CPUs; raise `ulimit -n`, "
		    "or run as root, which needs none",
		    threads * cpus, cpus);
}

static void *records_open(CollectorShared *shared, GError **error)
{
	RecordSource *records = g_new0(RecordSource, 1);

	records->shared = shared;
	records->replay = replay_new(shared->ledger);
	records->alarm = alarm_new(calibrate_early, records);
	if (check_budget(records, 2, error))
		records->rings =
			switch_rings_new(&shared->options->cpus, on_filling, records, error);
	if (!records->rings ||
	    (shared->launcher &&
	     !switch_rings_follow(records->rings, shared->launcher, true, error))) {
		records_close(records);
		return NULL;
	}
	shared->inherited_events += cpu_list_count(&shared->options->cpus);
	return records;
}

/* The events that carry the records can count one software event at no further cost. */
static bool records_count(void *state, Counter *counter)
{
	RecordSource *records = state;
	const CollectorShared *shared = records->shared;

	if (records->counts || !shared->launcher || shared->options->totals_only ||
	    counter->parts[0].attr.type != PERF_TYPE_SOFTWARE)
		return false;
	records->counts = switch_rings_carry(records->rings, shared->launcher, counter);
	return records->counts;
}

static void records_begin(void *state)
{
	RecordSource *records = state;

	replay_restart(records->replay);
	if (records->shared->launcher)
		alarm_set(records->alarm, records->shared->it->start_ns + FIRST_CALIBRATION_NS);
}

static bool follow_thread(RecordSource *records, pid_t pid, pid_t tid, GError **error)
{
	Ledger *ledger = records->shared->ledger;
	g_autoptr(GError) reason = NULL;
	uint64_t clock_ns = UINT64_MAX;
	ProcStat stat;

	if (!switch_rings_follow(records->rings, tid, false, &reason)) {
		if (reason->code == EACCES && ledger->alive->len > 0) {
			shared_warn_of_denied(records->shared, pid);
			return true;
		}
		return reason->code == ESRCH || fail(error, reason->code, "%s", reason->message);
	}
	if (ledger_find(ledger, tid) || !proc_read_stat(pid, tid, &stat) || stat.state == 'Z')
		return true;
	source_read_clock(pid, tid, &clock_ns);

	Track *track = replay_adopt(records->replay, pid, tid, clock_ns,
				    stat.state == 'R' ? stat.cpu : -1, clock_now_ns());
	ledger_rename(ledger, track, stat.name);
	return true;
}

/*
 * A thread whose birth was recorded has inherited its creator's events, or some of them if that
 * was just being followed. So the second round follows such threads again, which does no harm.
 */
static bool follow_round(RecordSource *records, pid_t root, GHashTable *followed, unsigned round,
			 bool *more, GError **error)
{
	g_autoptr(GArray) threads = shared_list_new_threads(records->shared, root);

	catch_up(records);
	if (round == 0 && !check_budget(records, threads->len, error))
		return false;
	*more = false;
	for (unsigned i = 0; i < threads->len; i++) {
		ThreadId id = g_array_index(threads, ThreadId, i);
		bool known = ledger_find(records->shared->ledger, id.tid);

		if ((known && round != 1) || !g_hash_table_add(followed, GINT_TO_POINTER(id.tid)))
			continue;
		if (!follow_thread(records, id.pid, id.tid, error))
			return false;
		*more |= !known;
	}
	return true;
}

static bool records_attach(void *state, pid_t pid, GError **error)
{
	g_autoptr(GHashTable) followed = g_hash_table_new(NULL, NULL);
	bool more = true;

	for (unsigned round = 0; more && round < ATTACH_ROUNDS_MAX; round++)
		if (!follow_round(state, pid, followed, round, &more, error))
			return false;
	return true;
}

static void warn_of_loss(RecordSource *records)
{
	uint64_t lost = switch_rings_take_lost(records->rings);
	g_autofree char *amount = lost ? g_strdup_printf("%" PRIu64, lost) : g_strdup("some");

	iteration_warn(records->shared->it, "records-lost",
		       "%s switch records were lost, so the threads' times are too low and their "
		       "switches are not counted; leave a CPU to perfmnt, raise `ulimit -l`, or "
		       "run as root",
		       amount);
	warnings_mark_detail(records->shared->it->warnings, "records-lost");
}

static void records_update(void *state, Update update)
{
	RecordSource *records = state;
	bool final = update == UPDATE_FINAL;

	catch_up(records);
	/* A command's threads have all gone by its end. */
	if (!final || !records->shared->launcher) {
		calibrate(records, final);
		replay_settle(records->replay, catch_up(records));
	}
	if (final)
		alarm_set(records->alarm, ALARM_OFF);
	if (final && records->shared->ledger->lossy)
		warn_of_loss(records);
}

const LedgerSource switch_records_source = {
	.name = "switch-records",
	.exact = true,
	.open = records_open,
	.count = records_count,
	.begin = records_begin,
	.attach = records_attach,
	.update = records_update,
	.close = records_close,
};
