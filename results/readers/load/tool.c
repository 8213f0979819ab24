#include "results/readers/load/tool.h"

#include <math.h>
#include <string.h>

#define QUOTED_BYTES_MAX 200

void load_scan_begin(LoadScan *scan, const LoadTool *tool)
{
	*scan = (LoadScan){
		.tool = tool, .reports = scan->reports, .line = scan->line, .fault = scan->fault
	};
	for (int i = 0; i < LOAD_FIGURES; i++)
		scan->figures[i] = NAN;
}

void load_scan_complete(LoadScan *scan)
{
	scan->reports += !scan->complete;
	scan->complete = true;
}

void load_scan_fail(LoadScan *scan, const char *reason)
{
	if (!scan->fault)
		scan->fault = g_strdup_printf("%s printed \"%.*s\", %s", scan->tool->name,
					      QUOTED_BYTES_MAX, scan->line, reason);
}

/*
 * Takes a number from the start of *@text. None of the tools groups digits, so a comma is a
 * decimal one. An @exponent gives the double nearest to what was printed, as a factor would not.
 */
static double take_number(const char **text, const char *exponent)
{
	size_t length = strspn(*text, "0123456789.,");
	g_autofree char *number = g_strdup_printf("%.*s%s", (int)length, *text, exponent);
	char *end;
	double value = g_ascii_strtod(g_strdelimit(number, ",", '.'), &end);

	*text += length;
	return length == 0 || *end ? NAN : value;
}

/* Takes a number and its unit. */
static double take_time(const char **text, const char *default_unit)
{
	static const struct {
		const char *name, *exponent;
		double factor;
	} units[] = {
		{ "ns", "e-9", 1 },   { "nsec", "e-9", 1 },    { "us", "e-6", 1 },
		{ "usec", "e-6", 1 }, { "\u00b5s", "e-6", 1 }, { "\u03bcs", "e-6", 1 },
		{ "ms", "e-3", 1 },   { "msec", "e-3", 1 },    { "s", "", 1 },
		{ "secs", "", 1 },    { "m", "", 60 },	       { "h", "", 3600 },
	};
	const char *digits = *text, *after = digits + strspn(digits, "0123456789., ");
	g_autofree char *unit = g_strndup(after, strcspn(after, "0123456789"));

	*text = after + strlen(unit);
	for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
		if (g_strcmp0(*unit ? unit : default_unit, units[i].name) != 0)
			continue;

		double value = take_number(&digits, units[i].exponent) * units[i].factor;
		return digits + strspn(digits, " ") == after ? value : NAN;
	}
	return NAN;
}

/* Go writes a long time in parts, as in 1m2.5s. */
static double parse_time(const char *text, const char *default_unit)
{
	double seconds = take_time(&text, default_unit);

	while (*text && !isnan(seconds))
		seconds += take_time(&text, NULL);
	return seconds;
}

static double parse_plain(const char *text, bool whole)
{
	bool has_fraction = strpbrk(text, ".,");
	double value = take_number(&text, "");

	return *text || (whole && has_fraction) ? NAN : value;
}

/* What the tools print for a division by zero: -nanus, NaN secs, inf, ******. */
static bool means_no_value(const char *text)
{
	text += *text == '-' || *text == '+';
	return g_ascii_strncasecmp(text, "nan", 3) == 0 ||
	       g_ascii_strncasecmp(text, "inf", 3) == 0 || *text == '*';
}

double load_scan_parse(LoadScan *scan, int figure, const char *text, const char *unit)
{
	bool is_time = figure <= LOAD_SECONDS, is_count = figure >= LOAD_COUNTED;
	double value = is_time ? parse_time(text, unit) : parse_plain(text, is_count);

	/* Far beyond any real figure, and small enough for sums and products to stay finite. */
	if (value < 1e18)
		return value;
	if (is_count || !means_no_value(text)) {
		g_autofree char *reason = g_strdup_printf("in which \"%.40s\" is not a %s", text,
							  is_time    ? "time"
							  : is_count ? "count"
								     : "rate");

		load_scan_fail(scan, reason);
	}
	return NAN;
}

void load_scan_put(LoadScan *scan, int figure, const char *text, const char *unit)
{
	double value = load_scan_parse(scan, figure, text, unit);

	if (isnan(scan->figures[figure]))
		scan->figures[figure] = value;
	else if (figure > LOAD_COUNTED)
		scan->figures[figure] += value;
}

double load_scan_count(const LoadScan *scan, LoadFigure figure)
{
	return isnan(scan->figures[figure]) ? 0 : scan->figures[figure];
}
