#include "results/tables/reader.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "results/model/iteration.h"
#include "util/error.h"
#include "util/io.h"
#include "util/text.h"

/* A command as long as a whole spec still fits, with every byte escaped. */
#define LINE_BYTES_MAX (8 << 20)
#define CHUNK_BYTES 16384

struct table_reader {
	const char *path;
	int fd;
	off_t size, first_row;
	unsigned columns;
	/* The file's bytes from @window_start on; the first @used of them are behind us. */
	GString *window;
	off_t window_start;
	size_t used;
	/* Of the current row; 0 once a seek has lost count. */
	uint64_t line;
	GString *row;
	char *cells;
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
	reader->cells = NULL;
	if (reader->line == 0)
		return fail(&reader->fault, EINVAL, "%s: %s", reader->path, what);
	return fail(&reader->fault, EINVAL, "%s, line %" G_GUINT64_FORMAT ": %s", reader->path,
		    reader->line, what);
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
		fail_errno(&reader->fault, "cannot read %s", reader->path);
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
	reader->cells = reader->row->str;
	return true;
}

static unsigned count_cells(const char *line)
{
	unsigned cells = 1;

	for (; *line; line++)
		cells += *line == '\t';
	return cells;
}

static void read_header(TableReader *reader, const char *expected)
{
	size_t length = strlen(expected) - 1;

	if (!read_line(reader) || strncmp(reader->row->str, expected, length) != 0 ||
	    (reader->row->str[length] && reader->row->str[length] != '\t')) {
		table_reader_fail(reader, "the header is not that of this table");
		return;
	}
	reader->columns = count_cells(reader->row->str);
	reader->first_row = table_reader_offset(reader);
	reader->line = 1;
}

TableReader *table_reader_open(int dir_fd, TableId table)
{
	TableReader *reader = g_new0(TableReader, 1);
	struct stat status;

	reader->path = table_path(table);
	reader->window = g_string_new(NULL);
	reader->row = g_string_new(NULL);
	reader->fd = openat(dir_fd, reader->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (reader->fd < 0 || fstat(reader->fd, &status) < 0) {
		fail_errno(&reader->fault, "cannot read %s", reader->path);
	} else if (!S_ISREG(status.st_mode)) {
		table_reader_fail(reader, "it is not a plain file");
	} else {
		reader->size = status.st_size;
		read_header(reader, table_header(table));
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
	g_clear_error(&reader->fault);
	g_free(reader);
}

bool table_reader_next(TableReader *reader)
{
	if (!read_line(reader))
		return false;
	if (strlen(reader->row->str) != reader->row->len)
		return table_reader_fail(reader, "it holds a NUL byte");

	unsigned cells = count_cells(reader->row->str);
	return cells == reader->columns ||
	       table_reader_fail(reader, "it has %u cells, not %u", cells, reader->columns);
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

bool table_reader_next_of(TableReader *reader, unsigned number)
{
	if (peek_iteration(reader) > number || !table_reader_next(reader))
		return false;
	return take_count(reader, UINT_MAX) == number ||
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

const char *take_text(TableReader *reader)
{
	char *cell = strsep(&reader->cells, "\t");

	return cell ? text_unescape(cell) : "";
}

uint64_t take_count(TableReader *reader, uint64_t max)
{
	const char *cell = take_text(reader);
	guint64 count = 0;

	if (strcmp(cell, "NA") == 0)
		return NOT_MEASURED;
	if (!g_ascii_string_to_unsigned(cell, 10, 0, max, &count, NULL))
		table_reader_fail(reader, "\"%.40s\" is not a whole number in its column's range",
				  cell);
	return count;
}

int take_index(TableReader *reader, int max)
{
	uint64_t count = take_count(reader, (uint64_t)max);

	return count == NOT_MEASURED ? -1 : (int)count;
}

double take_real(TableReader *reader)
{
	const char *cell = take_text(reader);
	char *end;

	if (strcmp(cell, "NA") == 0)
		return NAN;

	double value = g_ascii_strtod(cell, &end);
	if (end != cell && !*end && isfinite(value))
		return value;
	table_reader_fail(reader, "\"%.40s\" is not a number", cell);
	return 0;
}
