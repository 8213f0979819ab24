#include "util/cpu-list.h"
#include "util/error.h"

static void reads_ranges_and_writes_them_back(void)
{
	CpuList list;

	g_assert_true(cpu_list_parse(&list, "6, 2 - 3,63-65,3", NULL));
	g_assert_cmpuint(cpu_list_count(&list), ==, 6);

	g_autofree char *text = cpu_list_format(&list);
	g_assert_cmpstr(text, ==, "2-3,6,63-65");
}

static void refuses_what_is_no_list(void)
{
	const char *bad[] = { "3-2", "1,", ",1", "-1", "1 2", "a", "1-", "8192", "0-99999999999" };

	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
		g_autoptr(GError) error = NULL;
		CpuList list;

		g_assert_false(cpu_list_parse(&list, bad[i], &error));
		g_assert_error(error, PERFMNT_ERROR, EINVAL);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/cpu-list/reads-ranges", reads_ranges_and_writes_them_back);
	g_test_add_func("/cpu-list/refuses", refuses_what_is_no_list);
	return g_test_run();
}
