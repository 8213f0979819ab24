#include "results/tables/load-run.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "results/model/pairing.h"
#include "results/tables/reader.h"
#include "util/error.h"
#include "util/io.h"

#define TEXT_BYTES_MAX (16 << 20)
#define PULSES_MAX 100000

/* The tables that the results are derived from, which are read side by side. */
typedef struct {
	TableReader *samples, *iterations, *pulses, *causes;
	/* The metrics so far of the iteration or the pulse that is being read. */
	GHashTable *seen;
} ResultTables;

static void tables_init(ResultTables *tables, int dir_fd)
{
	/* The one that is written last is opened first, so in a live run the others are ahead. */
	tables->samples = table_reader_open(dir_fd, &run_tables[TABLE_SAMPLES]);
	tables->iterations = table_reader_open(dir_fd, &run_tables[TABLE_ITERATIONS]);
	tables->pulses = table_reader_open(dir_fd, &run_tables[TABLE_PULSES]);
	tables->causes = table_reader_open(dir_fd, &run_tables[TABLE_CAUSES]);
	tables->seen = g_hash_table_new(NULL, NULL);
}

static void tables_clear(ResultTables *tables)
{
	table_reader_free(tables->samples);
	table_reader_free(tables->iterations);
	table_reader_free(tables->pulses);
	table_reader_free(tables->causes);
	g_hash_table_unref(tables->seen);
}

static bool tables_check(const ResultTables *tables, GError **error)
{
	return table_reader_check(tables->iterations, error) &&
	       table_reader_check(tables->samples, error) &&
	       table_reader_check(tables->pulses, error) &&
	       table_reader_check(tables->causes, error);
}

static void add_metric(TableReader *reader, Metric metric, GArray *metrics, GHashTable *seen)
{
	if (!*metric.name)
		table_reader_fail(reader, "the metric has no name");
	else if (!g_hash_table_add(seen, (char *)metric.name))
		table_reader_fail(reader, "\"%.80s\" is there twice", metric.name);
	else if (!isnan(metric.value))
		g_array_append_val(metrics, metric);
}

/* The next row of iterations.tsv, or NULL. */
static Iteration *read_outline(TableReader *reader, const RunData *data, unsigned after)
{
	g_autoptr(Iteration) it = iteration_new(0, NULL, KIND_FAILED, NULL);

	if (!table_reader_next(reader, it))
		return NULL;

	const VariantData *variant = run_data_variant(data, it->variant);
	if (!variant) {
		table_reader_fail(reader, "variant \"%.80s\" is not in %s", it->variant,
				  table_path(TABLE_VARIANTS));
		return NULL;
	}
	it->variant = variant->name;
	/* Runs of release 0.1.0 lack the column, and say it only in words. */
	it->cut_short |= it->failure && g_str_has_prefix(it->failure, "cut short, as ");
	it->number = table_reader_iteration(reader);
	if (it->number > after)
		return g_steal_pointer(&it);
	table_reader_fail(reader, "the iterations are out of order");
	return NULL;
}

/* False unless the iteration is complete. */
static bool read_samples(ResultTables *tables, Iteration *it)
{
	SampleRow row;

	g_hash_table_remove_all(tables->seen);
	while (table_reader_next_of(tables->samples, it->number, &row)) {
		if (strcmp(row.variant, it->variant) != 0 || row.round != it->round ||
		    row.kind != it->kind)
			return table_reader_fail(tables->samples, "it disagrees with %s",
						 table_path(TABLE_ITERATIONS));
		add_metric(tables->samples, row.metric, it->metrics, tables->seen);
		if (strcmp(row.metric.name, METRIC_WALL) == 0)
			return true;
	}
	return false;
}

static void read_pulses(ResultTables *tables, Iteration *it)
{
	Pulse *pulse = NULL;
	PulseRow row = { 0 };

	while (table_reader_next_of(tables->pulses, it->number, &row)) {
		/* A pulse that measured nothing has no rows, but keeps its number. */
		while (it->pulses->len < MIN(row.number, PULSES_MAX)) {
			pulse = iteration_add_pulse(it, row.pulse.load, row.pulse.measured);
			g_hash_table_remove_all(tables->seen);
		}
		if (!pulse || row.number != it->pulses->len) {
			table_reader_fail(tables->pulses, "the pulses are out of order");
			return;
		}
		row.pulse.metrics = pulse->metrics;
		*pulse = row.pulse;
		add_metric(tables->pulses, row.metric, pulse->metrics, tables->seen);
	}
}

/* NULL when no complete iteration is left, and after a fault. */
static Iteration *read_iteration(ResultTables *tables, const RunData *data, unsigned after)
{
	g_autoptr(Iteration) it = read_outline(tables->iterations, data, after);

	if (!it || !read_samples(tables, it)) {
		if (table_reader_next(tables->samples, &(SampleRow){ 0 }))
			table_reader_fail(tables->samples, "%s",
					  it ? "the iteration before has no " METRIC_WALL " row"
					     : "its iteration is not in tables/iterations.tsv");
		return NULL;
	}
	read_pulses(tables, it);
	for (Cause cause = { 0 }; table_reader_next_of(tables->causes, it->number, &cause);)
		if (cause.state && cause.program && cause.function && cause.seconds >= 0)
			g_array_append_val(it->causes, cause);
	return tables_check(tables, NULL) ? g_steal_pointer(&it) : NULL;
}

static bool load_variants(int dir_fd, RunData *data, GError **error)
{
	g_autoptr(TableReader) reader = table_reader_open(dir_fd, &run_tables[TABLE_VARIANTS]);
	VariantRow row;

	while (table_reader_next(reader, &row)) {
		VariantData *variant = run_data_variant(data, row.variant);

		if (strcmp(row.key, "command") != 0) {
			if (variant && g_str_has_prefix(row.key, "param."))
				pairs_append(variant->params, row.key + strlen("param."),
					     row.value);
			else if (variant && strcmp(row.key, "title") == 0 && !variant->title)
				variant->title = g_strdup(row.value);
		} else if (variant || !*row.variant) {
			table_reader_fail(reader, "\"%.80s\" does not name a new variant",
					  row.variant);
		} else if (data->variants->len == VARIANTS_MAX) {
			table_reader_fail(reader, "there are more than %d variants", VARIANTS_MAX);
		} else {
			run_data_add_variant(data, row.variant, row.value);
		}
	}
	return table_reader_check(reader, error) && pairing_apply(data, error);
}

bool stored_run_load_samples(int dir_fd, RunData *data, GError **error)
{
	__attribute__((cleanup(tables_clear))) ResultTables tables;
	Iteration *it;
	off_t complete;

	tables_init(&tables, dir_fd);
	if (!load_variants(dir_fd, data, error))
		return false;
	for (complete = table_reader_offset(tables.samples);
	     (it = read_iteration(&tables, data, data->last_iteration));
	     complete = table_reader_offset(tables.samples)) {
		run_data_add(data, it);
		iteration_free(it);
	}
	if (state_is_final(data->state) && complete != table_reader_size(tables.samples))
		table_reader_fail(tables.samples, "the table is cut off after this line");
	return tables_check(&tables, error);
}

static void load_text(int dir_fd, const char *path, GString *out)
{
	g_autoptr(GString) text = io_read_at(dir_fd, path, TEXT_BYTES_MAX, NULL);

	g_string_assign(out, text ? text->str : "");
}

void stored_run_load_texts(int dir_fd, RunData *data)
{
	g_autoptr(GString) text = g_string_new(NULL);

	/* First: once it is final, all that follows is complete. */
	load_text(dir_fd, "state", text);
	if (!state_parse(g_strchomp(text->str), &data->state))
		data->state = STATE_QUEUED;
	load_text(dir_fd, "error", data->error);
	g_string_truncate(data->error, strcspn(data->error->str, "\r\n"));
	load_text(dir_fd, "warnings", data->warnings);
	load_text(dir_fd, "host", text);
	pairs_parse(data->host, text->str);
	load_text(dir_fd, "info", text);
	pairs_parse(data->info, text->str);
	/* A limit that cannot be read must not pass for none. */
	data->info_is_damaged = !criteria_read(&data->criteria, data->info);
}

char *stored_run_samples_digest(int dir_fd, GError **error)
{
	const char *path = table_path(TABLE_SAMPLES);
	g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
	auto_close int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	guchar chunk[65536];
	ssize_t size = -1;

	while (fd >= 0 && (size = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)))) > 0)
		g_checksum_update(digest, chunk, size);
	if (size == 0)
		return g_strdup(g_checksum_get_string(digest));
	fail_errno(error, "cannot read %s", path);
	return NULL;
}

/* A changed digit, or a cut between two iterations, leaves a table that reads well. */
static bool check_digest(int dir_fd, const RunData *data, GError **error)
{
	const char *expected = pairs_get(data->info, INFO_SAMPLES_DIGEST);

	if (!expected)
		return true;

	g_autofree char *digest = stored_run_samples_digest(dir_fd, error);
	if (!digest)
		return false;
	return strcmp(digest, expected) == 0 ||
	       fail(error, EINVAL,
		    "%s was cut or changed after the run ended; copy the run again, or remove the "
		    "line " INFO_SAMPLES_DIGEST " from its info to use it as it is",
		    table_path(TABLE_SAMPLES));
}

static bool check_format(int dir_fd, GError **error)
{
	g_autoptr(GString) format = io_read_at(dir_fd, "format", 64, error);

	if (!format) {
		g_prefix_error(error, "not a run directory: ");
		return false;
	}
	return strcmp(g_strstrip(format->str), RUN_FORMAT) == 0 ||
	       fail(error, EINVAL,
		    "the run has format \"%s\", and this perfmnt reads format " RUN_FORMAT
		    "; use the version that wrote it",
		    format->str);
}

RunData *stored_run_load(int dir_fd, GError **error)
{
	g_autoptr(RunData) data = run_data_new();

	if (!check_format(dir_fd, error))
		return NULL;
	stored_run_load_texts(dir_fd, data);
	if (data->state == STATE_QUEUED) {
		fail(error, EINVAL, "the run has not started, or its state file is damaged");
		return NULL;
	}
	if (!stored_run_load_samples(dir_fd, data, error) || !check_digest(dir_fd, data, error))
		return NULL;
	if (data->info_is_damaged) {
		fail(error, EINVAL, "info is damaged: its gate or its shard cannot be read");
		return NULL;
	}
	/* Without these, the same samples would give other intervals and verdicts. */
	if (data->iterations &&
	    !(pairs_get(data->info, "primary") && pairs_get(data->info, "order"))) {
		fail(error, EINVAL, "info is missing or damaged: it lacks primary or order");
		return NULL;
	}
	return g_steal_pointer(&data);
}

static void read_list(TableReader *reader, const Table *table, Iteration *it)
{
	GArray *list = G_STRUCT_MEMBER(GArray *, it, table->list);
	g_autofree void *row = g_malloc0(g_array_get_element_size(list));

	while (table_reader_next_of(reader, it->number, row))
		g_array_append_vals(list, row, 1);
}

static void read_threads(TableReader *reader, Iteration *it)
{
	/* Each row is read into a thread that was added for it, so one is left over. */
	while (table_reader_next_of(reader, it->number, iteration_add_thread(it, 0, 0)))
		continue;
	g_ptr_array_remove_index(it->threads, it->threads->len - 1);
}

/* From a tid to a GQueue of the threads that had it in turn. */
static GHashTable *index_threads(const Iteration *it)
{
	GHashTable *by_tid =
		g_hash_table_new_full(g_int_hash, g_int_equal, NULL, (GDestroyNotify)g_queue_free);

	for (unsigned i = 0; i < it->threads->len; i++) {
		Thread *thread = it->threads->pdata[i];

		if (!g_hash_table_contains(by_tid, &thread->tid))
			g_hash_table_insert(by_tid, &thread->tid, g_queue_new());
		g_queue_push_tail(g_hash_table_lookup(by_tid, &thread->tid), thread);
	}
	return by_tid;
}

static bool has_all_totals(const Thread *thread)
{
	uint64_t cpu_ns = 0;

	for (unsigned i = 0; i < thread->totals->len; i++)
		cpu_ns += g_array_index(thread->totals, Stay, i).cpu_ns;
	/* No thread has more, so a damaged table cannot make this loop long. */
	return cpu_ns >= thread->cpu_ns || thread->totals->len >= CPU_LIST_MAX;
}

/* If the limit on stays cut off a thread's, then the later threads of its tid have none. */
static bool has_all_stays(const Thread *thread)
{
	return thread->stays->len >= thread->stay_count;
}

/*
 * A row names its thread only by the tid, which the kernel hands out again. Rows come in the order
 * of threads.tsv, so one belongs to the first thread of that tid that still lacks rows.
 */
static void read_stays(TableReader *reader, Iteration *it, bool totals)
{
	g_autoptr(GHashTable) by_tid = index_threads(it);
	StayRow row = { 0 };

	while (table_reader_next_of(reader, it->number, &row)) {
		GQueue *threads = g_hash_table_lookup(by_tid, &row.tid);

		if (!threads) {
			table_reader_fail(reader, "thread %d is not in %s", row.tid,
					  table_path(TABLE_THREADS));
			return;
		}
		while (threads->length > 1 &&
		       (totals ? has_all_totals : has_all_stays)(g_queue_peek_head(threads)))
			g_queue_pop_head(threads);

		Thread *thread = g_queue_peek_head(threads);
		g_array_append_val(totals ? thread->totals : thread->stays, row.stay);
	}
}

/* Reads the tables that read_iteration() does not. */
static bool load_details(int dir_fd, Iteration *it, GError **error)
{
	for (TableId table = 0; table < TABLE_ITERATIONS; table++) {
		g_autoptr(TableReader) reader = table_reader_open(dir_fd, &run_tables[table]);

		table_reader_seek(reader, it->number);
		if (run_tables[table].list)
			read_list(reader, &run_tables[table], it);
		else if (table == TABLE_THREADS)
			read_threads(reader, it);
		else if (table == TABLE_TENANCY || table == TABLE_STAYS)
			read_stays(reader, it, table == TABLE_TENANCY);
		if (!table_reader_check(reader, error))
			return false;
	}
	return true;
}

Iteration *stored_run_load_iteration(int dir_fd, const RunData *data, unsigned number,
				     GError **error)
{
	__attribute__((cleanup(tables_clear))) ResultTables tables;

	tables_init(&tables, dir_fd);
	table_reader_seek(tables.samples, number);
	table_reader_seek(tables.iterations, number);
	table_reader_seek(tables.pulses, number);

	g_autoptr(Iteration) it = read_iteration(&tables, data, 0);
	if (!it || it->number != number) {
		table_reader_fail(tables.samples, "iteration %u is missing", number);
		tables_check(&tables, error);
		return NULL;
	}
	return load_details(dir_fd, it, error) ? g_steal_pointer(&it) : NULL;
}
