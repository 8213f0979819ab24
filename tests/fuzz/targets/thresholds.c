/* Threshold files, and the same values as a spec gives them. */
#include "results/spikes/thresholds.h"

#include <math.h>

#include "tests/fuzz/fuzz.h"
#include "util/quantity.h"

static void check_threshold(G_GNUC_UNUSED void *function, void *value, G_GNUC_UNUSED void *data)
{
	const Threshold *threshold = value;

	g_assert_true(isfinite(threshold->value) && threshold->value >= 0);
}

static void check_digits(const char *data, size_t size)
{
	uint64_t value, expected = 0;

	if (!quantity_parse_whole(data, data + size, &value))
		return;
	for (size_t i = 0; i < size; i++)
		if (g_ascii_isdigit(data[i]))
			expected = expected * 10 + (uint64_t)g_ascii_digit_value(data[i]);
	g_assert_cmpuint(value, ==, expected);
	g_assert_cmpuint(value, <=, INT64_MAX);
}

void fuzz_one(const char *data, size_t size)
{
	g_autoptr(Thresholds) thresholds = thresholds_new();
	g_autofree char *text = fuzz_text(data, size);
	g_autoptr(GError) error = NULL;

	fuzz_outcome(thresholds_parse(thresholds, data, size, &error), &error);
	fuzz_outcome(thresholds_assign(thresholds, text, &error), &error);
	g_assert_cmpuint(thresholds->units_per_second, >, 0);
	g_hash_table_foreach(thresholds->by_function, check_threshold, NULL);
	check_digits(data, size);
}
