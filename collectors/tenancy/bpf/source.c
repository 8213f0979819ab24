/* Tenancy and counts from the BPF program: turns its running totals into slices of the ledger. */
#include "collectors/tenancy/source.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "collectors/tenancy/bpf/session.h"
#include "util/error.h"
#include "util/proc.h"
#include "util/time-namespace.h"

#define SLEEPERS_BETWEEN_READS 256

typedef struct {
	CollectorShared *shared;
	unsigned tree;
	/* By the program's number: where its counts go, and from which CPUs. Borrowed. */
	struct {
		Counter *counter;
		const CpuList *cpus;
	} counters[BPF_COUNTERS_MAX];
	uint64_t lost, lost_before;
	/* Why the program no longer answers, or NULL. */
	GError *fault;
} Bpf;

typedef struct {
	/* As the program has it. 0 for a thread of an attached process that has not run yet. */
	uint64_t watched_ns;
	/* What the ledger has been credited with. */
	uint64_t cpu_ns, switches;
	unsigned moves;
} CreditedTotals;

/* Totals can arrive out of order, since a look-up may be newer than a report read after it. */
static uint64_t advance(uint64_t *so_far, uint64_t total)
{
	uint64_t gain = total > *so_far ? total - *so_far : 0;

	*so_far += gain;
	return gain;
}

static void take_totals(Ledger *ledger, Track *track, const struct thread *thread)
{
	CreditedTotals *credited = track->source_data;

	if (thread->cpu < 0 || thread->moves < credited->moves)
		return;

	Slice slice = {
		.cpu = thread->cpu,
		.start_ns = time_namespace_from_kernel(thread->stay_start_ns),
		.end_ns = time_namespace_from_kernel(thread->stay_end_ns),
		.cpu_ns = advance(&credited->cpu_ns, thread->cpu_ns),
		.switches = advance(&credited->switches, thread->switches),
	};
	ledger_credit(ledger, track, &slice);
	ledger_rename(ledger, track, thread->name);
	track->runqueue_ns = MAX(track->runqueue_ns, thread->runqueue_ns);
	track->preempted_ns = MAX(track->preempted_ns, thread->preempted_ns);
}

static void add_thread(Ledger *ledger, Track *track, const struct thread *thread)
{
	if (!track || ((CreditedTotals *)track->source_data)->watched_ns)
		track = ledger_add(ledger, thread->pid, thread->tid, sizeof(CreditedTotals));
	((CreditedTotals *)track->source_data)->watched_ns = thread->watched_ns;
	track->creator = thread->creator;
	track->born_ns = time_namespace_from_kernel(thread->watched_ns);
	ledger_rename(ledger, track, thread->name);
}

static void note_other_work(const CollectorShared *shared, const struct thread *other)
{
	uint64_t end_ns = time_namespace_from_kernel(other->stay_end_ns);

	if (other->pid != shared->launcher && other->pid != getpid() &&
	    end_ns > shared->it->start_ns && cpu_list_has(&shared->it->cpus, other->cpu))
		shared_blame(shared, other->pid, other->name,
			     MIN(other->cpu_ns, end_ns - shared->it->start_ns));
}

static void take_report(const CollectorShared *shared, enum report_kind kind,
			const struct thread *thread)
{
	Ledger *ledger = shared->ledger;
	Track *track = ledger_find(ledger, thread->tid);

	if (kind == REPORT_OTHER_WORK) {
		note_other_work(shared, thread);
		return;
	}
	if (kind == REPORT_WATCHED) {
		add_thread(ledger, track, thread);
		return;
	}
	/* The exit of an earlier iteration's thread may be reported late. */
	if (!track || ((CreditedTotals *)track->source_data)->watched_ns != thread->watched_ns)
		return;
	take_totals(ledger, track, thread);
	if (kind == REPORT_STAY_ENDED)
		((CreditedTotals *)track->source_data)->moves = thread->moves + 1;
	ledger->saw_set_id |= kind == REPORT_SET_ID;
	ledger->hides_threads |= kind == REPORT_HIDDEN;
	if (kind == REPORT_EXITED || kind == REPORT_HIDDEN)
		ledger_exit(ledger, track);
}

static void on_message(void *data, const BpfMessage *message)
{
	Bpf *bpf = data;

	if (message->kind == BPF_MESSAGE_THREAD && bpf->shared->it)
		take_report(bpf->shared, message->thread.kind, &message->thread.thread);
	if (message->kind != BPF_MESSAGE_COUNT)
		return;

	Counter *counter = bpf->counters[message->count.counter].counter;
	const CpuList *cpus = bpf->counters[message->count.counter].cpus;
	const struct count *total = &message->count.total;

	if (counter && (cpu_list_next(cpus, 0) < 0 || cpu_list_has(cpus, message->count.cpu)))
		counter_set(counter, (int)message->count.cpu,
			    (Reading){ total->value, total->enabled_ns, total->running_ns });
}

static void read_tree(Bpf *bpf, Settle settle)
{
	BpfRequest request = { .kind = BPF_REQUEST_READ, .tree = bpf->tree, .settle = settle };

	if (!bpf->fault)
		session_request(&request, &bpf->lost, &bpf->fault);
}

static void bpf_close(void *state)
{
	Bpf *bpf = state;

	session_request(&(BpfRequest){ .kind = BPF_REQUEST_UNFOLLOW, .pid = bpf->shared->launcher },
			NULL, NULL);
	session_close_tree(bpf->tree);
	g_clear_error(&bpf->fault);
	g_free(bpf);
}

static void *bpf_open(CollectorShared *shared, GError **error)
{
	g_autofree Bpf *bpf = g_new0(Bpf, 1);
	int tree = session_open_tree(!shared->launcher, on_message, bpf, error);
	BpfRequest follow = { .kind = BPF_REQUEST_FOLLOW,
			      .tree = tree,
			      .pid = shared->launcher,
			      .cpus = shared->options->cpus };

	if (tree < 0)
		return NULL;
	bpf->shared = shared;
	bpf->tree = tree;
	if (shared->launcher && !session_request(&follow, NULL, error))
		g_clear_pointer(&bpf, bpf_close);
	return g_steal_pointer(&bpf);
}

static bool count_part(Bpf *bpf, const EventCode *part, uint64_t *number)
{
	const struct perf_event_attr *attr = &part->attr;
	BpfRequest request = {
		.kind = BPF_REQUEST_COUNT,
		.event = { attr->config, attr->config1, attr->config2, attr->type,
			   attr->exclude_user, attr->exclude_kernel, attr->exclude_hv,
			   attr->exclude_guest },
		.cpus = bpf->shared->options->cpus,
	};

	/* Page faults take no hardware, so they are counted wherever the command may go. */
	if (event_is_page_faults(part))
		memset(&request.cpus, 0xff, sizeof(request.cpus));
	if (cpu_list_next(&part->cpus, 0) >= 0)
		cpu_list_intersect(&request.cpus, &part->cpus);
	*number = BPF_NO_COUNTER;
	return cpu_list_next(&request.cpus, 0) < 0 || session_request(&request, number, NULL);
}

/* Other software events stay inherited: they could not be made up for after an unseen switch. */
static bool bpf_count(void *state, Counter *counter)
{
	const struct perf_event_attr *attr = &counter->parts[0].attr;
	uint64_t numbers[CORE_KINDS_MAX];
	Bpf *bpf = state;

	if ((counter_is_software(counter) && !event_is_page_faults(&counter->parts[0])) ||
	    attr->precise_ip || attr->exclude_host)
		return false;
	for (unsigned i = 0; i < counter->part_count; i++)
		if (!count_part(bpf, &counter->parts[i], &numbers[i]) ||
		    (numbers[i] != BPF_NO_COUNTER && bpf->counters[numbers[i]].counter))
			return false;
	for (unsigned i = 0; i < counter->part_count; i++) {
		if (numbers[i] == BPF_NO_COUNTER)
			continue;
		bpf->counters[numbers[i]].counter = counter;
		bpf->counters[numbers[i]].cpus = &counter->parts[i].cpus;
	}
	counter->scope = COUNTER_AT_SWITCHES;
	return true;
}

static void bpf_begin(void *state)
{
	Bpf *bpf = state;

	bpf->lost_before = bpf->lost;
}

/* The program never sees a thread that stays asleep, but the tables list it too. */
static void add_sleepers(Bpf *bpf, pid_t root, GHashTable *attached)
{
	g_autoptr(GArray) threads = shared_list_new_threads(bpf->shared, root);
	Ledger *ledger = bpf->shared->ledger;

	for (unsigned i = 0; i < threads->len; i++) {
		ThreadId id = g_array_index(threads, ThreadId, i);
		ProcStat stat;

		if (i % SLEEPERS_BETWEEN_READS == 0)
			read_tree(bpf, SETTLE_NONE);
		if (g_hash_table_lookup(attached, GINT_TO_POINTER(id.pid)) &&
		    !ledger_find(ledger, id.tid) && proc_read_stat(id.pid, id.tid, &stat) &&
		    stat.state != 'Z' && stat.state != 'X')
			ledger_rename(ledger,
				      ledger_add(ledger, id.pid, id.tid, sizeof(CreditedTotals)),
				      stat.name);
	}
}

/* Notes the outcome in @attached. A process that has gone, or is another user's, is no error. */
static bool attach_process(Bpf *bpf, pid_t pid, GHashTable *attached, GError **error)
{
	BpfRequest request = { .kind = BPF_REQUEST_ATTACH, .tree = bpf->tree, .pid = pid };
	g_autoptr(GError) reason = NULL;

	g_hash_table_insert(attached, GINT_TO_POINTER(pid),
			    GINT_TO_POINTER(session_request(&request, NULL, &reason)));
	if (reason && reason->code == EACCES)
		shared_warn_of_denied(bpf->shared, pid);
	return !reason || reason->code == ESRCH || reason->code == EACCES ||
	       fail(error, reason->code, "%s", reason->message);
}

static bool bpf_attach(void *state, pid_t root, GError **error)
{
	g_autoptr(GHashTable) attached = g_hash_table_new(NULL, NULL);
	Bpf *bpf = state;
	bool more = true;

	/* A process may be born between the listing and its parent's turn. */
	for (unsigned round = 0; more && round < ATTACH_ROUNDS_MAX; round++) {
		g_autoptr(GArray) tree = shared_list_new_tree(bpf->shared, root);

		more = false;
		for (unsigned i = 0; i < tree->len; i++) {
			pid_t pid = g_array_index(tree, pid_t, i);

			if (g_hash_table_contains(attached, GINT_TO_POINTER(pid)))
				continue;
			if (!attach_process(bpf, pid, attached, error))
				return false;
			more = true;
		}
		if (more)
			read_tree(bpf, SETTLE_ALL);
	}
	add_sleepers(bpf, root, attached);
	return true;
}

static void warn_of_loss(const Bpf *bpf)
{
	if (bpf->fault)
		iteration_warn(bpf->shared->it, "bpf-gone",
			       "threads and counts are missing: %s; submit the run again",
			       bpf->fault->message);
	else if (bpf->lost > bpf->lost_before)
		iteration_warn(bpf->shared->it, "records-lost",
			       "%" PRIu64 " records of the BPF program were lost, so threads or "
			       "stays are missing and switches are not counted; leave a CPU to "
			       "perfmnt, and keep under %d threads at once",
			       bpf->lost - bpf->lost_before, BPF_THREADS_MAX);
	warnings_mark_detail(bpf->shared->it->warnings, "records-lost");
}

static void bpf_update(void *state, Update update)
{
	Bpf *bpf = state;
	Ledger *ledger = bpf->shared->ledger;

	read_tree(bpf, SETTLE_NONE);
	if (ledger->alive->len > 0)
		read_tree(bpf, update == UPDATE_FINAL ? SETTLE_ALL : SETTLE_LIKELY);
	ledger->lossy = bpf->fault || bpf->lost > bpf->lost_before;
	if (update == UPDATE_FINAL)
		warn_of_loss(bpf);
}

const LedgerSource bpf_source = {
	.name = "bpf",
	.exact = true,
	.kernel_clock = true,
	.open = bpf_open,
	.count = bpf_count,
	.begin = bpf_begin,
	.attach = bpf_attach,
	.update = bpf_update,
	.close = bpf_close,
};
