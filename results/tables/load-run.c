#include "results/tables/load-run.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "results/tables/reader.h"
#include "util/error.h"
#include "util/io.h"

#define TEXT_BYTES_MAX (16 << 20)
#define PULSES_MAX 100000
/* A sum of a few such times still fits. */
#define TIME_NS_MAX (UINT64_MAX / 4)

/* The tables that the results are derived from, which are read side by side. */
typedef struct {
	TableReader *samples, *iterations, *pulses;
	/* The metrics so far of the iteration or the pulse that is being read. */
	GHashTable *seen;
} Sources;

static void sources_init(Sources *sources, int dir_fd)
{
	/* The one that is written last is opened first, so in a live run the others are ahead. */
	sources->samples = table_reader_open(dir_fd, TABLE_SAMPLES);
	sources->iterations = table_reader_open(dir_fd, TABLE_ITERATIONS);
	sources->pulses = table_reader_open(dir_fd, TABLE_PULSES);
	sources->seen = g_hash_table_new(NULL, NULL);
}

static void sources_clear(Sources *sources)
{
	table_reader_free(sources->samples);
	table_reader_free(sources->iterations);
	table_reader_free(sources->pulses);
	g_hash_table_unref(sources->seen);
}

static bool sources_check(const Sources *sources, GError **error)
{
	return table_reader_check(sources->iterations, error) &&
	       table_reader_check(sources->samples, error) &&
	       table_reader_check(sources->pulses, error);
}

static uint64_t take_time(TableReader *reader)
{
	uint64_t ns = take_count(reader, TIME_NS_MAX);

	return ns == NOT_MEASURED ? 0 : ns;
}

static unsigned take_round(TableReader *reader)
{
	int round = take_index(reader, INT_MAX);

	return round < 0 ? 0 : (unsigned)round;
}

static IterationKind take_kind(TableReader *reader)
{
	const char *name = take_text(reader);

	for (IterationKind kind = 0; kind <= KIND_FAILED; kind++)
		if (strcmp(name, iteration_kind_name(kind)) == 0)
			return kind;
	table_reader_fail(reader, "\"%.40s\" is not a kind of iteration", name);
	return KIND_FAILED;
}

/* Returns the metric's name. */
static const char *take_metric(TableReader *reader, GArray *metrics, GHashTable *seen)
{
	Metric metric = { .name = g_intern_string(take_text(reader)) };

	metric.value = take_real(reader);
	if (!*metric.name)
		table_reader_fail(reader, "the metric has no name");
	else if (!g_hash_table_add(seen, (char *)metric.name))
		table_reader_fail(reader, "\"%.80s\" is there twice", metric.name);
	else if (!isnan(metric.value))
		g_array_append_val(metrics, metric);
	return metric.name;
}

/* The next row of iterations.tsv, or NULL. */
static Iteration *read_outline(TableReader *reader, const RunData *data, unsigned after)
{
	if (!table_reader_next(reader))
		return NULL;

	int number = take_index(reader, INT_MAX);
	const char *name = take_text(reader);
	const VariantData *variant = run_data_variant(data, name);

	if (number <= (int)after || !variant) {
		if (variant)
			table_reader_fail(reader, "the iterations are out of order");
		table_reader_fail(reader, "variant \"%.80s\" is not in %s", name,
				  table_path(TABLE_VARIANTS));
		return NULL;
	}

	Iteration *it = iteration_new((unsigned)number, variant->name, KIND_FAILED, NULL);
	it->round = take_round(reader);
	it->kind = take_kind(reader);
	it->started_unix_us = timestamp_parse_us(take_text(reader));
	it->end_ns = take_time(reader);

	const char *cpus = take_text(reader);
	if (strcmp(cpus, "NA") != 0 && !cpu_list_parse(&it->cpus, cpus, NULL))
		table_reader_fail(reader, "\"%.40s\" is not a list of CPUs", cpus);
	it->exit_code = take_index(reader, INT_MAX);
	it->rss.bytes = take_count(reader, UINT64_MAX);
	it->rss.peak_bytes = take_count(reader, UINT64_MAX);
	it->rss.tree_peak_bytes = take_count(reader, UINT64_MAX);

	const char *failure = take_text(reader);
	it->failure = strcmp(failure, "NA") == 0 ? NULL : g_strdup(failure);
	return it;
}

/* False unless the iteration is complete. */
static bool read_samples(Sources *sources, Iteration *it)
{
	TableReader *reader = sources->samples;

	g_hash_table_remove_all(sources->seen);
	while (table_reader_next_of(reader, it->number)) {
		if (strcmp(take_text(reader), it->variant) != 0 ||
		    take_round(reader) != it->round || take_kind(reader) != it->kind)
			return table_reader_fail(reader, "it disagrees with %s",
						 table_path(TABLE_ITERATIONS));
		if (strcmp(take_metric(reader, it->metrics, sources->seen), METRIC_WALL) == 0)
			return true;
	}
	return false;
}

static void read_pulses(Sources *sources, Iteration *it)
{
	TableReader *reader = sources->pulses;
	Pulse *pulse = NULL;

	while (table_reader_next_of(reader, it->number)) {
		int number = take_index(reader, PULSES_MAX);
		const char *load = take_text(reader);
		bool measured = strcmp(take_text(reader), "yes") == 0;

		/* A pulse that measured nothing has no rows, but keeps its number. */
		while ((int)it->pulses->len < number) {
			pulse = iteration_add_pulse(it, load, measured);
			g_hash_table_remove_all(sources->seen);
		}
		if (!pulse || number != (int)it->pulses->len) {
			table_reader_fail(reader, "the pulses are out of order");
			return;
		}
		take_metric(reader, pulse->metrics, sources->seen);
		pulse->start_ns = take_time(reader);
		pulse->end_ns = take_time(reader);
	}
}

/* NULL when no complete iteration is left, and after a fault. */
static Iteration *read_iteration(Sources *sources, const RunData *data, unsigned after)
{
	g_autoptr(Iteration) it = read_outline(sources->iterations, data, after);

	if (!it || !read_samples(sources, it)) {
		if (table_reader_next(sources->samples))
			table_reader_fail(sources->samples, "%s",
					  it ? "the iteration before has no " METRIC_WALL " row"
					     : "its iteration is not in tables/iterations.tsv");
		return NULL;
	}
	read_pulses(sources, it);
	return sources_check(sources, NULL) ? g_steal_pointer(&it) : NULL;
}

static bool load_variants(int dir_fd, RunData *data, GError **error)
{
	g_autoptr(TableReader) reader = table_reader_open(dir_fd, TABLE_VARIANTS);

	while (table_reader_next(reader)) {
		const char *name = take_text(reader);
		const char *key = take_text(reader);
		const char *value = take_text(reader);
		VariantData *variant = run_data_variant(data, name);

		if (strcmp(key, "command") != 0) {
			if (variant && g_str_has_prefix(key, "param."))
				pairs_append(variant->params, key + strlen("param."), value);
		} else if (variant || !*name) {
			table_reader_fail(reader, "\"%.80s\" does not name a new variant", name);
		} else if (data->variants->len == VARIANTS_MAX) {
			table_reader_fail(reader, "there are more than %d variants", VARIANTS_MAX);
		} else {
			run_data_add_variant(data, name, value);
		}
	}
	return table_reader_check(reader, error);
}

bool stored_run_load_samples(int dir_fd, RunData *data, GError **error)
{
	__attribute__((cleanup(sources_clear))) Sources sources;
	Iteration *it;
	off_t complete;

	sources_init(&sources, dir_fd);
	if (!load_variants(dir_fd, data, error))
		return false;
	for (complete = table_reader_offset(sources.samples);
	     (it = read_iteration(&sources, data, data->last_iteration));
	     complete = table_reader_offset(sources.samples)) {
		run_data_add(data, it);
		iteration_free(it);
	}
	if (state_is_final(data->state) && complete != table_reader_size(sources.samples))
		table_reader_fail(sources.samples, "the table is cut off after this line");
	return sources_check(&sources, error);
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
	load_text(dir_fd, "info", text);
	pairs_parse(data->info, text->str);
	load_text(dir_fd, "host", text);
	pairs_parse(data->host, text->str);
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
	/* Without these, the same samples would give other intervals and verdicts. */
	if (data->iterations &&
	    !(pairs_get(data->info, "primary") && pairs_get(data->info, "order"))) {
		fail(error, EINVAL, "info is missing or damaged: it lacks primary or order");
		return NULL;
	}
	return g_steal_pointer(&data);
}

/* What the rows of an iteration's other tables are read into. */
typedef struct {
	Iteration *it;
	/* From a tid to a GQueue of the threads that had it in turn, less those that are done. */
	GHashTable *threads_by_tid;
} Details;

static void read_count(TableReader *reader, Details *details)
{
	Count count = { .cpu = take_index(reader, CPU_LIST_MAX - 1) };

	count.event = g_intern_string(take_text(reader));
	count.value = take_real(reader);
	count.coverage = take_real(reader);
	g_array_append_val(details->it->counts, count);
}

static void read_thread(TableReader *reader, Details *details)
{
	pid_t pid = take_index(reader, INT_MAX);
	Thread *thread = iteration_add_thread(details->it, pid, take_index(reader, INT_MAX));

	g_strlcpy(thread->name, take_text(reader), sizeof(thread->name));

	const char *role = take_text(reader);
	for (ThreadRole known = ROLE_APP; known <= ROLE_GC; known++)
		if (strcmp(role, thread_role_name(known)) == 0)
			thread->role = known;
	thread->cpu_ns = take_time(reader);
	thread->preempted_ns = take_count(reader, TIME_NS_MAX);
	thread->switches = take_count(reader, UINT64_MAX);
	thread->migrations = take_count(reader, UINT64_MAX);
	thread->stay_count = take_time(reader);
}

static void index_threads(Details *details)
{
	g_hash_table_remove_all(details->threads_by_tid);
	for (unsigned i = 0; i < details->it->threads->len; i++) {
		Thread *thread = details->it->threads->pdata[i];
		GQueue *threads = g_hash_table_lookup(details->threads_by_tid, &thread->tid);

		if (!threads) {
			threads = g_queue_new();
			g_hash_table_insert(details->threads_by_tid, &thread->tid, threads);
		}
		g_queue_push_tail(threads, thread);
	}
}

/*
 * A row names its thread only by the tid, which the kernel hands out again. Rows come in the order
 * of threads.tsv, so one belongs to the first thread of that tid that still lacks rows.
 */
static Thread *take_thread(TableReader *reader, const Details *details,
			   bool (*has_all_rows)(const Thread *thread))
{
	pid_t tid = take_index(reader, INT_MAX);
	GQueue *threads = g_hash_table_lookup(details->threads_by_tid, &tid);

	if (!threads) {
		table_reader_fail(reader, "thread %d is not in %s", tid, table_path(TABLE_THREADS));
		return NULL;
	}
	while (threads->length > 1 && has_all_rows(g_queue_peek_head(threads)))
		g_queue_pop_head(threads);
	return g_queue_peek_head(threads);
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

static void read_total(TableReader *reader, Details *details)
{
	Thread *thread = take_thread(reader, details, has_all_totals);
	Stay total = { .cpu = take_index(reader, CPU_LIST_MAX - 1) };

	total.cpu_ns = take_time(reader);
	if (thread)
		g_array_append_val(thread->totals, total);
}

static void read_stay(TableReader *reader, Details *details)
{
	Thread *thread = take_thread(reader, details, has_all_stays);
	Stay stay = { .cpu = take_index(reader, CPU_LIST_MAX - 1) };

	stay.start_ns = take_time(reader);
	stay.cpu_ns = take_time(reader);
	stay.end_ns = take_time(reader);
	if (thread)
		g_array_append_val(thread->stays, stay);
}

static void read_point(TableReader *reader, Details *details)
{
	SeriesPoint point = { .time_ns = take_time(reader) };

	point.cpu = take_index(reader, CPU_LIST_MAX - 1);
	point.metric = g_intern_string(take_text(reader));
	point.value = take_real(reader);
	g_array_append_val(details->it->series, point);
}

static bool load_details(int dir_fd, Iteration *it, GError **error)
{
	static void (*const row_readers[])(TableReader *, Details *) = {
		[TABLE_COUNTERS] = read_count, [TABLE_THREADS] = read_thread,
		[TABLE_TENANCY] = read_total,  [TABLE_STAYS] = read_stay,
		[TABLE_SERIES] = read_point,
	};
	g_autoptr(GHashTable) threads_by_tid =
		g_hash_table_new_full(g_int_hash, g_int_equal, NULL, (GDestroyNotify)g_queue_free);
	Details details = { it, threads_by_tid };

	for (TableId table = 0; table < G_N_ELEMENTS(row_readers); table++) {
		g_autoptr(TableReader) reader = table_reader_open(dir_fd, table);

		if (table == TABLE_TENANCY || table == TABLE_STAYS)
			index_threads(&details);
		table_reader_seek(reader, it->number);
		while (table_reader_next_of(reader, it->number))
			row_readers[table](reader, &details);
		if (!table_reader_check(reader, error))
			return false;
	}
	return true;
}

Iteration *stored_run_load_iteration(int dir_fd, const RunData *data, unsigned number,
				     GError **error)
{
	__attribute__((cleanup(sources_clear))) Sources sources;

	sources_init(&sources, dir_fd);
	table_reader_seek(sources.samples, number);
	table_reader_seek(sources.iterations, number);
	table_reader_seek(sources.pulses, number);

	g_autoptr(Iteration) it = read_iteration(&sources, data, 0);
	if (!it || it->number != number) {
		table_reader_fail(sources.samples, "iteration %u is missing", number);
		sources_check(&sources, error);
		return NULL;
	}
	return load_details(dir_fd, it, error) ? g_steal_pointer(&it) : NULL;
}
