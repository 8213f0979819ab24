/*
 * A run directory, with its files one after another as `tail -n +1` prints them. Whatever loads
 * also renders, and recovery always ends the run.
 */
#include "results/tables/load-run.h"

#include <math.h>

#include "results/record/record.h"
#include "results/record/write-results.h"
#include "results/render/compare-runs.h"
#include "results/render/trace-json.h"
#include "results/render/views.h"
#include "results/tables/columns.h"
#include "tests/fuzz/fuzz.h"
#include "util/io.h"

static void unpack_file(int dir_fd, const char *path, const char *data, size_t size)
{
	g_autofree char *title = g_strdup_printf("==> %s <==\n", path);
	const char *start = memmem(data, size, title, strlen(title));

	if (!start)
		return;
	start += strlen(title);

	const char *end = memmem(start, data + size - start, "\n==> ", 5);
	g_assert_true(io_write_at(dir_fd, path, start, (end ? end : data + size) - start, NULL));
}

static int unpack(const char *data, size_t size)
{
	static const char *const texts[] = {
		"format", "state", "error", "warnings", "info", "host"
	};
	int dir_fd = fuzz_empty_dir();

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		unpack_file(dir_fd, texts[i], data, size);
	for (TableId table = 0; table < TABLE_COUNT; table++)
		unpack_file(dir_fd, table_path(table), data, size);
	return dir_fd;
}

static void check_files(const FileSet *files)
{
	for (unsigned i = 0; i < files->len; i++) {
		const RenderedFile *file = files->pdata[i];

		g_assert_null(strstr(file->path, "/."));
		fuzz_assert_printable(file->text);
		if (strcmp(file->path, "results.json") == 0 ||
		    strcmp(file->path, "trace.json") == 0)
			fuzz_assert_json(file->text);
	}
}

static void render(int dir_fd, const RunData *data)
{
	g_autoptr(FileSet) files = file_set_new();
	g_autoptr(GError) error = NULL;
	g_autoptr(Iteration) it =
		stored_run_load_iteration(dir_fd, data, data->last_iteration, &error);

	results_render(data, files);
	if (fuzz_outcome(it, &error)) {
		GString *trace = file_set_add(files, "trace.json");

		trace_json_begin(trace);
		trace_json_add(trace, it, 0, 1);
		trace_json_end(trace);
		views_render(it, files);
	}
	check_files(files);
}

static void compare(const RunData *data, const RunData *other, bool markdown)
{
	g_autoptr(GArray) limits = g_array_new(FALSE, FALSE, sizeof(Limit));
	CompareRequest request = { .run = other ? other : data,
				   .earlier = other ? data : NULL,
				   .limits = limits,
				   .max_regression = markdown ? NAN : 0.05,
				   .markdown = markdown };
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GError) error = NULL;
	GateOutcome outcome;

	if (markdown)
		limits_parse_assignment(limits, "wall_seconds=5%", NULL);

	fuzz_outcome(compare_runs(&request, text, &outcome, &error), &error);
	fuzz_assert_printable(text);
}

/* @before is what the run held, or NULL if it did not load. */
static void recover(int dir_fd, const RunData *before)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(RunData) after = run_data_new();

	fuzz_outcome(record_recover(dir_fd, STATE_INTERRUPTED, "a crash", &error), &error);
	stored_run_load_texts(dir_fd, after);
	g_assert_true(state_is_final(after->state));
	if (before && after->state == STATE_INTERRUPTED) {
		stored_run_load_samples(dir_fd, after, &error);
		g_assert_no_error(error);
		g_assert_cmpuint(after->iterations, ==, before->iterations);
	}
}

void fuzz_one(const char *data, size_t size)
{
	int dir_fd = unpack(data, size);
	g_autoptr(GError) error = NULL;
	g_autoptr(RunData) run = stored_run_load(dir_fd, &error);

	if (fuzz_outcome(run, &error)) {
		render(dir_fd, run);
		run->label = g_strdup("a");
		compare(run, NULL, size % 2);
		compare(run, run, size % 2);
	}
	recover(dir_fd, run);
}
