#include <string.h>

#include "fs/config.h"
#include "util/error.h"

static void an_empty_file_lets_nobody_in(void)
{
	g_auto(Config) config = { 0 };

	g_assert_true(config_parse(&config, "", 0, NULL));
	g_assert_cmpuint(config.writers, ==, NO_GROUP);
	g_assert_cmpuint(config.readers, ==, NO_GROUP);
	g_assert_false(config.confined);
	g_assert_null(config.monitor_events);
}

static void reads_a_file_as_editors_save_it(void)
{
	static const char text[] =
		"\xef\xbb\xbf[Access]\r\n  Writers = root\r\n  readers = 4242\r\n"
		"; a comment\n\n\tconfined = yes\n[monitor]\n"
		"events = cs, page-faults\nevents = task-clock";
	g_auto(Config) config = { 0 };

	g_assert_true(config_parse(&config, text, strlen(text), NULL));
	g_assert_cmpuint(config.writers, ==, 0);
	g_assert_cmpuint(config.readers, ==, 4242);
	g_assert_true(config.confined);
	g_assert_cmpstrv(config.monitor_events,
			 ((const char *[]){ "cs", "page-faults", "task-clock", NULL }));
}

static void assert_refused(const char *text, size_t size, const char *pattern)
{
	g_auto(Config) config = { 0 };
	g_autoptr(GError) error = NULL;

	g_assert_false(config_parse(&config, text, size, &error));
	if (!g_pattern_match_simple(pattern, error->message))
		g_error("\"%s\" does not match \"%s\"", error->message, pattern);
}

static void names_the_first_fault(void)
{
	static const char *const cases[][2] = {
		{ "[access]\nwriter = 0\n", "line 2: *did you mean \"[access] writers\"?" },
		{ "writers = 0\n", "line 1: unknown key*[access] writers*" },
		{ "[access]\nwriters = no-such-group\n", "line 2: there is no group*" },
		{ "[access]\nwriters = 4294967295\n", "line 2: there is no group*" },
		{ "[access]\nreaders = 1\nreaders = 2\n", "line 3: *given twice*" },
		{ "[access]\nnonsense\nconfined = perhaps\n", "line 2: expected*" },
		{ "[monitor]\nevents = no-such-event\n", "line 2: *no-such-event*" },
		{ "[monitor]\ncpus = 8191\n", "line 2: cpu 8191 is not online*" },
	};
	g_autofree char *long_line = g_strdup_printf("[access]\nwriters = %0100000d\n", 0);

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_refused(cases[i][0], strlen(cases[i][0]), cases[i][1]);
	assert_refused(long_line, strlen(long_line), "line 2: it is longer than*");
	assert_refused("[\0a\0", 4, "line 1: *NUL*");
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/config/empty", an_empty_file_lets_nobody_in);
	g_test_add_func("/config/editors", reads_a_file_as_editors_save_it);
	g_test_add_func("/config/faults", names_the_first_fault);
	return g_test_run();
}
