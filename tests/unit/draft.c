#include "runner/spec/draft.h"

#include <string.h>

#include "runner/spec/plan.h"
#include "util/topology.h"

/* Never empty, and mostly of what means something in a spec. */
static char *random_text(void)
{
	static const char *const pieces[] = {
		"\\",	  "\"",	    "\n",      "\r",	" ",	"\t",	    "#",
		";",	  "=",	    ":=",      "[",	"{",	"}",	    "$",
		"{host}", "{port}", "{files}", "\\x41", "1..3", "\xc2\xa0", "\xef\xbb\xbf",
	};
	GString *text = g_string_new(NULL);

	for (int left = g_test_rand_int_range(1, 8); left > 0; left--) {
		if (g_test_rand_int_range(0, 4))
			g_string_append(text,
					pieces[g_test_rand_int_range(0, G_N_ELEMENTS(pieces))]);
		else
			g_string_append_c(text, (char)g_test_rand_int_range(1, 256));
	}
	return g_string_free(text, FALSE);
}

static void any_text_survives_a_spec(void)
{
	Origin origin = { .dir = "/",
			  .env = (const char *[]){ NULL },
			  .topology = topology_of_host() };

	cpu_list_get_affinity(&origin.allowed, 0);
	for (int i = 0; i < 2000; i++) {
		g_autofree char *command = random_text(), *value = random_text();
		g_autoptr(Draft) draft = draft_new(), again = draft_new();
		g_autoptr(GError) error = NULL;

		draft_add(draft, "run", "shell", "yes", "");
		draft_add(draft, "run", "command", command, "");
		draft_add(draft, "run", "prepare", "{value}", "");
		draft_add(draft, "params", "value", value, "");

		/* As for a rerun. */
		g_autoptr(GString) first = draft_render(draft);
		g_assert_true(draft_read(again, first->str, first->len, NULL));

		g_autoptr(GString) text = draft_render(again);
		g_autoptr(Spec) spec = spec_parse(text->str, text->len, &origin, &error);
		g_autoptr(Plan) plan = spec ? plan_new(spec, &error) : NULL;

		g_assert_no_error(error);
		g_assert_cmpuint(plan_variants(plan)->len, ==, 1);
		g_assert_cmpstr(plan_settings(plan)->command, ==, command);
		g_assert_cmpstr(plan_settings(plan)->prepare, ==, value);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/draft/any-text-survives-a-spec", any_text_survives_a_spec);
	return g_test_run();
}
