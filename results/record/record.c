#include "results/record/record.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "results/model/pairing.h"
#include "results/record/commit.h"
#include "results/record/recovery.h"
#include "results/record/write-results.h"
#include "results/render/views.h"
#include "results/tables/columns.h"
#include "results/tables/load-run.h"
#include "results/tables/writer.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"
#include "util/text.h"
#include "util/units.h"

/* How long a warning's list of iterations may lag on disk. A new warning never does. */
#define WARNINGS_LAG_NS (200 * NS_PER_MS)

struct record {
	int dir_fd, log_fd;
	RunData *data;
	/* NULL until the run has begun. */
	TableWriter *tables;
	Warnings *warnings;
	struct {
		unsigned version, lines;
		uint64_t time_ns;
	} warnings_written;
	/* How many of the warnings' notes are in `info`. */
	unsigned notes_written;
	Progress progress;
	/* The latest measured iteration, or NULL. */
	Iteration *latest;
};

Record *record_new(int dir_fd)
{
	Record *record = g_new0(Record, 1);

	record->dir_fd = dir_fd;
	record->log_fd = -1;
	record->data = run_data_new();
	record->warnings = warnings_new();
	record->progress = (Progress){ .planned = NOT_MEASURED, .eta_seconds = NAN };
	return record;
}

void record_free(Record *record)
{
	if (!record)
		return;
	close_if_open(&record->log_fd);
	iteration_free(record->latest);
	run_data_free(record->data);
	table_writer_free(record->tables);
	warnings_free(record->warnings);
	g_free(record);
}

Warnings *record_warnings(Record *record)
{
	return record->warnings;
}

const RunData *record_data(const Record *record)
{
	return record->data;
}

Criteria *record_criteria(Record *record)
{
	return &record->data->criteria;
}

static bool replace_file(const Record *record, const char *path, const GString *text,
			 GError **error)
{
	return io_replace_at(record->dir_fd, path, text->str, text->len, error);
}

static unsigned count_lines(const char *text)
{
	unsigned lines = 0;

	for (; (text = strchr(text, '\n')); text++)
		lines++;
	return lines;
}

static void update_notes(Record *record)
{
	const Pairs *notes = warnings_notes(record->warnings);

	for (; record->notes_written < notes->len; record->notes_written++) {
		const Pair *note = &g_array_index(notes, Pair, record->notes_written);

		record_set_info(record, note->key, note->value);
	}
}

/* A failure here is left for the tables or the run's end to report. */
static void update_warnings(Record *record, bool at_once)
{
	GString *text = record->data->warnings;
	unsigned version = warnings_version(record->warnings);

	update_notes(record);
	if (version == record->warnings_written.version || state_is_final(record->data->state))
		return;
	warnings_render(record->warnings, g_string_truncate(text, 0));

	unsigned lines = count_lines(text->str);
	uint64_t now_ns = clock_now_ns();

	if (!at_once && lines == record->warnings_written.lines &&
	    now_ns - record->warnings_written.time_ns < WARNINGS_LAG_NS)
		return;
	if (!record->tables || !replace_file(record, "warnings", text, NULL))
		return;
	record->warnings_written.version = version;
	record->warnings_written.lines = lines;
	record->warnings_written.time_ns = now_ns;
}

void record_set_info(Record *record, const char *key, const char *value)
{
	if (!pairs_set(record->data->info, key, value ? value : "NA") ||
	    record->data->state != STATE_RUNNING)
		return;

	g_autoptr(GString) text = g_string_new(NULL);
	pairs_render(record->data->info, text);
	replace_file(record, "info", text, NULL);
}

void record_add_variant(Record *record, const char *name, const char *command,
			const char *const *params)
{
	VariantData *variant = run_data_add_variant(record->data, name, command);

	for (; params && *params; params++) {
		g_auto(GStrv) parts = g_strsplit(*params, "=", 2);

		if (parts[0] && parts[1])
			pairs_append(variant->params, parts[0], parts[1]);
	}
}

void record_set_title(Record *record, const char *variant, const char *title)
{
	VariantData *data = run_data_variant(record->data, variant);

	g_free(data->title);
	data->title = g_strdup(title);
}

static void render_variants(const RunData *data, GString *out)
{
	const Table *table = &run_tables[TABLE_VARIANTS];

	table_put_header(out, table);
	for (unsigned i = 0; i < data->variants->len; i++) {
		const VariantData *variant = data->variants->pdata[i];

		table_put_row(out, table,
			      &(VariantRow){ variant->name, "command", variant->command });
		if (variant->title)
			table_put_row(out, table,
				      &(VariantRow){ variant->name, "title", variant->title });
		for (unsigned j = 0; j < variant->params->len; j++) {
			const Pair *param = &g_array_index(variant->params, Pair, j);
			g_autofree char *key = g_strconcat("param.", param->key, NULL);

			table_put_row(out, table,
				      &(VariantRow){ variant->name, key, param->value });
		}
	}
}

static bool open_log(Record *record)
{
	if (record->log_fd < 0)
		record->log_fd =
			openat(record->dir_fd, "log",
			       O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0644);
	return record->log_fd >= 0;
}

bool record_begin(Record *record, const GString *spec, const char *host, GError **error)
{
	RunData *data = record->data;
	g_autoptr(FileSet) files = file_set_new();

	if (!pairing_apply(data, error))
		return false;
	criteria_write(&data->criteria, data->info);
	pairs_set(data->info, "version", PERFMNT_VERSION);
	pairs_set(data->info, "started", units_timestamp(g_get_real_time()).text);
	pairs_parse(data->host, host);
	if (!commit_reserve(record->dir_fd, error))
		return false;
	if (!open_log(record))
		return fail_errno(error, "cannot create log");
	record->tables = table_writer_new(record->dir_fd, error);
	if (!record->tables)
		return false;

	g_string_append(file_set_add(files, "format"), RUN_FORMAT "\n");
	g_string_append_len(file_set_add(files, "spec.ini"), spec->str, (gssize)spec->len);
	g_string_append(file_set_add(files, "host"), host);
	pairs_render(data->info, file_set_add(files, "info"));
	warnings_render(record->warnings, file_set_add(files, "warnings"));
	file_set_add(files, "error");
	render_variants(data, file_set_add(files, "%s", table_path(TABLE_VARIANTS)));
	table_put_header(file_set_add(files, "%s", table_path(TABLE_COMPARE)),
			 &run_tables[TABLE_COMPARE]);
	g_string_printf(file_set_add(files, "state"), "%s\n", state_name(STATE_RUNNING));
	data->state = STATE_RUNNING;
	return file_set_write(files, record->dir_fd, error);
}

void record_log(Record *record, const char *format, ...)
{
	va_list args;

	if (state_is_final(record->data->state) || !open_log(record))
		return;
	va_start(args, format);
	g_autofree char *sentence = g_strdup_vprintf(format, args);
	va_end(args);

	g_autoptr(GString) line = g_string_new(units_timestamp(g_get_real_time()).text);
	g_string_append_c(line, ' ');
	text_append_sentence(line, sentence);
	g_string_append_c(line, '\n');
	io_write_all(record->log_fd, line->str, line->len);
	update_warnings(record, false);
}

void record_set_progress(Record *record, const Progress *progress)
{
	record->progress = *progress;
	update_warnings(record, false);
}

int record_iteration_dir(Record *record, unsigned number, GError **error)
{
	g_autofree char *path = g_strdup_printf("iterations/%u", number);

	return io_make_dir_at(record->dir_fd, path, error);
}

static bool write_iteration_views(Record *record, const Iteration *it, GError **error)
{
	auto_close int dir_fd = record_iteration_dir(record, it->number, error);
	g_autoptr(FileSet) files = file_set_new();

	if (dir_fd < 0)
		return false;
	views_render(it, files);
	views_show_info(it, file_set_add(files, "info"));
	if (file_set_write(files, dir_fd, error))
		return true;
	g_prefix_error(error, "iterations/%u: ", it->number);
	return false;
}

/* The tables put wall_seconds last, and a live run must see its metrics in the same order. */
static void move_wall_last(GArray *metrics)
{
	double wall = metrics_get(metrics, METRIC_WALL);

	metrics_set(metrics, METRIC_WALL, NAN);
	metrics_set(metrics, METRIC_WALL, wall);
}

bool record_add(Record *record, Iteration *it, bool keep, GError **error)
{
	g_autoptr(Iteration) owned = it;

	g_assert(record->tables && it->number > record->data->last_iteration);
	move_wall_last(it->metrics);
	if (!table_writer_append(record->tables, it, error))
		return false;
	run_data_add(record->data, it);
	update_warnings(record, false);
	if (it->kind == KIND_MEASURED) {
		iteration_free(record->latest);
		record->latest = g_steal_pointer(&owned);
	}
	return !keep || write_iteration_views(record, it, error);
}

void record_preview_series(Record *record, const Iteration *running)
{
	table_writer_preview_series(record->tables, running);
}

static void render_progress(const Progress *progress, GString *out)
{
	put_count(out, "done", progress->done);
	put_count(out, "planned", progress->planned);
	put_text(out, "phase", progress->phase);
	put_text(out, "variant", progress->variant);
	put_real(out, "eta_seconds", round(progress->eta_seconds * 10) / 10);
}

void record_render_views(Record *record, const Iteration *running, FileSet *files)
{
	update_warnings(record, true);
	render_progress(&record->progress, file_set_add(files, "progress"));
	views_render(running ? running : record->latest, files);
	views_show_top(running ? running : record->latest, file_set_add(files, "top"));
}

void record_render_results(Record *record, FileSet *files)
{
	update_warnings(record, true);
	results_render(record->data, files);
}

/* Adds @reason to the one line of `error`. */
static void add_reason(GString *error, const char *reason)
{
	if (!reason)
		return;
	if (error->len > 0)
		g_string_append(error, "; ");
	text_append_sentence(error, reason);
	if (error->len > ERROR_BYTES_MAX) {
		const char *end = g_utf8_prev_char(error->str + ERROR_BYTES_MAX - 3);

		g_string_append(g_string_truncate(error, (size_t)(end - error->str)), "...");
	}
}

/* What matters most comes first, in case the disk fills up. */
static bool write_derived(Record *record, GError **error)
{
	g_autoptr(FileSet) files = file_set_new();

	pairs_render(record->data->info, file_set_add(files, "info"));
	g_string_append(file_set_add(files, "warnings"), record->data->warnings->str);
	render_progress(&record->progress, file_set_add(files, "progress"));
	views_render(record->latest, files);
	return file_set_write(files, record->dir_fd, error) &&
	       results_write(record->data, record->dir_fd, error);
}

static bool finish_at(Record *record, RunState state, const char *reason, int64_t ended_unix_us,
		      GError **error)
{
	RunData *data = record->data;
	g_autoptr(GError) cause = NULL;

	/* As `info` has it. */
	ended_unix_us -= ended_unix_us % 1000;
	data->state = state;
	add_reason(g_string_truncate(data->error, 0), reason);
	pairs_set(data->info, "ended", units_timestamp(ended_unix_us).text);
	record->progress.phase = "ended";
	record->progress.variant = NULL;
	record->progress.eta_seconds = 0;

	commit_release_spare(record->dir_fd);
	if (!recovery_fill_gaps(record->dir_fd, &cause) || !write_derived(record, &cause) ||
	    !commit_sync(record->dir_fd, &cause)) {
		data->state = STATE_FAILED;
		add_reason(data->error, cause->message);
		results_retract(data, record->dir_fd);
	}
	if (!commit_state(record->dir_fd, data->state, data->error->str, ended_unix_us,
			  cause ? NULL : error) &&
	    !cause)
		return false;
	if (!cause)
		return true;
	g_propagate_error(error, g_steal_pointer(&cause));
	return false;
}

bool record_finish(Record *record, RunState state, const char *reason, GError **error)
{
	update_notes(record);
	warnings_render(record->warnings, g_string_truncate(record->data->warnings, 0));
	if (record->tables) {
		g_autofree char *digest = table_writer_samples_digest(record->tables);

		pairs_set(record->data->info, INFO_SAMPLES_DIGEST, digest);
	}
	return finish_at(record, state, reason, g_get_real_time(), error);
}

/* The writer may have died between an iteration's rows and its views, of which `info` is last. */
static bool complete_last_views(Record *record, GError **error)
{
	unsigned number = record->data->last_iteration;
	g_autofree char *dir = g_strdup_printf("iterations/%u", number);
	g_autofree char *info = g_build_filename(dir, "info", NULL);

	if (faccessat(record->dir_fd, dir, F_OK, 0) < 0 ||
	    faccessat(record->dir_fd, info, F_OK, 0) == 0)
		return true;

	g_autoptr(Iteration) it =
		stored_run_load_iteration(record->dir_fd, record->data, number, error);
	return it && write_iteration_views(record, it, error);
}

static bool reload_tables(Record *record, GError **error)
{
	RunData *data = record->data;

	if (!stored_run_load_samples(record->dir_fd, data, error) ||
	    !recovery_cut_tables(record->dir_fd, data->last_iteration, error))
		return false;

	g_autofree char *digest = stored_run_samples_digest(record->dir_fd, error);
	if (!digest)
		return false;
	pairs_set(data->info, INFO_SAMPLES_DIGEST, digest);
	if (data->last_measured) {
		record->latest =
			stored_run_load_iteration(record->dir_fd, data, data->last_measured, error);
		if (!record->latest)
			return false;
	}
	return complete_last_views(record, error);
}

bool record_recover(int dir_fd, RunState state, const char *reason, GError **error)
{
	g_autoptr(Record) record = record_new(dir_fd);
	g_autoptr(GError) damage = NULL;
	g_autoptr(GString) reasons = g_string_new(reason);
	int64_t ended_unix_us = g_get_real_time();

	stored_run_load_texts(dir_fd, record->data);
	if (state_is_final(record->data->state))
		return true;
	/* Not by `state`, which a power cut may have emptied. */
	if (faccessat(dir_fd, table_path(TABLE_VARIANTS), F_OK, 0) == 0) {
		ended_unix_us = recovery_last_write_us(dir_fd, ended_unix_us);
		commit_release_spare(dir_fd);
		if (!reload_tables(record, &damage)) {
			state = STATE_FAILED;
			add_reason(reasons, damage->message);
		}
	}
	record->progress.done = record->data->iterations;
	return finish_at(record, state, reasons->str, ended_unix_us, error);
}
