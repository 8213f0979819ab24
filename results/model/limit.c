#include "results/model/limit.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "results/model/metric.h"
#include "util/error.h"

#define LIMITS_MAX 1000

/* What one @unit is in the unit of @metric, or NaN. */
static double scale_of(const char *metric, const char *unit)
{
	g_autofree char *one = g_strconcat("1", unit, NULL);
	uint64_t scale;

	if (!*unit)
		return 1;
	if (!g_ascii_isalpha(*unit) && (unsigned char)*unit < 0x80)
		return metric_unit(metric) == UNIT_RATE && g_str_equal(unit, "/s") ? 1 : NAN;
	switch (metric_unit(metric)) {
	case UNIT_SECONDS:
		return units_parse_duration(one, &scale, NULL) ? (double)scale / 1e9 : NAN;
	case UNIT_NANOSECONDS:
		return units_parse_duration(one, &scale, NULL) ? (double)scale : NAN;
	case UNIT_BYTES:
		return units_parse_size(one, &scale, NULL) ? (double)scale : NAN;
	default:
		return NAN;
	}
}

static bool parse_absolute(Limit *limit, GError **error)
{
	static const char *const examples[] = {
		[UNIT_COUNT] = "100, with no unit",
		[UNIT_SECONDS] = "100ms",
		[UNIT_NANOSECONDS] = "100ms",
		[UNIT_BYTES] = "64MiB",
		[UNIT_RATE] = "1000",
	};
	const char *number = limit->text + 1;
	char *unit;

	limit->kind = *limit->text == '<' ? LIMIT_BELOW : LIMIT_ABOVE;
	limit->value = g_ascii_strtod(number, &unit);
	if (unit > number)
		limit->value *= scale_of(limit->metric, unit + strspn(unit, " \t"));
	return (unit > number && isfinite(limit->value)) ||
	       fail(error, EINVAL, "\"%.60s\" is not a limit of %.60s; write it like %c %s",
		    limit->text, limit->metric, *limit->text, examples[metric_unit(limit->metric)]);
}

static bool parse_one(Limit *limit, GError **error)
{
	if (*limit->text == '<' || *limit->text == '>')
		return parse_absolute(limit, error);
	return (g_str_has_suffix(limit->text, "%") &&
		units_parse_percent(limit->text, &limit->value, NULL)) ||
	       fail(error, EINVAL,
		    "\"%.60s\" is not a limit; write 5%% for how much worse than its baseline a "
		    "variant may be, or < or > and a value",
		    limit->text);
}

bool limits_parse(GArray *limits, const char *metric, const char *text, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(text, ",", LIMITS_MAX);

	if (!*metric || !*text || strpbrk(metric, " \t<>"))
		return fail(error, EINVAL,
			    "a limit is written like cpu_seconds = 5%%, or wall_seconds = < 100ms");
	for (char **part = parts; *part; part++) {
		Limit limit = { g_intern_string(metric), g_intern_string(g_strstrip(*part)),
				LIMIT_RELATIVE, 0 };

		if (limits->len == LIMITS_MAX)
			return fail(error, EFBIG,
				    "past the limit of 1,000 limits; a * in a name stands for any "
				    "text");
		if (!parse_one(&limit, error)) {
			if (parts[1])
				g_prefix_error(error, "a comma separates two limits, and ");
			return false;
		}
		g_array_append_val(limits, limit);
	}
	return true;
}

bool limits_parse_assignment(GArray *limits, const char *assignment, GError **error)
{
	g_autofree char *metric = g_strdup(assignment);
	/* An event's name may hold one too. */
	char *equals = strrchr(metric, '=');

	if (equals)
		*equals = '\0';
	return limits_parse(limits, g_strstrip(metric), equals ? equals + 1 : "", error);
}
