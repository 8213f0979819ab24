#include "results/model/scale.h"

#include <string.h>

#include "util/quantity.h"

/* A line of `info` has a value. */
#define NO_UNIT "-"

/* quantity_convert() for what comes before any slash. */
static Dimension convert(double *value, const char *unit)
{
	g_autofree char *above = g_strndup(unit, strcspn(unit, "/"));

	return quantity_convert(value, above);
}

/* Past the k of 3.81k, or the Mi of Mibit/s. */
static const char *skip_magnitude(const char *unit)
{
	return *unit && strchr("kKMGT", *unit) ? unit + 1 + (unit[1] == 'i') : unit;
}

static bool scales_differ(const char *a, const char *b)
{
	double one_a = 1, one_b = 1;

	return convert(&one_a, a) != convert(&one_b, b) || one_a != one_b;
}

bool scale_units_differ(const char *a, const char *b)
{
	if (strcmp(a, b) == 0)
		return false;

	const char *per_a = strchr(a, '/'), *per_b = strchr(b, '/');
	return scales_differ(a, b) ||
	       scales_differ(per_a ? per_a + 1 : "", per_b ? per_b + 1 : "") ||
	       strcmp(skip_magnitude(a), skip_magnitude(b)) == 0;
}

static void note(Warnings *warnings, const char *prefix, const char *metric, const char *unit)
{
	g_autofree char *key = g_strconcat(prefix, metric, NULL);

	warnings_note(warnings, key, *unit ? unit : NO_UNIT);
}

/* NULL if there is none. */
static const char *find(const Pairs *info, const char *prefix, const char *metric)
{
	g_autofree char *key = g_strconcat(prefix, metric, NULL);
	const char *unit = pairs_get(info, key);

	return g_strcmp0(unit, NO_UNIT) == 0 ? "" : unit;
}

const char *scale_note(Warnings *warnings, const char *metric, const char *unit)
{
	note(warnings, SCALE_FIRST_KEY, metric, unit);

	const char *first = find(warnings_notes(warnings), SCALE_FIRST_KEY, metric);
	if (!scale_units_differ(first, unit))
		return NULL;
	note(warnings, SCALE_OTHER_KEY, metric, unit);
	return first;
}

bool scale_is_mixed(const Pairs *info, const Pairs *other_info, const char *metric)
{
	const char *ours = find(info, SCALE_FIRST_KEY, metric);
	const char *theirs = find(other_info, SCALE_FIRST_KEY, metric);

	return find(info, SCALE_OTHER_KEY, metric) || find(other_info, SCALE_OTHER_KEY, metric) ||
	       (ours && theirs && scale_units_differ(ours, theirs));
}
