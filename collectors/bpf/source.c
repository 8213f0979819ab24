/* Tenancy from the BPF program: turns its running totals into slices of the ledger. */
#include "collectors/tenancy/source.h"

#include <inttypes.h>
#include <unistd.h>

#include "collectors/bpf/program.h"
#include "collectors/event-code.h"
#include "util/proc.h"

#define ATTACH_ROUNDS_MAX 8

typedef struct {
	Scene *scene;
	Program *program;
	/* The tids of the threads that may have run since they were last looked up. */
	GHashTable *active;
	uint64_t lost_before;
} Bpf;

typedef struct {
	/* 0 for a thread of an attached process that has not run yet. */
	uint64_t key;
	/* What the ledger has been credited with. */
	uint64_t cpu_ns, switches, faults;
	unsigned moves;
} Notes;

/* A look-up may be ahead of a report that is read after it. */
static uint64_t advance(uint64_t *credited, uint64_t total)
{
	uint64_t gain = total > *credited ? total - *credited : 0;

	*credited += gain;
	return gain;
}

static void take_totals(Bpf *bpf, Track *track, const struct thread *thread)
{
	Notes *notes = track->notes;

	if (thread->cpu < 0 || thread->moves < notes->moves)
		return;

	Slice slice = {
		.cpu = thread->cpu,
		.start_ns = thread->stay_start_ns,
		.end_ns = thread->stay_end_ns,
		.cpu_ns = advance(&notes->cpu_ns, thread->cpu_ns),
		.switches = advance(&notes->switches, thread->switches),
		.faults = advance(&notes->faults, thread->faults),
	};
	ledger_credit(bpf->scene->ledger, track, &slice);
	ledger_rename(bpf->scene->ledger, track, thread->name);
	track->preempted_ns = MAX(track->preempted_ns, thread->preempted_ns);
}

static void add_thread(Bpf *bpf, Track *track, const struct report *report)
{
	const struct thread *thread = &report->thread;

	if (!track || ((Notes *)track->notes)->key)
		track = ledger_add(bpf->scene->ledger, thread->pid, thread->tid, sizeof(Notes));
	((Notes *)track->notes)->key = report->key;
	track->creator = thread->creator;
	track->born_ns = thread->stay_start_ns;
	ledger_rename(bpf->scene->ledger, track, thread->name);
}

static void note_intruder(const Scene *scene, const struct thread *intruder)
{
	if (intruder->pid != scene->launcher && intruder->pid != getpid() &&
	    cpu_list_has(&scene->it->cpus, intruder->cpu))
		scene_blame(scene, intruder->pid, intruder->name, intruder->cpu_ns);
}

static void on_report(void *data, const struct report *report)
{
	Bpf *bpf = data;
	Track *track = ledger_find(bpf->scene->ledger, report->thread.tid);

	if (!bpf->scene->it)
		return;
	if (report->news == NEWS_INTRUDER)
		note_intruder(bpf->scene, &report->thread);
	else if (report->news == NEWS_WATCHED)
		add_thread(bpf, track, report);
	/* The last breath of an earlier iteration's thread may come late. */
	if (!track || report->news == NEWS_WATCHED || ((Notes *)track->notes)->key != report->key)
		return;

	take_totals(bpf, track, &report->thread);
	if (report->news == NEWS_ACTIVE) {
		g_hash_table_add(bpf->active, GINT_TO_POINTER(track->tid));
	} else if (report->news == NEWS_STAY_ENDED) {
		((Notes *)track->notes)->moves = report->thread.moves + 1;
	} else {
		g_hash_table_remove(bpf->active, GINT_TO_POINTER(track->tid));
		ledger_exit(bpf->scene->ledger, track);
	}
}

static bool wants_faults(const CollectOptions *options)
{
	EventCode code;

	if (!options->counters || options->system_wide)
		return false;
	for (const char *const *name = options->events; name && *name; name++)
		if (event_encode(*name, &code, NULL) && code.attr.type == PERF_TYPE_SOFTWARE &&
		    code.attr.config == PERF_COUNT_SW_PAGE_FAULTS)
			return true;
	return !options->events;
}

static void *bpf_open(Scene *scene, GError **error)
{
	g_autofree Bpf *bpf = g_new0(Bpf, 1);

	bpf->scene = scene;
	bpf->program =
		program_new(scene->launcher, scene->options->spare_hook, on_report, bpf, error);
	if (!bpf->program)
		return NULL;
	bpf->active = g_hash_table_new(NULL, NULL);
	for (unsigned cpu = 0; scene->launcher && cpu < bpf->program->seat_count; cpu++)
		bpf->program->seats[cpu].pinned = cpu_list_has(&scene->options->cpus, cpu);
	scene->ledger->counts_faults =
		wants_faults(scene->options) && program_count_faults(bpf->program);
	return g_steal_pointer(&bpf);
}

static void bpf_close(void *state)
{
	Bpf *bpf = state;

	program_free(bpf->program);
	g_hash_table_unref(bpf->active);
	g_free(bpf);
}

static void bpf_begin(void *state)
{
	Bpf *bpf = state;

	g_hash_table_remove_all(bpf->active);
	bpf->lost_before = program_lost(bpf->program);
	bpf->program->control->epoch++;
	bpf->program->control->begun_ns = bpf->scene->it->start_ns;
}

/* Threads that sleep on are never seen by the program, but belong in the tables too. */
static void add_sleepers(Bpf *bpf, pid_t root)
{
	g_autoptr(GArray) threads = scene_list_new_threads(bpf->scene, root);
	Ledger *ledger = bpf->scene->ledger;

	program_drain(bpf->program);
	for (unsigned i = 0; i < threads->len; i++) {
		ThreadId id = g_array_index(threads, ThreadId, i);
		ProcStat stat;

		if (!ledger_find(ledger, id.tid) && proc_read_stat(id.pid, id.tid, &stat) &&
		    stat.state != 'Z' && stat.state != 'X')
			ledger_rename(ledger, ledger_add(ledger, id.pid, id.tid, sizeof(Notes)),
				      stat.name);
		if (i % 256 == 255)
			program_drain(bpf->program);
	}
}

static bool bpf_attach(void *state, pid_t root, GError **error)
{
	g_autoptr(GHashTable) attached = g_hash_table_new(NULL, NULL);
	Bpf *bpf = state;
	bool more = true;

	/* A process may be born between the listing and its parent's turn. */
	for (unsigned round = 0; more && round < ATTACH_ROUNDS_MAX; round++) {
		g_autoptr(GArray) tree = scene_list_new_tree(bpf->scene, root);

		more = false;
		for (unsigned i = 0; i < tree->len; i++) {
			pid_t pid = g_array_index(tree, pid_t, i);

			if (!g_hash_table_add(attached, GINT_TO_POINTER(pid)))
				continue;
			if (!program_attach(bpf->program, pid, error))
				return false;
			more = true;
		}
		for (unsigned cpu = 0; more && cpu < bpf->program->seat_count; cpu++)
			program_settle(bpf->program, cpu);
	}
	add_sleepers(bpf, root);
	return true;
}

/* What seems to be an intruder may since have made way, unseen, for a watched thread. */
static void settle_busy_cpus(Bpf *bpf, Update update)
{
	for (unsigned cpu = 0; cpu < bpf->program->seat_count; cpu++) {
		unsigned occupant = bpf->program->seats[cpu].occupant;
		bool intruders_too = update == UPDATE_FINAL || bpf->program->seats[cpu].pinned;

		if (occupant == OCCUPANT_WATCHED || (intruders_too && occupant != OCCUPANT_IDLE))
			program_settle(bpf->program, cpu);
	}
}

static void look_up_active(Bpf *bpf)
{
	g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct thread));
	Ledger *ledger = bpf->scene->ledger;
	GHashTableIter iter;
	void *tid;

	for (g_hash_table_iter_init(&iter, bpf->active);
	     g_hash_table_iter_next(&iter, &tid, NULL);) {
		const Track *track = ledger_find(ledger, GPOINTER_TO_INT(tid));
		struct thread thread;
		bool lives = track &&
			     program_look_up(bpf->program, ((Notes *)track->notes)->key, &thread) &&
			     thread.tid == track->tid;

		if (lives)
			g_array_append_val(found, thread);
		/* It is reported once an epoch, so one that has been stays on the list. */
		if (!lives || thread.epoch != bpf->program->control->epoch)
			g_hash_table_iter_remove(&iter);
	}
	/* The stays that ended before the look-ups go first. */
	program_drain(bpf->program);
	for (unsigned i = 0; i < found->len; i++) {
		const struct thread *thread = &g_array_index(found, struct thread, i);
		Track *track = ledger_find(ledger, thread->tid);

		if (track)
			take_totals(bpf, track, thread);
	}
}

static void bpf_update(void *state, Update update)
{
	Bpf *bpf = state;
	Scene *scene = bpf->scene;

	program_drain(bpf->program);
	if (scene->ledger->alive->len > 0) {
		bpf->program->control->epoch++;
		settle_busy_cpus(bpf, update);
		program_drain(bpf->program);
		look_up_active(bpf);
	}

	uint64_t lost = program_lost(bpf->program) - bpf->lost_before;
	scene->ledger->lossy = lost > 0;
	if (update != UPDATE_FINAL)
		return;
	bpf->program->control->begun_ns = 0;
	if (lost)
		iteration_warn(scene->it, "records-lost",
			       "%" PRIu64 " records of the BPF program were lost, so threads or "
			       "stays are missing and switches are not counted; leave a CPU to "
			       "perfmnt, and keep under %d threads at once",
			       lost, BPF_THREADS_MAX);
}

const Source bpf_source = {
	.name = "bpf",
	.exact = true,
	.kernel_clock = true,
	.open = bpf_open,
	.begin = bpf_begin,
	.attach = bpf_attach,
	.update = bpf_update,
	.close = bpf_close,
};
