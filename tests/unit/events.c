/* Expected encodings are those of perf_event_open(2), and of `perf stat -vv`. */
#include "collectors/perf/events.h"

#include <math.h>
#include <string.h>

#include "collectors/counters/counter.h"
#include "collectors/counters/monitor.h"
#include "collectors/perf/event-pmu.h"
#include "util/clock.h"
#include "util/error.h"

static void names_encode(void)
{
	static const struct {
		const char *name;
		uint32_t type;
		uint64_t config;
	} cases[] = {
		{ "cycles", 0, 0 },
		{ "PERF_COUNT_HW_CPU_CYCLES", 0, 0 },
		{ "Instructions", 0, 1 },
		{ "cache-misses", 0, 3 },
		{ "branches", 0, 4 },
		{ "ref-cycles", 0, 9 },
		{ "cs", 1, 3 },
		{ "alignment-faults", 1, 7 },
		{ "L1-dcache-load-misses", 3, 0x10000 },
		{ "LLC-load-misses", 3, 0x10002 },
		{ "dTLB-store-misses", 3, 0x10103 },
		{ "r00c0", 4, 0xc0 },
		{ "r0x1a8", 4, 0x1a8 },
#ifdef __x86_64__
		{ "skl::INST_RETIRED:ANY_P", 4, 0xc0 },
#endif
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;
		EventCode code;

		event_encode(cases[i].name, &code, &error);
		g_assert_no_error(error);
		g_assert_cmpuint(code.attr.type, ==, cases[i].type);
		g_assert_cmphex(code.attr.config, ==, cases[i].config);
		g_assert_false(code.attr.exclude_user || code.attr.exclude_kernel ||
			       code.mode_chosen);
	}
}

static void modifiers_choose_modes(void)
{
	EventCode code;

	g_assert_true(event_encode("cycles:upp", &code, NULL));
	g_assert_true(code.mode_chosen && code.attr.exclude_kernel && !code.attr.exclude_user);
	g_assert_cmpuint(code.attr.precise_ip, ==, 2);
	g_assert_true(event_encode("dTLB-store-misses:k", &code, NULL));
	g_assert_true(code.mode_chosen && !code.attr.exclude_kernel && code.attr.exclude_user);
	g_assert_true(event_encode("cs:uk", &code, NULL));
	g_assert_true(code.mode_chosen && !code.attr.exclude_kernel && !code.attr.exclude_user);
}

static int encode_pmu(const char *pmu, const char *terms, EventCode *code)
{
	g_autoptr(GError) error = NULL;

	*code = (EventCode){ 0 };
	event_pmu_dir = TEST_DATA "/pmus";
	event_encode_pmu(pmu, terms, code, &error);
	event_pmu_dir = PMU_DIR;
	return error ? error->code : 0;
}

static void pmu_terms_follow_the_format(void)
{
	EventCode code;

	/* As on AMD, where an event's top four bits lie apart from the rest. */
	g_assert_cmpint(encode_pmu("cpu", "event=0x28f,umask=3,inv", &code), ==, 0);
	g_assert_cmpuint(code.attr.type, ==, 4);
	g_assert_cmphex(code.attr.config, ==, 0x20080038f);
	g_assert_cmpint(encode_pmu("cpu", "mem-loads,ldlat=30", &code), ==, 0);
	g_assert_cmphex(code.attr.config, ==, 0x1cd);
	g_assert_cmpuint(code.attr.config1, ==, 30);
	g_assert_cmpint(encode_pmu("uncore", "config=7", &code), ==, 0);
	g_assert_cmpuint(cpu_list_count(&code.cpus), ==, 2);
	g_assert_true(cpu_list_has(&code.cpus, 64));

	g_assert_cmpint(encode_pmu("cpu", "umask=256", &code), ==, EINVAL);
	g_assert_cmpint(encode_pmu("cpu", "event=x", &code), ==, EINVAL);
	g_assert_cmpint(encode_pmu("cpu", "event=1,,inv", &code), ==, EINVAL);
	g_assert_cmpint(encode_pmu("cpu", "nonsense", &code), ==, EINVAL);
	g_assert_cmpint(encode_pmu("absent", "event=1", &code), ==, ENODEV);
}

static void a_list_splits_outside_slashes(void)
{
	g_auto(GStrv) names = events_parse_list(" cs ,absent/event=1,umask=2/u,\tcycles:k", NULL);

	g_assert_cmpstrv(names,
			 ((const char *[]){ "cs", "absent/event=1,umask=2/u", "cycles:k", NULL }));
}

static void assert_refused(const char *list, const char *words)
{
	g_autoptr(GError) error = NULL;

	g_assert_null(events_parse_list(list, &error));
	if (!strstr(error->message, words))
		g_error("\"%.60s\" gave: %s", list, error->message);
}

static void a_bad_list_is_explained(void)
{
	g_autoptr(GString) many = g_string_new("r0");

	assert_refused("cycels", "did you mean \"cycles\"");
	assert_refused("cycles:z", "cycles:z");
	assert_refused("cs,,faults", "empty");
	assert_refused("", "empty");
	assert_refused("cs faults", "comma");
	assert_refused("cs, cs", "twice");
	assert_refused("cpu/event=1", "pmu/event/");
	assert_refused("{cs, {faults}}", "{a,b}");
	assert_refused("{cs, faults", "{a,b}");
	assert_refused("{cs, faults}, cs", "twice");
	assert_refused("absent/event=1,name=wall_seconds/", "choose another");
	assert_refused("sched", "no such event");
	for (int i = 1; i <= EVENTS_MAX; i++)
		g_string_append_printf(many, ",r%x", i);
	assert_refused(many->str, "256");
}

static Count scaled(uint64_t value, uint64_t running_ns, uint64_t expected_ns)
{
	const EventName name = { "cycles", "cycles", NULL };
	g_autoptr(Counter) counter = counter_new(&name, NULL, COUNTER_AT_SWITCHES, NULL);

	counter_set(counter, 0, (Reading){ value, expected_ns, running_ns });
	return counter_count(counter, 0, expected_ns);
}

static void multiplexed_counts_are_scaled(void)
{
	g_assert_cmpfloat(scaled(1000, 250, 1000).value, ==, 4000);
	g_assert_cmpfloat(scaled(1000, 250, 1000).coverage, ==, 0.25);
	/* An hour of cycles, times its nanoseconds, does not fit in 64 bits. */
	g_assert_cmpfloat(scaled(5000000000000, 1800 * NS_PER_S, 3600 * NS_PER_S).value, ==, 1e13);
	g_assert_cmpuint(scaled((1ULL << 53) - 1, 1000, 1000).value, ==, (1ULL << 53) - 1);
	/* Nothing ran on that CPU, so 0 is the truth. */
	g_assert_cmpfloat(scaled(0, 0, 0).value, ==, 0);
	g_assert_cmpfloat(scaled(0, 0, 0).coverage, ==, 1);
	g_assert_true(isnan(scaled(0, 0, 1000).value));
}

static void the_table_has_four_columns(void)
{
	g_autoptr(GString) table = g_string_new(NULL);

	events_render_table(table);
	g_assert_true(
		g_regex_match_simple("^event\tkind\tcountable\tnote\ntask-clock\tsoftware\t.*\n"
				     "([^\t\n]+\t\\w+\t(yes\t[^\t\n]*|no\t[^\t\n]+)\n)++$",
				     table->str, 0, 0));
}

static void the_monitor_counts_or_says_why_not(void)
{
	g_autoptr(Warnings) warnings = warnings_new();
	g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(Count));
	g_autoptr(GString) text = g_string_new(NULL);
	uint64_t start_ns = clock_now_ns();
	CpuList cpus;

	cpu_list_get_affinity(&cpus, 0);

	g_autoptr(Monitor) monitor =
		monitor_new((const char *[]){ "cpu-clock", NULL }, &cpus, warnings);
	g_usleep(20000);
	monitor_read(monitor, counts);
	warnings_render(warnings, text);
	g_assert_cmpuint(counts->len, ==, text->len ? 0 : cpu_list_count(&cpus));
	for (unsigned i = 0; i < counts->len; i++) {
		g_assert_cmpuint(g_array_index(counts, Count, i).value, >, 19 * NS_PER_MS);
		g_assert_cmpuint(g_array_index(counts, Count, i).value, <,
				 1.01 * (clock_now_ns() - start_ns));
	}
}

int main(int argc, char **argv)
{
	/* So that a model's names encode on any machine. */
	g_setenv("LIBPFM_ENCODE_INACTIVE", "1", TRUE);
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/events/names-encode", names_encode);
	g_test_add_func("/events/modifiers-choose-modes", modifiers_choose_modes);
	g_test_add_func("/events/pmu-terms-follow-the-format", pmu_terms_follow_the_format);
	g_test_add_func("/events/a-list-splits-outside-slashes", a_list_splits_outside_slashes);
	g_test_add_func("/events/a-bad-list-is-explained", a_bad_list_is_explained);
	g_test_add_func("/events/multiplexed-counts-are-scaled", multiplexed_counts_are_scaled);
	g_test_add_func("/events/the-table-has-four-columns", the_table_has_four_columns);
	g_test_add_func("/events/the-monitor-counts-or-says-why-not",
			the_monitor_counts_or_says_why_not);
	return g_test_run();
}
