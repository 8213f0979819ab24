/*
 * Runs that release 0.1.0 wrote, less their pages and with another host's name. They must go on
 * opening as they are, and so must runs with more in them than this version knows.
 */
#include <math.h>

#include "results/record/write-results.h"
#include "results/tables/load-run.h"
#include "results/tables/reader.h"
#include "results/tables/writer.h"
#include "tests/unit/run-fixture.h"

static int open_stored(const char *name)
{
	g_autofree char *path = g_build_filename(TEST_DATA, name, NULL);

	return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* Each line of @new is that of @old, perhaps with more columns. */
static void assert_extends(const char *new, const char *old)
{
	g_auto(GStrv) new_lines = g_strsplit(new, "\n", -1);
	g_auto(GStrv) old_lines = g_strsplit(old, "\n", -1);

	g_assert_cmpuint(g_strv_length(new_lines), ==, g_strv_length(old_lines));
	for (unsigned i = 0; old_lines[i]; i++) {
		size_t length = strlen(old_lines[i]);

		if (strlen(new_lines[i]) > length && new_lines[i][length] == '\t')
			new_lines[i][length] = '\0';
		g_assert_cmpstr(new_lines[i], ==, old_lines[i]);
	}
}

/* Writing out what was read gives the same tables and results, so nothing was lost. */
static void opens_whole(const void *name)
{
	auto_close int dir_fd = open_stored(name);
	const Fixture stored = { .dir_fd = dir_fd };
	g_autoptr(Fixture) copy = fixture_new("grouped");
	g_autoptr(GError) error = NULL;
	g_autoptr(RunData) data = stored_run_load(dir_fd, &error);
	g_autoptr(TableWriter) writer = table_writer_new(copy->dir_fd, NULL);
	g_autoptr(FileSet) files = file_set_new();
	unsigned results = 0;

	g_assert_no_error(error);
	for (unsigned number = 1; number <= data->last_iteration; number++) {
		g_autoptr(Iteration) it = stored_run_load_iteration(dir_fd, data, number, &error);

		g_assert_no_error(error);
		it->start_ns++;
		it->end_ns++;
		g_assert_true(table_writer_append(writer, it, NULL));
	}
	for (TableId table = 0; table < APPENDED_TABLES; table++) {
		if (!run_tables[table].required)
			continue;

		g_autofree char *old = fixture_read(&stored, table_path(table));
		g_autofree char *new = fixture_read(copy, table_path(table));
		assert_extends(new, old);
	}
	results_render(data, files);
	for (unsigned i = 0; i < files->len; i++) {
		const RenderedFile *file = files->pdata[i];

		if (g_str_has_prefix(file->path, "results/")) {
			g_autofree char *old = fixture_read(&stored, file->path);

			/* Keys may have been added at the end. */
			g_assert_true(g_str_has_prefix(file->text->str, old));
			results++;
		}
	}
	g_assert_cmpuint(results, >, 5);
}

static void an_added_column_or_table_reads_as_not_measured(void)
{
	typedef struct {
		double value, added_real;
		const char *event;
		uint64_t added_count;
	} Row;
	static const Column columns[] = {
		{ "value", COLUMN_REAL, offsetof(Row, value) },
		{ "event", COLUMN_NAME, offsetof(Row, event) },
		{ "added_real", COLUMN_REAL, offsetof(Row, added_real) },
		{ "added_count", COLUMN_COUNT, offsetof(Row, added_count) },
		{ 0 },
	};
	const Table wider = { "tables/counters.tsv", columns, true, 2, 0 };
	const Table added = { "tables/added.tsv", columns, true, 0, 0 };
	auto_close int dir_fd = open_stored("run-format-1");
	g_autoptr(TableReader) counters = table_reader_open(dir_fd, &wider);
	g_autoptr(TableReader) absent = table_reader_open(dir_fd, &added);
	Row row = { 0 };

	g_assert_true(table_reader_next_of(counters, 1, &row));
	g_assert_cmpstr(row.event, ==, "task-clock");
	g_assert_cmpfloat(row.value, ==, 187062483);
	g_assert_true(isnan(row.added_real) && row.added_count == NOT_MEASURED);

	table_reader_seek(absent, 3);
	g_assert_false(table_reader_next(absent, &row));
	g_assert_true(table_reader_check(absent, NULL));
}

static void a_later_kind_and_column_are_left_out(void)
{
	auto_close int dir_fd = open_stored("run-format-1");
	const Fixture stored = { .dir_fd = dir_fd };
	g_autoptr(Fixture) later = fixture_new("grouped");
	g_autoptr(RunData) data = run_data_new();
	g_autoptr(GError) error = NULL;

	for (TableId table = 0; table < TABLE_COUNT; table++) {
		if (!run_tables[table].required)
			continue;

		g_autofree char *old = fixture_read(&stored, table_path(table));
		g_autoptr(GString) text = g_string_new(old);
		g_string_replace(text, "\twarmup\t", "\trehearsal\t", 0);
		g_string_replace(text, "\n", "\tnovel\n", 0);
		io_write_at(later->dir_fd, table_path(table), text->str, text->len, NULL);
	}
	stored_run_load_samples(later->dir_fd, data, &error);
	g_assert_no_error(error);
	g_assert_cmpuint(data->of_kind[KIND_OTHER], ==, 2);
	g_assert_cmpuint(data->of_kind[KIND_MEASURED], ==, 6);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_data_func("/old-runs/variants", "run-format-1", opens_whole);
	g_test_add_data_func("/old-runs/server", "run-format-1-server", opens_whole);
	g_test_add_data_func("/old-runs/profile", "run-format-1-profile", opens_whole);
	g_test_add_data_func("/old-runs/spikes", "run-format-1-spikes", opens_whole);
	g_test_add_func("/old-runs/added", an_added_column_or_table_reads_as_not_measured);
	g_test_add_func("/later-runs/kind-and-column", a_later_kind_and_column_are_left_out);
	return g_test_run();
}
