#include "results/render/json.h"

#include <math.h>

#include "results/render/numbers.h"
#include "results/render/text-grid.h"
#include "util/text.h"

static void put_key(GString *out, const char *key)
{
	if (!key)
		return;
	text_append_json(out, key);
	g_string_append_c(out, ':');
}

static void drop_comma(GString *out)
{
	if (out->str[out->len - 1] == ',')
		g_string_truncate(out, out->len - 1);
}

void json_open(GString *out, const char *key, char bracket)
{
	put_key(out, key);
	g_string_append_c(out, bracket);
}

void json_close(GString *out, char bracket)
{
	drop_comma(out);
	g_string_append_c(out, bracket);
	g_string_append_c(out, ',');
}

void json_put_text(GString *out, const char *key, const char *text)
{
	put_key(out, key);
	if (text)
		text_append_json(out, text);
	else
		g_string_append(out, "null");
	g_string_append_c(out, ',');
}

void json_put_number(GString *out, const char *key, double value)
{
	put_key(out, key);
	numbers_append_json(out, value);
	g_string_append_c(out, ',');
}

void json_put_bool(GString *out, const char *key, bool value)
{
	put_key(out, key);
	g_string_append(out, value ? "true," : "false,");
}

void json_put_pairs(GString *out, const char *key, const Pairs *pairs)
{
	json_open(out, key, '{');
	for (unsigned i = 0; i < pairs->len; i++)
		json_put_text(out, g_array_index(pairs, Pair, i).key,
			      g_array_index(pairs, Pair, i).value);
	json_close(out, '}');
}

void json_put_lines(GString *out, const char *key, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

	json_open(out, key, '[');
	for (char **line = lines; *line; line++)
		if (**line)
			json_put_text(out, NULL, *line);
	json_close(out, ']');
}

void json_end(GString *out)
{
	drop_comma(out);
	g_string_append_c(out, '\n');
}

void json_put_rounded(GString *out, const char *key, double value)
{
	char digits[G_ASCII_DTOSTR_BUF_SIZE] = "null";

	if (isfinite(value))
		g_ascii_formatd(digits, sizeof(digits), "%.7g", value);
	put_key(out, key);
	g_string_append_c(g_string_append(out, digits), ',');
}

void json_put_cut(GString *out, const char *key, const char *text, long max_chars)
{
	g_autofree char *cut = text_shorten(text, max_chars);

	json_put_text(out, key, cut);
}

void json_put_name(GString *out, const char *key, const char *name, long max_chars)
{
	g_autoptr(GString) shown = g_string_new(NULL);
	g_autofree char *valid = g_utf8_make_valid(name, -1);
	long length = g_utf8_strlen(valid, -1);

	g_string_append(shown, valid);
	if (length > max_chars) {
		g_string_truncate(shown, g_utf8_offset_to_pointer(valid, max_chars / 2) - valid);
		g_string_append(g_string_append(shown, "…"),
				g_utf8_offset_to_pointer(valid, length - max_chars / 2));
	}
	json_put_text(out, key, shown->str);
}
