#include "runner/spec/quote.h"

#include <string.h>

#include "runner/spec/lines.h"
#include "util/error.h"

static const char letters[] = "\\\"ntr", meanings[] = "\\\"\n\t\r";

bool quote_is_needed(const char *text)
{
	g_autofree char *copy = g_strdup(text);

	for (const char *c = text; *c; c++)
		if (g_ascii_iscntrl(*c))
			return true;
	return strcmp(line_strip(copy), text) != 0 || g_str_has_suffix(text, "\\") ||
	       !g_utf8_validate(text, -1, NULL);
}

void quote_append(GString *out, const char *text)
{
	bool is_utf8 = g_utf8_validate(text, -1, NULL);

	g_string_append_c(out, '"');
	for (const char *c = text; *c; c++) {
		const char *special = strchr(meanings, *c);

		if (special)
			g_string_append_printf(out, "\\%c", letters[special - meanings]);
		else if (g_ascii_iscntrl(*c) || (!is_utf8 && (guchar)*c >= 0x80))
			g_string_append_printf(out, "\\x%02x", (guchar)*c);
		else
			g_string_append_c(out, *c);
	}
	g_string_append_c(out, '"');
}

/* The byte that the escape after a backslash stands for, or 0. Moves *@at to its last character. */
static char take_escape(const char **at)
{
	const char *c = *at, *letter = *c ? strchr(letters, *c) : NULL;

	if (letter)
		return meanings[letter - letters];
	if (*c != 'x' || !g_ascii_isxdigit(c[1]) || !g_ascii_isxdigit(c[2]))
		return 0;
	*at += 2;
	return (char)(g_ascii_xdigit_value(c[1]) * 16 + g_ascii_xdigit_value(c[2]));
}

char *quote_parse(const char *quoted, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	const char *c = quoted;

	for (c += *c == '"'; *quoted == '"' && *c && *c != '"'; c++) {
		const char *start = c;
		char byte = *c;

		if (byte == '\\') {
			c++;
			byte = take_escape(&c);
		}
		if (!byte) {
			fail(error, EINVAL,
			     "\"%.4s\" starts with no escape; there are \\\\, \\\", \\n, \\t, \\r "
			     "and "
			     "\\x01 to \\xff",
			     start);
			return NULL;
		}
		g_string_append_c(text, byte);
	}
	if (*quoted == '"' && strcmp(c, "\"") == 0)
		return g_string_free(g_steal_pointer(&text), FALSE);
	fail(error, EINVAL,
	     "after \":=\" comes one text in double quotes, with \\\" for a quote inside it");
	return NULL;
}

char *quote_split_line(char *line, char **key, bool *quoted)
{
	char *equals = strchr(line, '=');

	if (!equals)
		return NULL;
	/* Without the blank, the colon could end the name of a variable or a metric. */
	*quoted = equals - line > 2 && equals[-1] == ':' && g_ascii_isspace(equals[-2]);
	equals[-*quoted] = '\0';
	*key = line_strip(line);
	return line_strip(equals + 1);
}
