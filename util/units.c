#include "util/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "util/error.h"

typedef struct {
	const char *name;
	double scale;
} Unit;

/* A number without sign or exponent, and one of @units, which ends with a NULL name. */
static bool parse_scaled(const char *text, const Unit *units, double *value)
{
	size_t length = strspn(text, "0123456789.");
	g_autofree char *digits = g_strndup(text, length);
	const char *suffix = text + length + strspn(text + length, " \t");
	char *end;
	double number = g_ascii_strtod(digits, &end);

	if (end == digits || *end)
		return false;
	for (; units->name; units++) {
		if (g_ascii_strcasecmp(suffix, units->name) == 0) {
			*value = number * units->scale;
			return true;
		}
	}
	return false;
}

/* Leaves room to add a clock reading to any accepted value. */
static bool round_to_count(const char *text, double value, uint64_t *count, GError **error)
{
	if (value > 4e18)
		return fail(error, EINVAL, "\"%.60s\" is too large", text);
	*count = (uint64_t)llround(value);
	return true;
}

bool units_parse_duration(const char *text, uint64_t *ns, GError **error)
{
	static const Unit units[] = {
		{ "", 1e9 },	 { "ns", 1 },	  { "us", 1e3 },  { "µs", 1e3 },
		{ "ms", 1e6 },	 { "s", 1e9 },	  { "sec", 1e9 }, { "m", 60e9 },
		{ "min", 60e9 }, { "h", 3600e9 }, { NULL, 0 },
	};
	double value;

	if (!parse_scaled(text, units, &value))
		return fail(
			error, EINVAL,
			"\"%.60s\" is not a duration; write a number and ns, us, ms, s, m or h, "
			"like 1.5s",
			text);
	return round_to_count(text, value, ns, error);
}

bool units_parse_size(const char *text, uint64_t *bytes, GError **error)
{
	static const Unit units[] = {
		{ "", 1 },	  { "B", 1 },	     { "K", 0x1p10 },	{ "KiB", 0x1p10 },
		{ "kB", 1e3 },	  { "M", 0x1p20 },   { "MiB", 0x1p20 }, { "MB", 1e6 },
		{ "G", 0x1p30 },  { "GiB", 0x1p30 }, { "GB", 1e9 },	{ "Ki", 0x1p10 },
		{ "Mi", 0x1p20 }, { "Gi", 0x1p30 },  { NULL, 0 },
	};
	double value;

	if (!parse_scaled(text, units, &value))
		return fail(error, EINVAL,
			    "\"%.60s\" is not a size; write a number and B, KiB, MiB or GiB, "
			    "like 1MiB",
			    text);
	return round_to_count(text, value, bytes, error);
}

bool units_parse_percent(const char *text, double *fraction, GError **error)
{
	static const Unit units[] = { { "", 1 }, { "%", 1 }, { NULL, 0 } };
	double percent;

	if (!parse_scaled(text, units, &percent) || !isfinite(percent))
		return fail(error, EINVAL, "\"%.60s\" is not a percentage; write it like 2.5%%",
			    text);
	*fraction = percent / 100;
	return true;
}

bool units_parse_cpus(const char *text, double *cpus, GError **error)
{
	static const Unit units[] = { { "", 1 }, { "m", 1e-3 }, { NULL, 0 } };

	return parse_scaled(text, units, cpus) ||
	       fail(error, EINVAL, "\"%.60s\" is not a number of CPUs; write it like 0.5, or 500m",
		    text);
}

bool units_parse_bool(const char *text, bool *value, GError **error)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
		if (g_ascii_strcasecmp(text, words[i]) == 0) {
			*value = i % 2;
			return true;
		}
	}
	return fail(error, EINVAL, "\"%.60s\" is neither yes nor no", text);
}

bool units_parse_count(const char *text, uint64_t min, uint64_t max, uint64_t *count,
		       GError **error)
{
	guint64 value;

	if (!g_ascii_string_to_unsigned(text, 10, min, max, &value, NULL))
		return fail(error, EINVAL,
			    "\"%.60s\" is not a whole number from %" PRIu64 " to %" PRIu64, text,
			    min, max);
	*count = value;
	return true;
}

/* @units rises in scale. */
static Label format_scaled(double value, const Unit *units)
{
	Label label = { "NA" };
	char digits[24];

	if (!isfinite(value))
		return label;
	while (units[1].name && fabs(value) >= units[1].scale * 0.9995)
		units++;

	double shown = fabs(value / units->scale);
	bool whole = units->scale == 1 && strcmp(units->name, "B") == 0;
	const char *format = whole || shown >= 99.95 ? "%.0f" : shown >= 9.995 ? "%.1f" : "%.2f";

	g_ascii_formatd(digits, sizeof(digits), format, value / units->scale);
	g_snprintf(label.text, sizeof(label.text), "%s %s", digits, units->name);
	return label;
}

Label units_seconds(double seconds)
{
	static const Unit units[] = {
		{ "ns", 1e-9 }, { "us", 1e-6 }, { "ms", 1e-3 }, { "s", 1 }, { NULL, 0 },
	};

	return seconds == 0 ? (Label){ "0 s" } : format_scaled(seconds, units);
}

Label units_bytes(double bytes)
{
	static const Unit units[] = {
		{ "B", 1 },	   { "KiB", 0x1p10 }, { "MiB", 0x1p20 },
		{ "GiB", 0x1p30 }, { "TiB", 0x1p40 }, { NULL, 0 },
	};

	return format_scaled(bytes, units);
}

Label units_exact(double value)
{
	static const char *const formats[] = { "%.15g", "%.16g", "%.17g" };
	Label label = { "NA" };

	if (!isfinite(value))
		return label;
	if (value == trunc(value) && fabs(value) < 0x1p63) {
		snprintf(label.text, sizeof(label.text), "%" PRId64, (int64_t)value);
		return label;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		g_ascii_formatd(label.text, sizeof(label.text), formats[i], value);
		if (g_ascii_strtod(label.text, NULL) == value)
			break;
	}
	return label;
}

Label units_timestamp(int64_t unix_us)
{
	time_t seconds = unix_us / G_USEC_PER_SEC;
	Label label = { "NA" };
	struct tm utc;

	if (!gmtime_r(&seconds, &utc))
		return label;

	size_t length = strftime(label.text, sizeof(label.text), "%Y-%m-%dT%H:%M:%S", &utc);
	g_snprintf(label.text + length, sizeof(label.text) - length, ".%03dZ",
		   (int)(unix_us % G_USEC_PER_SEC / 1000));
	return label;
}
