#include "fs/files/latest-results.h"

#include <string.h>

#include "fs/store/fields.h"
#include "results/render/prometheus.h"

#define RESULT_BYTES_MAX 1024
#define NAMES_PER_RUN_MAX 20000

/*
 * These get a name of their own, and come first when a run has too many results. Any other goes
 * in a label: `latency_ms` or `gc_count` would make a name that promtool rejects.
 */
static const char *const own_names[] = {
	"wall_seconds",	       "throughput_rps",	"startup_seconds",
	"cpu_seconds",	       "rss_peak_bytes",	"rss_bytes",
	"latency_p99_seconds", "latency_p90_seconds",	"latency_p50_seconds",
	"latency_max_seconds", "latency_mean_seconds",	"errors",
	"user_seconds",	       "system_seconds",	"jit_cpu_seconds",
	"gc_cpu_seconds",      "jit_preempted_seconds", "foreign_cpu_seconds",
	"overhead_seconds",
};

static const char *const stats[] = { "n",   "mean",    "stddev",   "min",      "median",
				     "max", "geomean", "ci95_low", "ci95_high" };

/* One file results/VARIANT/METRIC. */
typedef struct {
	const char *variant, *metric;
	/* Its place in own_names, or their number. */
	size_t rank;
} ResultFile;

typedef struct {
	uid_t owner;
	GStringChunk *names;
	unsigned seen;
	const char *variant;
	/* Of ResultFile. */
	GArray *results;
} ResultSearch;

char *name_from_file_name(const char *file_name)
{
	char *name = g_uri_unescape_string(file_name, NULL);

	return name ? name : g_strdup(file_name);
}

static bool find_metric(void *data, G_GNUC_UNUSED int dir_fd, const struct dirent64 *item)
{
	const char *name = item->d_name;
	ResultSearch *search = data;
	ResultFile result = { search->variant, g_string_chunk_insert_const(search->names, name),
			      0 };

	while (result.rank < G_N_ELEMENTS(own_names) && !g_str_equal(name, own_names[result.rank]))
		result.rank++;
	g_array_append_val(search->results, result);
	return ++search->seen < NAMES_PER_RUN_MAX;
}

static bool find_variant(void *data, int dir_fd, const struct dirent64 *item)
{
	const char *name = item->d_name;
	ResultSearch *search = data;

	search->variant = g_string_chunk_insert(search->names, name);
	store_list_at(dir_fd, name, search->owner, 0, find_metric, search);
	/* Opening a directory costs as much as reading many names. */
	search->seen += 5;
	return search->seen < NAMES_PER_RUN_MAX;
}

static int by_rank(const void *a, const void *b)
{
	const ResultFile *x = a, *y = b;
	int order = strcmp(x->metric, y->metric);

	if (x->rank != y->rank)
		return x->rank < y->rank ? -1 : 1;
	return order != 0 ? order : strverscmp(x->variant, y->variant);
}

static void add_result(Exposition *exposition, const Catalog *catalog, const RunEntry *entry,
		       const ResultFile *result)
{
	g_autofree char *path = g_strjoin("/", "results", result->variant, result->metric, NULL);
	g_autoptr(GString) text = catalog_read(catalog, entry, path, RESULT_BYTES_MAX);
	g_autoptr(GArray) fields = fields_parse(text ? text->str : NULL);
	g_autofree char *variant = name_from_file_name(result->variant);
	g_autofree char *metric = name_from_file_name(result->metric);
	bool own = result->rank < G_N_ELEMENTS(own_names);
	g_autofree char *name = g_strconcat("perfmnt_result_", own ? metric : "value", NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(stats); i++)
		exposition_add(exposition, name,
			       own ? "A statistic over the iterations of a run that is done."
				   : "A statistic of an event or a custom metric, in its own unit.",
			       field_number(fields, stats[i]), "run", entry->name, "series",
			       entry->details.series, "variant", variant, "stat", stats[i],
			       own ? NULL : "metric", metric, NULL);
}

static void add_results(Exposition *exposition, const Catalog *catalog, const RunEntry *entry)
{
	g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
	g_autoptr(GArray) results = g_array_new(FALSE, FALSE, sizeof(ResultFile));
	g_autofree char *path = g_strconcat(entry->name, "/results", NULL);

	store_list_at(catalog->store->fd, path, entry->uid, 0, find_variant,
		      &(ResultSearch){ .owner = entry->uid, .names = names, .results = results });
	g_array_sort(results, by_rank);
	for (unsigned i = 0; i < MIN(results->len, RESULTS_PER_RUN_MAX); i++)
		add_result(exposition, catalog, entry, &g_array_index(results, ResultFile, i));
	if (results->len > RESULTS_PER_RUN_MAX)
		exposition_add(exposition, "perfmnt_run_omitted_results",
			       "At least this many of the run's results are left out of this file.",
			       results->len - RESULTS_PER_RUN_MAX, "run", entry->name, NULL);
}

static void add_run(Exposition *exposition, const Catalog *catalog, const RunEntry *entry)
{
	if (entry->details.ended_unix_us)
		exposition_add(exposition, "perfmnt_run_ended_timestamp_seconds",
			       "When one of the latest runs ended, and how.",
			       (double)entry->details.ended_unix_us / G_USEC_PER_SEC, "run",
			       entry->name, "series", entry->details.series, "state",
			       state_name(entry->state), NULL);
	/* What a run measured before it failed must not pass for a result. */
	if (entry->state == STATE_DONE)
		add_results(exposition, catalog, entry);
}

static int newest_first(const void *a, const void *b)
{
	const RunEntry *x = *(RunEntry *const *)a, *y = *(RunEntry *const *)b;

	if (x->details.ended_unix_us != y->details.ended_unix_us)
		return x->details.ended_unix_us > y->details.ended_unix_us ? -1 : 1;
	return x->serial > y->serial ? -1 : 1;
}

static GPtrArray *find_latest(Catalog *catalog)
{
	GPtrArray *runs = g_ptr_array_new();

	catalog_foreach(entry, catalog) {
		if (!entry->job && !entry->removing) {
			catalog_details(catalog, entry);
			g_ptr_array_add(runs, entry);
		}
	}
	g_ptr_array_sort(runs, newest_first);
	g_ptr_array_set_size(runs, (int)MIN(runs->len, LATEST_RUNS_MAX));
	return runs;
}

void latest_results_render(Catalog *catalog, GString *out)
{
	static struct {
		uint64_t generation, serials[LATEST_RUNS_MAX];
		GString *text;
	} cache;

	if (!cache.text)
		cache.text = g_string_new(NULL);
	if (cache.generation != catalog->generation) {
		g_autoptr(GPtrArray) runs = find_latest(catalog);
		uint64_t serials[LATEST_RUNS_MAX] = { 0 };

		for (unsigned i = 0; i < runs->len; i++)
			serials[i] = ((const RunEntry *)runs->pdata[i])->serial;
		if (memcmp(serials, cache.serials, sizeof(serials)) != 0) {
			g_autoptr(Exposition) exposition = exposition_new();

			for (unsigned i = 0; i < runs->len; i++)
				add_run(exposition, catalog, runs->pdata[i]);
			exposition_render(exposition, g_string_truncate(cache.text, 0));
			memcpy(cache.serials, serials, sizeof(serials));
		}
		cache.generation = catalog->generation;
	}
	g_string_append_len(out, cache.text->str, (gssize)cache.text->len);
}
