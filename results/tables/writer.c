#include "results/tables/writer.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "results/tables/columns.h"
#include "util/error.h"
#include "util/io.h"
#include "util/units.h"

struct table_writer {
	int fds[APPENDED_TABLES];
	/* Up to the end of the last complete iteration. */
	off_t sizes[APPENDED_TABLES];
	GString *rows[APPENDED_TABLES];
	GChecksum *samples_digest;
	/* Nearly always the same from one iteration to the next. */
	CpuList cpus;
	char *cpus_text;
};

static void put_counters(GString *out, const Iteration *it)
{
	for (unsigned i = 0; i < it->counts->len; i++) {
		const Count *count = &g_array_index(it->counts, Count, i);

		cell_count(out, it->number);
		cell_index(out, count->cpu);
		cell_text(out, count->event);
		cell_real(out, count->value);
		cell_real(out, count->coverage);
		row_end(out);
	}
}

static void put_thread(GString *out, const Iteration *it, const Thread *thread)
{
	char name[sizeof(thread->name) + 1] = "";

	memcpy(name, thread->name, sizeof(thread->name));
	cell_count(out, it->number);
	cell_index(out, thread->pid);
	cell_index(out, thread->tid);
	cell_text(out, name);
	cell_text(out, thread_role_name(thread->role));
	cell_count(out, thread->cpu_ns);
	cell_count(out, thread->preempted_ns);
	cell_count(out, thread->switches);
	cell_count(out, thread->migrations);
	cell_count(out, thread->stay_count ? thread->stay_count : NOT_MEASURED);
	row_end(out);
}

static void put_totals(GString *out, const Iteration *it, const Thread *thread)
{
	for (unsigned i = 0; i < thread->totals->len; i++) {
		const Stay *total = &g_array_index(thread->totals, Stay, i);

		cell_count(out, it->number);
		cell_index(out, thread->tid);
		cell_index(out, total->cpu);
		cell_count(out, total->cpu_ns);
		row_end(out);
	}
}

static void put_stays(GString *out, const Iteration *it, const Thread *thread)
{
	for (unsigned i = 0; i < thread->stays->len; i++) {
		const Stay *stay = &g_array_index(thread->stays, Stay, i);

		cell_count(out, it->number);
		cell_index(out, thread->tid);
		cell_index(out, stay->cpu);
		cell_count(out, stay->start_ns);
		cell_count(out, stay->cpu_ns);
		cell_count(out, stay->end_ns);
		row_end(out);
	}
}

static void put_series(GString *out, const Iteration *it)
{
	for (unsigned i = 0; i < it->series->len; i++) {
		const SeriesPoint *point = &g_array_index(it->series, SeriesPoint, i);

		cell_count(out, it->number);
		cell_count(out, point->time_ns);
		cell_index(out, point->cpu);
		cell_text(out, point->metric);
		cell_real(out, point->value);
		row_end(out);
	}
}

static void put_pulses(GString *out, const Iteration *it)
{
	for (unsigned i = 0; i < it->pulses->len; i++) {
		const Pulse *pulse = &g_array_index(it->pulses, Pulse, i);

		for (unsigned j = 0; j < pulse->metrics->len; j++) {
			const Metric *metric = &g_array_index(pulse->metrics, Metric, j);

			cell_count(out, it->number);
			cell_count(out, i + 1);
			cell_text(out, pulse->load);
			cell_text(out, pulse->measured ? "yes" : "no");
			cell_text(out, metric->name);
			cell_real(out, metric->value);
			cell_count(out, pulse->start_ns);
			cell_count(out, pulse->end_ns ? pulse->end_ns : NOT_MEASURED);
			row_end(out);
		}
	}
}

static void put_identity(GString *out, const Iteration *it)
{
	cell_count(out, it->number);
	cell_text(out, it->variant);
	cell_count(out, it->round ? it->round : NOT_MEASURED);
	cell_text(out, iteration_kind_name(it->kind));
}

static void put_iteration(GString *out, const Iteration *it, const char *cpus)
{
	bool timed = it->start_ns && it->end_ns >= it->start_ns;

	put_identity(out, it);
	cell_text(out, it->started_unix_us ? units_timestamp(it->started_unix_us).text : "NA");
	cell_count(out, timed ? it->end_ns - it->start_ns : NOT_MEASURED);
	cell_text(out, *cpus ? cpus : "NA");
	cell_index(out, it->exit_code);
	cell_count(out, it->rss.bytes);
	cell_count(out, it->rss.peak_bytes);
	cell_count(out, it->rss.tree_peak_bytes);
	cell_text(out, it->failure ? it->failure : "NA");
	row_end(out);
}

static void put_sample(GString *out, const Iteration *it, const char *metric, double value)
{
	put_identity(out, it);
	cell_text(out, metric);
	cell_real(out, value);
	row_end(out);
}

static void put_samples(GString *out, const Iteration *it)
{
	double wall = NAN;

	for (unsigned i = 0; i < it->metrics->len; i++) {
		const Metric *metric = &g_array_index(it->metrics, Metric, i);

		if (strcmp(metric->name, METRIC_WALL) == 0)
			wall = metric->value;
		else
			put_sample(out, it, metric->name, metric->value);
	}
	put_sample(out, it, METRIC_WALL, wall);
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
	writer->cpus_text = g_strdup("");
	for (TableId table = 0; table < APPENDED_TABLES; table++) {
		writer->fds[table] = -1;
		writer->rows[table] = g_string_new(table_header(table));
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
	g_free(writer->cpus_text);
	g_free(writer);
}

bool table_writer_append(TableWriter *writer, const Iteration *it, GError **error)
{
	GString **rows = writer->rows;

	if (memcmp(&writer->cpus, &it->cpus, sizeof(it->cpus)) != 0) {
		writer->cpus = it->cpus;
		g_free(writer->cpus_text);
		writer->cpus_text = cpu_list_format(&it->cpus);
	}
	put_counters(rows[TABLE_COUNTERS], it);
	for (unsigned i = 0; i < it->threads->len; i++) {
		put_thread(rows[TABLE_THREADS], it, it->threads->pdata[i]);
		put_totals(rows[TABLE_TENANCY], it, it->threads->pdata[i]);
		put_stays(rows[TABLE_STAYS], it, it->threads->pdata[i]);
	}
	put_series(rows[TABLE_SERIES], it);
	put_pulses(rows[TABLE_PULSES], it);
	put_iteration(rows[TABLE_ITERATIONS], it, writer->cpus_text);
	put_samples(rows[TABLE_SAMPLES], it);
	return write_rows(writer, error);
}

char *table_writer_samples_digest(const TableWriter *writer)
{
	/* Reading a checksum closes it. */
	g_autoptr(GChecksum) copy = g_checksum_copy(writer->samples_digest);

	return g_strdup(g_checksum_get_string(copy));
}
