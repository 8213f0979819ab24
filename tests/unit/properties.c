/*
 * What must hold for any samples and any text, tried on random ones. PERFMNT_SEED picks
 * others.
 */
#include <jansson.h>
#include <math.h>
#include <string.h>

#include "results/analysis/comparison.h"
#include "results/tables/columns.h"
#include "util/text.h"

#define TRIALS 400
#define SAMPLES_MAX 40
#define METRIC "wall_seconds"

typedef struct {
	size_t n;
	double at[SAMPLES_MAX];
} Values;

#define assert_close(a, b) g_assert_cmpfloat_with_epsilon(a, b, 1e-9 * fabs(b) + 1e-300)

static GRand *dice;

static double normal(void)
{
	return sqrt(-2 * log(1 - g_rand_double(dice))) * cos(2 * G_PI * g_rand_double(dice));
}

static Values log_normal(size_t n, double median, double sigma)
{
	Values values = { .n = n };

	for (size_t i = 0; i < n; i++)
		values.at[i] = median * exp(sigma * normal());
	return values;
}

/* From nanoseconds to gigabytes, tight or wild, and with ties. */
static Values any_values(void)
{
	Values values = log_normal(g_rand_int_range(dice, 3, SAMPLES_MAX),
				   pow(10, g_rand_double_range(dice, -9, 12)),
				   pow(10, g_rand_double_range(dice, -3, 0.5)));

	for (size_t i = 3; i < values.n; i++)
		if (g_rand_int_range(dice, 0, 4) == 0)
			values.at[i] = values.at[i - 1];
	return values;
}

static Values scaled(Values values, double factor)
{
	for (size_t i = 0; i < values.n; i++)
		values.at[i] *= factor;
	return values;
}

static Statistics describe(Values values)
{
	return statistics_describe(values.at, values.n);
}

static void summaries_are_in_order(void)
{
	Values values = any_values();
	Statistics stats = describe(values);
	size_t below = 0, above = 0;

	g_assert_true(stats.min <= stats.geomean && stats.geomean <= stats.mean);
	g_assert_true(stats.ci95_low < stats.mean && stats.mean < stats.ci95_high);
	g_assert_cmpfloat(stats.mean, <=, stats.max);
	g_assert_cmpfloat(fabs(stats.mean - stats.median), <=, stats.stddev);
	g_assert_cmpfloat(stats.stddev, <=, stats.max - stats.min);
	for (size_t i = 0; i < values.n; i++) {
		below += values.at[i] < stats.median;
		above += values.at[i] > stats.median;
	}
	g_assert_cmpuint(MAX(below, above), <=, values.n / 2);
}

static void neither_order_nor_unit_matters(void)
{
	Values values = any_values(), other = values;
	double factor = pow(10, g_rand_double_range(dice, -9, 9));

	for (size_t i = 0; i < values.n; i++) {
		size_t j = g_rand_int_range(dice, 0, (int)i + 1);

		other.at[i] = other.at[j];
		other.at[j] = values.at[i] * factor;
	}

	Statistics a = describe(values), b = describe(other);
	assert_close(b.mean, a.mean * factor);
	assert_close(b.median, a.median * factor);
	assert_close(b.geomean, a.geomean * factor);
	assert_close(b.stddev, a.stddev * factor);
	assert_close(b.ci95_high, a.ci95_high * factor);
	g_assert_cmpuint(b.outliers, ==, a.outliers);
}

/* A sum of squares would lose every digit here. */
static void a_large_offset_leaves_the_deviation(void)
{
	Values values = { .n = SAMPLES_MAX }, shifted = values;
	Moments moments = { 0 };

	for (size_t i = 0; i < values.n; i++) {
		values.at[i] = g_rand_int_range(dice, 0, 1000);
		shifted.at[i] = values.at[i] + 1e12;
		moments_add(&moments, shifted.at[i]);
	}

	double stddev = describe(values).stddev;
	g_assert_cmpfloat_with_epsilon(describe(shifted).stddev, stddev, 1e-6);
	g_assert_cmpfloat_with_epsilon(sqrt(moments_squared_error(&moments) * SAMPLES_MAX), stddev,
				       1e-3);
}

static void t_falls_with_the_tail_and_the_degrees_of_freedom(void)
{
	double tail = pow(10, g_rand_double_range(dice, -5, -0.5));
	double df = pow(10, g_rand_double_range(dice, 0, 4)), t = student_t_above(tail, df);

	g_assert_cmpfloat(student_t_above(tail * 1.1, df), <, t);
	g_assert_cmpfloat(student_t_above(tail, df * 1.1), <, t);
	/* The two that have a closed form. */
	assert_close(student_t_above(tail, 1), 1 / tan(G_PI * tail));
	assert_close(student_t_above(tail, 2), (1 - 2 * tail) / sqrt(2 * tail * (1 - tail)));
}

static const VariantData *add_variant(RunData *data, const char *name, const Values *values)
{
	const VariantData *variant = run_data_add_variant(data, name, "");

	for (size_t i = 0; i < values->n; i++) {
		g_autoptr(Iteration) it =
			iteration_new(data->iterations + 1, name, KIND_MEASURED, NULL);

		it->round = i + 1;
		metrics_set(it->metrics, METRIC, values->at[i]);
		run_data_add(data, it);
	}
	return variant;
}

/* Only its numbers may be used. */
static Comparison compare(Values values, Values baseline, bool paired)
{
	g_autoptr(RunData) data = run_data_new();
	const VariantData *before = add_variant(data, "before", &baseline);

	return comparison_make(add_variant(data, "after", &values), before, METRIC,
			       (CompareMethod){ .paired = paired, .family = 1, .precision = 0.01 });
}

static void a_ratio_inverts_and_scales(void)
{
	Values a = any_values(), b = any_values();
	bool paired = g_rand_boolean(dice);
	Comparison there = compare(a, b, paired), back = compare(b, a, paired);
	Comparison tripled = compare(scaled(a, 3), b, paired);

	g_assert_true(there.low < there.ratio && there.ratio < there.high);
	assert_close(there.ratio, there.geomean / there.baseline_geomean);
	assert_close(back.ratio, 1 / there.ratio);
	assert_close(back.low, 1 / there.high);
	assert_close(tripled.low, 3 * there.low);
	assert_close(tripled.high, 3 * there.high);
}

static void drift_cancels_between_pairs(void)
{
	Values drift = any_values(), a = log_normal(drift.n, 2, 0.1),
	       b = log_normal(drift.n, 1, 0.1);
	Comparison steady = compare(a, b, true);

	for (size_t i = 0; i < drift.n; i++) {
		a.at[i] *= drift.at[i];
		b.at[i] *= drift.at[i];
	}
	assert_close(compare(a, b, true).low, steady.low);
	assert_close(compare(a, b, true).high, steady.high);
}

/* Of 4,000 intervals 200 should miss, give or take 14. This allows four times that. */
static void intervals_hold_the_truth_95_times_in_100(void)
{
	unsigned mean_misses = 0, ratio_misses[2] = { 0 };

	for (unsigned trial = 0; trial < 4000; trial++) {
		Values values = { .n = 5 };

		for (size_t i = 0; i < values.n; i++)
			values.at[i] = 10 + normal();

		Statistics stats = describe(values);
		mean_misses += stats.ci95_low > 10 || stats.ci95_high < 10;
		for (int paired = 0; paired < 2; paired++) {
			Comparison comparison =
				compare(log_normal(6, 1.5, 0.3),
					log_normal(paired ? 6 : 12, 1, 0.1), paired);

			ratio_misses[paired] += comparison.low > 1.5 || comparison.high < 1.5;
		}
	}
	g_assert_cmpfloat_with_epsilon(mean_misses, 200, 56);
	g_assert_cmpfloat_with_epsilon(ratio_misses[0], 200, 56);
	g_assert_cmpfloat_with_epsilon(ratio_misses[1], 200, 56);
}

/* Pieces that mean something somewhere, and, unless it must be @valid UTF-8, any byte. */
static char *any_text(bool valid)
{
	static const char *const pieces[] = {
		"\\",
		"\\n",
		"\\x41",
		"\t",
		"\n",
		"\r",
		"\033[0m",
		"\x7f",
		"\xc2\x85",
		"=",
		"+",
		"-",
		"@",
		"\"",
		"'",
		"<",
		"</script>",
		"<!--",
		"]]>",
		"&",
		"&amp;",
		"/",
		".",
		"..",
		"%",
		"%2F",
		" ",
		"a",
		"NA",
		"é",
		"\xe2\x80\xa8",
		"\xf0\x9f\x99\x82",
	};
	GString *text = g_string_new(NULL);

	for (int left = g_rand_int_range(dice, 0, 9); left > 0; left--) {
		if (g_rand_int_range(dice, 0, 4) > 0)
			g_string_append(text,
					pieces[g_rand_int_range(dice, 0, G_N_ELEMENTS(pieces))]);
		else
			g_string_append_c(text, (char)g_rand_int_range(dice, 1, valid ? 128 : 256));
	}
	return g_string_free(text, FALSE);
}

static char *escaped(void (*append)(GString *, const char *), const char *text)
{
	GString *out = g_string_new(NULL);

	append(out, text);
	return g_string_free(out, FALSE);
}

static void escaped_text_is_printable_utf8(void)
{
	static void (*const escapes[])(GString *, const char *) = {
		text_append_line,   text_append_cell, text_append_sentence,
		text_append_markup, text_append_json,
	};
	g_autofree char *text = any_text(false);

	for (size_t i = 0; i < G_N_ELEMENTS(escapes); i++) {
		g_autofree char *out = escaped(escapes[i], text);

		g_assert_true(g_utf8_validate(out, -1, NULL));
		for (const char *c = out; *c; c = g_utf8_next_char(c))
			g_assert_false(g_unichar_iscntrl(g_utf8_get_char(c)));
	}
}

static void lines_and_cells_read_back(void)
{
	g_autofree char *text = any_text(false), *valid = g_utf8_make_valid(text, -1);
	g_autofree char *line = escaped(text_append_line, text);
	g_autofree char *cell = escaped(text_append_cell, text);
	g_autofree char *in_table = escaped(cell_text, text),
			*expected = g_strconcat(cell, "\t", NULL);

	g_assert_cmpstr(in_table, ==, expected);
	g_assert_cmpuint(strspn(cell, "=+-@\""), ==, 0);
	g_assert_cmpstr(text_unescape(line), ==, valid);
	g_assert_cmpstr(text_unescape(cell), ==, valid);
}

static void json_reads_back_and_cannot_end_a_script(void)
{
	g_autofree char *text = any_text(false), *valid = g_utf8_make_valid(text, -1);
	g_autofree char *json = escaped(text_append_json, text);
	json_t *value = json_loads(json, JSON_DECODE_ANY, NULL);

	g_assert_cmpstr(json_string_value(value), ==, valid);
	g_assert_null(strpbrk(json, "<>&"));
	g_assert_null(strstr(json, "\xe2\x80\xa8"));
	json_decref(value);
}

static void note_attribute(G_GNUC_UNUSED GMarkupParseContext *context,
			   G_GNUC_UNUSED const char *name, G_GNUC_UNUSED const char **names,
			   const char **values, void *found, G_GNUC_UNUSED GError **error)
{
	g_string_append(found, values[0]);
}

static void markup_reads_back_as_the_sentence(void)
{
	static const GMarkupParser parser = { .start_element = note_attribute };
	g_autofree char *text = any_text(true), *markup = escaped(text_append_markup, text);
	g_autofree char *sentence = escaped(text_append_sentence, text);
	g_autofree char *page =
		g_strdup_printf("<p a='%s' b=\"%s\">%s</p>", markup, markup, markup);
	g_autoptr(GString) found = g_string_new(NULL);
	g_autoptr(GMarkupParseContext) context =
		g_markup_parse_context_new(&parser, 0, found, NULL);

	g_assert_null(strpbrk(markup, "<>\"'"));
	g_assert_true(g_markup_parse_context_parse(context, page, -1, NULL));
	g_assert_cmpstr(found->str, ==, sentence);
}

static void a_file_name_is_one_visible_component(void)
{
	g_autofree char *text = any_text(false), *name = escaped(text_append_file_name, text);
	g_autofree char *decoded = g_uri_unescape_string(name, NULL);

	g_assert_null(strchr(name, '/'));
	g_assert_cmpint(*name, !=, '.');
	g_assert_cmpstr(decoded, ==, text);
}

typedef struct {
	const char *name;
	void (*check)(void);
	unsigned trials;
} Property;

static void try(const void *data)
{
	const Property *property = data;
	const char *seed = g_getenv("PERFMNT_SEED");

	dice = g_rand_new_with_seed(seed ? g_str_hash(seed) : 1);
	for (unsigned i = 0; i < property->trials; i++)
		property->check();
	g_rand_free(dice);
}

int main(int argc, char **argv)
{
	static const Property properties[] = {
		{ "/statistics/order", summaries_are_in_order, TRIALS },
		{ "/statistics/units", neither_order_nor_unit_matters, TRIALS },
		{ "/statistics/offset", a_large_offset_leaves_the_deviation, TRIALS },
		{ "/statistics/t", t_falls_with_the_tail_and_the_degrees_of_freedom, TRIALS },
		{ "/statistics/ratio", a_ratio_inverts_and_scales, TRIALS },
		{ "/statistics/drift", drift_cancels_between_pairs, TRIALS },
		{ "/statistics/coverage", intervals_hold_the_truth_95_times_in_100, 1 },
		{ "/text/printable", escaped_text_is_printable_utf8, 10 * TRIALS },
		{ "/text/lines", lines_and_cells_read_back, 10 * TRIALS },
		{ "/text/json", json_reads_back_and_cannot_end_a_script, 10 * TRIALS },
		{ "/text/markup", markup_reads_back_as_the_sentence, 10 * TRIALS },
		{ "/text/file-name", a_file_name_is_one_visible_component, 10 * TRIALS },
	};

	g_test_init(&argc, &argv, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(properties); i++)
		g_test_add_data_func(properties[i].name, &properties[i], try);
	return g_test_run();
}
