/* Ranges, and specs that are valid but probably not meant. */
#include "tests/unit/machine.h"

static void assert_values(const char *range, const char *expected)
{
	g_autofree char *text = g_strconcat("command = a {n}\n[params]\nn = ", range, NULL);
	g_auto(Planned) planned = plan_valid(text);
	const GPtrArray *variants = plan_variants(planned.plan);
	g_autoptr(GString) actual = g_string_new(NULL);

	for (unsigned i = 0; i < variants->len; i++)
		g_string_append_printf(actual, "%s%s", i ? " " : "",
				       variant_parameter(variants->pdata[i], "n"));
	g_assert_cmpstr(actual->str, ==, expected);
	g_assert_cmpuint(plan_cautions(planned.plan)->len, ==, 0);
}

/* With a NULL @words, there must be no caution. */
static void assert_caution(const char *text, const char *words)
{
	g_auto(Planned) planned = plan_valid(text);
	const GPtrArray *cautions = plan_cautions(planned.plan);

	g_assert_cmpstr(words || !cautions->len ? NULL : cautions->pdata[0], ==, NULL);
	if (!words)
		return;
	g_assert_cmpuint(cautions->len, ==, 1);
	g_assert_nonnull(strstr(cautions->pdata[0], words));
}

static void assert_refused(const char *text, const char *words)
{
	g_auto(Planned) planned = plan_on("0-127", text);

	g_assert_nonnull(planned.error);
	g_assert_nonnull(strstr(planned.error->message, words));
}

static void a_range_takes_a_step_or_a_factor(void)
{
	assert_values("10..50 step 10", "10 20 30 40 50");
	assert_values("10 .. 45 step 10", "10 20 30 40");
	assert_values("0.1..0.5 step 0.1", "0.1 0.2 0.3 0.4 0.5");
	assert_values("-1..1 step 0.5", "-1.0 -0.5 0.0 0.5 1.0");
	assert_values("1..3.5 step 1", "1 2 3");
	assert_values("9..1 step 4", "9 5 1");
	assert_values("9..1 step -4", "9 5 1");
	assert_values("1..64 times 4", "1 4 16 64");
	assert_values("0.25..1 times 2", "0.25 0.50 1.00");
	assert_values("64..8 times 2", "64 32 16 8");
	assert_values("4611686018427387904..9223372036854775807 times 2", "4611686018427387904");
}

static void a_range_without_an_end_is_refused(void)
{
	assert_refused("command = a {n}\n[params]\nn = 1..5 step 0", "never reaches");
	assert_refused("command = a {n}\n[params]\nn = 1..5 step -1", "never reaches");
	assert_refused("command = a {n}\n[params]\nn = 0..8 times 2", "above 0");
	assert_refused("command = a {n}\n[params]\nn = 1..8 times 1.5", "whole factor");
	assert_refused("command = a {n}\n[params]\nn = 9..1 times 2", "divide");
	assert_refused("command = a {n}\n[params]\nn = 0..1 step 0.000001", "1,000 variants");
}

static void what_only_looks_like_several_values_is_named(void)
{
	assert_caution("command = a {n}\n[params]\nn = 0.1..0.5", "not a range");
	assert_caution("command = a {n}\n[params]\nn = 10..50..10", "not a range");
	assert_caution("command = a {n}\n[params]\nn = 1k..8k", "not a range");
	assert_caution("command = a {n}\n[params]\nn = 1, 2, 4", "not a list");
	assert_caution("command = a {n}\n[params]\nn = gcc, clang", "not a list");
	assert_caution("command = a {n}\n[params]\nn.all = 1,2,4", NULL);
	assert_caution("command = a {n}\n[params]\nn = 0,1\nn = 2,3", NULL);
	assert_caution("command = a {n}\n[params]\nn = ../old\nn = ../new", NULL);
}

static void shell_syntax_that_no_shell_reads_is_named(void)
{
	assert_caution("command = a\n[env]\nPATH = /opt:$PATH", "env-prepend.PATH");
	assert_caution("command = a\n[env]\nA = \"b c\"", "quotes");
	assert_caution("command = a\n[env]\nLD_LIBRARY_PATH = $ORIGIN/lib\nA = 5$", NULL);
	assert_caution("command = a < in\nshell = no", "shell syntax");
	assert_caution("command = a $HOME\nshell = no", "shell syntax");
	assert_caution("command = a '< b' \"c | d\" \\;\nshell = no", NULL);
}

static void a_hook_is_no_switch(void)
{
	assert_refused("command = a\ncold = yes", "drop_caches");
	assert_refused("command = a\nprepare = yes", "never ends");
	assert_caution("command = a\ncold = true", "empties no cache");
}

static void grep_into_dev_null_is_named(void)
{
	assert_caution("command = grep -r a .\noutput = discard", "first match");
	assert_caution("command = cat f | /bin/grep a >/dev/null", "first match");
	assert_caution("command = grep a f | wc -l\noutput = discard", NULL);
	assert_caution("command = grep a f 2>/dev/null", NULL);
}

static void variants_that_would_run_one_build_are_named(void)
{
	assert_caution("command = ./a\nsetup = make O={o}\norder = interleaved\n[params]\no = 1..3",
		       "order = grouped");
	assert_caution("command = ./a\nsetup = make O={o}\n[params]\no = 1..3", NULL);
	assert_refused("command = ./a\nbuild = make O={o}\n[params]\no = 1..3", "last build");
	assert_caution("command = ./a{o}\nbuild = make a{o}\n[params]\no = 1..3", NULL);
}

static void a_scan_past_its_cpus_is_named(void)
{
	assert_caution("command = make -j{n}\ncpus = 1\n[params]\nn = 1..2", "cpus = all");
	assert_caution("command = a\ncpus = 1\n[env]\nOMP_NUM_THREADS = {n}\n[params]\nn = 1..2",
		       "pinned to 1 CPU,");
	assert_caution("command = a {threads}\ncpus = 1-2\n[params]\nthreads = 1..2", NULL);
	assert_caution("command = gzip -{n}\ncpus = 1\n[params]\nn = 1..9", NULL);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/pitfalls/a-range-takes-a-step-or-a-factor",
			a_range_takes_a_step_or_a_factor);
	g_test_add_func("/pitfalls/a-range-without-an-end-is-refused",
			a_range_without_an_end_is_refused);
	g_test_add_func("/pitfalls/what-only-looks-like-several-values-is-named",
			what_only_looks_like_several_values_is_named);
	g_test_add_func("/pitfalls/shell-syntax-that-no-shell-reads-is-named",
			shell_syntax_that_no_shell_reads_is_named);
	g_test_add_func("/pitfalls/a-hook-is-no-switch", a_hook_is_no_switch);
	g_test_add_func("/pitfalls/grep-into-dev-null-is-named", grep_into_dev_null_is_named);
	g_test_add_func("/pitfalls/variants-that-would-run-one-build-are-named",
			variants_that_would_run_one_build_are_named);
	g_test_add_func("/pitfalls/a-scan-past-its-cpus-is-named", a_scan_past_its_cpus_is_named);
	return g_test_run();
}
