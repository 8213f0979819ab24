#include "util/text.h"

#include <stdbool.h>
#include <string.h>

#define REPLACEMENT 0xfffd

/* Advances over one character. A byte that starts none counts as U+FFFD. */
static gunichar take_char(const char **text)
{
	gunichar c = (unsigned char)**text;

	if (c >= 0x80)
		c = g_utf8_get_char_validated(*text, -1);
	if (c == (gunichar)-1 || c == (gunichar)-2) {
		(*text)++;
		return REPLACEMENT;
	}
	*text = g_utf8_next_char(*text);
	return c;
}

static bool is_control(gunichar c)
{
	return c < 0x20 || (c >= 0x7f && c < 0xa0);
}

static void append_visible(GString *out, gunichar c)
{
	if (c == '\t')
		g_string_append(out, "\\t");
	else if (c == '\n')
		g_string_append(out, "\\n");
	else if (c == '\r')
		g_string_append(out, "\\r");
	else if (is_control(c))
		g_string_append_printf(out, "%s\\x%02x", c >= 0x80 ? "\\xc2" : "", c);
	else if (c < 0x80)
		g_string_append_c(out, (char)c);
	else
		g_string_append_unichar(out, c);
}

void text_append_line(GString *out, const char *text)
{
	while (*text) {
		gunichar c = take_char(&text);

		if (c == '\\')
			g_string_append_c(out, '\\');
		append_visible(out, c);
	}
}

void text_append_cell(GString *out, const char *text)
{
	if (*text && strchr("=+-@\"", *text))
		g_string_append_c(out, '\\');
	text_append_line(out, text);
}

char *text_unescape(char *text)
{
	char *to = text;

	for (const char *from = text; *from; from++) {
		if (*from != '\\' || !from[1]) {
			*to++ = *from;
		} else if (from[1] == 'x' && g_ascii_isxdigit(from[2]) &&
			   g_ascii_isxdigit(from[3])) {
			*to++ = (char)(g_ascii_xdigit_value(from[2]) * 16 +
				       g_ascii_xdigit_value(from[3]));
			from += 3;
		} else {
			from++;
			*to++ = *from == 't'   ? '\t'
				: *from == 'n' ? '\n'
				: *from == 'r' ? '\r'
					       : *from;
		}
	}
	*to = '\0';
	return text;
}

void text_append_sentence(GString *out, const char *text)
{
	while (*text)
		append_visible(out, take_char(&text));
}

void text_append_markup(GString *out, const char *text)
{
	while (*text) {
		gunichar c = take_char(&text);

		if (c < 0x80 && strchr("<>&\"'", (int)c))
			g_string_append_printf(out, "&#%u;", c);
		else /* XML has no way to write U+FFFE or U+FFFF. */
			append_visible(out, c == 0xfffe || c == 0xffff ? REPLACEMENT : c);
	}
}

void text_append_json(GString *out, const char *text)
{
	g_string_append_c(out, '"');
	while (*text) {
		gunichar c = take_char(&text);

		if (c == '"' || c == '\\')
			g_string_append_printf(out, "\\%c", (char)c);
		else if (is_control(c) || c == '<' || c == '>' || c == '&' || c == 0x2028 ||
			 c == 0x2029 || c == 0xfffe || c == 0xffff)
			g_string_append_printf(out, "\\u%04x", c);
		else
			append_visible(out, c);
	}
	g_string_append_c(out, '"');
}

void text_append_file_name(GString *out, const char *text)
{
	for (const char *c = text; *c; c++) {
		if (*c == '/' || *c == '%' || (*c == '.' && c == text))
			g_string_append_printf(out, "%%%02X", (unsigned)*c);
		else
			g_string_append_c(out, *c);
	}
}

static const char *skip_range(const char *at, const char *end, char first, char last)
{
	while (at < end && *at >= first && *at <= last)
		at++;
	return at;
}

/* The end of the sequence whose ESC is just before @at, by ECMA-48. None spans two lines. */
static const char *skip_escape(const char *at, const char *end)
{
	/* A title or a link, up to a BEL, or the ESC of the sequence that ends it. */
	if (at < end && *at == ']') {
		while (at < end && *at != '\a' && *at != '\033' && *at != '\n')
			at++;
		return at + (at < end && *at == '\a');
	}
	at = at < end && *at == '[' ? skip_range(at + 1, end, ' ', '?')
				    : skip_range(at, end, ' ', '/');
	return at + (at < end && *at >= '0' && *at <= '~');
}

size_t text_strip_escapes(char *text, size_t size)
{
	const char *from = text, *end = text + size;
	char *to = text;

	while (from < end) {
		const char *escape = memchr(from, '\033', end - from);
		size_t plain = (escape ? escape : end) - from;

		memmove(to, from, plain);
		to += plain;
		from = escape ? skip_escape(escape + 1, end) : end;
	}
	return to - text;
}

#define WORD_MAX 64

/* Edits from @a to @b, where swapping two neighbours is one edit. */
static size_t distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	unsigned char cost[WORD_MAX + 1][WORD_MAX + 1] = { 0 };

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			if (i == 0 || j == 0) {
				cost[i][j] = i + j;
				continue;
			}
			int best = cost[i - 1][j - 1] +
				   (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]));

			best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[a_length][b_length];
}

const char *text_nearest(const char *typo, const char *const *words)
{
	size_t length = strlen(typo);
	size_t best = length / 3 + 2;
	const char *nearest = NULL;

	for (; length <= WORD_MAX && *words; words++) {
		size_t other = strlen(*words);
		size_t edits = other <= WORD_MAX ? distance(typo, length, *words, other) : best;

		if (edits < best && edits < MAX(length, 2)) {
			best = edits;
			nearest = *words;
		}
	}
	return nearest;
}
