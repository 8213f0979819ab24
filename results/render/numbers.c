#include "results/render/numbers.h"

#include <math.h>

#include "results/model/metric.h"
#include "util/clock.h"
#include "util/units.h"

static void append_digits(GString *out, uint64_t number, int least)
{
	char digits[20];
	char *end = digits + sizeof(digits), *start = end;

	do
		*--start = (char)('0' + number % 10);
	while ((number /= 10) > 0 || end - start < least);
	g_string_append_len(out, start, end - start);
}

void numbers_append_count(GString *out, uint64_t count)
{
	if (count == NOT_MEASURED)
		g_string_append(out, "NA");
	else
		append_digits(out, count, 1);
}

void numbers_append_real(GString *out, double value)
{
	if (value >= 0 && value < 0x1p63 && value == trunc(value)) {
		append_digits(out, (uint64_t)value, 1);
		return;
	}

	/* Nearly every other value is whole nanoseconds. Dividing rounds just as strtod() does. */
	uint64_t ns = value > 0 && value < 1e6 ? (uint64_t)llround(value * 1e9) : 0;
	if (ns == 0 || ns_to_seconds(ns) != value) {
		g_string_append(out, units_exact(value).text);
		return;
	}

	uint64_t fraction = ns % NS_PER_S;
	int places = 9;

	for (; fraction % 10 == 0; fraction /= 10)
		places--;
	append_digits(out, ns / NS_PER_S, 1);
	g_string_append_c(out, '.');
	append_digits(out, fraction, places);
}

void numbers_append_json(GString *out, double value)
{
	if (isfinite(value))
		numbers_append_real(out, value);
	else
		g_string_append(out, "null");
}
