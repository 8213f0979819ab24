#include "collectors/host.h"

#include <string.h>
#include <sys/resource.h>

#include "collectors/checks/switch-cost.h"
#include "collectors/proc-stat.h"
#include "util/clock.h"

#define LAPTOP TEST_DATA "/laptop"

static void a_laptop_is_described(void)
{
	static const char *const lines[] = {
		"\ncpu_model Example CPU @ 2.00GHz\n",
		"\ncpus 0-2\ncores 2\nsmt on\n",
		"\nmemory_bytes 16777216\nvirtual no\ngovernor powersave,performance\nturbo on\n",
		"\ntransparent_hugepages madvise\naslr NA\n",
		"\nnoise_governor ",
		"\nnoise_turbo ",
		"\nnoise_mixed_cores ",
		"\nnoise_battery ",
	};
	g_autoptr(GString) text = g_string_new(NULL);

	host_render_at(LAPTOP, text);
	for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
		if (!strstr(text->str, lines[i]))
			g_error("%s is not in %s", lines[i], text->str);
}

static char *warnings_for(const char *root, const char *list, bool one_after_another)
{
	g_autoptr(Warnings) warnings = warnings_new();
	GString *text = g_string_new(NULL);
	CpuList cpus;

	cpu_list_parse(&cpus, list, NULL);
	host_warn_at(root, &cpus, one_after_another, warnings);
	warnings_render(warnings, text);
	return g_string_free(text, FALSE);
}

static void warnings_are_about_the_chosen_cpus(void)
{
	g_autofree char *first = warnings_for(LAPTOP, "0", true),
			*last = warnings_for(LAPTOP, "2", true);
	g_autofree char *bare = warnings_for(TEST_DATA "/no-such-machine", "0", true);

	g_assert_nonnull(strstr(first, "governor is powersave,"));
	g_assert_nonnull(strstr(first, "share their cores with 1,"));
	g_assert_null(strstr(last, "governor"));
	g_assert_null(strstr(last, "share their cores"));
	g_assert_null(strstr(last, "different kinds"));
	g_assert_nonnull(strstr(last, "turbo"));
	g_assert_cmpstr(bare, ==, "");
}

static void usual_noise_is_no_warning_when_variants_take_turns(void)
{
	g_autofree char *text = warnings_for(LAPTOP, "0", false);

	g_assert_true(g_str_has_prefix(text, "the machine is on battery"));
	g_assert_cmpstr(strchr(text, '\n'), ==, "\n");
}

static void a_hybrid_names_its_performance_cores(void)
{
	g_autofree char *mixed = warnings_for(TEST_DATA "/hybrid", "2-15", false);
	g_autofree char *efficient = warnings_for(TEST_DATA "/hybrid", "8-15", false);

	g_assert_nonnull(strstr(mixed, "such as the performance cores: cpus = 2-7\n"));
	g_assert_cmpstr(efficient, ==, "");
}

static void cpu_times_add_up_the_chosen_cpus(void)
{
	const char *text = "cpu  1 9 9 9 9 9 9 9 0 0\n"
			   "cpu1 1 2 3 100 10 4 5 6 7 7\n"
			   "cpu12 500 0 0 500 0 0 0 0 0 0\n"
			   "cpu127 10 0 0 200 0 0 0 1 0 0\n"
			   "intr 5 0 0\n";
	ProcStatTimes times;
	CpuList cpus;

	cpu_list_parse(&cpus, "1,127", NULL);
	g_assert_true(proc_stat_parse(text, &cpus, &times));
	g_assert_cmpuint(times.idle_ns, ==, 3100 * NS_PER_MS);
	g_assert_cmpuint(times.busy_ns, ==, 320 * NS_PER_MS);
	g_assert_cmpuint(times.steal_ns, ==, 70 * NS_PER_MS);
	cpu_list_add(&cpus, 2);
	g_assert_false(proc_stat_parse(text, &cpus, &times));
}

static void a_switch_costs_its_share_of_the_cpu_time(void)
{
	uint64_t start_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
	struct rusage before, after;
	CpuList allowed, still_allowed;

	g_assert_true(cpu_list_get_affinity(&allowed, 0));
	getrusage(RUSAGE_SELF, &before);
	double cost_ns = switch_cost_measure();
	getrusage(RUSAGE_SELF, &after);

	double used_ns = (double)(clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns);
	long switches = after.ru_nvcsw + after.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw;
	g_assert_cmpint(switches, >=, 400);
	g_assert_cmpfloat(cost_ns, >, 0);
	/* It is a median, so half of them cost as much or more, and this thread had half of those.
	 */
	g_assert_cmpfloat(cost_ns * 400 / 4, <, used_ns);
	g_assert_true(cpu_list_get_affinity(&still_allowed, 0));
	g_assert_cmpmem(&allowed, sizeof(allowed), &still_allowed, sizeof(still_allowed));
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/host/a-laptop-is-described", a_laptop_is_described);
	g_test_add_func("/host/warnings-are-about-the-chosen-cpus",
			warnings_are_about_the_chosen_cpus);
	g_test_add_func("/host/cpu-times-add-up-the-chosen-cpus", cpu_times_add_up_the_chosen_cpus);
	g_test_add_func("/host/a-switch-costs-its-share-of-the-cpu-time",
			a_switch_costs_its_share_of_the_cpu_time);
	g_test_add_func("/host/usual-noise-is-no-warning-when-variants-take-turns",
			usual_noise_is_no_warning_when_variants_take_turns);
	g_test_add_func("/host/a-hybrid-names-its-performance-cores",
			a_hybrid_names_its_performance_cores);
	return g_test_run();
}
