#include "results/tables/reader.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/error.h"
#include "util/io.h"
#include "util/text.h"

/* A command as long as a whole spec still fits, with every byte escaped. */
#define LINE_BYTES_MAX (8 << 20)
#define CHUNK_BYTES 16384

struct table_reader {
	int fd;
	off_t size, first_row;
	const Table *table;
	/* The header's number of cells, and for each column its cell's index or -1. */
	unsigned width;
	GArray *places;
	/* The file's bytes from @window_start on; the first @used of them are behind us. */
	GString *window;
	off_t window_start;
	size_t used;
	/* Of the current row; 0 once a seek has lost count. */
	uint64_t line;
	GString *row;
	/* Of char *, into @row. */
	GPtrArray *cells;
	unsigned iteration;
	GError *fault;
};

bool table_reader_fail(TableReader *reader, const char *format, ...)
{
	va_list args;

	if (reader->fault)
		return false;
	va_start(args, format);
	g_autofree char *what = g_strdup_vprintf(format, args);
	va_end(args);
	if (reader->line == 0)
		return fail(&reader->fault, EINVAL, "%s: %s", reader->table->path, what);
	return fail(&reader->fault, EINVAL, "%s, line %" G_GUINT64_FORMAT ": %s",
		    reader->table->path, reader->line, what);
}

bool table_reader_check(const TableReader *reader, GError **error)
{
	if (reader->fault)
		g_propagate_error(error, g_error_copy(reader->fault));
	return !reader->fault;
}

static bool extend_window(TableReader *reader)
{
	GString *window = reader->window;

	g_string_erase(window, 0, (gssize)reader->used);
	reader->window_start += (off_t)reader->used;
	reader->used = 0;

	size_t held = window->len;
	off_t from = reader->window_start + (off_t)held;
	size_t wanted = (size_t)CLAMP(reader->size - from, 0, (off_t)MAX(held, CHUNK_BYTES));

	if (held > LINE_BYTES_MAX)
		return table_reader_fail(reader, "the next line is longer than %d bytes",
					 LINE_BYTES_MAX);
	if (wanted == 0)
		return false;
	g_string_set_size(window, held + wanted);

	ssize_t got = TEMP_FAILURE_RETRY(pread(reader->fd, window->str + held, wanted, from));
	if (got < 0)
		fail_errno(&reader->fault, "cannot read %s", reader->table->path);
	g_string_truncate(window, held + (size_t)MAX(got, 0));
	return got > 0;
}

/* The next whole line, which stays unread. @length counts its newline. NULL if there is none. */
static const char *peek_line(TableReader *reader, size_t *length)
{
	while (!reader->fault) {
		const char *start = reader->window->str + reader->used;
		const char *end = memchr(start, '\n', reader->window->len - reader->used);

		if (end) {
			*length = (size_t)(end - start) + 1;
			return start;
		}
		if (!extend_window(reader))
			break;
	}
	return NULL;
}

static bool read_line(TableReader *reader)
{
	size_t length;
	const char *line = peek_line(reader, &length);

	if (!line)
		return false;
	reader->used += length;
	reader->line += reader->line > 0;
	length -= length > 1 && line[length - 2] == '\r' ? 2 : 1;
	g_string_append_len(g_string_truncate(reader->row, 0), line, (gssize)length);
	return true;
}

static void split_row(TableReader *reader)
{
	g_ptr_array_set_size(reader->cells, 0);
	for (char *rest = reader->row->str; rest;)
		g_ptr_array_add(reader->cells, text_unescape(strsep(&rest, "\t")));
}

static void read_header(TableReader *reader)
{
	const Table *table = reader->table;
	bool fits = read_line(reader);

	split_row(reader);
	fits &= !table->by_iteration || g_str_equal(reader->cells->pdata[0], "iteration");
	for (unsigned i = 0; table->columns[i].name; i++) {
		unsigned found;
		int place = g_ptr_array_find_with_equal_func(reader->cells, table->columns[i].name,
							     g_str_equal, &found)
				    ? (int)found
				    : -1;

		fits &= place >= 0 || i >= table->required;
		g_array_append_val(reader->places, place);
	}
	if (!fits)
		table_reader_fail(reader, "the header is not that of this table");
	reader->width = reader->cells->len;
	reader->first_row = table_reader_offset(reader);
	reader->line = 1;
}

TableReader *table_reader_open(int dir_fd, const Table *table)
{
	TableReader *reader = g_new0(TableReader, 1);
	struct stat status;

	reader->table = table;
	reader->places = g_array_new(FALSE, FALSE, sizeof(int));
	reader->cells = g_ptr_array_new();
	reader->window = g_string_new(NULL);
	reader->row = g_string_new(NULL);
	reader->fd =
		openat(dir_fd, reader->table->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (reader->fd < 0 && errno == ENOENT && !table->required)
		return reader;
	if (reader->fd < 0 || fstat(reader->fd, &status) < 0) {
		fail_errno(&reader->fault, "cannot read %s", reader->table->path);
	} else if (!S_ISREG(status.st_mode)) {
		table_reader_fail(reader, "it is not a plain file");
	} else {
		reader->size = status.st_size;
		read_header(reader);
	}
	return reader;
}

void table_reader_free(TableReader *reader)
{
	if (!reader)
		return;
	close_if_open(&reader->fd);
	g_string_free(reader->window, TRUE);
	g_string_free(reader->row, TRUE);
	g_array_unref(reader->places);
	g_ptr_array_unref(reader->cells);
	g_clear_error(&reader->fault);
	g_free(reader);
}

static bool parse_cell(TableReader *reader, const Column *column, int place, void *row)
{
	const char *cell = place < 0 ? "NA" : reader->cells->pdata[place];
	const char *expected = column_parse(column, cell, row);

	return !expected || table_reader_fail(reader, "\"%.40s\" is not %s", cell, expected);
}

bool table_reader_next(TableReader *reader, void *row)
{
	static const Column iteration = { "iteration", COLUMN_ORDINAL, 0 };

	if (!read_line(reader))
		return false;
	if (strlen(reader->row->str) != reader->row->len)
		return table_reader_fail(reader, "it holds a NUL byte");
	split_row(reader);
	if (reader->cells->len != reader->width)
		return table_reader_fail(reader, "it has %u cells, not %u", reader->cells->len,
					 reader->width);
	if (reader->table->by_iteration && !parse_cell(reader, &iteration, 0, &reader->iteration))
		return false;
	for (unsigned i = 0; i < reader->places->len; i++)
		if (!parse_cell(reader, &reader->table->columns[i],
				g_array_index(reader->places, int, i), row))
			return false;
	return true;
}

unsigned table_reader_iteration(const TableReader *reader)
{
	return reader->iteration;
}

/* Of the next row: 0 if it starts with no number, and the highest possible if there is none. */
static uint64_t peek_iteration(TableReader *reader)
{
	size_t length;
	const char *line = peek_line(reader, &length);

	if (!line)
		return UINT64_MAX;
	return g_ascii_isdigit(*line) ? g_ascii_strtoull(line, NULL, 10) : 0;
}

bool table_reader_next_of(TableReader *reader, unsigned number, void *row)
{
	if (peek_iteration(reader) > number || !table_reader_next(reader, row))
		return false;
	return reader->iteration == number ||
	       table_reader_fail(reader, "the iterations are out of order");
}

/* To the first row that starts at or after @offset, which is past the header. */
static void move_to(TableReader *reader, off_t offset)
{
	g_string_truncate(reader->window, 0);
	reader->window_start = offset - 1;
	reader->used = 0;
	read_line(reader);
}

void table_reader_seek(TableReader *reader, unsigned number)
{
	off_t low = reader->first_row, high = reader->size;

	if (reader->size == 0)
		return;
	reader->line = 0;
	while (high - low > CHUNK_BYTES && !reader->fault) {
		off_t middle = low + (high - low) / 2;

		move_to(reader, middle);
		if (peek_iteration(reader) < number)
			low = middle;
		else
			high = middle;
	}
	move_to(reader, low);
	while (peek_iteration(reader) < number)
		read_line(reader);
}

off_t table_reader_offset(const TableReader *reader)
{
	return reader->window_start + (off_t)reader->used;
}

off_t table_reader_size(const TableReader *reader)
{
	return reader->size;
}
