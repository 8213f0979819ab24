#include "results/tables/writer.h"

#include <string.h>
#include <unistd.h>

#include "results/tables/columns.h"
#include "util/error.h"
#include "util/io.h"

struct table_writer {
	int fds[APPENDED_TABLES];
	/* Up to the end of the last complete iteration. */
	off_t sizes[APPENDED_TABLES];
	GString *rows[APPENDED_TABLES];
	GChecksum *samples_digest;
	/* The time of the latest point that has been previewed, or 0. */
	uint64_t previewed_ns;
};

static void put_row(TableWriter *writer, TableId table, const Iteration *it, const void *row)
{
	cell_count(writer->rows[table], it->number);
	table_put_row(writer->rows[table], &run_tables[table], row);
}

static void put_list(TableWriter *writer, TableId table, const Iteration *it)
{
	GArray *list = G_STRUCT_MEMBER(GArray *, it, run_tables[table].list);

	for (size_t i = 0; i < list->len; i++)
		put_row(writer, table, it, list->data + i * g_array_get_element_size(list));
}

static void put_thread(TableWriter *writer, const Iteration *it, const Thread *thread)
{
	put_row(writer, TABLE_THREADS, it, thread);
	for (unsigned i = 0; i < thread->totals->len; i++)
		put_row(writer, TABLE_TENANCY, it,
			&(StayRow){ thread->tid, g_array_index(thread->totals, Stay, i) });
	for (unsigned i = 0; i < thread->stays->len; i++)
		put_row(writer, TABLE_STAYS, it,
			&(StayRow){ thread->tid, g_array_index(thread->stays, Stay, i) });
}

static void put_pulses(TableWriter *writer, const Iteration *it)
{
	for (unsigned i = 0; i < it->pulses->len; i++) {
		PulseRow row = { .number = i + 1, .pulse = g_array_index(it->pulses, Pulse, i) };

		for (unsigned j = 0; j < row.pulse.metrics->len; j++) {
			row.metric = g_array_index(row.pulse.metrics, Metric, j);
			put_row(writer, TABLE_PULSES, it, &row);
		}
	}
}

/* The row of wall_seconds comes last, and marks the iteration as complete. */
static void put_samples(TableWriter *writer, const Iteration *it)
{
	SampleRow row = { .variant = it->variant, .round = it->round, .kind = it->kind };

	for (unsigned i = 0; i < it->metrics->len; i++) {
		row.metric = g_array_index(it->metrics, Metric, i);
		if (strcmp(row.metric.name, METRIC_WALL) != 0)
			put_row(writer, TABLE_SAMPLES, it, &row);
	}
	row.metric = (Metric){ METRIC_WALL, metrics_get(it->metrics, METRIC_WALL) };
	put_row(writer, TABLE_SAMPLES, it, &row);
}

/* Gives back what was written of an iteration, which also frees room for the run's end. */
static void roll_back(TableWriter *writer)
{
	for (TableId table = 0; table < APPENDED_TABLES; table++) {
		g_string_truncate(writer->rows[table], 0);
		if (ftruncate(writer->fds[table], writer->sizes[table]) == 0)
			lseek(writer->fds[table], writer->sizes[table], SEEK_SET);
	}
}

static bool write_rows(TableWriter *writer, GError **error)
{
	const GString *samples = writer->rows[TABLE_SAMPLES];

	for (TableId table = 0; table < APPENDED_TABLES; table++) {
		const GString *rows = writer->rows[table];

		if (!io_write_all(writer->fds[table], rows->str, rows->len)) {
			fail_errno(error, "cannot write %s", table_path(table));
			roll_back(writer);
			return false;
		}
	}
	g_checksum_update(writer->samples_digest, (const guchar *)samples->str,
			  (gssize)samples->len);
	for (TableId table = 0; table < APPENDED_TABLES; table++) {
		writer->sizes[table] += (off_t)writer->rows[table]->len;
		g_string_truncate(writer->rows[table], 0);
	}
	return true;
}

TableWriter *table_writer_new(int dir_fd, GError **error)
{
	g_autoptr(TableWriter) writer = g_new0(TableWriter, 1);

	writer->samples_digest = g_checksum_new(G_CHECKSUM_SHA256);
	for (TableId table = 0; table < APPENDED_TABLES; table++) {
		writer->fds[table] = -1;
		writer->rows[table] = table_put_header(g_string_new(NULL), &run_tables[table]);
	}
	for (TableId table = 0; table < APPENDED_TABLES; table++) {
		writer->fds[table] = io_create_at(dir_fd, table_path(table), error);
		if (writer->fds[table] < 0)
			return NULL;
	}
	return write_rows(writer, error) ? g_steal_pointer(&writer) : NULL;
}

void table_writer_free(TableWriter *writer)
{
	if (!writer)
		return;
	for (TableId table = 0; table < APPENDED_TABLES; table++) {
		close_if_open(&writer->fds[table]);
		g_string_free(writer->rows[table], TRUE);
	}
	g_checksum_free(writer->samples_digest);
	g_free(writer);
}

void table_writer_preview_series(TableWriter *writer, const Iteration *running)
{
	const SeriesPoint *points = (const void *)running->series->data;
	GString *rows = writer->rows[TABLE_SERIES];
	unsigned first = running->series->len;

	while (first > 0 && points[first - 1].time_ns > writer->previewed_ns)
		first--;
	for (unsigned i = first; i < running->series->len; i++) {
		put_row(writer, TABLE_SERIES, running, &points[i]);
		writer->previewed_ns = points[i].time_ns;
	}
	io_write_all(writer->fds[TABLE_SERIES], rows->str, rows->len);
	g_string_truncate(rows, 0);
}

bool table_writer_append(TableWriter *writer, const Iteration *it, GError **error)
{
	for (TableId table = 0; table < APPENDED_TABLES; table++)
		if (run_tables[table].list)
			put_list(writer, table, it);
	for (unsigned i = 0; i < it->threads->len; i++)
		put_thread(writer, it, it->threads->pdata[i]);
	put_pulses(writer, it);
	put_row(writer, TABLE_ITERATIONS, it, it);
	put_samples(writer, it);

	/* The series is written over its preview, which is longer if the series has been thinned.
	 */
	int series_fd = writer->fds[TABLE_SERIES];
	off_t start = writer->sizes[TABLE_SERIES];

	if (writer->previewed_ns &&
	    (lseek(series_fd, start, SEEK_SET) < 0 ||
	     ftruncate(series_fd, start + (off_t)writer->rows[TABLE_SERIES]->len) < 0)) {
		fail_errno(error, "cannot write %s", table_path(TABLE_SERIES));
		roll_back(writer);
		return false;
	}
	writer->previewed_ns = 0;
	return write_rows(writer, error);
}

char *table_writer_samples_digest(const TableWriter *writer)
{
	/* Reading a checksum closes it. */
	g_autoptr(GChecksum) copy = g_checksum_copy(writer->samples_digest);

	return g_strdup(g_checksum_get_string(copy));
}
