#include "util/quantity.h"

#include <math.h>
#include <string.h>

#include "util/error.h"

static size_t separator_length(const char *at, const char *end)
{
	static const char *const separators[] = {
		",", ".", "'", "_", " ", "\u00a0", "\u2009", "\u202f", "\u2019",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(separators); i++) {
		size_t length = strlen(separators[i]);

		if ((size_t)(end - at) >= length && memcmp(at, separators[i], length) == 0)
			return length;
	}
	return 0;
}

/* Appends a run of digits to *@value, and returns how many there were: 0 on overflow. */
static size_t take_group(const char **at, const char *end, uint64_t *value)
{
	const char *start = *at, *next = start;
	uint64_t sum = *value;

	for (; next < end && (unsigned)(*next - '0') < 10; next++) {
		if (sum > INT64_MAX / 10)
			return 0;
		sum = sum * 10 + (*next - '0');
	}
	*at = next;
	*value = sum;
	return sum > INT64_MAX ? 0 : next - start;
}

bool quantity_parse_whole(const char *start, const char *end, uint64_t *value)
{
	const char *at = start;

	*value = 0;
	size_t digits = take_group(&at, end, value);
	if (digits == 0 || at == end)
		return digits > 0;

	const char *separator = at;
	size_t length = separator_length(at, end);
	unsigned groups = 0;

	if (length == 0 || digits > 3 || *start == '0')
		return false;
	for (; at < end; groups++) {
		if ((size_t)(end - at) < length || memcmp(at, separator, length) != 0)
			return false;
		at += length;
		digits = take_group(&at, end, value);
		/* In India, the groups before the last have two digits. */
		if (digits != 3 && (digits != 2 || at == end))
			return false;
	}
	return *separator != '.' || groups > 1;
}

/* @point is where the fraction starts, or the end of @text. */
static bool parse_grouped(const char *text, const char *point, double *value)
{
	const char *digits = text + (*text == '-' || *text == '+');
	const char *fraction = point + (*point != '\0');
	g_autofree char *whole = g_strndup(digits, MAX(point - digits, 0));
	uint64_t count;

	if ((*point && strchr(whole, *point)) || fraction[strspn(fraction, "0123456789")])
		return false;
	/* Before a decimal comma, even a single dot parts groups. */
	if (*point == ',')
		g_strdelimit(whole, ".", '_');
	if (!quantity_parse_whole(whole, strchr(whole, '\0'), &count))
		return false;

	g_autofree char *plain = g_strdup_printf("%.*s%" G_GUINT64_FORMAT ".%s",
						 (int)(digits - text), text, count, fraction);
	*value = g_ascii_strtod(plain, NULL);
	return true;
}

bool quantity_parse(const char *text, double *value, GError **error)
{
	const char *comma = strrchr(text, ','), *dot = strrchr(text, '.');
	char *end;

	*value = g_ascii_strtod(text, &end);
	if (end > text && !*end && isfinite(*value))
		return true;
	if (end > text && end == comma && !dot && g_ascii_isdigit(comma[1]))
		return fail(error, EDOM, "the comma in \"%.40s\" may part thousands or a fraction",
			    text);
	return (dot && parse_grouped(text, dot, value)) ||
	       parse_grouped(text, strchr(text, '\0'), value) ||
	       (comma && parse_grouped(text, comma, value)) ||
	       fail(error, EINVAL, "\"%.40s\" is not a number", text);
}

Dimension quantity_convert(double *value, const char *unit)
{
	/* Dividing by 1e6 gives the nearest double; multiplying by 1e-6 may not. */
	static const struct {
		Dimension dimension;
		double times, per;
		const char *names[8];
	} units[] = {
		{ DIMENSION_SECONDS, 1, 1e12, { "ps" } },
		{ DIMENSION_SECONDS, 1, 1e9, { "ns", "nsec", "nsecs", "nanoseconds" } },
		/* With the micro sign, and with the Greek letter. */
		{ DIMENSION_SECONDS,
		  1,
		  1e6,
		  { "us", "µs", "μs", "usec", "usecs", "microseconds" } },
		{ DIMENSION_SECONDS, 1, 1e3, { "ms", "msec", "msecs", "milliseconds" } },
		{ DIMENSION_SECONDS, 1, 1, { "s", "sec", "secs", "second", "seconds" } },
		{ DIMENSION_SECONDS, 60, 1, { "m", "min", "mins", "minute", "minutes" } },
		{ DIMENSION_SECONDS, 3600, 1, { "h", "hr", "hour", "hours" } },
		{ DIMENSION_BYTES, 1, 1, { "B", "byte", "bytes" } },
		{ DIMENSION_BYTES, 1e3, 1, { "kB", "KB" } },
		{ DIMENSION_BYTES, 1e6, 1, { "MB" } },
		{ DIMENSION_BYTES, 1e9, 1, { "GB" } },
		{ DIMENSION_BYTES, 1e12, 1, { "TB" } },
		{ DIMENSION_BYTES, 0x1p10, 1, { "KiB", "kiB" } },
		{ DIMENSION_BYTES, 0x1p20, 1, { "MiB" } },
		{ DIMENSION_BYTES, 0x1p30, 1, { "GiB" } },
		{ DIMENSION_BYTES, 0x1p40, 1, { "TiB" } },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
		for (const char *const *name = units[i].names; *name; name++) {
			if (**name != *unit || strcmp(*name, unit) != 0)
				continue;
			*value = *value * units[i].times / units[i].per;
			return units[i].dimension;
		}
	}
	return DIMENSION_NONE;
}

const char *dimension_name(Dimension dimension)
{
	static const char *const names[] = { NULL, "seconds", "bytes" };

	return names[dimension];
}
