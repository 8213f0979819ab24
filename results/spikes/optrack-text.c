#include <inttypes.h>
#include <string.h>

#include "results/spikes/optrack.h"
#include "util/error.h"
#include "util/quantity.h"

#define RECORD_FORM "0 or 1, a function and a time"
/* A file with no record in this many lines is something else. */
#define PREAMBLE_LINES_MAX 100
#define SAMPLE_SIZE 16384
/* So many cannot pass INT64_MAX. */
#define SAFE_DIGITS 18

typedef struct {
	bool exits;
	char *name;
	size_t name_length;
	uint64_t time;
} TextRecord;

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

/* Where the last word starts; or with @spaced, the last number that is written like 1 234 567. */
static char *find_time(const Line *line, bool spaced)
{
	char *start = line->text + line->length;

	for (char *end = start;; end = --start) {
		while (start > line->text && !is_blank(start[-1]))
			start--;
		if (!spaced || end - start != 3 || start - line->text < 3 || start[-1] != ' ')
			return start;

		char *before = start - 1;
		while (before > line->text && g_ascii_isdigit(before[-1]))
			before--;
		if (before == line->text || !is_blank(before[-1]) || before == start - 1 ||
		    start - before > 4)
			return start;
	}
}

/*
 * Names may hold spaces too, so in "0 worker 7 100" the time is 100. Spaces are taken for thousands
 * separators only if no time at the file's start has four digits in a row, and one reads as
 * millions or ends in a group such as 042.
 */
static bool times_have_spaces(Reader *reader)
{
	size_t size;
	const char *data = reader_peek(reader, &size);
	g_autoptr(Reader) sample = reader_new_for_data(data, MIN(size, SAMPLE_SIZE));
	bool likely = false;
	Line line;

	while (reader_next_line(sample, &line)) {
		const char *end = line.text + line.length;
		const char *word = find_time(&line, false), *number = find_time(&line, true);

		if (word > line.text && end - word > 3 && g_ascii_isdigit(*word))
			return false;
		likely |= end - number >= 9 || (number < word && *word == '0');
	}
	return likely;
}

/* Where the time starts, or NULL. Plain digits, as nearly all are, are found and read in one pass.
 */
static char *parse_time(const Line *line, bool spaced, uint64_t *time)
{
	char *end = line->text + line->length, *start = end;
	uint64_t value = 0;

	/* A record has a blank, so this stays within the line. */
	for (uint64_t scale = 1; (unsigned)(start[-1] - '0') < 10; scale *= 10)
		value += scale * (*--start - '0');
	*time = value;
	if (!spaced && is_blank(start[-1]) && start < end && end - start <= SAFE_DIGITS)
		return start;
	start = find_time(line, spaced);
	return quantity_parse_whole(start, end, time) ? start : NULL;
}

static bool parse_record(const Line *line, bool spaced, TextRecord *record)
{
	char *text = line->text;

	if ((text[0] != '0' && text[0] != '1') || !is_blank(text[1]))
		return false;

	char *name = text + 2, *name_end = parse_time(line, spaced, &record->time);
	if (!name_end)
		return false;
	while (is_blank(*name))
		name++;
	while (name_end > name && is_blank(name_end[-1]))
		name_end--;
	if (name >= name_end || memchr(name, '\0', name_end - name))
		return false;

	*name_end = '\0';
	record->exits = text[0] == '1';
	record->name = name;
	record->name_length = name_end - name;
	return true;
}

static void report(Optrack *log, const Line *line)
{
	if (line->too_long)
		trace_fault(log->matcher, line->number,
			    "unreadable: the line is longer than the limit of %d bytes",
			    READER_LINE_MAX);
	else
		trace_fault(log->matcher, line->number, "%s: \"%.80s\" is not " RECORD_FORM,
			    line->unfinished ? "cut off" : "unreadable", line->text);
}

bool optrack_read_text(Optrack *log, GError **error)
{
	bool spaced = times_have_spaces(log->reader), is_trace = false;
	uint64_t bad_lines = 0, first_bad = 0;
	Line line;

	for (bool first = true; reader_next_line(log->reader, &line); first = false) {
		TextRecord record;
		uint64_t seconds;

		if (first && quantity_parse_whole(line.text, line.text + line.length, &seconds)) {
			log->unix_seconds = seconds;
		} else if (*line.text == '#' || reader_offset(log->reader) <= log->skip_bytes) {
			continue;
		} else if (parse_record(&line, spaced, &record)) {
			int function = trace_function(log->matcher, record.name, record.name_length,
						      error);

			if (function < 0 || !trace_record(log->matcher, record.exits, function,
							  record.time, line.number, error))
				return false;
			is_trace = true;
		} else {
			report(log, &line);
			/* A trace may have been cut off within its first record. */
			is_trace |= line.unfinished && !first && bad_lines == 0;
			first_bad = first_bad ? first_bad : line.number;
			if (!is_trace && ++bad_lines == PREAMBLE_LINES_MAX)
				break;
		}
	}
	if (!reader_check_end(log->reader, error))
		return false;

	return is_trace || bad_lines == 0 ||
	       fail(error, EINVAL,
		    "it is not a trace: it has no optrack header, and line %" PRIu64
		    " is not " RECORD_FORM,
		    first_bad);
}
