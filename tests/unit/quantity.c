#include "util/quantity.h"

#include "util/error.h"

static void reads_numbers_that_have_one_meaning(void)
{
	const struct {
		const char *text;
		double value;
	} cases[] = {
		{ "1.234", 1.234 },
		{ "-1.5e3", -1500 },
		{ "1,234,567.80", 1234567.8 },
		{ "1,234.5", 1234.5 },
		{ "-1,234,567", -1234567 },
		{ "1.234,5", 1234.5 },
		{ "1.234.567", 1234567 },
		{ "1'900", 1900 },
		{ "1_000.25", 1000.25 },
		{ "1\u202f234,5", 1234.5 },
		{ "12,34,567", 1234567 },
		{ "1 234", 1234 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		double value;

		g_test_message("%s", cases[i].text);
		g_assert_true(quantity_parse(cases[i].text, &value, NULL));
		g_assert_cmpfloat(value, ==, cases[i].value);
	}
}

static void assert_refused(const char *text, int code)
{
	g_autoptr(GError) error = NULL;
	double value;

	g_test_message("%s", text);
	g_assert_false(quantity_parse(text, &value, &error));
	g_assert_error(error, PERFMNT_ERROR, code);
}

static void refuses_the_others(void)
{
	const char *ambiguous[] = { "1,234", "12,5", "-0,123", "1234,567" };
	const char *malformed[] = {
		"",    "-",	",",	"1,2,3",  "1,23.4", "1.2.3", "1,234,567.8x",
		"nan", "1e999", "5 ms", "1.5,2.5"
	};

	for (size_t i = 0; i < G_N_ELEMENTS(ambiguous); i++)
		assert_refused(ambiguous[i], EDOM);
	for (size_t i = 0; i < G_N_ELEMENTS(malformed); i++)
		assert_refused(malformed[i], EINVAL);
}

static void converts_to_seconds_and_bytes(void)
{
	const struct {
		const char *unit;
		Dimension dimension;
		double value;
	} cases[] = {
		{ "ns", DIMENSION_SECONDS, 950e-9 },
		{ "\u00b5s", DIMENSION_SECONDS, 950e-6 },
		{ "\u03bcs", DIMENSION_SECONDS, 950e-6 },
		{ "m", DIMENSION_SECONDS, 57000 },
		{ "kB", DIMENSION_BYTES, 950000 },
		{ "KiB", DIMENSION_BYTES, 972800 },
		{ "M", DIMENSION_NONE, 950 },
		{ "Mb", DIMENSION_NONE, 950 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		double value = 950;

		g_assert_cmpint(quantity_convert(&value, cases[i].unit), ==, cases[i].dimension);
		g_assert_cmpfloat(value, ==, cases[i].value);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/quantity/one-meaning", reads_numbers_that_have_one_meaning);
	g_test_add_func("/quantity/refusals", refuses_the_others);
	g_test_add_func("/quantity/units", converts_to_seconds_and_bytes);
	return g_test_run();
}
