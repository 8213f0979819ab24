#include "results/history/history.h"

#include <math.h>
#include <string.h>

#include "results/model/metric.h"
#include "results/model/scale.h"
#include "util/text.h"

#define DEFAULT_PRECISION 0.01
/* Fewer changes of the host's name than this always count. */
#define HOSTNAME_CHANGES_MIN 4

static void run_free(void *data)
{
	HistoryRun *run = data;

	g_free(run->labels);
	g_free(run);
}

static void line_free(void *data)
{
	HistoryLine *line = data;

	g_free(line->variant);
	g_free(line->metric);
	g_array_unref(line->results);
	g_array_unref(line->means);
	g_array_unref(line->changes);
	g_free(line);
}

History *history_new(const char *title, int cache_fd)
{
	History *history = g_new(History, 1);

	*history = (History){
		.title = g_strdup(title),
		.runs = g_ptr_array_new_with_free_func(run_free),
		.results = g_array_new(FALSE, FALSE, sizeof(HistoryResult)),
		.lines = g_ptr_array_new_with_free_func(line_free),
		.digests = digest_cache_new(cache_fd),
		.names = g_string_chunk_new(4096),
	};
	return history;
}

void history_free(History *history)
{
	g_free(history->title);
	g_ptr_array_unref(history->runs);
	g_array_unref(history->results);
	g_ptr_array_unref(history->lines);
	digest_cache_free(history->digests);
	g_string_chunk_free(history->names);
	g_free(history);
}

/* The text after @count tabs, or NULL. */
static char *skip_cells(const char *text, unsigned count)
{
	for (; text && count > 0; count--) {
		text = strchr(text, '\t');
		text = text ? text + 1 : NULL;
	}
	return (char *)text;
}

static bool is_of_series(const char *digest, const char *series)
{
	const char *cell = skip_cells(digest, 2);

	return cell && g_str_has_prefix(cell, series) && cell[strlen(series)] == '\t';
}

bool history_add(History *history, int dir_fd, const char *path, const char *name,
		 const char *series, GError **error)
{
	char *digest = digest_cache_get(history->digests, dir_fd, path, error);

	if (!digest || (series && !is_of_series(digest, series)))
		return digest != NULL;

	g_autoptr(GString) cell = g_string_new(NULL);
	HistoryRun *run = g_new(HistoryRun, 1);

	text_append_cell(cell, name);
	*run = (HistoryRun){ .name = g_string_chunk_insert(history->names, cell->str),
			     .results = digest };
	g_ptr_array_add(history->runs, run);
	return true;
}

static const char *take_cell(char **rest)
{
	return *rest ? strsep(rest, "\t") : "NA";
}

static void parse_facts(HistoryRun *run)
{
	char *facts = skip_cells(strsep(&run->results, "\n"), 1);
	char *host = skip_cells(strsep(&run->results, "\n"), 1);
	char *labels = skip_cells(strsep(&run->results, "\n"), 1);
	char *units = skip_cells(strsep(&run->results, "\n"), 1);
	GPtrArray *cells = g_ptr_array_new();

	run->ended = take_cell(&facts);
	facts = skip_cells(facts, 1);
	run->primary = take_cell(&facts);
	run->precision = g_ascii_strtod(take_cell(&facts), NULL);
	run->shard = take_cell(&facts);
	run->higher_is_better = take_cell(&facts);
	run->host = host ? host : "";
	run->units = units ? units : "";
	while (labels) {
		g_ptr_array_add(cells, (char *)take_cell(&labels));
		g_ptr_array_add(cells, (char *)take_cell(&labels));
	}
	g_ptr_array_add(cells, NULL);
	run->labels = (const char **)g_ptr_array_free(cells, FALSE);
}

/* Times of day are in UTC and of one width, so they sort as text. */
static int by_end(const void *a, const void *b)
{
	const HistoryRun *x = *(HistoryRun *const *)a, *y = *(HistoryRun *const *)b;
	int order = strcmp(x->ended, y->ended);

	return order ? order : strverscmp(x->name, y->name);
}

/* Whether the two are different shards of one suite, at one commit. */
static bool are_sibling_shards(const HistoryRun *a, const HistoryRun *b)
{
	const char *count = strchr(a->shard, '/');

	return count && g_strcmp0(count, strchr(b->shard, '/')) == 0 &&
	       strcmp(a->shard, b->shard) != 0 &&
	       g_strcmp0(history_label(a, "commit"), history_label(b, "commit")) == 0;
}

static void place_runs(History *history)
{
	HistoryRun **runs = (HistoryRun **)history->runs->pdata;
	unsigned first_of_position = 0, new_hostnames = 0;

	for (unsigned i = 1; i < history->runs->len; i++) {
		bool joins = true;

		for (unsigned j = first_of_position; joins && j < i; j++)
			joins = are_sibling_shards(runs[j], runs[i]);
		runs[i]->index = i;
		runs[i]->position = runs[i - 1]->position + !joins;
		if (!joins)
			first_of_position = i;
		new_hostnames += strncmp(runs[i]->host, runs[i - 1]->host,
					 strcspn(runs[i]->host, "\t") + 1) != 0;
	}
	history->hostnames_vary =
		new_hostnames >= MAX(history->runs->len / 2, HOSTNAME_CHANGES_MIN);
}

/* @key is the variant and the metric, with a tab between them. */
static HistoryLine *line_of(History *history, GHashTable *lines, char *key)
{
	HistoryLine *line = g_hash_table_lookup(lines, key);

	if (line)
		return line;
	line = g_new(HistoryLine, 1);
	*line = (HistoryLine){
		.variant = g_strndup(key, strcspn(key, "\t")),
		.metric = g_strdup(skip_cells(key, 1)),
		.results = g_array_new(FALSE, FALSE, sizeof(unsigned)),
		.means = g_array_new(FALSE, FALSE, sizeof(double)),
		.changes = g_array_new(FALSE, FALSE, sizeof(ChangePoint)),
	};
	g_hash_table_insert(lines, key, line);
	g_ptr_array_add(history->lines, line);
	return line;
}

static void parse_results(History *history, GHashTable *lines, HistoryRun *run)
{
	while (run->results) {
		char *key = strsep(&run->results, "\n"), *numbers = skip_cells(key, 2), *end;

		if (!numbers)
			continue;
		numbers[-1] = '\0';

		HistoryLine *line = line_of(history, lines, key);
		unsigned count = line->means->len;
		double mean = g_ascii_strtod(numbers, &end);
		/* Each shard may have measured the baseline. Once is enough. */
		bool repeated =
			count > 0 &&
			history_result(history, line, count - 1)->run->position == run->position;

		if (end != numbers && isfinite(mean) && !repeated) {
			g_array_append_val(line->results, history->results->len);
			g_array_append_val(line->means, mean);
		}
		g_array_append_vals(history->results, &(HistoryResult){ run, line, numbers }, 1);
	}
}

static int primary_first(const void *a, const void *b, void *primary)
{
	const HistoryLine *x = *(HistoryLine *const *)a, *y = *(HistoryLine *const *)b;

	return g_str_equal(y->metric, primary) - g_str_equal(x->metric, primary);
}

/* These tell of the machine and of perfmnt, and not of the benchmark. */
static bool is_diagnostic(const char *metric)
{
	return g_str_equal(metric, METRIC_FOREIGN_CPU) || g_str_equal(metric, METRIC_OVERHEAD);
}

static Pairs *parse_units(const HistoryRun *run)
{
	g_autofree char *copy = g_strdup(run->units);
	Pairs *units = pairs_new();

	/* The keys stay escaped, as the name of a line's metric is. */
	for (char *rest = copy; rest;) {
		const char *key = take_cell(&rest);
		char *unit = rest ? strsep(&rest, "\t") : NULL;

		if (unit)
			pairs_append(units, key, text_unescape(unit));
	}
	return units;
}

/* Whether the mean of that @index is in another unit than the one before it, or over other
 * benchmarks. */
static bool changes_scale(const History *history, const HistoryLine *line, size_t index)
{
	const HistoryRun *a = history_result(history, line, index - 1)->run;
	const HistoryRun *b = history_result(history, line, index)->run;

	if (g_str_equal(a->units, b->units) && !strstr(a->units, SCALE_OTHER_KEY))
		return false;

	g_autoptr(GArray) ours = parse_units(a), theirs = parse_units(b);

	return scale_is_mixed(ours, theirs, line->metric) ||
	       (g_str_equal(line->metric, METRIC_GEOMEAN) &&
		g_strcmp0(pairs_get(ours, DIGEST_BENCHMARKS),
			  pairs_get(theirs, DIGEST_BENCHMARKS)) != 0);
}

static void find_changes(const History *history, HistoryLine *line, double min_size)
{
	for (size_t start = 0, end = 1; end <= line->means->len; end++) {
		if (end < line->means->len && !changes_scale(history, line, end))
			continue;

		g_autoptr(GArray) changes = change_points_find(
			&g_array_index(line->means, double, start), end - start, min_size);

		for (unsigned i = 0; i < changes->len; i++)
			g_array_index(changes, ChangePoint, i).index += start;
		g_array_append_vals(line->changes, changes->data, changes->len);
		start = end;
	}
}

void history_analyse(History *history)
{
	g_autoptr(GHashTable) lines = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *runs = history->runs;

	digest_cache_save(history->digests);
	if (runs->len == 0)
		return;
	for (unsigned i = 0; i < runs->len; i++)
		parse_facts(runs->pdata[i]);
	g_ptr_array_sort(runs, by_end);
	place_runs(history);
	for (unsigned i = 0; i < runs->len; i++)
		parse_results(history, lines, runs->pdata[i]);

	const HistoryRun *latest = runs->pdata[runs->len - 1];
	double min_size = latest->precision > 0 ? latest->precision : DEFAULT_PRECISION;

	g_ptr_array_sort_with_data(history->lines, primary_first, (char *)latest->primary);
	for (unsigned i = 0; i < history->lines->len; i++) {
		HistoryLine *line = history->lines->pdata[i];

		if (!is_diagnostic(line->metric))
			find_changes(history, line, min_size);
	}
}

const HistoryResult *history_result(const History *history, const HistoryLine *line, size_t index)
{
	return &g_array_index(history->results, HistoryResult,
			      g_array_index(line->results, unsigned, index));
}

const char *history_label(const HistoryRun *run, const char *key)
{
	for (const char **label = run->labels; *label; label += 2)
		if (g_str_equal(label[0], key))
			return label[1];
	return NULL;
}

char *history_host_change(const History *history, const HistoryRun *from, const HistoryRun *to)
{
	unsigned ignored = history->hostnames_vary;

	if (g_strcmp0(skip_cells(from->host, ignored), skip_cells(to->host, ignored)) == 0)
		return NULL;

	g_auto(GStrv) old = g_strsplit(from->host, "\t", -1), new = g_strsplit(to->host, "\t", -1);
	GString *text = g_string_new(NULL);

	for (unsigned i = 0; digest_host_keys[i] && old[i] && new[i]; i++)
		if (!g_str_equal(old[i], new[i]) && i >= ignored)
			g_string_append_printf(text, "%s%s %s to %s", text->len ? ", " : "",
					       digest_host_keys[i], old[i], new[i]);
	return g_string_free(text, text->len == 0);
}
