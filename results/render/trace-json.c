#include "results/render/trace-json.h"

#include "results/render/json.h"

/* In the whole file, shared evenly by the variants. */
#define EVENTS_MAX 200000
/* Above every real id, so that no thread is taken for a variant's process. */
#define FIRST_PID (4 * 1024 * 1024 + 1)
/* A viewer takes one id for one thread, so the later threads of a tid get ids from here up. */
#define FIRST_SPARE_TID (2 * FIRST_PID)

typedef struct {
	GString *out;
	int pid;
	unsigned room, dropped;
} TraceTrack;

static bool has_room(TraceTrack *track)
{
	if (track->room == 0) {
		track->dropped++;
		return false;
	}
	track->room--;
	return true;
}

/* Leaves the event open, for its times. */
static void open_event(const TraceTrack *track, const char *phase, const char *name, int tid)
{
	json_open(track->out, NULL, '{');
	json_put_text(track->out, "ph", phase);
	json_put_text(track->out, "name", name);
	json_put_number(track->out, "pid", track->pid);
	json_put_number(track->out, "tid", tid);
}

static void close_event(const TraceTrack *track)
{
	json_close(track->out, '}');
	json_close(track->out, '}');
}

static void put_name(const TraceTrack *track, const char *kind, int tid, const char *name)
{
	open_event(track, "M", kind, tid);
	json_open(track->out, "args", '{');
	json_put_text(track->out, "name", name);
	close_event(track);
}

/* Leaves its arguments open. */
static void open_slice(const TraceTrack *track, const char *name, int tid, uint64_t start_ns,
		       uint64_t end_ns)
{
	open_event(track, "X", name, tid);
	json_put_number(track->out, "ts", (double)start_ns / 1e3);
	json_put_number(track->out, "dur", (double)(end_ns - start_ns) / 1e3);
	json_open(track->out, "args", '{');
}

static void put_pulses(TraceTrack *track, const Iteration *it)
{
	for (unsigned i = 0; i < it->pulses->len && has_room(track); i++) {
		const Pulse *pulse = &g_array_index(it->pulses, Pulse, i);
		g_autofree char *name = g_strdup_printf("pulse %u: %s", i + 1, pulse->load);

		if (pulse->end_ns <= pulse->start_ns)
			continue;
		open_slice(track, name, track->pid, pulse->start_ns, pulse->end_ns);
		json_put_bool(track->out, "measured", pulse->measured);
		for (unsigned j = 0; j < pulse->metrics->len; j++)
			json_put_number(track->out, g_array_index(pulse->metrics, Metric, j).name,
					g_array_index(pulse->metrics, Metric, j).value);
		close_event(track);
	}
}

static void put_series(TraceTrack *track, const Iteration *it)
{
	for (unsigned i = 0; i < it->series->len; i++) {
		const SeriesPoint *point = &g_array_index(it->series, SeriesPoint, i);

		if (point->cpu >= 0 || !has_room(track))
			continue;
		open_event(track, "C", point->metric, track->pid);
		json_put_number(track->out, "ts", (double)point->time_ns / 1e3);
		json_open(track->out, "args", '{');
		json_put_number(track->out, "value", point->value);
		close_event(track);
	}
}

static void put_stays(TraceTrack *track, const Thread *thread, int tid)
{
	uint64_t free_from_ns = 0;

	if (thread->stays->len > 0 && has_room(track)) {
		g_autofree char *name =
			tid == thread->tid
				? g_strdup(thread->name)
				: g_strdup_printf("%s (tid %d)", thread->name, thread->tid);

		put_name(track, "thread_name", tid, name);
	}
	for (unsigned i = 0; i < thread->stays->len; i++) {
		const Stay *stay = &g_array_index(thread->stays, Stay, i);
		/* A viewer drops slices of one thread that overlap. */
		uint64_t start_ns = MAX(stay->start_ns, free_from_ns);
		char name[16];

		if (!has_room(track))
			continue;
		free_from_ns = MAX(stay->end_ns, start_ns);
		g_snprintf(name, sizeof(name), "CPU %d", stay->cpu);
		open_slice(track, name, tid, start_ns, free_from_ns);
		json_put_number(track->out, "cpu_ns", (double)stay->cpu_ns);
		close_event(track);
	}
}

static void put_threads(TraceTrack *track, const Iteration *it)
{
	g_autoptr(GHashTable) taken = g_hash_table_new(g_int_hash, g_int_equal);

	for (unsigned i = 0; i < it->threads->len; i++) {
		Thread *thread = it->threads->pdata[i];
		bool is_first = g_hash_table_add(taken, &thread->tid);

		put_stays(track, thread, is_first ? thread->tid : FIRST_SPARE_TID + (int)i);
	}
}

void trace_json_begin(GString *out)
{
	json_open(out, NULL, '{');
	json_put_text(out, "displayTimeUnit", "ms");
	json_open(out, "traceEvents", '[');
}

void trace_json_add(GString *out, const Iteration *it, unsigned index, unsigned count)
{
	TraceTrack track = { out, FIRST_PID + (int)index, EVENTS_MAX / count, 0 };
	g_autoptr(GString) title = g_string_new(NULL);

	put_name(&track, "thread_name", track.pid, "iteration");
	open_slice(&track, "iteration", track.pid, 0, it->end_ns);
	json_put_number(out, "number", it->number);
	json_put_text(out, "kind", iteration_kind_name(it->kind));
	close_event(&track);
	put_pulses(&track, it);
	put_series(&track, it);
	put_threads(&track, it);

	g_string_printf(title, "%s, iteration %u", it->variant, it->number);
	if (track.dropped)
		g_string_append(title, " (cut short: tables/ has the rest)");
	put_name(&track, "process_name", track.pid, title->str);
}

void trace_json_end(GString *out)
{
	json_close(out, ']');
	json_close(out, '}');
	json_end(out);
}
