#include <string.h>

#include "runner/process/command-line.h"
#include "runner/spec/pattern.h"

static void only_shell_syntax_needs_a_shell(void)
{
	const char *direct[] = { "gzip -9 f",  "a 'b | c' \"d; e\"",
				 "a b\\;c",    "a --x=1 b#c d~",
				 "a \"it's\"", "a '$x'",
				 "./cd" };
	const char *shell[] = { "a | b", "a >f",  "a; b", "a $x",   "a \"$x\"", "a *.c",
				"a ~/f", "X=1 a", "cd /", "exit 3", "a # note", "a `b`" };

	for (size_t i = 0; i < G_N_ELEMENTS(direct); i++)
		g_assert_false(command_line_needs_shell(direct[i]));
	for (size_t i = 0; i < G_N_ELEMENTS(shell); i++)
		g_assert_true(command_line_needs_shell(shell[i]));
}

static void splits_as_a_shell_would(void)
{
	g_auto(GStrv) direct =
		command_line_split("a 'b c' d\\ e \"\" $x", (Shell){ .use = SHELL_NO }, NULL);
	g_auto(GStrv) shell = command_line_split("a", (Shell){ .use = SHELL_YES }, NULL);

	g_assert_cmpstrv(direct, ((const char *[]){ "a", "b c", "d e", "", "$x", NULL }));
	g_assert_cmpstrv(shell, ((const char *[]){ "/bin/sh", "-c", "a", NULL }));
}

static bool collect(void *data, const GMatchInfo *match, G_GNUC_UNUSED const char *line,
		    G_GNUC_UNUSED size_t size)
{
	g_autofree char *text = g_match_info_fetch(match, 1);

	g_string_append_printf(data, "<%s>", text);
	return true;
}

static void a_pattern_sees_one_line_at_a_time(void)
{
	const char *cases[][3] = {
		{ "^n: (\\d+)$", "x\nn: 1\r\n\xff\xfe\nn: 2\rn: 3", "<1><2><3>" },
		{ "n:\\s*(\\d+)", "n:\n1\nn: 2 n: 3\n", "<2><3>" },
		{ "\\A(\\d)", "a\n1\n2\n", "<1><2>" },
		{ "^(.*)=", "\xc3\x85=\n", "<\xc3\x85>" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GRegex) pattern = pattern_compile(cases[i][0], NULL);
		g_autoptr(GString) found = g_string_new(NULL);

		g_assert_true(pattern_search(pattern, cases[i][1], strlen(cases[i][1]), collect,
					     found, NULL));
		g_assert_cmpstr(found->str, ==, cases[i][2]);
	}
}

static void a_pattern_that_backtracks_without_end_is_an_error(void)
{
	g_autoptr(GRegex) pattern = pattern_compile("^(a+)+$", NULL);
	g_autoptr(GError) error = NULL;
	const char line[] = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!\n";

	g_assert_false(pattern_search(pattern, line, strlen(line), collect, NULL, &error));
	g_assert_nonnull(strstr(error->message, "backtracks past its limit"));
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/command-line/needs-shell", only_shell_syntax_needs_a_shell);
	g_test_add_func("/command-line/split", splits_as_a_shell_would);
	g_test_add_func("/pattern/lines", a_pattern_sees_one_line_at_a_time);
	g_test_add_func("/pattern/backtracking", a_pattern_that_backtracks_without_end_is_an_error);
	return g_test_run();
}
