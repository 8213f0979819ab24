#include "results/readers/perf-script.h"

#include <inttypes.h>
#include <string.h>

#include "util/clock.h"
#include "util/error.h"

#define NAME_BYTES_MAX 15
#define FIELDS "perf script -F comm,pid,tid,cpu,time,period,event,trace"

typedef struct {
	const char *name;
	size_t name_length;
	/* The thread on the CPU: 0 is the idle task, and -1 one that is exiting. */
	int64_t pid, tid;
	uint64_t cpu, time_ns;
	/* Of a sched_stat_runtime event, which may charge a thread on another CPU. */
	bool has_runtime;
	uint64_t charged_tid, runtime_ns;
	/* 0 if it was not printed. */
	uint64_t period;
	/* No event, but a record of a fork, a mapping or the like, whose time may be 0. */
	bool is_side_band;
} ScriptEvent;

typedef struct {
	/* NULL until the thread has been seen on a CPU. */
	Thread *thread;
	uint64_t latest_ns;
	/* Charged from another CPU. The thread's own next event tells where it was running. */
	uint64_t pending_ns;
	int cpu;
	/* The index in Thread.totals of @cpu. */
	unsigned total;
} ScriptThread;

typedef struct {
	Iteration *it;
	/* From a tid to its ScriptThread. */
	GHashTable *tracks;
	bool has_runtime, sampled;
	uint64_t events, own_events;
	/* The numbers of the latest line that was an event, and of the latest in a call chain. */
	uint64_t event_line, chain_line;
	/* Lines that are neither, and the complaint about the first. */
	uint64_t skipped;
	char *first_skipped;
	/* perf said that it lost events. */
	bool lost;
} PerfScript;

/* Each of these advances *@at over what it takes. */
static bool take_number(const char **at, uint64_t *value)
{
	const char *start = *at;

	for (*value = 0; g_ascii_isdigit(**at); (*at)++)
		*value = *value * 10 + (**at - '0');
	return *at > start && *at - start <= 18;
}

static bool take_text(const char **at, const char *text)
{
	size_t length = strlen(text);

	if (strncmp(*at, text, length) != 0)
		return false;
	*at += length;
	return true;
}

static void take_blanks(const char **at)
{
	while (**at == ' ' || **at == '\t')
		(*at)++;
}

static bool take_id(const char **at, int64_t *id)
{
	uint64_t value;

	*id = -1;
	if (take_text(at, "-1"))
		return true;
	if (!take_number(at, &value) || value > INT32_MAX)
		return false;
	*id = (int64_t)value;
	return true;
}

static bool take_time(const char **at, uint64_t *ns)
{
	uint64_t seconds, fraction;

	if (!take_number(at, &seconds) || seconds > INT64_MAX / NS_PER_S || !take_text(at, "."))
		return false;

	const char *start = *at;
	if (!take_number(at, &fraction) || *at - start > 9)
		return false;
	for (long digits = *at - start; digits < 9; digits++)
		fraction *= 10;
	*ns = seconds * NS_PER_S + fraction;
	return true;
}

static const char *skip_back(const char *start, const char *at, bool blanks)
{
	while (at > start && (at[-1] == ' ' || at[-1] == '\t') == blanks)
		at--;
	return at;
}

/* "NAME [PID/]TID [CPU] TIME:" around @bracket. Gives what follows, or NULL. */
static const char *parse_heading(const char *text, const char *bracket, ScriptEvent *event)
{
	const char *at = bracket + 1;

	if (!take_number(&at, &event->cpu) || event->cpu >= CPU_LIST_MAX || !take_text(&at, "]"))
		return NULL;
	take_blanks(&at);
	if (!take_time(&at, &event->time_ns) || !take_text(&at, ":"))
		return NULL;

	const char *ids_end = skip_back(text, bracket, true),
		   *ids = skip_back(text, ids_end, false);
	event->name = text;
	event->name_length = skip_back(text, ids, true) - text;
	if (!take_id(&ids, &event->pid))
		return NULL;
	event->tid = event->pid;
	if (take_text(&ids, "/") && !take_id(&ids, &event->tid))
		return NULL;
	return ids == ids_end ? at : NULL;
}

/* False if the event is cut off. A name comes first and may look like the fields: the last wins. */
static bool parse_runtime(const char *rest, ScriptEvent *event)
{
	take_blanks(&rest);
	event->has_runtime = false;
	event->is_side_band = g_str_has_prefix(rest, "PERF_RECORD_");
	if (!take_number(&rest, &event->period))
		event->period = 0;

	for (const char *at = rest; (at = strstr(at, "pid="));) {
		uint64_t tid, ns;

		at += strlen("pid=");
		if (take_number(&at, &tid) && tid <= INT32_MAX && take_text(&at, " runtime=") &&
		    take_number(&at, &ns) && take_text(&at, " [ns]")) {
			event->has_runtime = true;
			event->charged_tid = tid;
			event->runtime_ns = ns;
		}
	}
	return event->has_runtime || !strstr(rest, "sched_stat_runtime: ");
}

static bool parse_event(const char *text, ScriptEvent *event)
{
	for (const char *bracket = text; (bracket = strchr(bracket, '[')); bracket++) {
		const char *rest = parse_heading(text, bracket, event);

		/* A thread's name may look like a heading, but is shorter than any real one. */
		if (rest && rest - text > NAME_BYTES_MAX)
			return parse_runtime(rest, event);
	}
	return false;
}

static ScriptThread *find_track(PerfScript *script, pid_t tid, GError **error)
{
	ScriptThread *track = g_hash_table_lookup(script->tracks, GINT_TO_POINTER(tid));

	if (track)
		return track;
	if (g_hash_table_size(script->tracks) == PERF_SCRIPT_THREADS_MAX) {
		fail(error, EFBIG,
		     "there are more than the limit of %d threads; use perf script --pid",
		     PERF_SCRIPT_THREADS_MAX);
		return NULL;
	}
	track = g_new0(ScriptThread, 1);
	track->cpu = -1;
	g_hash_table_insert(script->tracks, GINT_TO_POINTER(tid), track);
	return track;
}

static void move_to(ScriptThread *track, int cpu)
{
	Thread *thread = track->thread;
	Stay stay = { .cpu = cpu };
	unsigned at = 0;

	while (at < thread->totals->len && g_array_index(thread->totals, Stay, at).cpu < cpu)
		at++;
	if (at == thread->totals->len || g_array_index(thread->totals, Stay, at).cpu != cpu)
		g_array_insert_val(thread->totals, at, stay);
	if (++thread->stay_count <= STAYS_PER_LINE_MAX)
		g_array_append_val(thread->stays, stay);
	track->cpu = cpu;
	track->total = at;
}

static void charge(ScriptThread *track, uint64_t ns)
{
	Thread *thread = track->thread;

	ns += track->pending_ns;
	track->pending_ns = 0;
	thread->cpu_ns += ns;
	g_array_index(thread->totals, Stay, track->total).cpu_ns += ns;
	if (thread->stay_count <= STAYS_PER_LINE_MAX)
		g_array_index(thread->stays, Stay, thread->stay_count - 1).cpu_ns += ns;
}

/* An event tells of the time before it, so that time goes to the event's CPU. */
static void add_own(PerfScript *script, ScriptThread *track, pid_t tid, const ScriptEvent *event,
		    uint64_t ns)
{
	if (!track->thread)
		track->thread = iteration_add_thread(script->it, (pid_t)event->pid, tid);
	if (event->tid > 0 || !track->thread->name[0])
		g_strlcpy(track->thread->name, event->name,
			  MIN(event->name_length, NAME_BYTES_MAX) + 1);
	if (track->cpu != (int)event->cpu)
		move_to(track, (int)event->cpu);
	charge(track, ns);
	track->latest_ns = event->time_ns;
}

static bool add_runtime(PerfScript *script, const ScriptEvent *event, GError **error)
{
	pid_t tid = (pid_t)event->charged_tid;

	/* Lines of other events came first, and their gaps are no longer wanted. */
	if (!script->has_runtime) {
		g_hash_table_remove_all(script->tracks);
		g_ptr_array_set_size(script->it->threads, 0);
		script->has_runtime = true;
	}

	ScriptThread *track = find_track(script, tid, error);
	if (!track)
		return false;
	script->sampled |= event->period && event->period != event->runtime_ns;
	script->events++;
	script->own_events += event->tid == tid;
	if (event->tid == tid || (event->tid < 0 && track->cpu == (int)event->cpu))
		add_own(script, track, tid, event, event->runtime_ns);
	else
		track->pending_ns += event->runtime_ns;
	return true;
}

static bool add_gap(PerfScript *script, const ScriptEvent *event, GError **error)
{
	ScriptThread *track = find_track(script, (pid_t)event->tid, error);

	if (!track)
		return false;
	if (event->time_ns < track->latest_ns)
		return fail(error, EINVAL,
			    "the time of thread %" PRId64 " goes backwards; give one recording, in "
			    "the order that perf script prints it",
			    event->tid);
	add_own(script, track, (pid_t)event->tid, event,
		track->thread ? event->time_ns - track->latest_ns : 0);
	return true;
}

/*
 * With -g, an event is followed by indented lines that start with an address, perhaps with source
 * lines between them, and then by a blank line.
 */
static bool is_in_call_chain(const PerfScript *script, const Line *line)
{
	size_t digits = strspn(line->text, "0123456789abcdef");

	if (!script->event_line)
		return false;
	if (line->too_long)
		return line->number == MAX(script->event_line, script->chain_line) + 1;
	if (line->indent > 0 && line->number == script->chain_line + 1)
		return true;
	return digits > 0 && digits <= 16 && line->text[line->length - 1] != ':' &&
	       (!line->text[digits] || g_ascii_isspace(line->text[digits])) &&
	       (line->indent > 0 || line->text[line->length - 1] == ')');
}

/* What perf script --show-lost-events prints, and what it says on standard error. */
static bool tells_of_loss(const char *text)
{
	return strstr(text, "PERF_RECORD_LOST") ||
	       (g_str_has_prefix(text, "Processed ") && strstr(text, " and lost "));
}

static char *describe_bad_line(const Line *line)
{
	return g_strdup_printf("\"%.80s\" is %snot NAME PID/TID [CPU] TIME:", line->text,
			       line->unfinished ? "cut off, or is " : "");
}

static bool skip_line(PerfScript *script, const Line *line, GError **error)
{
	if (*line->text == '#')
		return true;

	/* The times would be wrong without this line. */
	if (strstr(line->text, "sched_stat_runtime:") || strstr(line->text, " runtime=")) {
		g_autofree char *complaint = describe_bad_line(line);

		return fail(error, EINVAL, "%s; print the recording with " FIELDS, complaint);
	}
	if (is_in_call_chain(script, line)) {
		script->chain_line = line->number;
	} else if (line->too_long) {
		return fail(error, EINVAL, "it is longer than the limit of %d bytes",
			    READER_LINE_MAX);
	} else if (script->skipped++ == 0) {
		g_autofree char *complaint = describe_bad_line(line);

		script->first_skipped =
			g_strdup_printf("line %" PRIu64 ": %s", line->number, complaint);
	}
	return true;
}

static bool add_line(PerfScript *script, const Line *line, GError **error)
{
	ScriptEvent event;

	script->lost |= tells_of_loss(line->text);
	if (!parse_event(line->text, &event))
		return skip_line(script, line, error);
	script->event_line = line->number;
	if (event.has_runtime)
		return add_runtime(script, &event, error);
	return script->has_runtime || event.tid <= 0 || event.is_side_band ||
	       add_gap(script, &event, error);
}

static bool conclude(PerfScript *script, GError **error)
{
	GHashTableIter tracks;
	void *value;

	g_hash_table_iter_init(&tracks, script->tracks);
	while (g_hash_table_iter_next(&tracks, NULL, &value))
		if (((ScriptThread *)value)->thread)
			charge(value, 0);

	if (script->events > 0 && script->own_events == 0)
		return fail(
			error, EINVAL,
			"no event's pid= is the thread that it is printed for, as happens within "
			"a PID namespace; record outside the container");
	if (!script->event_line && script->skipped > 0)
		return fail(error, EINVAL, "%s; print the recording with " FIELDS,
			    script->first_skipped);
	if (script->it->threads->len == 0)
		return fail(error, ENODATA,
			    "it has no event of any thread; record with perf record -e "
			    "sched:sched_stat_runtime, and print with " FIELDS);
	if (!script->has_runtime)
		iteration_warn(
			script->it, "gaps",
			"the lines have no runtime=, so these are the gaps between events, "
			"sleep included; for CPU time, print sched:sched_stat_runtime events "
			"with " FIELDS);
	if (script->skipped > 0)
		iteration_warn(
			script->it, "skipped", "skipped %" PRIu64 " %s, first %s", script->skipped,
			script->skipped == 1 ? "line that is no event" : "lines that are no events",
			script->first_skipped);
	if (script->lost)
		iteration_warn(
			script->it, "lost",
			"perf lost events, and their time is missing; record with a larger -m");
	if (script->sampled)
		iteration_warn(
			script->it, "sampled",
			"the events were sampled, so some repeat, others are missing and these "
			"times are wrong; record without -F and -c");
	return true;
}

static bool add_lines(PerfScript *script, Reader *reader, GError **error)
{
	Line line;

	while (reader_next_line(reader, &line)) {
		if (!add_line(script, &line, error)) {
			g_prefix_error(error, "line %" PRIu64 ": ", line.number);
			return false;
		}
	}
	return reader_check_end(reader, error);
}

bool perf_script_read(Reader *reader, Iteration *it, GError **error)
{
	g_autoptr(GHashTable) tracks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	PerfScript script = { .it = it, .tracks = tracks };
	size_t size;
	const char *start = reader_peek(reader, &size);

	if (size >= 8 && memcmp(start, "PERFILE2", 8) == 0)
		return fail(error, EINVAL, "it is a recording; print it first with " FIELDS);

	bool ok = reader_check_plain(reader, error) && add_lines(&script, reader, error) &&
		  conclude(&script, error);
	g_free(script.first_skipped);
	return ok;
}
