/* The last resort: polls /proc, and so misses what a thread does after the last poll. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "collectors/alarm.h"
#include "collectors/tenancy/source.h"
#include "util/clock.h"
#include "util/io.h"
#include "util/proc.h"

/* Polls come sooner at the start of a command, so that a short one is seen at all. */
#define FIRST_POLL_NS (5 * NS_PER_MS)

typedef struct {
	CollectorShared *shared;
	GSource *alarm;
	uint64_t polled_ns;
	unsigned polls;
} ProcPoller;

typedef struct {
	uint64_t clock_ns;
	unsigned last_poll;
} PolledThread;

bool source_read_clock(pid_t pid, pid_t tid, uint64_t *cpu_ns)
{
	char path[64], text[80];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/schedstat", pid, tid);

	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);
	if (length <= 0)
		return false;
	text[length] = '\0';
	*cpu_ns = strtoull(text, NULL, 10);
	return true;
}

/* With @from_now, what a thread that is new to the poller has used so far is left out. */
static void poll_thread(ProcPoller *poller, pid_t pid, pid_t tid, bool from_now)
{
	Ledger *ledger = poller->shared->ledger;
	Track *track = ledger_find(ledger, tid);
	PolledThread *polled = track ? track->source_data : NULL;
	uint64_t clock_ns = 0;
	bool precise = source_read_clock(pid, tid, &clock_ns);
	ProcStat stat;

	if (polled && precise && clock_ns == polled->clock_ns) {
		polled->last_poll = poller->polls;
		return;
	}
	if (!proc_read_stat(pid, tid, &stat) || stat.cpu < 0)
		return;
	if (!precise)
		clock_ns = stat.user_ns + stat.system_ns;
	if (!track || (polled && clock_ns < polled->clock_ns))
		track = ledger_add(ledger, pid, tid, 0);
	/* A source that gave up has left its threads without data too. */
	if (!track->source_data) {
		polled = track->source_data = g_new0(PolledThread, 1);
		polled->clock_ns = from_now || track->cpu_ns > 0 ? clock_ns : 0;
	}
	polled = track->source_data;
	ledger_rename(ledger, track, stat.name);

	Slice slice = { stat.cpu, poller->polled_ns, clock_now_ns(),
			.cpu_ns = clock_ns - polled->clock_ns };
	if (slice.cpu_ns > 0)
		ledger_credit(ledger, track, &slice);
	*polled = (PolledThread){ clock_ns, poller->polls };
}

static void poll_processes(ProcPoller *poller, const GArray *pids, bool from_now)
{
	for (unsigned i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		g_autoptr(GArray) tids = proc_list_threads(pid);

		for (unsigned j = 0; j < tids->len; j++)
			poll_thread(poller, pid, g_array_index(tids, pid_t, j), from_now);
	}
}

static void poll_all(ProcPoller *poller)
{
	g_autoptr(GArray) pids = shared_list_processes(poller->shared);
	Ledger *ledger = poller->shared->ledger;

	poller->polls++;
	poll_processes(poller, pids, false);
	poller->polled_ns = clock_now_ns();
	for (unsigned i = ledger->alive->len; i-- > 0;) {
		Track *track = ledger->alive->pdata[i];

		if (!track->source_data ||
		    ((PolledThread *)track->source_data)->last_poll != poller->polls)
			ledger_exit(ledger, track);
	}
}

static void poll_early(void *data)
{
	ProcPoller *poller = data;

	poll_all(poller);

	uint64_t age_ns = poller->polled_ns - poller->shared->it->start_ns;
	if (2 * age_ns < poller->shared->options->interval_ns)
		alarm_set(poller->alarm, poller->polled_ns + age_ns);
}

static void *poller_open(CollectorShared *shared, GError **error G_GNUC_UNUSED)
{
	ProcPoller *poller = g_new0(ProcPoller, 1);

	poller->shared = shared;
	poller->alarm = alarm_new(poll_early, poller);
	return poller;
}

static void poller_begin(void *state)
{
	ProcPoller *poller = state;

	poller->polled_ns = clock_now_ns();
	if (poller->shared->launcher)
		alarm_set(poller->alarm, poller->polled_ns + FIRST_POLL_NS);
}

static bool poller_attach(void *state, pid_t pid, GError **error G_GNUC_UNUSED)
{
	ProcPoller *poller = state;
	g_autoptr(GArray) pids = shared_list_new_tree(poller->shared, pid);

	poll_processes(poller, pids, true);
	return true;
}

static void poller_update(void *state, Update update)
{
	ProcPoller *poller = state;

	if (update != UPDATE_FINAL || !poller->shared->launcher)
		poll_all(poller);
	if (update != UPDATE_FINAL)
		return;
	alarm_set(poller->alarm, ALARM_OFF);

	const CollectorShared *shared = poller->shared;
	bool gives_results = !shared->launcher ||
			     ledger_role_total(shared->ledger, ROLE_JIT).threads > 0 ||
			     ledger_role_total(shared->ledger, ROLE_GC).threads > 0;

	if (shared->options->tenancy)
		warnings_add_or_note(
			shared->warnings, gives_results, "tenancy-polled",
			"threads were polled in /proc: their times, and the JIT and GC "
			"times, lack what a thread did after its last poll, and its CPU "
			"is the one where a poll found it; a shorter `interval` misses "
			"less");
}

static void poller_close(void *state)
{
	alarm_free(((ProcPoller *)state)->alarm);
	g_free(state);
}

const LedgerSource proc_source = {
	.name = "proc",
	.open = poller_open,
	.begin = poller_begin,
	.attach = poller_attach,
	.update = poller_update,
	.close = poller_close,
};
