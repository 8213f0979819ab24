#include "fs/files/latest-results.h"

#include <math.h>
#include <string.h>

#include "fs/store/fields.h"
#include "results/analysis/gate.h"
#include "results/model/run-data.h"
#include "results/render/prometheus.h"
#include "util/text.h"

#define RESULT_BYTES_MAX 1024
#define INFO_BYTES_MAX (64 << 10)
#define SUITE_BYTES_MAX (64 << 10)
#define NAMES_PER_RUN_MAX 20000

static const char *const stats[] = { "n",   "mean",    "stddev",   "min",      "median",
				     "max", "geomean", "ci95_low", "ci95_high" };

static const char *const ratios[] = { "ratio", "ratio_low", "ratio_high" };

/* One file results/VARIANT/METRIC. */
typedef struct {
	const char *variant, *metric;
	/* If a run has too many results, those with the lowest are kept. */
	int rank;
} ResultFile;

typedef struct {
	uid_t owner;
	/* From the run's `info`. */
	const char *primary;
	bool higher_is_better;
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

/* Any other goes in a label: `latency_ms` or `gc_count` would make a name that promtool rejects. */
static bool has_own_name(const char *metric)
{
	const MetricInfo *info = metric_find(metric);

	return info && !strchr(info->name, '*') &&
	       (info->unit != UNIT_COUNT || g_str_equal(metric, METRIC_ERRORS));
}

static int rank_of(const ResultSearch *search, const char *file_name)
{
	g_autofree char *metric = name_from_file_name(file_name);

	if (g_str_equal(metric, search->primary))
		return -2;
	if (g_str_equal(metric, METRIC_WALL))
		return -1;
	return has_own_name(metric) ? metric_rank(metric) : INT_MAX;
}

static bool find_metric(void *data, G_GNUC_UNUSED int dir_fd, const struct dirent64 *item)
{
	const char *name = item->d_name;
	ResultSearch *search = data;
	ResultFile result = { search->variant, g_string_chunk_insert_const(search->names, name),
			      rank_of(search, name) };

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

static GString *read_ends(const Catalog *catalog, const RunEntry *entry, const char *file,
			  size_t limit)
{
	g_autofree char *path = g_build_filename(entry->name, file, NULL);

	return store_read_ends_at(catalog->store->fd, path, entry->uid, limit);
}

static void add_primary(Exposition *exposition, const RunEntry *entry, const ResultSearch *search,
			const char *variant, const Pairs *fields)
{
	const char *better = search->higher_is_better ? "higher" : "lower";

	for (size_t i = 0; i < G_N_ELEMENTS(stats); i++)
		exposition_add(exposition, "perfmnt_primary",
			       "A statistic of the metric that a run's verdict is about.",
			       field_number(fields, stats[i]), "run", entry->name, "series",
			       entry->details.series, "variant", variant, "stat", stats[i],
			       "metric", search->primary, "better", better, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(ratios); i++)
		exposition_add(exposition, "perfmnt_primary_ratio",
			       "A variant's ratio to its baseline, and the ends of its interval.",
			       field_number(fields, ratios[i]), "run", entry->name, "series",
			       entry->details.series, "variant", variant, "stat", ratios[i],
			       "metric", search->primary, "better", better, NULL);
}

/* From the rows `variant baseline metric ratio low high ...` of tables/suite.tsv. */
static void add_suite(Exposition *exposition, const Catalog *catalog, const RunEntry *entry,
		      const ResultSearch *search)
{
	g_autoptr(GString) text = read_ends(catalog, entry, "tables/suite.tsv", SUITE_BYTES_MAX);
	g_auto(GStrv) lines = g_strsplit(text ? text->str : "", "\n", -1);
	unsigned added = 0;

	for (char **line = lines; *line && added < RESULTS_PER_RUN_MAX; line++) {
		g_auto(GStrv) cells = g_strsplit(*line, "\t", 7);

		if (g_strv_length(cells) < 7 ||
		    !g_str_equal(text_unescape(cells[2]), search->primary))
			continue;
		text_unescape(cells[0]);
		text_unescape(cells[1]);
		for (size_t i = 0; i < G_N_ELEMENTS(ratios); i++)
			exposition_add(exposition, "perfmnt_suite_ratio",
				       "The geometric mean of a suite's ratios, and the ends of "
				       "its interval.",
				       g_ascii_isdigit(*cells[3 + i])
					       ? g_ascii_strtod(cells[3 + i], NULL)
					       : NAN,
				       "run", entry->name, "series", entry->details.series,
				       "variant", cells[0], "baseline", cells[1], "stat", ratios[i],
				       "metric", search->primary, "better",
				       search->higher_is_better ? "higher" : "lower", NULL);
		added++;
	}
}

static void add_gate(Exposition *exposition, const Catalog *catalog, const RunEntry *entry)
{
	g_autoptr(GString) text = read_ends(catalog, entry, "gate", RESULT_BYTES_MAX);

	for (GateOutcome outcome = GATE_PASS; text && outcome <= GATE_FAIL; outcome++)
		exposition_add(exposition, "perfmnt_gate",
			       "1 for the outcome of a run's gate, and 0 for the others.",
			       g_str_has_prefix(text->str, gate_outcome_name(outcome)), "run",
			       entry->name, "series", entry->details.series, "outcome",
			       gate_outcome_name(outcome), NULL);
}

static void add_result(Exposition *exposition, const Catalog *catalog, const RunEntry *entry,
		       const ResultSearch *search, const ResultFile *result)
{
	g_autofree char *path = g_strjoin("/", "results", result->variant, result->metric, NULL);
	g_autoptr(GString) text = catalog_read(catalog, entry, path, RESULT_BYTES_MAX);
	g_autoptr(GArray) fields = fields_parse(text ? text->str : NULL);
	g_autofree char *variant = name_from_file_name(result->variant);
	g_autofree char *metric = name_from_file_name(result->metric);
	bool own = has_own_name(metric);
	g_autofree char *name = g_strconcat("perfmnt_result_", own ? metric : "value", NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(stats); i++)
		exposition_add(exposition, name,
			       own ? "A statistic over the iterations of a run that is done."
				   : "A statistic of an event or a custom metric, in its own unit.",
			       field_number(fields, stats[i]), "run", entry->name, "series",
			       entry->details.series, "variant", variant, "stat", stats[i],
			       own ? NULL : "metric", metric, NULL);
	if (g_str_equal(metric, search->primary))
		add_primary(exposition, entry, search, variant, fields);
}

static void add_results(Exposition *exposition, const Catalog *catalog, const RunEntry *entry)
{
	g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
	g_autoptr(GArray) results = g_array_new(FALSE, FALSE, sizeof(ResultFile));
	g_autofree char *path = g_strconcat(entry->name, "/results", NULL);
	g_autoptr(GString) info = read_ends(catalog, entry, "info", INFO_BYTES_MAX);
	g_autoptr(RunData) data = run_data_new();
	ResultSearch search = { .owner = entry->uid, .names = names, .results = results };

	pairs_parse(data->info, info ? info->str : "");
	data->criteria.higher_is_better =
		g_strsplit(pairs_get_or(data->info, "higher_is_better", ""), " ", -1);
	search.primary = pairs_get_or(data->info, "primary", "");
	search.higher_is_better = run_data_higher_is_better(data, search.primary);
	add_gate(exposition, catalog, entry);
	add_suite(exposition, catalog, entry, &search);
	store_list_at(catalog->store->fd, path, entry->uid, 0, find_variant, &search);
	g_array_sort(results, by_rank);
	for (unsigned i = 0; i < MIN(results->len, RESULTS_PER_RUN_MAX); i++)
		add_result(exposition, catalog, entry, &search,
			   &g_array_index(results, ResultFile, i));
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
