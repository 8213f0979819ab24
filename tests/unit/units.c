#include <math.h>

#include "util/units.h"

static void reads_quantities(void)
{
	const struct {
		bool (*parse)(const char *, uint64_t *, GError **);
		const char *text;
		uint64_t value;
	} cases[] = {
		{ units_parse_duration, "2", 2000000000 },
		{ units_parse_duration, "1.5 s", 1500000000 },
		{ units_parse_duration, ".1MS", 100000 },
		{ units_parse_duration, "2m", 120000000000 },
		{ units_parse_size, "1MiB", 1048576 },
		{ units_parse_size, "2 kB", 2000 },
	};
	const char *bad[] = { "",    "s",    "-1",  "1e3",   "1.2.3",
			      "1,5", "0x10", "inf", "1m30s", "99999999999h" };
	uint64_t value;

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_assert_true(cases[i].parse(cases[i].text, &value, NULL));
		g_assert_cmpuint(value, ==, cases[i].value);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		g_assert_false(units_parse_duration(bad[i], &value, NULL));
}

static void writes_quantities(void)
{
	const struct {
		Label label;
		const char *text;
	} cases[] = {
		{ units_seconds(0.01234), "12.3 ms" },
		{ units_seconds(0.99999), "1.00 s" },
		{ units_seconds(NAN), "NA" },
		{ units_bytes(512), "512 B" },
		{ units_bytes(1572864), "1.50 MiB" },
		{ units_exact(0.1), "0.1" },
		{ units_exact(0.1 + 0.2), "0.30000000000000004" },
		{ units_exact(1e15), "1000000000000000" },
		{ units_timestamp(1000000000123456), "2001-09-09T01:46:40.123Z" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		g_assert_cmpstr(cases[i].label.text, ==, cases[i].text);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/units/reads", reads_quantities);
	g_test_add_func("/units/writes", writes_quantities);
	return g_test_run();
}
