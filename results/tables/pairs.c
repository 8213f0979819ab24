#include "results/tables/pairs.h"

#include <string.h>

#include "results/render/numbers.h"
#include "util/text.h"

static void pair_clear(void *data)
{
	Pair *pair = data;

	g_free(pair->key);
	g_free(pair->value);
}

Pairs *pairs_new(void)
{
	Pairs *pairs = g_array_new(FALSE, FALSE, sizeof(Pair));

	g_array_set_clear_func(pairs, pair_clear);
	return pairs;
}

void pairs_append(Pairs *pairs, const char *key, const char *value)
{
	Pair pair = { g_strdup(key), g_strdup(value) };

	g_array_append_val(pairs, pair);
}

void pairs_parse(Pairs *pairs, const char *text)
{
	g_autofree char *copy = g_strdup(text);
	char *rest = copy;

	while (rest) {
		char *value = strsep(&rest, "\r\n");
		char *key = strsep(&value, " ");

		/* No key is written empty, or with a space: it could not be read back. */
		if (*text_unescape(key) && !strchr(key, ' '))
			pairs_append(pairs, key, value ? text_unescape(value) : "");
	}
}

static Pair *find_pair(const Pairs *pairs, const char *key)
{
	for (unsigned i = 0; i < pairs->len; i++)
		if (strcmp(g_array_index(pairs, Pair, i).key, key) == 0)
			return &g_array_index(pairs, Pair, i);
	return NULL;
}

bool pairs_set(Pairs *pairs, const char *key, const char *value)
{
	Pair *pair = find_pair(pairs, key);

	if (!pair) {
		pairs_append(pairs, key, value);
		return true;
	}
	if (strcmp(pair->value, value) == 0)
		return false;
	g_free(pair->value);
	pair->value = g_strdup(value);
	return true;
}

const char *pairs_get(const Pairs *pairs, const char *key)
{
	const Pair *pair = find_pair(pairs, key);

	return pair ? pair->value : NULL;
}

const char *pairs_get_or(const Pairs *pairs, const char *key, const char *fallback)
{
	const char *value = pairs_get(pairs, key);

	return value && *value ? value : fallback;
}

void pairs_render(const Pairs *pairs, GString *out)
{
	for (unsigned i = 0; i < pairs->len; i++)
		put_text(out, g_array_index(pairs, Pair, i).key,
			 g_array_index(pairs, Pair, i).value);
}

static void put_key(GString *out, const char *key)
{
	text_append_line(out, key);
	g_string_append_c(out, ' ');
}

void put_text(GString *out, const char *key, const char *text)
{
	put_key(out, key);
	text_append_line(out, text ? text : "NA");
	g_string_append_c(out, '\n');
}

void put_count(GString *out, const char *key, uint64_t count)
{
	put_key(out, key);
	numbers_append_count(out, count);
	g_string_append_c(out, '\n');
}

void put_real(GString *out, const char *key, double value)
{
	put_key(out, key);
	numbers_append_real(out, value);
	g_string_append_c(out, '\n');
}
