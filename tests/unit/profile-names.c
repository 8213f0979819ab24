#include "collectors/profile/elf-symbols.h"
#include "collectors/profile/mappings.h"
#include "collectors/profile/perf-map.h"
#include "collectors/profile/report.h"
#include "collectors/profile/symbols.h"

static const char *name_at(PerfMap *map, uint64_t address)
{
	const Frame *frame = perf_map_find(map, address);

	return frame ? frame->name : NULL;
}

static void the_later_line_wins(void)
{
	g_autoptr(PerfMap) map =
		perf_map_parse(g_string_new("0x0000000000001000 0x0000000000000100 old\n2000 1A "
					    "kept\n1080 10 new\n3000 10 unfin"));

	g_assert_cmpuint(map->malformed, ==, 0);
	g_assert_cmpstr(name_at(map, 0x1080), ==, "new");
	/* The rest of the old code was freed with the part that was reused. */
	g_assert_null(name_at(map, 0x1000));
	g_assert_cmpstr(name_at(map, 0x2019), ==, "kept");
	g_assert_null(name_at(map, 0x201a));
	g_assert_null(name_at(map, 0x3000));
}

static void malformed_lines_name_nothing(void)
{
	static const char *const lines[] = { "text",
					     "1000",
					     "1000 10",
					     "-1000 10 f",
					     "1000 zz f",
					     "1000 ffffffffff f",
					     "ffffffffffffffff 10 f",
					     "10000000000001000 10 f" };

	for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
		GString *mostly_good = g_string_new(NULL);

		for (int line = 0; line < 20; line++)
			g_string_append(mostly_good, "5000 10 good\n");
		g_string_append_printf(mostly_good, "%s\n", lines[i]);

		g_autoptr(PerfMap) map = perf_map_parse(mostly_good);
		g_assert_cmpuint(map->first_malformed, ==, 21);
		g_assert_null(name_at(map, 0x1000));
		g_assert_cmpstr(name_at(map, 0x5000), ==, "good");
	}

	g_autoptr(PerfMap) junk = perf_map_parse(g_string_new("not a map\nbad face value\n"));
	g_assert_null(name_at(junk, 0xbad));
}

static void one_function_has_one_name(void)
{
	static const char *const cases[][2] = {
		{ "int java.lang.StringLatin1.hashCode(byte[])",
		  "java.lang.StringLatin1.hashCode" },
		{ "java.lang.String[] a.B$C.<init>(int, long)", "a.B$C.<init>" },
		{ "void Ping$$Lambda$5/0x00007f18dc000a08.run()", "Ping$$Lambda.run" },
		{ "void Ping$$Lambda/0x00007f18dc000a08.run()", "Ping$$Lambda.run" },
		{ "StubRoutines (1)", "StubRoutines (1)" },
		{ "JS:*hot /srv/n.js:1:13", "hot /srv/n.js:1:13" },
		{ "JS:~hot /srv/n.js:1:13", "hot /srv/n.js:1:13" },
		{ "JS:^ /srv/n.js:2:1", "(anonymous) /srv/n.js:2:1" },
		{ "void [a] App::Heavy()[OptimizedTier1OSR]", "App::Heavy" },
		{ "RegExp:a;b", "RegExp:a:b" },
		{ "java/lang/String.indexOf(Ljava/lang/String;I)I_warm",
		  "java/lang/String.indexOf" },
		{ "a/B.run()V_no-opt", "a/B.run" },
		{ "a/B.run()La/Is_hot;_very-hot_fsd", "a/B.run" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		GString *text = g_string_new(NULL);

		g_string_printf(text, "1000 10 %s\n", cases[i][0]);

		g_autoptr(PerfMap) map = perf_map_parse(text);
		g_assert_cmpstr(name_at(map, 0x1000), ==, cases[i][1]);
	}
}

static void symbols_are_demangled(void)
{
	static const char *const cases[][2] = {
		{ "_ZN12PhaseChaitin17Register_AllocateEv", "PhaseChaitin::Register_Allocate" },
		{ "_ZNSt6vectorIiSaIiEE9push_backERKi.cold",
		  "std::vector<int, std::allocator<int> >::push_back" },
		{ "_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE",
		  "core::ptr::drop_in_place<u8>" },
		{ "_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "_Znot", "_Znot" },
		{ "f", "f" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *name = demangle_symbol(cases[i][0]);

		g_assert_cmpstr(name, ==, cases[i][1]);
	}
}

static void hidden_kernel_symbols_name_nothing(void)
{
	KernelSymbols *hidden = kernel_symbols_parse(g_string_new("0000000000000000 T schedule\n"));
	KernelSymbols *shown = kernel_symbols_parse(g_string_new(
		"ffffffffc0000000 t in_module\t[ext4]\nffffffff81000000 T schedule\n"));

	g_assert_true(kernel_symbols_hidden(hidden));
	g_assert_cmpstr(kernel_symbols_find(hidden, 0x10)->name, ==, "[kernel]");
	g_assert_cmpstr(kernel_symbols_find(shown, 0xffffffff81000010)->name, ==, "schedule");
	g_assert_cmpstr(kernel_symbols_find(shown, 0xffffffffa0000000)->name, ==, "[kernel]");
	g_assert_cmpstr(kernel_symbols_find(shown, 0xffffffffc0000010)->name, ==, "in_module");
	kernel_symbols_free(hidden);
	kernel_symbols_free(shown);
}

static void a_mapping_replaces_what_it_covers(void)
{
	g_autoptr(GArray) mappings = mappings_new();

	mappings_add(mappings, &(Mapping){ .start = 100, .end = 400, .offset = 1000 });
	mappings_add(mappings, &(Mapping){ .start = 200, .end = 300, .offset = 7000 });
	mappings_add(mappings, &(Mapping){ .start = 50, .end = 250, .offset = 9000 });
	g_assert_null(mappings_find(mappings, 49));
	g_assert_cmpuint(mapping_offset(mappings_find(mappings, 249), 249), ==, 9199);
	g_assert_cmpuint(mapping_offset(mappings_find(mappings, 250), 250), ==, 7050);
	g_assert_cmpuint(mapping_offset(mappings_find(mappings, 300), 300), ==, 1200);
	g_assert_null(mappings_find(mappings, 400));
}

static void a_label_is_the_first_group_that_took_part(void)
{
	g_autoptr(GRegex) pattern = g_regex_new(
		"--executor-id (?<executor>\\d+)|Submit(?<driver>)|--name=(\\w+)", 0, 0, NULL);
	static const char *const cases[][2] = {
		{ "java Backend --executor-id 12 --cores 1", "executor 12" },
		{ "java \xff Submit job.py", "driver" },
		{ "worker --name=blue", "blue" },
		{ "python3", NULL },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *label = report_label(pattern, cases[i][0]);

		g_assert_cmpstr(label, ==, cases[i][1]);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/perf-map/the-later-line-wins", the_later_line_wins);
	g_test_add_func("/perf-map/malformed-lines-name-nothing", malformed_lines_name_nothing);
	g_test_add_func("/perf-map/one-function-has-one-name", one_function_has_one_name);
	g_test_add_func("/symbols/are-demangled", symbols_are_demangled);
	g_test_add_func("/symbols/hidden-in-the-kernel", hidden_kernel_symbols_name_nothing);
	g_test_add_func("/mappings/replace-what-they-cover", a_mapping_replaces_what_it_covers);
	g_test_add_func("/label/first-group", a_label_is_the_first_group_that_took_part);
	return g_test_run();
}
