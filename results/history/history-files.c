#include "results/history/history-files.h"

#include <string.h>

#include "results/history/history-page.h"
#include "results/render/numbers.h"

static int labels_then_commit(const void *a, const void *b)
{
	const char *x = *(const char *const *)a, *y = *(const char *const *)b;
	int order = g_str_equal(x, "commit") - g_str_equal(y, "commit");

	return order ? order : strcmp(x, y);
}

/* Each key that any run has. They are borrowed. */
static GPtrArray *label_keys(const History *history)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *keys = g_ptr_array_new();

	for (unsigned i = 0; i < history->runs->len; i++) {
		const HistoryRun *run = history->runs->pdata[i];

		for (const char **label = run->labels; *label; label += 2)
			if (g_hash_table_add(seen, (char *)*label))
				g_ptr_array_add(keys, (char *)*label);
	}
	g_ptr_array_sort(keys, labels_then_commit);
	return keys;
}

static void append_cell(GString *out, const char *cell)
{
	g_string_append(g_string_append_c(out, '\t'), cell ? cell : "NA");
}

static void render_table(const History *history, GString *out)
{
	g_autoptr(GPtrArray) keys = label_keys(history);

	g_string_append(out, "run\tended\tvariant\tmetric\tmean\tlow\thigh");
	for (unsigned i = 0; i < keys->len; i++)
		append_cell(out, keys->pdata[i]);
	g_string_append_c(out, '\n');
	for (unsigned i = 0; i < history->results->len; i++) {
		const HistoryResult *result = &g_array_index(history->results, HistoryResult, i);

		g_string_append(out, result->run->name);
		append_cell(out, result->run->ended);
		append_cell(out, result->line->variant);
		append_cell(out, result->line->metric);
		append_cell(out, result->numbers);
		for (unsigned j = 0; j < keys->len; j++)
			append_cell(out, history_label(result->run, keys->pdata[j]));
		g_string_append_c(out, '\n');
	}
}

typedef struct {
	const HistoryResult *result;
	const ChangePoint *point;
} ChangeRow;

static int by_position(const void *a, const void *b)
{
	unsigned x = ((const ChangeRow *)a)->result->run->position;
	unsigned y = ((const ChangeRow *)b)->result->run->position;

	return (x > y) - (x < y);
}

static void render_changes(const History *history, GString *out)
{
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(ChangeRow));

	for (unsigned i = 0; i < history->lines->len; i++) {
		const HistoryLine *line = history->lines->pdata[i];

		for (unsigned j = 0; j < line->changes->len; j++) {
			const ChangePoint *point = &g_array_index(line->changes, ChangePoint, j);
			ChangeRow row = { history_result(history, line, point->index), point };

			g_array_append_val(rows, row);
		}
	}
	g_array_sort(rows, by_position);
	g_string_append(out, "run\tvariant\tmetric\tratio\tlow\thigh\n");
	for (unsigned i = 0; i < rows->len; i++) {
		const ChangeRow *row = &g_array_index(rows, ChangeRow, i);

		g_string_append(out, row->result->run->name);
		append_cell(out, row->result->line->variant);
		append_cell(out, row->result->line->metric);
		numbers_append_real(g_string_append_c(out, '\t'), row->point->ratio);
		numbers_append_real(g_string_append_c(out, '\t'), row->point->low);
		numbers_append_real(g_string_append_c(out, '\t'), row->point->high);
		g_string_append_c(out, '\n');
	}
}

const HistoryFile history_files[] = {
	{ "history.tsv", render_table },
	{ "changes", render_changes },
	{ "history.html", history_page_render },
	{ NULL, NULL },
};

const HistoryFile *history_file_find(const char *name)
{
	for (const HistoryFile *file = history_files; file->name; file++)
		if (g_str_equal(file->name, name))
			return file;
	return NULL;
}
