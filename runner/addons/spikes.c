/* [spikes]: analyses what an iteration added to its trace files. */
#include <glob.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "results/spikes/spikes.h"
#include "runner/addons/addon.h"
#include "util/background.h"
#include "util/io.h"

#define FILES_PREFIX "files/"
#define METRIC_FUNCTIONS_MAX 100
/* Even if every byte is escaped, the metric's name still fits in a file name. */
#define METRIC_NAME_BYTES_MAX 64
#define TAIL_BYTES 4096
#define CANCEL_POLL_MS 50

/* A trace file as it was before the iteration. */
typedef struct {
	struct stat status;
	char *tail_hash;
} FileBefore;

typedef struct {
	AddonContext *context;
	Thresholds *thresholds;
	char *pattern;
	/* The length of the directory that was put before the user's pattern. */
	size_t base_length;
	/* From a path to its FileBefore. */
	GHashTable *before;

	GArray *sources;
	ReaderProgress progress;
	GError *error;
} SpikesAddon;

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(glob_t, globfree)

static bool wanted(const Settings *settings, G_GNUC_UNUSED IterationKind kind)
{
	return settings->spikes.enabled;
}

static void free_before(void *data)
{
	FileBefore *before = data;

	g_free(before->tail_hash);
	g_free(before);
}

static void destroy(void *data)
{
	SpikesAddon *state = data;

	thresholds_free(state->thresholds);
	g_free(state->pattern);
	g_hash_table_unref(state->before);
	g_array_unref(state->sources);
	g_clear_error(&state->error);
	g_free(state);
}

static bool load_thresholds(Thresholds *thresholds, const Settings *settings, GError **error)
{
	const SpikesSettings *spikes = &settings->spikes;

	if (spikes->config) {
		g_autofree char *path = g_canonicalize_filename(spikes->config, settings->dir);

		if (!thresholds_load(thresholds, path, error))
			return false;
	}
	for (unsigned i = 0; i < spikes->thresholds->len; i++)
		if (!thresholds_assign(thresholds, spikes->thresholds->pdata[i], error))
			return false;
	return true;
}

/* Only the user's part is a pattern: a directory's name may hold * or [ too. */
static void make_pattern(SpikesAddon *state)
{
	const char *trace = state->context->settings->spikes.trace;
	bool in_files = g_str_has_prefix(trace, FILES_PREFIX);
	const char *base = in_files ? state->context->files_path : state->context->settings->dir;
	GString *pattern = g_string_new(NULL);

	if (!g_path_is_absolute(trace)) {
		for (const char *c = base; *c; c++)
			g_string_append_printf(pattern, strchr("*?[\\", *c) ? "\\%c" : "%c", *c);
		if (!g_str_has_suffix(base, "/"))
			g_string_append_c(pattern, '/');
		state->base_length = strlen(base) + !g_str_has_suffix(base, "/");
	}
	g_string_append(pattern, trace + (in_files ? strlen(FILES_PREFIX) : 0));
	state->pattern = g_string_free(pattern, FALSE);
}

/* Of the bytes just before @size. They hold times, so a file that was rewritten has others. */
static char *hash_tail(const char *path, off_t size)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	unsigned char tail[TAIL_BYTES];
	ssize_t length = MIN(size, TAIL_BYTES);

	if (fd < 0 || pread(fd, tail, length, size - length) != length)
		return NULL;
	return g_compute_checksum_for_data(G_CHECKSUM_SHA1, tail, length);
}

static void remember_files(SpikesAddon *state)
{
	g_auto(glob_t) found = { 0 };

	glob(state->pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		FileBefore before;

		if (stat(found.gl_pathv[i], &before.status) < 0 || !S_ISREG(before.status.st_mode))
			continue;
		before.tail_hash = hash_tail(found.gl_pathv[i], before.status.st_size);
		g_hash_table_insert(state->before, g_strdup(found.gl_pathv[i]),
				    g_memdup2(&before, sizeof(before)));
	}
}

static void *start(AddonContext *context, GError **error)
{
	SpikesAddon *state = g_new0(SpikesAddon, 1);

	state->context = context;
	state->thresholds = thresholds_new();
	state->before = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_before);
	state->sources = g_array_new(FALSE, FALSE, sizeof(TraceSource));
	if (!load_thresholds(state->thresholds, context->settings, error)) {
		destroy(state);
		return NULL;
	}
	make_pattern(state);
	remember_files(state);
	return state;
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* The source borrows @path. */
static void add_if_changed(SpikesAddon *state, const char *path)
{
	const FileBefore *before = g_hash_table_lookup(state->before, path);
	TraceSource source = { path, path + state->base_length, 0 };
	struct stat now;

	if (stat(path, &now) < 0 || !S_ISREG(now.st_mode) ||
	    (before && is_unchanged(&before->status, &now)))
		return;
	if (before && before->tail_hash && now.st_size > before->status.st_size) {
		g_autofree char *hash = hash_tail(path, before->status.st_size);

		if (g_strcmp0(hash, before->tail_hash) == 0)
			source.skip_bytes = before->status.st_size;
	}
	g_array_append_val(state->sources, source);
}

static void *analyse(void *data)
{
	SpikesAddon *state = data;
	const Iteration *it = state->context->it;
	g_autofree char *title = g_strdup_printf("%s, %s, iteration %u",
						 run_data_name(record_data(state->context->record)),
						 it->variant, it->number);
	const SpikesOptions options = {
		.sources = state->sources,
		.thresholds = state->thresholds,
		.percentile = state->context->settings->spikes.percentile,
		.clean_dir_fd = -1,
		.progress = &state->progress,
		.title = title,
	};

	return spikes_analyse(&options, &state->error);
}

static gboolean pass_on_cancel(void *data)
{
	SpikesAddon *state = data;

	state->progress.stop = *state->context->cancelled;
	return G_SOURCE_CONTINUE;
}

/* A name that is too long or not UTF-8 is cut short, and a hash keeps it apart from others. */
static char *metric_stem(const char *function)
{
	const char *end;

	if (strlen(function) <= METRIC_NAME_BYTES_MAX && g_utf8_validate(function, -1, NULL))
		return g_strconcat("spike_", function, NULL);
	g_utf8_validate(function, MIN(strlen(function), METRIC_NAME_BYTES_MAX - 9), &end);

	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA1, function, -1);
	return g_strdup_printf("spike_%.*s_%.8s", (int)(end - function), function, hash);
}

/* Whether @function gets metrics. The set is static: it lasts for the run, as this process does. */
static bool admit(const char *function)
{
	static GHashTable *admitted;

	if (!admitted)
		admitted = g_hash_table_new(g_str_hash, g_str_equal);
	if (g_hash_table_size(admitted) < METRIC_FUNCTIONS_MAX)
		g_hash_table_add(admitted, (char *)g_intern_string(function));
	return g_hash_table_contains(admitted, function);
}

static void add_metrics(Iteration *it, const Spikes *spikes, const Thresholds *thresholds)
{
	for (unsigned f = 0; f < spikes->function_count; f++)
		if (g_hash_table_contains(thresholds->by_function, spikes->functions[f].name))
			admit(spikes->functions[f].name);

	for (unsigned f = 0; f < spikes->function_count; f++) {
		const SpikeFunction *function = &spikes->functions[f];

		if (!admit(function->name)) {
			iteration_warn(
				it, "spikes-metrics",
				"only %d traced functions have metrics; to choose them, give "
				"each a threshold of its own",
				METRIC_FUNCTIONS_MAX);
			continue;
		}

		g_autofree char *stem = metric_stem(function->name);
		g_autofree char *percentile = g_strconcat(stem, "_percentile_seconds", NULL);
		g_autofree char *over = g_strconcat(stem, "_over_threshold", NULL);

		metrics_set(it->metrics, percentile, function->percentile_ns / 1e9);
		if (!isnan(function->threshold_ns))
			metrics_set(it->metrics, over, (double)function->total.over_threshold);
	}
}

static void add_warnings(Iteration *it, const Spikes *spikes)
{
	for (unsigned i = 0; i < spikes->notes->len; i++) {
		const char *note = spikes->notes->pdata[i];
		/* The topic is the start of the note, which is the same in every iteration. */
		g_autofree char *topic = g_strdup_printf("spikes-%.20s", note);

		iteration_warn(it, topic, "spikes: %s", note);
	}
	if (spikes->faults)
		iteration_warn(it, "spikes-faults",
			       "the traces have unmatched, backward or damaged records (%" PRIu64
			       " faults); see spikes/errors in the iteration's directory",
			       spikes->faults);
}

typedef struct {
	const Spikes *spikes;
	int dir_fd;
	GError **error;
} SpikesOutput;

static void *write_files(void *data)
{
	SpikesOutput *output = data;

	return spikes_write(output->spikes, output->dir_fd, output->error) ? output : NULL;
}

static bool keep_files(const AddonContext *context, const Spikes *spikes, GError **error)
{
	auto_close int parent_fd =
		record_iteration_dir(context->record, context->it->number, error);
	auto_close int dir_fd = parent_fd < 0 ? -1 : io_make_dir_at(parent_fd, "spikes", error);

	return dir_fd >= 0 &&
	       background_call(write_files, &(SpikesOutput){ spikes, dir_fd, error });
}

/* A trace that cannot be analysed spoils no other measurement, so it is only a warning. */
static bool finish(void *data, GError **error)
{
	SpikesAddon *state = data;
	AddonContext *context = state->context;
	g_auto(glob_t) found = { 0 };

	glob(state->pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		add_if_changed(state, found.gl_pathv[i]);
	if (state->sources->len == 0) {
		iteration_warn(
			context->it, "spikes-no-trace",
			"no spikes were measured: no file that matches \"%s\" changed during "
			"the iteration; check [spikes] trace, and that tracing is on",
			context->settings->spikes.trace);
		return true;
	}

	unsigned timer = g_timeout_add(CANCEL_POLL_MS, pass_on_cancel, state);
	g_autoptr(Spikes) spikes = background_call(analyse, state);
	g_source_remove(timer);
	if (!spikes) {
		iteration_warn(context->it, "spikes-unreadable", "no spikes were measured: %s",
			       state->error->message);
		return true;
	}
	add_metrics(context->it, spikes, state->thresholds);
	add_warnings(context->it, spikes);
	return !context->keep || keep_files(context, spikes, error);
}

const Addon spikes_addon = {
	.name = "spikes",
	.wanted = wanted,
	.start = start,
	.finish = finish,
	.destroy = destroy,
};
