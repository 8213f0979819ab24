#include "collectors/tenancy/ledger.h"

#include <string.h>

#include "collectors/jvm/thread-names.h"

#define REMEMBERED_NAMES_MAX 4096

static void track_free(void *data)
{
	Track *track = data;

	g_array_unref(track->totals);
	g_array_unref(track->stays);
	g_free(track->source_data);
	g_free(track);
}

static Track *track_new(pid_t pid, pid_t tid)
{
	Track *track = g_new(Track, 1);

	*track = (Track){
		.pid = pid,
		.tid = tid,
		.last_cpu = -1,
		.totals = g_array_new(FALSE, FALSE, sizeof(Stay)),
		.stays = g_array_new(FALSE, FALSE, sizeof(Stay)),
	};
	return track;
}

Ledger *ledger_new(GRegex *jit_threads, GRegex *gc_threads)
{
	Ledger *ledger = g_new0(Ledger, 1);

	ledger->tracks = g_ptr_array_new_with_free_func(track_free);
	ledger->alive = g_ptr_array_new();
	ledger->by_tid = g_hash_table_new(NULL, NULL);
	ledger->tallies = g_array_new(FALSE, TRUE, sizeof(CpuTally));
	ledger->jit_threads =
		jit_threads ? g_regex_ref(jit_threads) : g_regex_new(JIT_THREADS, 0, 0, NULL);
	ledger->gc_threads =
		gc_threads ? g_regex_ref(gc_threads) : g_regex_new(GC_THREADS, 0, 0, NULL);
	ledger->role_by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return ledger;
}

void ledger_reset(Ledger *ledger)
{
	ledger->exited_runqueue_ns = ledger->marked_ns = ledger->recent_ns = 0;
	while (ledger->alive->len > 0)
		ledger_exit(ledger, ledger->alive->pdata[0]);
	g_ptr_array_set_size(ledger->tracks, 0);
	g_array_set_size(ledger->tallies, 0);
	ledger->lossy = ledger->stays_dropped = false;
	ledger->saw_set_id = ledger->hides_threads = ledger->saw_jvm = false;
	ledger->births = ledger->stays_kept = 0;
	memset(ledger->overflow, 0, sizeof(ledger->overflow));
	memset(ledger->exited, 0, sizeof(ledger->exited));
}

void ledger_free(Ledger *ledger)
{
	if (!ledger)
		return;
	ledger_reset(ledger);
	g_ptr_array_unref(ledger->tracks);
	g_ptr_array_unref(ledger->alive);
	g_hash_table_unref(ledger->by_tid);
	g_array_unref(ledger->tallies);
	g_regex_unref(ledger->jit_threads);
	g_regex_unref(ledger->gc_threads);
	g_hash_table_unref(ledger->role_by_name);
	g_free(ledger);
}

Track *ledger_find(const Ledger *ledger, pid_t tid)
{
	return g_hash_table_lookup(ledger->by_tid, GINT_TO_POINTER(tid));
}

Track *ledger_add(Ledger *ledger, pid_t pid, pid_t tid, size_t data_size)
{
	Track *earlier = ledger_find(ledger, tid), *track = track_new(pid, tid);

	if (earlier)
		ledger_exit(ledger, earlier);
	track->source_data = g_malloc0(data_size);
	track->listed = ledger->tracks->len < THREADS_PER_ITERATION_MAX;
	if (track->listed)
		g_ptr_array_add(ledger->tracks, track);
	track->alive_index = ledger->alive->len;
	g_ptr_array_add(ledger->alive, track);
	g_hash_table_insert(ledger->by_tid, GINT_TO_POINTER(tid), track);
	ledger->births++;
	return track;
}

static ThreadRole role_of(Ledger *ledger, const char *name)
{
	void *known;

	if (g_hash_table_lookup_extended(ledger->role_by_name, name, NULL, &known))
		return GPOINTER_TO_INT(known);

	/* The kernel cuts a name in the middle of a character, and a pattern needs valid text. */
	g_autofree char *text = g_utf8_make_valid(name, -1);
	ThreadRole role = g_regex_match(ledger->jit_threads, text, 0, NULL)  ? ROLE_JIT
			  : g_regex_match(ledger->gc_threads, text, 0, NULL) ? ROLE_GC
									     : ROLE_APP;
	if (g_hash_table_size(ledger->role_by_name) < REMEMBERED_NAMES_MAX)
		g_hash_table_insert(ledger->role_by_name, g_strdup(name), GINT_TO_POINTER(role));
	return role;
}

void ledger_rename(Ledger *ledger, Track *track, const char *name)
{
	size_t length = strnlen(name, sizeof(track->name) - 1);

	if (strncmp(track->name, name, sizeof(track->name) - 1) == 0)
		return;
	memcpy(track->name, name, length);
	track->name[length] = '\0';
	track->role = role_of(ledger, track->name);
	ledger->saw_jvm |= strcmp(track->name, "VM Thread") == 0 ||
			   strcmp(track->name, "Signal Reporter") == 0;
}

static void add_to_total(GArray *totals, int cpu, uint64_t cpu_ns)
{
	unsigned i = 0;

	while (i < totals->len && g_array_index(totals, Stay, i).cpu < cpu)
		i++;
	if (i == totals->len || g_array_index(totals, Stay, i).cpu != cpu)
		g_array_insert_val(totals, i, ((Stay){ .cpu = cpu }));
	g_array_index(totals, Stay, i).cpu_ns += cpu_ns;
}

static void start_stay(Ledger *ledger, Track *track, const Slice *slice)
{
	if (ledger->stays_kept < STAYS_PER_ITERATION_MAX) {
		Stay stay = { .cpu = slice->cpu, .start_ns = slice->start_ns };

		g_array_append_val(track->stays, stay);
		ledger->stays_kept++;
	} else {
		ledger->stays_dropped = true;
	}
	track->stay_count++;
	track->last_cpu = slice->cpu;
}

void ledger_credit(Ledger *ledger, Track *track, const Slice *slice)
{
	if ((unsigned)slice->cpu >= ledger->tallies->len)
		g_array_set_size(ledger->tallies, slice->cpu + 1);

	CpuTally *tally = &g_array_index(ledger->tallies, CpuTally, slice->cpu);
	if (slice->cpu != track->last_cpu) {
		track->migrations += track->last_cpu >= 0;
		tally->migrations += track->last_cpu >= 0;
		start_stay(ledger, track, slice);
	}
	if (track->stays->len == track->stay_count) {
		Stay *stay = &g_array_index(track->stays, Stay, track->stays->len - 1);

		stay->cpu_ns += slice->cpu_ns;
		stay->end_ns = MAX(stay->end_ns, slice->end_ns);
	}
	add_to_total(track->totals, slice->cpu, slice->cpu_ns);
	track->cpu_ns += slice->cpu_ns;
	tally->cpu_ns += slice->cpu_ns;
	track->switches += slice->switches;
	tally->switches += slice->switches;
}

static uint64_t corrected_ns(const Track *track)
{
	return track->cpu_ns ? (uint64_t)MAX((int64_t)track->cpu_ns + track->correction_ns, 0) : 0;
}

static void add_to_role(RoleTotal *total, const Track *track)
{
	total->threads++;
	total->cpu_ns += corrected_ns(track);
	total->preempted_ns += track->preempted_ns;
}

static void fold_into_overflow(Ledger *ledger, const Track *track)
{
	Track *sum = ledger->overflow[track->role];

	if (!sum) {
		sum = ledger->overflow[track->role] = track_new(0, 0);
		sum->role = track->role;
		g_strlcpy(sum->name, "(other threads)", sizeof(sum->name));
		g_ptr_array_add(ledger->tracks, sum);
	}
	sum->cpu_ns += track->cpu_ns;
	sum->correction_ns += track->correction_ns;
	sum->preempted_ns += track->preempted_ns;
	sum->switches += track->switches;
	sum->migrations += track->migrations;
	sum->stay_count += track->stay_count;
	for (unsigned i = 0; i < track->totals->len; i++) {
		const Stay *total = &g_array_index(track->totals, Stay, i);

		add_to_total(sum->totals, total->cpu, total->cpu_ns);
	}
}

static Activity totals_of(const Track *track)
{
	return (Activity){ track->cpu_ns, MAX(track->runqueue_ns, track->preempted_ns),
			   track->switches };
}

void ledger_mark(Ledger *ledger, uint64_t age_ns)
{
	ledger->recent_ns = age_ns - ledger->marked_ns;
	ledger->marked_ns = age_ns;
	for (unsigned i = 0; i < ledger->alive->len; i++) {
		Track *track = ledger->alive->pdata[i];
		Activity now = totals_of(track), then = track->marked;

		track->recent =
			(Activity){ now.cpu_ns - then.cpu_ns, now.runqueue_ns - then.runqueue_ns,
				    now.switches - then.switches };
		track->marked = now;
	}
}

uint64_t ledger_runqueue_ns(const Ledger *ledger)
{
	uint64_t sum_ns = ledger->exited_runqueue_ns;

	for (unsigned i = 0; i < ledger->alive->len; i++)
		sum_ns += totals_of(ledger->alive->pdata[i]).runqueue_ns;
	return sum_ns;
}

void ledger_exit(Ledger *ledger, Track *track)
{
	ledger->exited_runqueue_ns += totals_of(track).runqueue_ns;
	track->recent = (Activity){ 0 };
	Track *last = ledger->alive->pdata[ledger->alive->len - 1];

	last->alive_index = track->alive_index;
	g_ptr_array_remove_index_fast(ledger->alive, track->alive_index);
	g_hash_table_remove(ledger->by_tid, GINT_TO_POINTER(track->tid));
	add_to_role(&ledger->exited[track->role], track);
	g_clear_pointer(&track->source_data, g_free);
	if (!track->listed) {
		fold_into_overflow(ledger, track);
		track_free(track);
	}
}

CpuTally ledger_tally(const Ledger *ledger, int cpu)
{
	return (unsigned)cpu < ledger->tallies->len ? g_array_index(ledger->tallies, CpuTally, cpu)
						    : (CpuTally){ 0 };
}

RoleTotal ledger_role_total(const Ledger *ledger, ThreadRole role)
{
	RoleTotal total = ledger->exited[role];

	for (unsigned i = 0; i < ledger->alive->len; i++) {
		const Track *track = ledger->alive->pdata[i];

		if (track->role == role)
			add_to_role(&total, track);
	}
	if (!ledger_is_whole(ledger))
		total.preempted_ns = NOT_MEASURED;
	return total;
}

uint64_t ledger_cpu_ns(const Ledger *ledger)
{
	uint64_t cpu_ns = 0;

	for (ThreadRole role = 0; role < G_N_ELEMENTS(ledger->exited); role++)
		cpu_ns += ledger_role_total(ledger, role).cpu_ns;
	return cpu_ns;
}

GArray *ledger_list_processes(const Ledger *ledger)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));

	for (unsigned i = 0; i < ledger->alive->len; i++) {
		const Track *track = ledger->alive->pdata[i];

		if (g_hash_table_add(seen, GINT_TO_POINTER(track->pid)))
			g_array_append_val(pids, track->pid);
	}
	return pids;
}

/* Scales by @track's correction so that the rounding errors do not add up. */
static void publish_stays(const Track *track, const GArray *from, GArray *to, uint64_t origin_ns)
{
	double scale = track->cpu_ns ? (double)corrected_ns(track) / (double)track->cpu_ns : 0;
	uint64_t raw_ns = 0, given_ns = 0;

	for (unsigned i = 0; i < from->len; i++) {
		Stay stay = g_array_index(from, Stay, i);

		raw_ns += stay.cpu_ns;
		stay.cpu_ns = (uint64_t)((double)raw_ns * scale + 0.5) - given_ns;
		given_ns += stay.cpu_ns;
		stay.start_ns = MAX(stay.start_ns, origin_ns) - origin_ns;
		stay.end_ns = MAX(stay.end_ns, origin_ns) - origin_ns;
		g_array_append_val(to, stay);
	}
}

static void publish_track(const Ledger *ledger, const Track *track, Iteration *it)
{
	Thread *thread = iteration_add_thread(it, track->pid, track->tid);
	bool counted = ledger_is_whole(ledger);

	memcpy(thread->name, track->name, sizeof(thread->name));
	thread->role = track->role;
	thread->cpu_ns = corrected_ns(track);
	thread->recent = ledger->marked_ns ? track->recent : totals_of(track);
	if (!counted)
		thread->recent.runqueue_ns = thread->recent.switches = NOT_MEASURED;
	thread->preempted_ns = counted ? track->preempted_ns : NOT_MEASURED;
	thread->switches = counted ? track->switches : NOT_MEASURED;
	thread->migrations = counted ? track->migrations : NOT_MEASURED;
	thread->stay_count = track->stay_count;
	publish_stays(track, track->totals, thread->totals, 0);
	publish_stays(track, track->stays, thread->stays, it->start_ns);
}

void ledger_publish(const Ledger *ledger, Iteration *it)
{
	g_ptr_array_set_size(it->threads, 0);
	for (unsigned i = 0; i < ledger->tracks->len; i++)
		publish_track(ledger, ledger->tracks->pdata[i], it);
	for (unsigned i = 0; i < ledger->alive->len; i++) {
		const Track *track = ledger->alive->pdata[i];

		if (!track->listed)
			publish_track(ledger, track, it);
	}
}
