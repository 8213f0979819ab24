#include "results/record/recovery.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "results/model/run-data.h"
#include "results/tables/reader.h"
#include "util/error.h"
#include "util/io.h"

static bool cut_table(int dir_fd, TableId table, unsigned last, GError **error)
{
	g_autoptr(TableReader) reader = table_reader_open(dir_fd, &run_tables[table]);

	table_reader_seek(reader, last + 1);
	if (!table_reader_check(reader, error))
		return false;
	if (table_reader_offset(reader) == table_reader_size(reader))
		return true;

	auto_close int fd = openat(dir_fd, table_path(table), O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
	return (fd >= 0 && ftruncate(fd, table_reader_offset(reader)) == 0) ||
	       fail_errno(error, "cannot shorten %s", table_path(table));
}

bool recovery_cut_tables(int dir_fd, unsigned last, GError **error)
{
	/* Backwards, so that samples.tsv is never ahead of another if this is cut short too. */
	for (int table = APPENDED_TABLES - 1; table >= 0; table--)
		if (!cut_table(dir_fd, (TableId)table, last, error))
			return false;
	return true;
}

static bool fill_gap(int dir_fd, const char *path, const char *text, GError **error)
{
	struct stat status;

	if (fstatat(dir_fd, path, &status, 0) == 0 && (status.st_size > 0 || !*text))
		return true;
	return io_replace_at(dir_fd, path, text, strlen(text), error);
}

bool recovery_fill_gaps(int dir_fd, GError **error)
{
	if (!fill_gap(dir_fd, "format", RUN_FORMAT "\n", error) ||
	    !fill_gap(dir_fd, "log", "", error))
		return false;
	for (TableId table = 0; table < TABLE_COUNT; table++) {
		g_autoptr(GString) header =
			table_put_header(g_string_new(NULL), &run_tables[table]);

		if (!fill_gap(dir_fd, table_path(table), header->str, error))
			return false;
	}
	return true;
}

int64_t recovery_last_write_us(int dir_fd, int64_t fallback_us)
{
	const char *paths[] = { "state", "log", table_path(TABLE_SAMPLES) };
	int64_t latest_us = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		struct stat status;

		if (fstatat(dir_fd, paths[i], &status, 0) == 0)
			latest_us = MAX(latest_us, status.st_mtim.tv_sec * G_USEC_PER_SEC +
							   status.st_mtim.tv_nsec / 1000);
	}
	return latest_us ? latest_us : fallback_us;
}
