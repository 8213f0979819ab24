#include "runner/process/capture.h"

#include <string.h>

#include "util/error.h"
#include "util/quantity.h"

#define QUOTED_BYTES 100

/* A capture, and the line around it. */
typedef struct {
	const char *line, *start, *end, *line_end;
	/* The pattern matches nothing on that side of the capture. What it does match is meant. */
	bool open_before, open_after;
} NumberPlace;

static size_t count_digits(const char *at, const char *end)
{
	size_t count = 0;

	while (at + count < end && g_ascii_isdigit(at[count]))
		count++;
	return count;
}

static bool joins_digits(char c)
{
	return c == ',' || c == '.' || c == '\'' || c == '_';
}

/* The length of what only parts groups of three digits, or 0. A plain space parts columns too. */
static size_t group_mark_length(const char *at, const char *end)
{
	static const char *const marks[] = { "\u00a0", "\u2009", "\u202f", "\u2019" };

	for (size_t i = 0; at < end && (*at & 0x80) && i < G_N_ELEMENTS(marks); i++) {
		size_t length = strlen(marks[i]);

		if ((size_t)(end - at) >= length && memcmp(at, marks[i], length) == 0)
			return count_digits(at + length, end) == 3 ? length : 0;
	}
	return 0;
}

static bool number_goes_on(const NumberPlace *place)
{
	const char *next = place->end;
	size_t size = place->line_end - next;
	bool exponent = size > 0 && g_ascii_tolower(next[0]) == 'e';
	size_t digit = exponent && size > 1 && (next[1] == '+' || next[1] == '-') ? 2 : 1;

	return group_mark_length(next, place->line_end) ||
	       (size > digit && (exponent || joins_digits(next[0])) &&
		g_ascii_isdigit(next[digit]));
}

/* Whether the number, its sign or its decimal point comes before the capture. */
static bool number_has_begun(const NumberPlace *place)
{
	const char *start = place->start;
	size_t size = start - place->line;

	if (size == 0)
		return false;
	if (size > 2 && (start[-1] == '-' || start[-1] == '+') &&
	    g_ascii_tolower(start[-2]) == 'e' && g_ascii_isdigit(start[-3]))
		return true;
	if ((start[-1] == '-' || start[-1] == '.') && (size == 1 || strchr(" \t=:(", start[-2])))
		return true;
	for (size_t length = 2; length <= 3 && length < size; length++)
		if (group_mark_length(start - length, place->line_end) == length &&
		    g_ascii_isdigit(*(start - length - 1)))
			return true;
	return size > 1 && joins_digits(start[-1]) && g_ascii_isdigit(start[-2]);
}

/* The seconds in the unit of time at *@at, after at most one space, or 0. Moves past the unit. */
static double take_time_unit(const char **at, const char *end)
{
	char word[16] = "";
	double seconds = 1;

	*at += *at < end && **at == ' ';
	for (size_t i = 0; *at < end && g_ascii_isalpha(**at) && i < sizeof(word) - 1; i++)
		word[i] = *(*at)++;
	/* Only hours, minutes and seconds are of interest. */
	if (!*word || !strchr("hms", *word))
		return 0;
	return quantity_convert(&seconds, word) == DIMENSION_SECONDS ? seconds : 0;
}

/* If a smaller part of a duration follows the whole number that ends @at, where its digits start.
 */
static const char *find_next_part(const char *at, const char *end)
{
	if (at < end && *at == ':')
		return count_digits(at + 1, end) == 2 ? at + 1 : NULL;

	/* Looking up a unit is slow, and most lines have no further number. */
	const char *digit = at;

	while (digit < end && (*digit == ' ' || g_ascii_isalpha(*digit)))
		digit++;
	if (count_digits(digit, end) == 0)
		return NULL;

	double larger = take_time_unit(&at, end);
	bool spaced = at < end && *at == ' ';
	const char *part = at + spaced;

	if (larger < 60 || count_digits(part, end) == 0)
		return NULL;
	for (at = part; at < end && (g_ascii_isdigit(*at) || *at == '.');)
		at++;

	double smaller = take_time_unit(&at, end);
	return !spaced || (smaller >= 1 && smaller < larger) ? part : NULL;
}

/* If a larger part of a duration precedes the number at @at, where its digits start. */
static const char *find_previous_part(const NumberPlace *place, const char *at)
{
	const char *end = at;

	while (end > place->line && !g_ascii_isdigit(end[-1]) &&
	       (size_t)(at - end) < strlen(" minutes "))
		end--;

	if (end == at)
		return NULL;

	const char *start = end;
	while (start > place->line && g_ascii_isdigit(start[-1]))
		start--;
	/* In p99:12, the digits belong to a label. */
	if (start == end || (*end == ':' && start > place->line && g_ascii_isalpha(start[-1])))
		return NULL;
	return find_next_part(end, place->line_end) == at ? start : NULL;
}

/* Whether hours or minutes stand before the capture. The 0m of `time` adds nothing. */
static bool duration_has_begun(const NumberPlace *place)
{
	const char *part = place->start;

	for (int i = 0; i < 2 && (part = find_previous_part(place, part)); i++)
		if (g_ascii_isdigit(part[strspn(part, "0")]))
			return true;
	return false;
}

/* As when ([\d.]+) meets 1,900 or 1:30.5. */
static bool check_whole(const NumberPlace *place, bool has_unit, GError **error)
{
	int length = MIN(place->end - place->start, 40);
	int quoted = MIN(place->line_end - place->line, QUOTED_BYTES);

	if (((place->open_after || has_unit) && find_next_part(place->end, place->line_end)) ||
	    (place->open_before && duration_has_begun(place)))
		return fail(
			error, EINVAL,
			"its pattern captured only \"%.*s\" of a time in several parts in "
			"\"%.*s\"; have the time printed as one number, or match the other parts "
			"beside the capture",
			length, place->start, quoted, place->line);
	if ((place->open_after && number_goes_on(place)) ||
	    (place->open_before && number_has_begun(place)))
		return fail(error, EINVAL,
			    "its pattern captured only \"%.*s\" of a longer number in \"%.*s\"; "
			    "capture all of it, or match the separator beside the capture",
			    length, place->start, quoted, place->line);
	return true;
}

static NumberPlace locate(const GMatchInfo *match, const char *line, size_t size)
{
	int first, end, match_first, match_end;

	g_match_info_fetch_pos(match, 0, &match_first, &match_end);
	g_match_info_fetch_pos(match, 1, &first, &end);
	return (NumberPlace){ line,
			      line + first,
			      line + end,
			      line + size,
			      .open_before = first == match_first,
			      .open_after = end == match_end };
}

/* Letters, the bytes of a µ, and the slash of a rate. */
static bool is_in_unit(char c)
{
	return g_ascii_isalpha(c) || (c & 0x80) || c == '/';
}

static void read_next_word(const char *at, const char *end, Capture *capture)
{
	size_t length = 0;

	while (at < end && (*at == ' ' || *at == '\t'))
		at++;
	if (end - at >= 2 && memcmp(at, "\u00a0", 2) == 0)
		at += 2;
	while (at < end && is_in_unit(*at) && length < sizeof(capture->unit) - 1)
		capture->unit[length++] = *at++;
	capture->unit[length] = '\0';
}

static bool apply_unit(const GMatchInfo *match, Capture *capture, GError **error)
{
	g_autofree char *captured = g_match_info_fetch(match, 2);
	const char *unit = captured ? g_strstrip(captured) : "";
	g_autofree char *above = g_strndup(unit, strcspn(unit, "/"));
	Dimension dimension = quantity_convert(&capture->value, above);

	if (dimension == DIMENSION_NONE)
		return fail(error, EINVAL,
			    "its second group captured \"%.40s\", which is not a unit of time (ns, "
			    "us, ms, s, m, h) or size (B, kB, KiB and up); write it as (?:...) to "
			    "keep the number as it is printed",
			    unit);
	g_strlcpy(capture->unit, dimension == DIMENSION_SECONDS ? "s" : "B", sizeof(capture->unit));
	g_strlcat(capture->unit, strchrnul(unit, '/'), sizeof(capture->unit));
	return true;
}

bool capture_read(const GMatchInfo *match, const char *line, size_t size, Capture *capture,
		  GError **error)
{
	bool has_unit = g_regex_get_capture_count(g_match_info_get_regex(match)) == 2;
	g_autofree char *captured = g_match_info_fetch(match, 1);
	const char *text = captured ? g_strstrip(captured) : "";
	g_autoptr(GError) cause = NULL;

	if (!quantity_parse(text, &capture->value, &cause))
		return cause->code == EDOM
			       ? fail(error, EDOM,
				      "%s; end the command with | tr -d , if it parts thousands, "
				      "or with | tr , . if not",
				      cause->message)
			       : fail(error, EINVAL,
				      "its pattern captured \"%.40s\", which is not a plain number",
				      text);

	NumberPlace place = locate(match, line, size);
	if (!check_whole(&place, has_unit, error))
		return false;
	capture->converted = has_unit;
	if (has_unit)
		return apply_unit(match, capture, error);
	read_next_word(place.end, place.line_end, capture);
	return true;
}
