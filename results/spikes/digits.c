#include "results/spikes/digits.h"

#include <glib.h>
#include <string.h>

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

bool digits_parse(const char *start, const char *end, uint64_t *value)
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
