/* Numbers are held as whole multiples of a power of ten, so that 0.1 + 0.2 is 0.3. */
#include "runner/spec/range.h"

#include <inttypes.h>
#include <string.h>

#include "util/error.h"

#define NUMBER "([-+]?\\d+(?:\\.\\d+)?)"
#define RANGE "^" NUMBER "\\s*\\.\\.\\s*" NUMBER "(?:\\s+(step|times)\\s+" NUMBER ")?$"

enum {
	FIRST = 1,
	LAST,
	WORD,
	STEP,
	GROUPS
};

static unsigned count_decimals(const char *number)
{
	const char *point = strchr(number, '.');

	return point ? (unsigned)strlen(point + 1) : 0;
}

/* @number times 10 to the power of @decimals, of which it has no more. */
static bool parse_scaled(const char *number, unsigned decimals, int64_t *scaled)
{
	g_autoptr(GString) digits = g_string_new(number);

	g_string_replace(digits, ".", "", 1);
	for (unsigned i = count_decimals(number); i < decimals; i++)
		g_string_append_c(digits, '0');
	return g_ascii_string_to_signed(digits->str, 10, -G_MAXINT64, G_MAXINT64, scaled, NULL);
}

/* With @shown of its @decimals. The others are zeros. */
static char *format_scaled(int64_t scaled, unsigned decimals, unsigned shown)
{
	g_autofree char *digits = g_strdup_printf("%0*" PRId64, (int)decimals + 1, ABS(scaled));
	int whole = (int)(strlen(digits) - decimals);

	return g_strdup_printf("%s%.*s%s%.*s", scaled < 0 ? "-" : "", whole, digits,
			       shown ? "." : "", (int)shown, digits + whole);
}

/* False past the largest number. A range that falls is divided by its factor. */
static bool advance(int64_t *value, int64_t step, bool times, bool rises)
{
	if (times && !rises)
		return (*value /= step) > 0;
	if (times)
		return !__builtin_mul_overflow(*value, step, value);
	return !__builtin_add_overflow(*value, rises ? step : -step, value);
}

bool range_expand(const char *text, unsigned limit, char ***values, GError **error)
{
	g_autoptr(GRegex) pattern = g_regex_new(RANGE, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	*values = NULL;
	if (!g_regex_match(pattern, text, 0, &match))
		return true;

	g_auto(GStrv) parts = g_match_info_fetch_all(match);
	bool stepped = g_strv_length(parts) == GROUPS;
	bool times = stepped && g_str_equal(parts[WORD], "times");
	const char *step_text = stepped ? parts[STEP] : "1";
	unsigned shown = MAX(count_decimals(parts[FIRST]), times ? 0 : count_decimals(step_text));
	unsigned decimals = MAX(shown, count_decimals(parts[LAST]));
	int64_t value, last, step;
	bool fits = parse_scaled(parts[FIRST], decimals, &value) &&
		    parse_scaled(parts[LAST], decimals, &last) &&
		    parse_scaled(step_text, times ? 0 : decimals, &step);

	if (!stepped && (decimals || !fits))
		return true;
	if (!fits)
		return fail(error, EINVAL,
			    "the range \"%.60s\" has too many digits; list its values", text);
	if (times && (count_decimals(step_text) || step < 2 || value <= 0 || last <= 0))
		return fail(error, EINVAL,
			    "\"times\" takes a whole factor of 2 or more, and ends above 0, as in "
			    "1..64 times 2");
	if (step == 0 || (step < 0 && value < last))
		return fail(error, EINVAL,
			    "the range \"%.60s\" never reaches its end; give it a step above 0",
			    text);

	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	bool rises = value <= last;

	for (unsigned count = 0; count <= limit && (rises ? value <= last : value >= last);
	     count++) {
		g_autofree char *number =
			format_scaled(value, decimals, times && !rises ? decimals : shown);

		g_strv_builder_add(builder, number);
		if (times && !rises && value / step >= last && value % step)
			return fail(
				error, EINVAL,
				"the factor of \"%.60s\" does not divide %s; let the range rise",
				text, number);
		if (!advance(&value, ABS(step), times, rises))
			break;
	}
	*values = g_strv_builder_end(builder);
	return true;
}
