#include "fs/store/fields.h"

#include <math.h>

#include "results/model/iteration.h"

Pairs *fields_parse(const char *text)
{
	Pairs *pairs = pairs_new();

	if (text)
		pairs_parse(pairs, text);
	return pairs;
}

uint64_t field_count(const Pairs *pairs, const char *key)
{
	const char *value = pairs_get(pairs, key);
	uint64_t count;

	if (!value || !g_ascii_string_to_unsigned(value, 10, 0, UINT64_MAX, &count, NULL))
		return NOT_MEASURED;
	return count;
}

double field_number(const Pairs *pairs, const char *key)
{
	const char *value = pairs_get(pairs, key);
	char *end = NULL;
	double number = value ? g_ascii_strtod(value, &end) : NAN;

	return isfinite(number) && end != value && !*end ? number : NAN;
}

int64_t field_time(const Pairs *pairs, const char *key)
{
	const char *value = pairs_get(pairs, key);
	g_autoptr(GDateTime) time = value ? g_date_time_new_from_iso8601(value, NULL) : NULL;

	if (!time || g_date_time_to_unix(time) < 0)
		return 0;
	/* GLib reads the seconds as a double, which may fall just short of the millisecond. */
	return g_date_time_to_unix(time) * G_USEC_PER_SEC +
	       (int64_t)((g_date_time_get_microsecond(time) + 500) / 1000) * 1000;
}
