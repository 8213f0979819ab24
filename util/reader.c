#include "util/reader.h"

#include <string.h>
#include <unistd.h>

#include "util/error.h"

#define READ_BYTES (256 << 10)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct reader {
	/* -1 unless it reads for itself. */
	int fd;
	ReaderProgress *progress;
	GString *buffer;
	/* Offsets into @buffer: of what is not yet taken, and of where its newline may be. */
	size_t taken, searched;
	/* The bytes that came before @buffer. */
	uint64_t buffer_offset;
	uint64_t lines;
	size_t line_max;
	/* Within a line that has been reported as too long. */
	bool skipping;
	bool after_return, ended;
	int errnum;
};

Reader *reader_new(int fd, ReaderProgress *progress)
{
	Reader *reader = g_new(Reader, 1);

	*reader = (Reader){
		.fd = fd,
		.progress = progress,
		.buffer = g_string_new(NULL),
		.line_max = READER_LINE_MAX,
	};
	return reader;
}

Reader *reader_new_for_data(const void *data, size_t size)
{
	Reader *reader = reader_new(-1, NULL);

	g_string_append_len(reader->buffer, data, (gssize)size);
	reader_finish(reader);
	return reader;
}

Reader *reader_new_fed(size_t line_max)
{
	Reader *reader = reader_new(-1, NULL);

	reader_set_line_max(reader, line_max);
	return reader;
}

void reader_free(Reader *reader)
{
	if (reader)
		g_string_free(reader->buffer, TRUE);
	g_free(reader);
}

void reader_set_line_max(Reader *reader, size_t bytes)
{
	reader->line_max = bytes;
}

static size_t available(const Reader *reader)
{
	return reader->buffer->len - reader->taken;
}

static char *take(Reader *reader, size_t size)
{
	reader->taken += size;
	reader->searched = reader->taken;
	return reader->buffer->str + reader->taken - size;
}

static void drop_taken(Reader *reader)
{
	g_string_erase(reader->buffer, 0, (gssize)reader->taken);
	reader->buffer_offset += reader->taken;
	reader->searched -= reader->taken;
	reader->taken = 0;
}

void reader_feed(Reader *reader, const char *bytes, size_t size)
{
	drop_taken(reader);
	for (const char *end = bytes + size; bytes < end;) {
		bytes += reader->after_return && *bytes == '\n';

		const char *found = memchr(bytes, '\r', end - bytes);
		g_string_append_len(reader->buffer, bytes, (found ? found : end) - bytes);
		if (found)
			g_string_append_c(reader->buffer, '\n');
		reader->after_return = found != NULL;
		bytes = found ? found + 1 : end;
	}
}

void reader_finish(Reader *reader)
{
	reader->ended = true;
}

/* False if there is nothing to read from. */
static bool read_more(Reader *reader)
{
	if (reader->ended || reader->fd < 0)
		return false;
	drop_taken(reader);

	size_t kept = reader->buffer->len;
	char *room = g_string_set_size(reader->buffer, kept + READ_BYTES)->str + kept;
	ssize_t size = TEMP_FAILURE_RETRY(read(reader->fd, room, READ_BYTES));

	reader->errnum = size < 0 ? errno : 0;
	g_string_truncate(reader->buffer, kept + MAX(size, 0));
	if (reader->progress) {
		reader->progress->bytes += available(reader) - kept;
		if (reader->progress->stop)
			reader->errnum = ECANCELED;
	}
	reader->ended = size == 0 || reader->errnum;
	return true;
}

/* Takes a line as it stands, with its newline. */
static bool cut_line(Reader *reader, Line *line)
{
	for (;;) {
		GString *buffer = reader->buffer;
		const char *newline = memchr(buffer->str + reader->searched, '\n',
					     buffer->len - reader->searched);
		size_t length = newline ? newline - buffer->str - reader->taken : available(reader);
		size_t size = length + (newline != NULL);

		reader->searched = buffer->len;
		if (reader->skipping) {
			take(reader, size);
			reader->skipping = !newline;
		} else if (newline || length > reader->line_max || (reader->ended && length > 0)) {
			*line = (Line){
				.text = take(reader, size),
				.length = length > reader->line_max ? 0 : size,
				.too_long = length > reader->line_max,
				.unfinished = !newline && reader->ended,
			};
			reader->skipping = !newline && !reader->ended;
			return true;
		}
		if (!newline && !read_more(reader))
			return false;
	}
}

bool reader_next_line(Reader *reader, Line *line)
{
	while (cut_line(reader, line)) {
		char *start = line->text, *end = start + line->length;

		/* Not only on the first line: files are joined with cat. */
		if (line->length >= 3 && memcmp(start, BYTE_ORDER_MARK, 3) == 0)
			start += 3;
		for (; start < end && g_ascii_isspace(*start); start++)
			line->indent++;
		while (start < end && g_ascii_isspace(end[-1]))
			end--;
		line->number = ++reader->lines;
		if (start == end && !line->too_long)
			continue;
		*end = '\0';
		line->text = start;
		line->length = end - start;
		return true;
	}
	return false;
}

bool reader_next_lines(Reader *reader, Line *lines)
{
	if (!cut_line(reader, lines))
		return false;

	const char *rest = reader->buffer->str + reader->taken;
	const char *newline = memrchr(rest, '\n', MIN(available(reader), reader->line_max));
	if (newline && !lines->too_long) {
		take(reader, newline + 1 - rest);
		lines->length += newline + 1 - rest;
	}
	return true;
}

const char *reader_take(Reader *reader, size_t size)
{
	while (available(reader) < size)
		if (!read_more(reader))
			return NULL;
	return take(reader, size);
}

const char *reader_peek(Reader *reader, size_t *size)
{
	while (available(reader) < READ_BYTES && read_more(reader))
		;
	*size = available(reader);
	return reader->buffer->str + reader->taken;
}

uint64_t reader_lines(const Reader *reader)
{
	return reader->lines;
}

uint64_t reader_offset(const Reader *reader)
{
	return reader->buffer_offset + reader->taken;
}

bool reader_is_utf16(Reader *reader)
{
	size_t size;
	const char *data = reader_peek(reader, &size);

	return reader_offset(reader) == 0 && size >= 2 &&
	       (memcmp(data, "\xff\xfe", 2) == 0 || memcmp(data, "\xfe\xff", 2) == 0);
}

bool reader_check_plain(Reader *reader, GError **error)
{
	static const struct {
		const char *magic, *command;
	} forms[] = {
		{ "\x1f\x8b", "gunzip" },
		{ "\x28\xb5\x2f\xfd", "unzstd" },
		{ "\xfd\x37zXZ", "unxz" },
	};
	size_t size;
	const char *data = reader_peek(reader, &size);

	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		size_t length = strlen(forms[i].magic);

		if (size >= length && memcmp(data, forms[i].magic, length) == 0)
			return fail(error, EINVAL, "it is compressed; pass it through %s first",
				    forms[i].command);
	}
	if (reader_is_utf16(reader))
		return fail(error, EINVAL,
			    "it is UTF-16; pass it through iconv -f UTF-16 -t UTF-8 first");

	const char *first_return = memchr(data, '\r', size);
	if (first_return && first_return + 1 < data + size && !memchr(data, '\n', size) &&
	    !memchr(data, '\0', size))
		return fail(
			error, EINVAL,
			"its lines end in carriage returns; pass it through tr '\\r' '\\n' first");
	return reader_check_end(reader, error);
}

bool reader_check_end(const Reader *reader, GError **error)
{
	return !reader->errnum ||
	       fail(error, reader->errnum, "cannot read it: %s", g_strerror(reader->errnum));
}
