/* Quantities as people write and read them. Nothing here depends on the locale. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* "1.5 s", "200ms"; ns, us, ms, s, m or h. A bare number is seconds. */
bool units_parse_duration(const char *text, uint64_t *ns, GError **error);
/* "1MiB", "64 kB"; K, M and G alone are powers of 1024. A bare number is bytes. */
bool units_parse_size(const char *text, uint64_t *bytes, GError **error);
/* "5%" or "5" gives 0.05. */
bool units_parse_percent(const char *text, double *fraction, GError **error);
/* "0.5", or in thousandths "500m". */
bool units_parse_cpus(const char *text, double *cpus, GError **error);
/* yes/no, true/false, on/off or 1/0, in any case. */
bool units_parse_bool(const char *text, bool *value, GError **error);
bool units_parse_count(const char *text, uint64_t min, uint64_t max, uint64_t *count,
		       GError **error);

/* Short text held by value, so that units_seconds(x).text can be an argument to printf. */
typedef struct {
	char text[40];
} Label;

/* Three or four digits and a unit: "12.3 ms", "1.50 MiB". NaN gives "NA". */
Label units_seconds(double seconds);
Label units_bytes(double bytes);
/* The shortest text that reads back as the same double. Not finite gives "NA". */
Label units_exact(double value);
/* UTC, RFC 3339, to the millisecond. @unix_us is as from g_get_real_time(). */
Label units_timestamp(int64_t unix_us);
