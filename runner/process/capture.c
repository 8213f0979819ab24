#include "runner/process/capture.h"

#include <string.h>

#include "util/error.h"
#include "util/quantity.h"

#define QUOTED_BYTES 100

static bool joins_digits(char c)
{
	return c == ',' || c == '.' || c == '\'' || c == '_';
}

/* Whether the @size bytes at @next go on with a number that has begun before them. */
static bool number_goes_on(const char *next, size_t size)
{
	bool exponent = size > 0 && g_ascii_tolower(next[0]) == 'e';
	size_t digit = exponent && size > 1 && (next[1] == '+' || next[1] == '-') ? 2 : 1;

	return size > digit && (exponent || joins_digits(next[0])) && g_ascii_isdigit(next[digit]);
}

/* Whether a number, or its sign, has begun in the @size bytes before @start. */
static bool number_has_begun(const char *start, size_t size)
{
	bool sign = size > 0 && (start[-1] == '-' || start[-1] == '+');

	if (sign && size > 2 && g_ascii_tolower(start[-2]) == 'e' && g_ascii_isdigit(start[-3]))
		return true;
	if (sign)
		return start[-1] == '-' && (size == 1 || strchr(" \t=:(", start[-2]));
	return size > 1 && joins_digits(start[-1]) && g_ascii_isdigit(start[-2]);
}

/* Whether hours or minutes stand just before @start, as in 1m30s. The 0m of `time` adds nothing. */
static bool duration_has_begun(const char *start, size_t size)
{
	return size > 1 && (start[-1] == 'm' || start[-1] == 'h') && g_ascii_isdigit(start[-2]) &&
	       (start[-2] != '0' || (size > 2 && g_ascii_isalnum(start[-3])));
}

static bool duration_goes_on(const char *next, size_t size)
{
	return size > 1 && (next[0] == 'm' || next[0] == 'h') && g_ascii_isdigit(next[1]);
}

/* As when ([\d.]+) meets 1,900. What the pattern itself matches beside its captures is meant. */
static bool cuts_number(const GMatchInfo *match, const char *line, size_t size, bool has_unit)
{
	int first, end, match_first, match_end;

	g_match_info_fetch_pos(match, 0, &match_first, &match_end);
	g_match_info_fetch_pos(match, 1, &first, &end);
	if ((end == match_end || has_unit) && duration_goes_on(line + end, size - end))
		return true;
	return (end == match_end && number_goes_on(line + end, size - end)) ||
	       (first == match_first &&
		(number_has_begun(line + first, first) || duration_has_begun(line + first, first)));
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
	int end;

	if (!quantity_parse(text, &capture->value, &cause))
		return cause->code == EDOM
			       ? fail(error, EDOM,
				      "%s; end the command with | tr -d , if it parts thousands, "
				      "or with | tr , . if not",
				      cause->message)
			       : fail(error, EINVAL,
				      "its pattern captured \"%.40s\", which is not a plain number",
				      text);
	if (cuts_number(match, line, size, has_unit))
		return fail(error, EINVAL,
			    "its pattern captured only \"%.40s\" of a longer number in \"%.*s\"; "
			    "capture all of it, or match the separator beside the capture",
			    text, (int)MIN(size, QUOTED_BYTES), line);
	if (has_unit)
		return apply_unit(match, capture, error);
	g_match_info_fetch_pos(match, 1, NULL, &end);
	read_next_word(line + end, line + size, capture);
	return true;
}
