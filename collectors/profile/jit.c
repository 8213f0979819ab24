#include "collectors/profile/jit.h"

#include <errno.h>

#include "collectors/profile/map-fetch.h"
#include "collectors/profile/unix-time.h"
#include "util/io.h"

#define WARN_SAMPLES_MIN 10
#define FETCHES_AT_ONCE_MAX 8
#define FIRST_FETCH_NS (500 * NS_PER_MS)
#define FETCH_GAP_MIN_NS NS_PER_S
/* The gap is also this many times what a fetch and the renaming took. */
#define FETCH_GAP_FACTOR 25

typedef struct {
	/* First, so that the tally's pointer to it leads back here. */
	Frame frame;
	uint64_t address, first_seen_ns;
	const Frame *named;
} StandIn;

static const char stand_in_name[] = "[jit]";

struct jits {
	const ProfileOptions *options;
	Notes *notes;
	int dir_fd;
	int64_t began_unix_ns;
	GPtrArray *active;
	unsigned fetching;
	/* Of Program: those that still ran when the profile ended. */
	GArray *to_clean;
};

struct jit {
	Jits *jits;
	Program program;
	Tally *tally;
	/* From an address to its StandIn. */
	GHashTable *pending;
	/* The latest that was read, and when that was written. */
	PerfMap *map;
	int64_t map_unix_ns;

	MapFetch fetch;
	bool fetching, fetch_is_last;
	uint64_t due_ns;
	bool asked, created_map;
	/* Why the latest request failed, and why the latest file was not used. */
	GError *request_error, *read_error;

	bool ended;
	JitEnd how;
};

static void clean_up_after(void *program)
{
	program_remove_leftovers(program);
	program_clear(program);
}

Jits *jits_new(const ProfileOptions *options, Notes *notes, int dir_fd)
{
	Jits *jits = g_new(Jits, 1);

	*jits = (Jits){ .options = options,
			.notes = notes,
			.dir_fd = dir_fd,
			.began_unix_ns = g_get_real_time() * 1000,
			.active = g_ptr_array_new(),
			.to_clean = g_array_new(FALSE, FALSE, sizeof(Program)) };
	g_array_set_clear_func(jits->to_clean, clean_up_after);
	return jits;
}

void jits_free(Jits *jits)
{
	g_ptr_array_unref(jits->active);
	g_array_unref(jits->to_clean);
	g_free(jits);
}

Jit *jits_add(Jits *jits, const Program *program, Tally *tally)
{
	Jit *jit = g_new(Jit, 1);

	*jit = (Jit){ .jits = jits,
		      .program = program_copy(program),
		      .tally = tally,
		      .pending = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		      .due_ns = clock_now_ns() + FIRST_FETCH_NS };
	g_ptr_array_add(jits->active, jit);
	return jit;
}

const Frame *jit_frame(Jit *jit, uint64_t address)
{
	StandIn *stand_in = g_hash_table_lookup(jit->pending, GSIZE_TO_POINTER(address));

	if (!stand_in) {
		stand_in = g_new(StandIn, 1);
		*stand_in = (StandIn){ .frame = { FRAME_UNRESOLVED, stand_in_name },
				       .address = address,
				       .first_seen_ns = clock_now_ns() };
		g_hash_table_insert(jit->pending, GSIZE_TO_POINTER(address), stand_in);
	}
	return &stand_in->frame;
}

bool jit_has_asked(const Jit *jit)
{
	return jit->asked;
}

void jit_end(Jit *jit, JitEnd how)
{
	jit->ended = true;
	jit->how = how;
}

/* HotSpot, and a tool run by `symbols`, list the code of one moment; other runtimes append. */
static bool writes_snapshots(const Jit *jit)
{
	return jit->program.runtime == RUNTIME_HOTSPOT || jit->jits->options->write_map;
}

static void start_fetch(Jit *jit)
{
	bool runs = !jit->ended || jit->how == JIT_STILL_RUNS;
	bool refused = jit->request_error && jit->request_error->code != EAGAIN &&
		       jit->request_error->code != ETIMEDOUT;
	/* What HotSpot listed before the profile began may have been replaced since. */
	bool outdates = jit->program.runtime == RUNTIME_HOTSPOT && !jit->jits->options->write_map;

	jit->fetch = (MapFetch){
		.program = &jit->program,
		.options = jit->jits->options,
		.request = writes_snapshots(jit) && runs && !refused,
		.newer_than_unix_ns = MAX(writes_snapshots(jit) ? jit->map_unix_ns : 0,
					  outdates ? jit->jits->began_unix_ns : 0),
	};
	jit->asked |= jit->fetch.request;
	jit->fetching = true;
	jit->fetch_is_last = jit->ended;
	jit->jits->fetching++;
	map_fetch_start(&jit->fetch);
}

/* NULL to leave it for a later map. @fresh may be NULL. */
static const Frame *choose_name(const Jit *jit, const StandIn *stand_in, PerfMap *fresh)
{
	const Frame *now = fresh ? perf_map_find(fresh, stand_in->address) : NULL;
	const Frame *before = jit->map && (writes_snapshots(jit) || !fresh)
				      ? perf_map_find(jit->map, stand_in->address)
				      : NULL;
	bool no_later_map_has_it =
		jit->fetch_is_last ||
		(writes_snapshots(jit) && stand_in->first_seen_ns < jit->fetch.began_ns);

	/* Other code took its place between two snapshots, and the samples may be of either. */
	if (now && before && now != before)
		return frame_parse(stand_in_name);
	if (now || !no_later_map_has_it)
		return now;
	return before ? before : frame_parse(stand_in_name);
}

static const Frame *replace_stand_in(const Frame *frame, void *data G_GNUC_UNUSED)
{
	const StandIn *stand_in = (const StandIn *)frame;

	return frame->name == stand_in_name && stand_in->named ? stand_in->named : frame;
}

static gboolean is_named(void *address G_GNUC_UNUSED, void *stand_in, void *data G_GNUC_UNUSED)
{
	return ((StandIn *)stand_in)->named != NULL;
}

static void rename_pending(Jit *jit, PerfMap *fresh)
{
	GHashTableIter iter;
	void *value;

	g_hash_table_iter_init(&iter, jit->pending);
	while (g_hash_table_iter_next(&iter, NULL, &value))
		((StandIn *)value)->named = choose_name(jit, value, fresh);
	tally_rebuild(jit->tally, &jit->tally->stacks->root, replace_stand_in, NULL);
	g_hash_table_foreach_remove(jit->pending, is_named, NULL);
}

static void keep_error(GError **kept, GError **latest)
{
	g_clear_error(kept);
	*kept = g_steal_pointer(latest);
}

static void apply_fetch(Jit *jit)
{
	MapFetch *fetch = &jit->fetch;
	uint64_t began_ns = clock_now_ns();

	if (fetch->map || jit->fetch_is_last)
		rename_pending(jit, fetch->map);
	if (fetch->map) {
		perf_map_free(jit->map);
		jit->map = g_steal_pointer(&fetch->map);
		jit->map_unix_ns = fetch->modified_unix_ns;
	}
	if (fetch->request)
		keep_error(&jit->request_error, &fetch->request_error);
	keep_error(&jit->read_error, &fetch->read_error);
	jit->created_map |= fetch->created;

	uint64_t now_ns = clock_now_ns();
	uint64_t took_ns = fetch->ended_ns - fetch->began_ns + now_ns - began_ns;
	jit->due_ns = now_ns + MAX(FETCH_GAP_MIN_NS, FETCH_GAP_FACTOR * took_ns);
	jit->fetching = false;
	jit->jits->fetching--;
	map_fetch_clear(fetch);
}

static const char *why_no_map(const Jit *jit)
{
	static const char *const advice[] = {
		[RUNTIME_OTHER] = "have its runtime write /tmp/perf-PID.map, or set `symbols`",
		[RUNTIME_HOTSPOT] = "it ended before it wrote a perf map",
		[RUNTIME_OPENJ9] = "start it with -XX:+PerfTool",
		[RUNTIME_NODE] = "start it with --perf-basic-prof",
	};

	if (jit->read_error && jit->read_error->code != ENOENT)
		return jit->read_error->message;
	if (jit->request_error)
		return jit->request_error->message;
	if (jit->jits->options->write_map)
		return jit->asked ? "`symbols` wrote no /tmp/perf-PID.map"
				  : "it ended before `symbols` was run";
	return advice[jit->program.runtime];
}

static void report(const Jit *jit)
{
	Notes *notes = jit->jits->notes;
	g_autofree char *name = g_strconcat(jit->tally->stem, ".map", NULL);
	g_autoptr(GError) error = NULL;

	/* A runtime's child, caught before its exec, has no map and needs none. */
	if (!jit->map && jit->program.runtime == RUNTIME_OTHER &&
	    jit->tally->samples < WARN_SAMPLES_MIN)
		return;
	if (!jit->map) {
		notes_add(notes, "no-map", "the JIT frames of process %d have no names: %s",
			  jit->program.pid, why_no_map(jit));
		return;
	}
	if (jit->map->malformed > 0)
		notes_add(notes, "bad-map",
			  "the perf map of process %d is malformed at line %u (%u in all), so %s",
			  jit->program.pid, jit->map->first_malformed, jit->map->malformed,
			  jit->map->symbols->len ? "those lines were skipped" : "it was not used");
	if (!io_write_at(jit->jits->dir_fd, name, jit->map->text->str, jit->map->text->len, &error))
		notes_add(notes, "map-copy", "%s", error->message);
}

static void retire(Jit *jit)
{
	bool our_options = jit->jits->options->launcher && jit->program.runtime != RUNTIME_OTHER;

	if (jit->tally && jit->how != JIT_ABANDONED)
		report(jit);
	if (our_options && jit->how != JIT_EXITED)
		g_array_append_val(jit->jits->to_clean, jit->program);
	else if (our_options || jit->created_map)
		clean_up_after(&jit->program);
	else
		program_clear(&jit->program);
	g_hash_table_unref(jit->pending);
	perf_map_free(jit->map);
	g_clear_error(&jit->request_error);
	g_clear_error(&jit->read_error);
	g_free(jit);
}

/* False once it has nothing left to do. */
static bool advance(Jit *jit)
{
	if (jit->fetching && !map_fetch_done(&jit->fetch))
		return true;
	if (jit->fetching)
		apply_fetch(jit);

	bool waiting = g_hash_table_size(jit->pending) > 0;
	if (jit->ended && jit->how == JIT_ABANDONED && waiting) {
		jit->fetch_is_last = true;
		rename_pending(jit, NULL);
		return false;
	}
	if (waiting && jit->jits->fetching < FETCHES_AT_ONCE_MAX &&
	    (jit->ended || clock_now_ns() >= jit->due_ns))
		start_fetch(jit);
	return waiting || !jit->ended;
}

void jits_advance(Jits *jits)
{
	for (unsigned i = jits->active->len; i-- > 0;)
		if (!advance(jits->active->pdata[i]))
			retire(g_ptr_array_remove_index_fast(jits->active, i));
}

void jits_settle(Jits *jits)
{
	for (jits_advance(jits); jits->active->len > 0; jits_advance(jits))
		g_usleep(1000);
}
