#include "results/spikes/thresholds.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"
#include "util/quantity.h"
#include "util/reader.h"
#include "util/units.h"

#define FILE_SIZE_MAX (4 << 20)
#define UNITS_PER_SECOND_MAX UINT64_C(1000000000000)

/* The number that ends at @end, whose whole part may have thousands separators. */
static bool parse_number(const char *text, const char *end, double *value)
{
	const char *point = memchr(text, '.', end - text);
	uint64_t whole = 0;

	if (!point || memchr(point + 1, '.', end - point - 1))
		point = end;
	if ((point > text || point == end) && !quantity_parse_whole(text, point, &whole))
		return false;
	if (point < end && (point + 1 == end || point + 1 + strspn(point + 1, "0123456789") != end))
		return false;

	g_autofree char *plain =
		g_strdup_printf("%" PRIu64 "%.*s", whole, (int)(end - point), point);
	*value = g_ascii_strtod(plain, NULL);
	return true;
}

/* A bare number counts @bare_ns each. */
static bool parse_value(const char *text, double bare_ns, Threshold *threshold, GError **error)
{
	const char *end = text + strlen(text);
	uint64_t unit_ns = 0;
	double number;

	while (end > text && !g_ascii_isdigit(end[-1]))
		end--;

	const char *unit = end + strspn(end, " \t");
	g_autofree char *one = g_strconcat("1", unit, NULL);
	bool stdev = g_ascii_strcasecmp(unit, "stdev") == 0;

	if (!parse_number(text, end, &number) ||
	    (!stdev && (*unit == '.' || !units_parse_duration(one, &unit_ns, NULL))))
		return fail(error, EINVAL,
			    "\"%.60s\" is not a threshold; write a number and s, ms, us, ns or "
			    "stdev, like 1.5 ms or 3 stdev",
			    text);

	/* Rounded, so that a call of exactly 1.1 us reaches a threshold of 1.1 us. */
	if (!stdev)
		number = round(number * (*unit ? (double)unit_ns : bare_ns) * 1000) / 1000;
	if (threshold)
		*threshold = (Threshold){ .value = number, .stdev = stdev };
	return true;
}

bool threshold_parse(const char *text, Threshold *threshold, GError **error)
{
	return parse_value(text, NS_PER_S, threshold, error);
}

Thresholds *thresholds_new(void)
{
	Thresholds *thresholds = g_new(Thresholds, 1);

	thresholds->units_per_second = NS_PER_S;
	thresholds->by_function = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	return thresholds;
}

void thresholds_free(Thresholds *thresholds)
{
	if (thresholds)
		g_hash_table_unref(thresholds->by_function);
	g_free(thresholds);
}

/* Takes @function. False if it replaced a threshold. */
static bool store(Thresholds *thresholds, char *function, Threshold threshold)
{
	return g_hash_table_insert(thresholds->by_function, function,
				   g_memdup2(&threshold, sizeof(threshold)));
}

static const char *word_before(const char *start, const char *at)
{
	while (at > start && g_ascii_isspace(at[-1]))
		at--;
	while (at > start && !g_ascii_isspace(at[-1]))
		at--;
	return at;
}

/* A name may hold spaces, so the line is read from the right. */
static bool parse_entry(Thresholds *thresholds, const Line *line, GError **error)
{
	const char *value = word_before(line->text, line->text + line->length);
	Threshold threshold;

	if (strchr(line->text, '#') &&
	    g_regex_match_simple("\\s[0-9][0-9.,]*\\s*([mun]?s|stdev)\\s+#", line->text,
				 G_REGEX_RAW, 0))
		return fail(error, EINVAL,
			    "\"%.60s\" ends in a comment; give that a line of its own", line->text);
	if (!strpbrk(value, "0123456789"))
		value = word_before(line->text, value);
	if (value == line->text)
		return fail(error, EINVAL,
			    "\"%.60s\" is not a function and its threshold; write it like "
			    "\"__curfile_insert 200 us\"",
			    line->text);
	if (!parse_value(value, 1e9 / (double)thresholds->units_per_second, &threshold, error))
		return false;

	g_autofree char *function = g_strchomp(g_strndup(line->text, value - line->text));
	if (value[0] == '0' && g_ascii_isdigit(value[1]))
		return fail(error, EINVAL,
			    "\"%.60s\" is ambiguous; write the number without spaces", line->text);
	return store(thresholds, g_strdup(function), threshold) ||
	       fail(error, EINVAL, "\"%.60s\" already has a threshold; keep one of them", function);
}

static bool parse_line(Thresholds *thresholds, const Line *line, bool first, GError **error)
{
	uint64_t units;

	if (line->too_long)
		return fail(error, EINVAL, "it is longer than the limit of %d bytes",
			    READER_LINE_MAX);
	if (strlen(line->text) < line->length)
		return fail(error, EINVAL, "it holds a NUL byte; a threshold file is plain text");

	bool number = quantity_parse_whole(line->text, line->text + line->length, &units);
	if (!first || !(number || (g_ascii_isdigit(*line->text) && !strpbrk(line->text, " \t"))))
		return parse_entry(thresholds, line, error);
	if (!number || units == 0 || units > UNITS_PER_SECOND_MAX)
		return fail(error, EINVAL,
			    "\"%.60s\" is not the trace's time units per second; write a whole "
			    "number up to 10^12, like 1000000000 for nanoseconds",
			    line->text);
	thresholds->units_per_second = units;
	return true;
}

bool thresholds_parse(Thresholds *thresholds, const char *text, size_t size, GError **error)
{
	g_autoptr(Reader) reader = reader_new_for_data(text, size);
	bool first = true;
	Line line;

	if (!reader_check_plain(reader, error))
		return false;
	while (reader_next_line(reader, &line)) {
		if (*line.text == '#')
			continue;
		if (!parse_line(thresholds, &line, first, error)) {
			g_prefix_error(error, "line %" PRIu64 ": ", line.number);
			return false;
		}
		first = false;
	}
	return true;
}

bool thresholds_load(Thresholds *thresholds, const char *path, GError **error)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

	/* Opening waits for no writer, but reading does, so that <(command) works. */
	if (fd < 0 || fcntl(fd, F_SETFL, 0) < 0)
		return fail_errno(error, "cannot read the threshold file %s", path);

	g_autoptr(GString) text = io_read_fd(fd, path, FILE_SIZE_MAX, error);
	if (!text)
		return false;
	if (thresholds_parse(thresholds, text->str, text->len, error))
		return true;
	g_prefix_error(error, "%s: ", path);
	return false;
}

bool thresholds_assign(Thresholds *thresholds, const char *assignment, GError **error)
{
	const char *equals = strrchr(assignment, '=');
	Threshold threshold;

	if (!equals || equals == assignment)
		return fail(error, EINVAL,
			    "\"%.60s\" names no function; write it like __curfile_insert=200us",
			    assignment);

	g_autofree char *value = g_strstrip(g_strdup(equals + 1));
	if (!threshold_parse(value, &threshold, error))
		return false;
	store(thresholds, g_strstrip(g_strndup(assignment, equals - assignment)), threshold);
	return true;
}

const Threshold *thresholds_find(const Thresholds *thresholds, const char *function)
{
	const Threshold *own = g_hash_table_lookup(thresholds->by_function, function);

	return own ? own : g_hash_table_lookup(thresholds->by_function, "*");
}
