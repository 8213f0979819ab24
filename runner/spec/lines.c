#include "runner/spec/lines.h"

#include <string.h>

#include "util/error.h"

/* Text that is pasted from a web page or a chat brings the last three. */
static const char *const blanks[] = { " ", "\t", "\xef\xbb\xbf", "\xc2\xa0", "\xe2\x80\x8b" };

static size_t blank_at(const char *text, size_t length, bool at_end)
{
	for (size_t i = 0; i < G_N_ELEMENTS(blanks); i++) {
		size_t size = strlen(blanks[i]);

		if (size <= length &&
		    memcmp(at_end ? text + length - size : text, blanks[i], size) == 0)
			return size;
	}
	return 0;
}

char *line_strip(char *text)
{
	size_t length = strlen(text), size;

	for (; (size = blank_at(text, length, false)); length -= size)
		text += size;
	while ((size = blank_at(text, length, true)))
		length -= size;
	text[length] = '\0';
	return text;
}

void spec_lines_init(SpecLines *lines, SpecLineTaker *take, void *data)
{
	*lines = (SpecLines){
		.take = take,
		.data = data,
		.reader = reader_new_fed(SPEC_LINE_BYTES_MAX),
		.joined = g_string_new(NULL),
	};
}

void spec_lines_clear(SpecLines *lines)
{
	reader_free(lines->reader);
	g_string_free(lines->joined, TRUE);
}

/* Two backslashes are text: a pattern may end with them. */
static bool continues(const char *line)
{
	size_t length = strlen(line), backslashes = 0;

	while (backslashes < length && line[length - 1 - backslashes] == '\\')
		backslashes++;
	return backslashes % 2;
}

static bool hand_over(SpecLines *lines, GError **error)
{
	unsigned number = lines->joined_number;
	bool taken = true;

	if (*line_strip(lines->joined->str))
		taken = lines->take(lines->data, line_strip(lines->joined->str), number, error);
	if (!taken)
		g_prefix_error(error, "line %u: ", number);
	g_string_truncate(lines->joined, 0);
	lines->joined_number = 0;
	return taken;
}

static bool take_line(SpecLines *lines, const Line *line, GError **error)
{
	GString *joined = lines->joined;

	/* A blank line ends a continued one. */
	if (line->number > lines->latest_number + 1 && !hand_over(lines, error))
		return false;
	lines->latest_number = line->number;
	if (line->too_long || joined->len + line->indent + line->length > SPEC_LINE_BYTES_MAX)
		return fail(error, EFBIG,
			    "line %u: longer than the limit of 64 KiB for a line; put the text in "
			    "a script",
			    lines->joined_number ? lines->joined_number : (unsigned)line->number);

	const char *text = line_strip(line->text);
	size_t indent = line->indent + (text - line->text);
	bool whole = !continues(text);

	/* Within a continued command, a leading ";" is the shell's. */
	if (*text == '#' || (*text == ';' && !lines->joined_number))
		return true;
	if (!lines->joined_number) {
		lines->joined_number = line->number;
		lines->joined_indent = indent;
	} else if (indent > lines->joined_indent && joined->len &&
		   joined->str[joined->len - 1] != ' ') {
		g_string_append_c(joined, ' ');
	}
	g_string_append_len(joined, text, (gssize)(strlen(text) - !whole));
	return !whole || hand_over(lines, error);
}

static bool take_lines(SpecLines *lines, GError **error)
{
	for (Line line; reader_next_line(lines->reader, &line);)
		if (!take_line(lines, &line, error))
			return false;
	return true;
}

bool spec_lines_feed(SpecLines *lines, const char *bytes, size_t size, GError **error)
{
	size_t plain = strnlen(bytes, size), held;

	reader_feed(lines->reader, bytes, plain);
	reader_peek(lines->reader, &held);
	/* Without a byte order mark, UTF-16 has a NUL among its first two bytes. */
	if (reader_is_utf16(lines->reader) ||
	    (plain < size && reader_offset(lines->reader) + held < 2))
		return fail(error, EINVAL, "line 1: this spec is UTF-16; save it as UTF-8");
	if (!take_lines(lines, error))
		return false;
	return plain == size ||
	       fail(error, EINVAL,
		    "line %u: a NUL byte; a spec is UTF-8 text, not UTF-16 or binary",
		    (unsigned)reader_lines(lines->reader) + 1);
}

bool spec_lines_finish(SpecLines *lines, GError **error)
{
	reader_finish(lines->reader);
	return take_lines(lines, error) && hand_over(lines, error);
}
