#include "util/reader.h"

#include <string.h>
#include <unistd.h>

#include "util/error.h"

/* Small enough to stay in a core's own cache. */
#define BUFFER_SIZE (256 << 10)

struct reader {
	int fd;
	ReaderProgress *progress;
	/* Has a spare byte, for the NUL after a last line. What is not yet taken lies within. */
	char *buffer, *next, *end;
	uint64_t buffer_offset, lines;
	bool ended;
	int errnum;
};

static Reader *allocate(size_t size)
{
	Reader *reader = g_new0(Reader, 1);

	reader->buffer = reader->next = reader->end = g_malloc(size + 1);
	return reader;
}

Reader *reader_new(int fd, ReaderProgress *progress)
{
	Reader *reader = allocate(BUFFER_SIZE);

	reader->fd = fd;
	reader->progress = progress;
	return reader;
}

Reader *reader_new_for_data(const void *data, size_t size)
{
	Reader *reader = allocate(size);

	reader->end = mempcpy(reader->buffer, data, size);
	reader->ended = true;
	return reader;
}

void reader_free(Reader *reader)
{
	if (reader)
		g_free(reader->buffer);
	g_free(reader);
}

static size_t available(const Reader *reader)
{
	return reader->end - reader->next;
}

uint64_t reader_offset(const Reader *reader)
{
	return reader->buffer_offset + (reader->next - reader->buffer);
}

static void fill(Reader *reader)
{
	size_t kept = available(reader);

	if (reader->ended)
		return;
	reader->buffer_offset = reader_offset(reader);
	reader->next = memmove(reader->buffer, reader->next, kept);
	reader->end = reader->next + kept;

	while (!reader->ended && available(reader) < BUFFER_SIZE) {
		ssize_t size = read(reader->fd, reader->end, BUFFER_SIZE - available(reader));

		if (size < 0 && errno == EINTR)
			continue;
		reader->errnum = size < 0 ? errno : 0;
		reader->ended = size <= 0;
		reader->end += MAX(size, 0);
	}
	if (!reader->progress)
		return;
	reader->progress->bytes += available(reader) - kept;
	if (reader->progress->stop) {
		reader->errnum = ECANCELED;
		reader->ended = true;
	}
}

/* Where the line ends: at a newline, or at the end of the input. Sheds one that is too long. */
static char *find_line_end(Reader *reader, bool *too_long)
{
	char *newline;

	*too_long = false;
	while (!(newline = memchr(reader->next, '\n', available(reader))) && !reader->ended) {
		if (available(reader) > READER_LINE_MAX) {
			*too_long = true;
			reader->next = reader->end;
		}
		fill(reader);
	}
	if (!newline)
		newline = reader->end;
	*too_long |= newline - reader->next > READER_LINE_MAX;
	return newline;
}

bool reader_next_line(Reader *reader, Line *line)
{
	do {
		char *end = find_line_end(reader, &line->too_long);
		char *start = line->too_long ? end : reader->next;

		line->unfinished = end == reader->end;
		line->number = ++reader->lines;
		reader->next = line->unfinished ? end : end + 1;

		if (line->number == 1 && end - start >= 3 && memcmp(start, "\xef\xbb\xbf", 3) == 0)
			start += 3;
		while (start < end && g_ascii_isspace(*start))
			start++;
		while (start < end && g_ascii_isspace(end[-1]))
			end--;
		*end = '\0';
		line->text = start;
		line->length = end - start;
		if (line->length > 0 || line->too_long)
			return true;
	} while (!line->unfinished);
	return false;
}

const char *reader_take(Reader *reader, size_t size)
{
	if (available(reader) < size)
		fill(reader);
	if (available(reader) < size)
		return NULL;
	reader->next += size;
	return reader->next - size;
}

const char *reader_peek(Reader *reader, size_t *size)
{
	fill(reader);
	*size = available(reader);
	return reader->next;
}

const char *reader_buffered(const Reader *reader, size_t *size)
{
	*size = available(reader);
	return reader->next;
}

void reader_skip(Reader *reader, size_t bytes, uint64_t lines)
{
	reader->next += bytes;
	reader->lines += lines;
}

uint64_t reader_lines(const Reader *reader)
{
	return reader->lines;
}

bool reader_check_plain(Reader *reader, GError **error)
{
	static const struct {
		const char *magic, *form, *command;
	} forms[] = {
		{ "\x1f\x8b", "compressed", "gunzip" },
		{ "\x28\xb5\x2f\xfd", "compressed", "unzstd" },
		{ "\xfd\x37zXZ", "compressed", "unxz" },
		{ "\xff\xfe", "UTF-16", "iconv -f UTF-16 -t UTF-8" },
		{ "\xfe\xff", "UTF-16", "iconv -f UTF-16 -t UTF-8" },
	};
	size_t size;
	const char *data = reader_peek(reader, &size);

	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		size_t length = strlen(forms[i].magic);

		if (size >= length && memcmp(data, forms[i].magic, length) == 0)
			return fail(error, EINVAL, "it is %s; pass it through %s first",
				    forms[i].form, forms[i].command);
	}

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
