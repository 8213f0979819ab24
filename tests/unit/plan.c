
#include "runner/spec/placement.h"
#include "tests/unit/machine.h"

#define SERVER "command = a\n[server]\nready = b\n[load]\ncommand = c\n"

/* @expected has "NAME: COMMAND" for each variant, with " | " between them. */
static void assert_variants(const char *text, const char *expected)
{
	g_auto(Planned) planned = plan_valid(text);
	const GPtrArray *variants = plan_variants(planned.plan);
	g_autoptr(GString) actual = g_string_new(NULL);

	for (unsigned i = 0; i < variants->len; i++) {
		const Variant *variant = variants->pdata[i];
		g_autofree char *command = variant_describe(variant, planned.spec);

		g_string_append_printf(actual, "%s%s: %s", i ? " | " : "", variant->name, command);
	}
	g_assert_cmpstr(actual->str, ==, expected);
}

static void every_combination_is_a_variant(void)
{
	assert_variants("command = a", "default: a");
	assert_variants(
		"command = {jdk} {n} {one}\n[params]\njdk.hot = /h\njdk.j9 = /j\nn = 2..1\none = x",
		"jdk=hot,n=2: /h 2 x | jdk=hot,n=1: /h 1 x | jdk=j9,n=2: /j 2 x | jdk=j9,n=1: /j 1 "
		"x");
	assert_variants("command = a {n}\nskip = n=2$\n[params]\nn = 1..3", "n=1: a 1 | n=3: a 3");
}

static void a_value_unfit_for_a_name_gives_way_to_its_position(void)
{
	assert_variants("command = a {o}\n[params]\no = -x\no = -y /z\no =",
			"o=-x: a -x | o=2: a -y /z | o=3: a ");
	assert_variants("command = a {o}\n[params]\no = 2\no = b/c", "o=1: a 2 | o=2: a b/c");
}

static void sections_multiply_with_params_unless_they_fix_one(void)
{
	assert_variants("command = gzip {l}\n[params]\nl.low = -1\nl.high = -9\n"
			"[variant gzip]\n[variant xz]\ncommand = xz {l}\nparam.l = high",
			"gzip,l=low: gzip -1 | gzip,l=high: gzip -9 | xz: xz -9");
}

static void other_braces_stay(void)
{
	assert_variants("command = awk '{print}' ${v} {v} {} {a,b} {port} {{v}}\n[params]\nv = "
			"<{w}>\nw = x",
			"default: awk '{print}' ${v} <x> {} {a,b} {port} {<x>}");
}

static void assert_order(const char *text, Order expected)
{
	g_autofree char *whole =
		g_strconcat("command = a {n}\n", text, "\n[params]\nn = 1..2", NULL);
	g_auto(Planned) planned = plan_valid(whole);

	g_assert_cmpint(plan_order(planned.plan), ==, expected);
}

static void interleaves_unless_variants_need_state_of_their_own(void)
{
	assert_order("prepare = b", ORDER_INTERLEAVED);
	assert_order("setup = b", ORDER_GROUPED);
	assert_order("cold = b", ORDER_GROUPED);
	assert_order("setup = b\norder = interleaved", ORDER_INTERLEAVED);
	assert_order("[service db]\ncommand = b", ORDER_INTERLEAVED);
	assert_order("[service db]\ncommand = b {n}", ORDER_GROUPED);
	assert_order("[service db]\ncommand = b\nwhen = a 2", ORDER_GROUPED);
}

static void places_a_run_on_128_cpus(void)
{
	/* Allowed, spec; then the command's, the load's, the claimed and the supervisor's CPUs. */
	const char *cases[][6] = {
		{ "0-127", "command = a", "1-63,65-127", NULL, "1-63,65-127", "0,64" },
		{ "0-127", "command = a\ncpus = 2-3", "2-3", NULL, "2-3,66-67", "0,64" },
		{ "0-127", "command = a\ncpus = 0", "0", NULL, "0,64", "1-63,65-127" },
		{ "0-127", "command = a\ncpus = all", "0-127", NULL, "0-127", "0,64" },
		{ "8-11,72", "command = a", "9-11", NULL, "9-11,73-75", "8,72" },
		{ "5,69", "command = a", "5,69", NULL, "5,69", "5,69" },
		{ "0-127", SERVER, "32-63,96-127", "0-31,64-95", "0-127", "0,64" },
		{ "0-127", ("cpus = 2-3\n" SERVER "cpus = 16-31"), "2-3", "16-31",
		  "2-3,16-31,66-67,80-95", "0,64" },
		{ "0-3", (SERVER "cpus = 2-3"), "0-1", "2-3", "0-3,64-67", "2-3" },
		{ "0", SERVER, "0", "0", "0,64", "0" },
		{ "0-3", "scope = system", "0-3", NULL, "", "0" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_auto(Planned) planned = plan_on(cases[i][0], cases[i][1]);

		g_assert_no_error(planned.error);

		const GPtrArray *loads = plan_settings(planned.plan)->loads;
		CpuList own =
			placement_for_supervisor(spec_origin(planned.spec), plan_cpus(planned.plan),
						 plan_claimed_cpus(planned.plan));
		assert_cpus(plan_cpus(planned.plan), cases[i][2]);
		if (cases[i][3])
			assert_cpus(&((LoadSettings *)loads->pdata[0])->cpus.list, cases[i][3]);
		assert_cpus(plan_claimed_cpus(planned.plan), cases[i][4]);
		assert_cpus(&own, cases[i][5]);
	}
}

static void reads_a_topology_from_sysfs(void)
{
	g_autofree Topology *topology = topology_load(TEST_DATA "/topology");
	CpuList cpus = { 0 };

	assert_cpus(&topology->online, "0-2,4-6");
	assert_cpus(&topology->nodes, "0-1");
	cpu_list_add(&cpus, 5);
	topology_add_siblings(topology, &cpus);
	assert_cpus(&cpus, "1,5");
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/plan/combinations", every_combination_is_a_variant);
	g_test_add_func("/plan/positions", a_value_unfit_for_a_name_gives_way_to_its_position);
	g_test_add_func("/plan/sections", sections_multiply_with_params_unless_they_fix_one);
	g_test_add_func("/plan/other-braces", other_braces_stay);
	g_test_add_func("/plan/order", interleaves_unless_variants_need_state_of_their_own);
	g_test_add_func("/plan/128-cpus", places_a_run_on_128_cpus);
	g_test_add_func("/plan/topology", reads_a_topology_from_sysfs);
	return g_test_run();
}
