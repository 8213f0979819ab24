#include <math.h>

#include "results/render/prometheus.h"

static void assert_renders(const Exposition *exposition, const char *expected)
{
	g_autoptr(GString) text = g_string_new(NULL);

	exposition_render(exposition, text);
	g_assert_cmpstr(text->str, ==, expected);
}

static void keeps_a_names_samples_together_and_each_once(void)
{
	g_autoptr(Exposition) exposition = exposition_new();

	exposition_add(exposition, "a_total", "A.", 1, "cpu", "0", "event", NULL, NULL);
	exposition_add(exposition, "b", "B.", 0.25, NULL);
	exposition_add(exposition, "a_total", "A.", 2, "cpu", "1", "event", "cs", NULL);
	exposition_add(exposition, "a_total", "A.", 3, "cpu", "1", "event", "cs", NULL);
	exposition_add(exposition, "unmeasured", "C.", -NAN, NULL);
	assert_renders(exposition, "# HELP a_total A.\n# TYPE a_total counter\n"
				   "a_total{cpu=\"0\",event=\"\"} 1\n"
				   "a_total{cpu=\"1\",event=\"cs\"} 2\n"
				   "# HELP b B.\n# TYPE b gauge\nb 0.25\n");
}

static void any_bytes_stay_inside_their_label(void)
{
	g_autoptr(Exposition) exposition = exposition_new();

	exposition_add(exposition, "a", "A.", 1, "run", "\"} 2\n\\é\r\xc3", NULL);
	assert_renders(exposition, "# HELP a A.\n# TYPE a gauge\n"
				   "a{run=\"\\\"} 2\\n\\\\é\uFFFD\uFFFD\"} 1\n");
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/prometheus/families", keeps_a_names_samples_together_and_each_once);
	g_test_add_func("/prometheus/labels", any_bytes_stay_inside_their_label);
	return g_test_run();
}
