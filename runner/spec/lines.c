#include "runner/spec/lines.h"

#include <string.h>

#include "runner/spec/parser.h"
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

void line_reader_init(LineReader *reader, LineTaker *take, void *data)
{
	*reader = (LineReader){
		.take = take,
		.data = data,
		.partial = g_string_new(NULL),
		.joined = g_string_new(NULL),
		.number = 1,
	};
}

void line_reader_clear(LineReader *reader)
{
	g_string_free(reader->partial, TRUE);
	g_string_free(reader->joined, TRUE);
}

/* Two backslashes are text: a pattern may end with them. */
static bool continues(const char *line)
{
	size_t length = strlen(line), backslashes = 0;

	while (backslashes < length && line[length - 1 - backslashes] == '\\')
		backslashes++;
	return backslashes % 2;
}

static bool hand_over(LineReader *reader, GError **error)
{
	unsigned number = reader->joined_number;
	bool taken = true;

	if (*line_strip(reader->joined->str))
		taken = reader->take(reader->data, line_strip(reader->joined->str), number, error);
	if (!taken)
		g_prefix_error(error, "line %u: ", number);
	g_string_truncate(reader->joined, 0);
	reader->joined_number = 0;
	return taken;
}

static bool end_line(LineReader *reader, GError **error)
{
	GString *joined = reader->joined;
	const char *line = line_strip(reader->partial->str);
	size_t indent = line - reader->partial->str;
	/* Within a continued command, a leading ";" is the shell's. */
	bool comment = *line == '#' || (*line == ';' && !reader->joined_number);
	bool whole = !comment && !continues(line);

	if (!comment) {
		if (!reader->joined_number) {
			reader->joined_number = reader->number;
			reader->joined_indent = indent;
		} else if (indent > reader->joined_indent && joined->len &&
			   joined->str[joined->len - 1] != ' ') {
			g_string_append_c(joined, ' ');
		}
		g_string_append_len(joined, line, (gssize)(strlen(line) - !whole));
	}
	g_string_truncate(reader->partial, 0);
	reader->number++;
	return !whole || hand_over(reader, error);
}

static bool check_byte(const LineReader *reader, char byte, GError **error)
{
	const GString *partial = reader->partial;
	bool first = reader->number == 1 && partial->len <= 1;
	bool wide_mark = first && partial->len == 1 &&
			 ((partial->str[0] == '\xff' && byte == '\xfe') ||
			  (partial->str[0] == '\xfe' && byte == '\xff'));

	if (wide_mark || (first && byte == '\0'))
		return fail(error, EINVAL, "line 1: this spec is UTF-16; save it as UTF-8");
	if (byte == '\0')
		return fail(error, EINVAL,
			    "line %u: a NUL byte; a spec is UTF-8 text, not UTF-16 or binary",
			    reader->number);
	if (partial->len + reader->joined->len >= SPEC_LINE_BYTES_MAX)
		return fail(error, EFBIG,
			    "line %u: longer than the limit of 64 KiB for a line; put the text in "
			    "a script",
			    reader->joined_number ? reader->joined_number : reader->number);
	return true;
}

bool line_reader_feed(LineReader *reader, const char *bytes, size_t size, GError **error)
{
	for (size_t i = 0; i < size; i++) {
		bool ends_crlf = bytes[i] == '\n' && reader->after_return;

		reader->after_return = bytes[i] == '\r';
		if (ends_crlf)
			continue;
		if (bytes[i] == '\n' || bytes[i] == '\r') {
			if (!end_line(reader, error))
				return false;
		} else if (check_byte(reader, bytes[i], error)) {
			g_string_append_c(reader->partial, bytes[i]);
		} else {
			return false;
		}
	}
	return true;
}

bool line_reader_finish(LineReader *reader, GError **error)
{
	return end_line(reader, error) && hand_over(reader, error);
}
