/* `key value` files, as the results and the daemon read them. Writing one back changes nothing. */
#include <math.h>

#include "fs/store/fields.h"
#include "results/model/state.h"
#include "tests/fuzz/fuzz.h"

static GString *rewrite(const char *text)
{
	g_autoptr(GArray) pairs = fields_parse(text);
	GString *out = g_string_new(NULL);

	for (unsigned i = 0; i < pairs->len; i++) {
		const char *key = g_array_index(pairs, Pair, i).key;

		field_count(pairs, key);
		g_assert_false(isinf(field_number(pairs, key)));
		g_assert_cmpint(field_time(pairs, key), >=, 0);
	}
	pairs_render(pairs, out);
	return out;
}

void fuzz_one(const char *data, size_t size)
{
	g_autofree char *text = fuzz_text(data, size);
	g_autoptr(GString) once = rewrite(text);
	g_autoptr(GString) twice = rewrite(once->str);
	RunState state;

	fuzz_assert_printable(once);
	g_assert_cmpstr(twice->str, ==, once->str);
	if (state_parse(text, &state))
		g_assert_true(g_str_has_prefix(text, state_name(state)));
}
