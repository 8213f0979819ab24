/* The statistics and the text of `why`, on made-up iterations. */
#include "results/why/causes.h"

#include <math.h>

#include "results/render/why.h"

static RunData *two_variants(void)
{
	RunData *data = run_data_new();

	run_data_add_variant(data, "old", "./old");
	run_data_add_variant(data, "new", "./new");
	return data;
}

static void add_cause(Iteration *it, const char *state, const char *program, const char *function,
		      double ms)
{
	g_array_append_val(it->causes, ((Cause){ g_intern_string(state), g_intern_string(program),
						 g_intern_string(function), .seconds = ms / 1e3 }));
}

static Iteration *explained(const char *variant)
{
	return iteration_new(1, variant, KIND_EXPLAINED, NULL);
}

static void add_and_free(RunData *data, Iteration *it)
{
	run_data_add(data, it);
	iteration_free(it);
}

/* The program has the variant's name. */
static RunData *with_an_fsync(void)
{
	static const double parse[2][4] = { { 100, 104, 98, 102 }, { 101, 99, 105, 103 } };
	static const double fsync[] = { 40, 42, 41, 41 };
	RunData *data = two_variants();

	for (int i = 0; i < 8; i++) {
		Iteration *it = explained(i % 2 ? "new" : "old");

		add_cause(it, "running", it->variant, "parse", parse[i % 2][i / 2]);
		if (i % 2)
			add_cause(it, "disk", "new", "fsync < save\tindex", fsync[i / 2]);
		add_and_free(data, it);
	}
	return data;
}

/* The intervals are from scipy.stats.t.interval(), with Welch's degrees of freedom for two. */
static void intervals_match_scipy(void)
{
	g_autoptr(RunData) data = with_an_fsync();
	g_autoptr(GArray) parts = causes_of_variant(data->variants->pdata[0]);
	g_auto(CauseDifference) difference =
		causes_compare(data->variants->pdata[1], data->variants->pdata[0]);

	g_assert_cmpuint(parts->len, ==, 1);
	g_assert_cmpfloat_with_epsilon(g_array_index(parts, CauseEstimate, 0).low, 0.096891479,
				       1e-7);
	g_assert_cmpfloat_with_epsilon(difference.total.high, 0.046357237, 1e-7);
	/* `parse` is one function, though its programs have two names. */
	g_assert_cmpuint(difference.causes->len, ==, 1);
	g_assert_cmpfloat_with_epsilon(
		g_array_index(difference.causes, CauseEstimate, 0).cause.seconds, 0.041, 1e-9);
}

static void the_text_starts_with_the_difference(void)
{
	g_autoptr(RunData) data = with_an_fsync();
	g_autoptr(FileSet) files = file_set_new();
	g_autoptr(GString) markdown = g_string_new(NULL);

	why_render(data, files);
	g_assert_cmpstr(((RenderedFile *)files->pdata[0])->path, ==, "why");

	g_auto(GStrv) lines = g_strsplit(((RenderedFile *)files->pdata[0])->text->str, "\n", -1);
	g_assert_cmpstr(lines[0], ==, "new takes 42.0 ms more than old (42%):");
	g_assert_cmpstr(lines[1], ==,
			"  +41.0 ms  disk  new  fsync < save\\tindex  (+39.7 ms to +42.3 ms)");
	g_assert_cmpstr(lines[2], ==, "  +1.00 ms  in parts too small to tell from noise");
	g_assert_true(g_str_has_prefix(((RenderedFile *)files->pdata[1])->text->str,
				       "variant\tstate\tprogram\tfunction\tseconds\tlow\thigh\nold"
				       "\trunning\told\tparse\t0.101"));
	why_render_markdown(data, markdown);
	g_assert_nonnull(strstr(markdown->str,
				"\n\n    new takes 42.0 ms more than old (42%):\n      +41.0 ms"));
}

static void a_large_remainder_is_not_called_small(void)
{
	static const double waits[] = { 10, 90, 20, 80 };
	g_autoptr(RunData) data = two_variants();
	g_autoptr(GString) markdown = g_string_new(NULL);

	for (int i = 0; i < 8; i++) {
		Iteration *it = explained(i % 2 ? "new" : "old");

		add_cause(it, "running", "prog", "parse", 100 + i % 3);
		if (i % 2) {
			add_cause(it, "disk", "prog", "load", waits[i / 2]);
			add_cause(it, "network", "prog", "fetch", 100 - waits[i / 2]);
		}
		add_and_free(data, it);
	}
	why_render_markdown(data, markdown);
	g_assert_nonnull(strstr(markdown->str, "+100 ms  in parts too uncertain to name; raise"));
}

/* Thirty functions with skewed noise, on a machine whose speed changes from one iteration on. */
static unsigned count_causes(GRand *random, double factor)
{
	g_autoptr(RunData) data = two_variants();

	for (int i = 0; i < 16; i++) {
		Iteration *it = explained(i % 2 ? "new" : "old");
		double speed = g_rand_double_range(random, 1, 1.1) * (i % 2 ? factor : 1);

		for (int function = 0; function < 30; function++) {
			g_autofree char *name = g_strdup_printf("f%d", function);

			add_cause(it, "running", "prog", name,
				  speed * (1 - log(1 - g_rand_double(random))));
		}
		add_and_free(data, it);
	}

	g_auto(CauseDifference) difference =
		causes_compare(data->variants->pdata[1], data->variants->pdata[0]);
	return difference.causes->len;
}

static void noise_is_no_cause_but_a_spread_slowdown_is(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	unsigned false_alarms = 0, found = 0;

	for (int trial = 0; trial < 500; trial++)
		false_alarms += count_causes(random, 1) > 0;
	for (int trial = 0; trial < 20; trial++)
		found += count_causes(random, 1.5) > 0;
	g_assert_cmpuint(false_alarms, <=, 15);
	g_assert_cmpuint(found, >=, 19);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/causes/intervals-match-scipy", intervals_match_scipy);
	g_test_add_func("/causes/the-text-starts-with-the-difference",
			the_text_starts_with_the_difference);
	g_test_add_func("/causes/a-large-remainder-is-not-called-small",
			a_large_remainder_is_not_called_small);
	g_test_add_func("/causes/noise-is-no-cause-but-a-spread-slowdown-is",
			noise_is_no_cause_but_a_spread_slowdown_is);
	return g_test_run();
}
