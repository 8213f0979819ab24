/* Numbers and units as other programs print them. util/units.h has those of a spec. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * All of the text from @start to @end, up to INT64_MAX. Groups may be parted by commas, dots,
 * apostrophes, underscores or any kind of space. "1,5" and "1.234" look like fractions, and fail.
 */
bool quantity_parse_whole(const char *start, const char *end, uint64_t *value);
/*
 * A finite number: "-1.5e3", or with grouped digits that have one meaning, as in "1,234,567.8" and
 * "1.234,5". The code of the error is EDOM for "1,234" and "12,5", whose comma may be either.
 */
bool quantity_parse(const char *text, double *value, GError **error);

typedef enum {
	DIMENSION_NONE,
	DIMENSION_SECONDS,
	DIMENSION_BYTES,
} Dimension;

/*
 * Turns *@value from @unit into seconds or bytes, and tells which. Case matters: "m" is a minute,
 * "MB" is 10^6 and "MiB" 2^20 bytes. An unknown unit leaves the value as it is.
 */
Dimension quantity_convert(double *value, const char *unit);
/* "seconds" or "bytes"; NULL for DIMENSION_NONE. */
const char *dimension_name(Dimension dimension);
