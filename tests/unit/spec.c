#include "runner/spec/lines.h"
#include "tests/unit/machine.h"
#include "util/clock.h"

static void assert_command(const char *text, const char *expected)
{
	g_auto(Planned) planned = plan_valid(text);

	g_assert_cmpstr(plan_settings(planned.plan)->command, ==, expected);
}

static void assert_refused(const char *text, int errnum, const char *words)
{
	g_auto(Planned) planned = plan_on("0-7", text);

	g_test_message("%.100s", text);
	g_assert_error(planned.error, PERFMNT_ERROR, errnum);
	if (!strstr(planned.error->message, words))
		g_error("\"%s\" lacks \"%s\"", planned.error->message, words);
}

static void reads_a_spec_however_it_was_saved(void)
{
	const char *forms[] = {
		"command = a ; b # c\nok-exit = 3\n",
		"command=a ; b # c\r\nok-exit=3\r\n",
		"command = a ; b # c\rok-exit = 3\r",
		"\xef\xbb\xbf[run]\ncommand = a ; b # c\nok-exit = 3",
		"  [ RUN ]\n\t COMMAND\t=\ta ; b # c  \n\n    Ok_Exit = 3\n",
		"# note \\\n; note\ncommand\302\240=\302\240a ; b # c\n[env]\n[run]\nok-exit = 3\n",
		"command = a \\\n    ; b\\\n# left out \\\n  x\\\n\nok-exit = 3\n",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		g_auto(Planned) planned = plan_valid(forms[i]);
		const Settings *settings = plan_settings(planned.plan);

		g_assert_cmpstr(settings->command, ==, i == 6 ? "a ; b x" : "a ; b # c");
		assert_cpus(&settings->ok_exit, "3");
	}
	assert_command("  command = ab\\\n  cd", "abcd");
	assert_command("command = echo \\\\\nwarmup = 1", "echo \\\\");
}

static void gives_the_same_for_any_cut_into_writes(void)
{
	const char text[] = "\357\273\277command = a \\\r\n b\r\ntimeout = 1.5 s\r\nbad\r\n";

	for (size_t cut = 0; cut < sizeof(text); cut++) {
		g_autoptr(Spec) spec = spec_new(big_machine("0"));
		g_autoptr(GError) error = NULL;

		spec_feed(spec, text, cut, NULL);
		g_assert_false(spec_feed(spec, text + cut, sizeof(text) - 1 - cut, &error));
		g_assert_true(
			g_str_has_prefix(error->message, "line 4: \"bad\" is not KEY = VALUE"));
	}
}

static void names_utf16(void)
{
	const char *starts[] = { "\377\376c", "\xfe\xff\0", "c\0o", "\0c\0" };

	for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
		g_autoptr(GError) error = NULL;

		g_assert_null(spec_parse(starts[i], 3, big_machine("0"), &error));
		g_assert_cmpstr(error->message, ==,
				"line 1: this spec is UTF-16; save it as UTF-8");
	}
}

static void names_the_line_the_cause_and_the_way_out(void)
{
	const char *cases[][2] = {
		{ "command = a\niteratons = 3",
		  "line 2: unknown key \"iteratons\"; did you mean \"iterations\"?" },
		{ "[profile]\nfreq = 9", "did you mean \"frequency\"?" },
		{ "[sever]", "did you mean \"server\"?" },
		{ "[load]\nready = x", "put it under [server]" },
		{ "[variant a]\niterations = 1", "put it under [run]" },
		{ "gzip big.txt", "write \"command = \" before it" },
		{ "command: a", "with \"=\" and not \":\"" },
		{ "command = a\ncommand = b", "line 2: \"command\" is on line 1 already" },
		{ "[variant a]\n[variant a]", "is on line 1 already" },
		{ "[variant a/b]", "cannot name a file" },
		{ "[env] # note", "a comment needs a line of its own" },
		{ "command =", "has no value" },
		{ "iterations = 3 # few", "a comment needs a line of its own" },
		{ "cancel", "a run's own ctl" },
		{ "bench.ini", "with cat" },
		{ "command = echo 'a", "a quote that is not closed" },
		{ "timeout = 5 parsecs", "is not a duration" },
		{ "timeout = 1,5s", "is not a duration" },
		{ "iterations = -1", "is not a whole number" },
		{ "cpus = 8", "cpu 8 is not allowed; choose from 0-7" },
		{ "cpus = 128", "cpu 128 is absent" },
		{ "memory-nodes = 2", "no NUMA node 2; choose from 0-1" },
		{ "name = ../x", "cannot name a run" },
		{ "name = -x", "cannot name a run" },
		{ "stop-signal = HALT", "is not a signal" },
		{ "collect = none, memory", "\"none\" cannot stand beside" },
		{ "events = cylces", "cylces" },
		{ "skip = (", "is not a regular expression" },
		{ "[metrics]\nscore = \\d+", "0 capture groups" },
		{ "[params]\na = 1\na = 1", "has the value \"1\" already" },
		{ "warmup = 1", "there is no command" },
		{ "command = {a}\n[params]\na = {b}\nb = {a}", "refers to itself" },
		{ "command = a\ntimeout = {t}\n[params]\nt = 1s\nt = soon",
		  "line 2: timeout: \"soon\"" },
		{ "command = a\nwarmup = {w}\n[params]\nw = 1..2", "holds for the whole run" },
		{ "command = a {x}\n[variant a]\nparam.x = 1\n[variant b]",
		  "{x} has no value here" },
		{ "command = a\nprimary = wall_second", "did you mean \"wall_seconds\"?" },
		{ "command = a\nskip = default", "drops every variant" },
		{ "command = a\n[metrics]\nwall_seconds = (.)",
		  "perfmnt measures \"wall_seconds\" itself" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_refused(cases[i][0], EINVAL, cases[i][1]);
}

static void refuses_a_key_that_would_have_no_effect(void)
{
	const char *cases[][2] = {
		{ "attach = 1\ncpus = 1", "line 2: \"cpus\" cannot go with \"attach\"" },
		{ "attach = 1\nwarmup = 1", "\"warmup\" needs a command" },
		{ "attach = 1\ncommand = a", "cannot go with \"command\"" },
		{ "command = a\nduration = 1", "\"duration\" is for observing" },
		{ "command = a\nsnapshot = yes", "\"snapshot\" needs a process" },
		{ "command = a\niterations = 0", "would run nothing" },
		{ "command = a\ncollect = none\nevents = cs", "\"events\" needs counters" },
		{ "command = a\n[load]\ncommand = b", "[load] needs a [server]" },
		{ "command = a\n[server]", "[server] needs one of ready" },
		{ "command = a\n[profile]\npulse = last", "\"pulse\" needs a [load]" },
		{ "command = a\n[profile]\nfrequency = 9\nperiod = 9",
		  "cannot go with \"frequency\"" },
		{ "command = a\n[spikes]", "needs \"trace\"" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_refused(cases[i][0], EINVAL, cases[i][1]);
}

static void refuses_each_limit_by_name(void)
{
	g_autofree char *line = g_strnfill(SPEC_LINE_BYTES_MAX + 1, 'x');
	g_autofree char *blank = g_strnfill(SPEC_BYTES_MAX + 1, '\n');

	assert_refused(line, EFBIG, "64 KiB");
	assert_refused(blank, EFBIG, "1 MiB");
	assert_refused("[params]\na = 1..9999999999", EFBIG, "1,000 variants");
	assert_refused("command = a\n[params]\na = 1..600\n[variant x]\n[variant y]", EFBIG,
		       "1,000 variants");
	assert_refused("iterations = 1000001", EFBIG, "1,000,000 iterations");
	assert_refused("command = {a}\niterations = 600000\n[params]\na = 1..2", EFBIG,
		       "1,000,000 iterations");
}

static void has_the_documented_defaults(void)
{
	g_auto(Planned) planned = plan_valid("command = a\ndir = sub\ninput = ~/in");
	const Settings *settings = plan_settings(planned.plan);

	g_assert_cmpstr(settings->dir, ==, "/home/user/sub");
	g_assert_cmpstr(settings->input, ==, "/home/user/in");
	g_assert_cmpstr(settings->primary, ==, "wall_seconds");
	g_assert_cmpuint(settings->budget_ns, ==, 10 * NS_PER_S);
	g_assert_cmpuint(settings->interval_ns, ==, 100 * NS_PER_MS);
	g_assert_cmpuint(settings->output_limit_bytes, ==, 1048576);
	g_assert_cmpfloat(settings->precision, ==, 0.01);
	g_assert_cmpint(settings->stop_signal, ==, 15);
	g_assert_cmpuint(plan_iterations(planned.plan), ==, 5);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/spec/saved-forms", reads_a_spec_however_it_was_saved);
	g_test_add_func("/spec/any-cut", gives_the_same_for_any_cut_into_writes);
	g_test_add_func("/spec/utf16", names_utf16);
	g_test_add_func("/spec/errors", names_the_line_the_cause_and_the_way_out);
	g_test_add_func("/spec/no-effect", refuses_a_key_that_would_have_no_effect);
	g_test_add_func("/spec/limits", refuses_each_limit_by_name);
	g_test_add_func("/spec/defaults", has_the_documented_defaults);
	return g_test_run();
}
