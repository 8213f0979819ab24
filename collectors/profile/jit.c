#include "collectors/profile/jit.h"

#include <errno.h>
#include <sys/stat.h>

#include "collectors/jvm/jvm.h"
#include "collectors/profile/perf-map.h"
#include "util/background.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"
#include "util/proc-view.h"

#define WARN_SAMPLES_MIN 10
#define FETCHES_AT_ONCE_MAX 8
#define FIRST_FETCH_NS (500 * NS_PER_MS)
#define FETCH_GAP_MIN_NS NS_PER_S
/* The gap is also this many times what a fetch and the renaming took. */
#define FETCH_GAP_FACTOR 25

/* The frame of an address that no map has named yet. */
typedef struct {
	/* First, so that the tally's pointer to it leads back here. */
	Frame frame;
	uint64_t address, first_seen_ns;
	const Frame *named;
} Placeholder;

static const char placeholder_name[] = "[jit]";

/* Getting one program's perf map, on a thread of its own: a runtime may be slow to answer. */
typedef struct {
	/* Borrowed, and left alone until it is done. */
	const SampledProgram *program;
	const ProfileOptions *options;
	/* Have the map written first, by HotSpot or by the options' write_map. */
	bool request;
	/* A file that is not newer than this is not read. */
	int64_t newer_than_unix_ns;

	uint64_t began_ns, ended_ns;
	/* NULL if there is no newer file. */
	PerfMap *map;
	int64_t modified_unix_ns;
	/* The request made a file where there was none. */
	bool created;
	/* Why the request failed, and why the file was not used. ENOENT if there is none. */
	GError *request_error, *read_error;

	GThread *thread;
	int done;
} MapFetch;

struct jits {
	const ProfileOptions *options;
	Notes *notes;
	int dir_fd;
	int64_t began_unix_ns;
	GPtrArray *active;
	unsigned fetching;
	/* Of SampledProgram: those that still ran when the profile ended. */
	GArray *to_clean;
	/* Of Placeholder: those that are named, but that no tally has replaced. */
	GPtrArray *kept;
};

struct jit {
	Jits *jits;
	SampledProgram program;
	ProcessTally *tally;
	/* From an address to its Placeholder. */
	GHashTable *pending;
	/* The latest that was read, and when that was written. */
	PerfMap *map;
	int64_t map_unix_ns;

	/* In progress while it has a thread. */
	MapFetch fetch;
	bool fetch_is_last;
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
			.kept = g_ptr_array_new_with_free_func(g_free),
			.to_clean = g_array_new(FALSE, FALSE, sizeof(SampledProgram)) };
	g_array_set_clear_func(jits->to_clean, clean_up_after);
	return jits;
}

void jits_free(Jits *jits)
{
	g_ptr_array_unref(jits->active);
	g_array_unref(jits->to_clean);
	g_ptr_array_unref(jits->kept);
	g_free(jits);
}

void jits_free_placeholders(Jits *jits)
{
	g_ptr_array_set_size(jits->kept, 0);
}

Jit *jits_add(Jits *jits, const SampledProgram *program, ProcessTally *tally)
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
	Placeholder *placeholder = g_hash_table_lookup(jit->pending, GSIZE_TO_POINTER(address));

	if (!placeholder) {
		placeholder = g_new(Placeholder, 1);
		*placeholder = (Placeholder){ .frame = { FRAME_UNRESOLVED, placeholder_name },
					      .address = address,
					      .first_seen_ns = clock_now_ns() };
		g_hash_table_insert(jit->pending, GSIZE_TO_POINTER(address), placeholder);
	}
	return &placeholder->frame;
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

static int open_map(const SampledProgram *program, const char *path)
{
	return proc_view_open(program->root->fd, path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW);
}

static void request_map(MapFetch *fetch, const char *path)
{
	const ProfileOptions *options = fetch->options;
	auto_close int before = open_map(fetch->program, path);

	if (!options->write_map)
		fetch->created = jvm_write_perf_map(fetch->program->pid, &fetch->request_error) &&
				 before < 0;
	else if (!options->write_map(options->write_map_data, fetch->program->pid))
		fail(&fetch->request_error, EIO, "the `symbols` command failed");
}

static bool read_map(MapFetch *fetch, const char *path, GError **error)
{
	auto_close int fd = open_map(fetch->program, path);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return fail_errno(error, "cannot read %s", path);
	if (!S_ISREG(status.st_mode))
		return fail(error, EINVAL, "%s is not a plain file; remove it", path);

	fetch->modified_unix_ns = timespec_to_ns(status.st_mtim);
	if (!program_may_have_written(fetch->program, status.st_uid, fetch->modified_unix_ns))
		return fail(
			error, ESTALE,
			"%s is stale: it is older than the process, or another user's; remove it",
			path);
	if (fetch->modified_unix_ns <= fetch->newer_than_unix_ns)
		return true;

	GString *text = io_read_fd(fd, path, PERF_MAP_BYTES_MAX, error);
	fetch->map = text ? perf_map_parse(text) : NULL;
	return text;
}

static void *run_fetch(void *data)
{
	MapFetch *fetch = data;
	g_autofree char *path = program_map_path(fetch->program);

	if (fetch->request)
		request_map(fetch, path);
	read_map(fetch, path, &fetch->read_error);
	fetch->ended_ns = clock_now_ns();
	g_atomic_int_set(&fetch->done, 1);
	return NULL;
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
		.began_ns = clock_now_ns(),
		.options = jit->jits->options,
		.request = writes_snapshots(jit) && runs && !refused,
		.newer_than_unix_ns = MAX(writes_snapshots(jit) ? jit->map_unix_ns : 0,
					  outdates ? jit->jits->began_unix_ns : 0),
	};
	jit->asked |= jit->fetch.request;
	jit->fetch_is_last = jit->ended;
	jit->jits->fetching++;
	jit->fetch.thread = background_start("perf-map", run_fetch, &jit->fetch);
}

/* NULL to leave it for a later map. @fresh may be NULL. */
static const Frame *choose_name(const Jit *jit, const Placeholder *placeholder, PerfMap *fresh)
{
	const Frame *now = fresh ? perf_map_find(fresh, placeholder->address) : NULL;
	const Frame *before = jit->map && (writes_snapshots(jit) || !fresh)
				      ? perf_map_find(jit->map, placeholder->address)
				      : NULL;
	bool no_later_map_has_it =
		jit->fetch_is_last ||
		(writes_snapshots(jit) && placeholder->first_seen_ns < jit->fetch.began_ns);

	/* Other code took its place between two snapshots, and the samples may be of either. */
	if (now && before && now != before)
		return frame_parse(placeholder_name);
	if (now || !no_later_map_has_it)
		return now;
	return before ? before : frame_parse(placeholder_name);
}

const Frame *jit_resolve(const Frame *frame)
{
	const Placeholder *placeholder = (const Placeholder *)frame;

	return frame->name == placeholder_name && placeholder->named ? placeholder->named : frame;
}

static const Frame *replace_placeholder(const Frame *frame, void *data G_GNUC_UNUSED)
{
	return jit_resolve(frame);
}

static gboolean is_named(void *address G_GNUC_UNUSED, void *placeholder, void *data G_GNUC_UNUSED)
{
	return ((Placeholder *)placeholder)->named != NULL;
}

static void rename_pending(Jit *jit, PerfMap *fresh)
{
	GHashTableIter iter;
	void *value;

	g_hash_table_iter_init(&iter, jit->pending);
	while (g_hash_table_iter_next(&iter, NULL, &value)) {
		Placeholder *placeholder = value;

		placeholder->named = choose_name(jit, placeholder, fresh);
		if (placeholder->named && !jit->tally) {
			g_ptr_array_add(jit->jits->kept, placeholder);
			g_hash_table_iter_steal(&iter);
		}
	}
	if (jit->tally)
		tally_rebuild(jit->tally, &jit->tally->stacks->root, replace_placeholder, NULL);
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

	g_clear_pointer(&fetch->thread, g_thread_join);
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
	jit->jits->fetching--;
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

static void save_map_or_warn(const Jit *jit)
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

static void jit_finish(Jit *jit)
{
	bool our_options = jit->jits->options->launcher && jit->program.runtime != RUNTIME_OTHER;

	if (jit->tally && jit->how != JIT_ABANDONED)
		save_map_or_warn(jit);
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
	if (jit->fetch.thread && !g_atomic_int_get(&jit->fetch.done))
		return true;
	if (jit->fetch.thread)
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
			jit_finish(g_ptr_array_remove_index_fast(jits->active, i));
}

void jits_settle(Jits *jits)
{
	for (jits_advance(jits); jits->active->len > 0; jits_advance(jits))
		g_usleep(1000);
}
