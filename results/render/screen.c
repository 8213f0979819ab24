#include "results/render/screen.h"

#include <string.h>

#include "util/text.h"

#define ELLIPSIS "..."
/* A narrower terminal wraps the lines itself. */
#define COLUMNS_LEAST 40

Screen screen_new(GString *out, int columns, bool colour)
{
	return (Screen){ .out = out,
			 .columns = columns ? MAX(columns, COLUMNS_LEAST) : SCREEN_COLUMNS,
			 .colour = colour };
}

static char *escape(const char *text)
{
	GString *safe = g_string_new(NULL);

	text_append_sentence(safe, text);
	return g_string_free(safe, FALSE);
}

static int width_at(const char *text)
{
	gunichar c = g_utf8_get_char(text);

	return g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
}

/* The end of as much of the escaped @text as fits @width. */
static const char *skip_columns(const char *text, int width)
{
	for (; *text && (width -= width_at(text)) >= 0; text = g_utf8_next_char(text))
		continue;
	return text;
}

int screen_width(const char *text)
{
	g_autofree char *safe = escape(text);
	int width = 0;

	for (const char *c = safe; *c; c = g_utf8_next_char(c))
		width += width_at(c);
	return width;
}

int screen_room(const Screen *screen)
{
	return screen->columns - screen->column;
}

void screen_put(Screen *screen, Tone tone, const char *text)
{
	static const char *const codes[] = {
		[TONE_STRONG] = "1", [TONE_FAINT] = "2",    [TONE_GOOD] = "1;32",
		[TONE_BAD] = "1;31", [TONE_CAUTION] = "33",
	};
	g_autofree char *safe = escape(text);

	if (!*text)
		return;
	g_string_append_printf(screen->out, "%*s", screen->pending, "");
	if (screen->colour && tone != TONE_PLAIN)
		g_string_append_printf(screen->out, "\033[%sm%s\033[0m", codes[tone], safe);
	else
		g_string_append(screen->out, safe);
	screen->pending = 0;
	screen->column += screen_width(safe);
}

void screen_put_cut(Screen *screen, Tone tone, const char *text, int width)
{
	g_autofree char *safe = escape(text);
	int whole = screen_width(safe), kept = MAX(width - (int)strlen(ELLIPSIS), 0);

	if (whole <= width) {
		screen_put(screen, tone, safe);
		return;
	}

	/* One more is skipped, in case the cut falls inside a wide character. */
	const char *tail = skip_columns(safe, whole - kept / 2 + 1);
	g_autofree char *cut =
		g_strdup_printf("%.*s" ELLIPSIS "%s",
				(int)(skip_columns(safe, kept - kept / 2) - safe), safe, tail);
	screen_put(screen, tone, cut);
}

void screen_put_right(Screen *screen, Tone tone, const char *text, int column)
{
	screen_move_to(screen, column - screen_width(text));
	screen_put(screen, tone, text);
}

void screen_move_to(Screen *screen, int column)
{
	int blanks = MAX(column - screen->column, screen->column > 0 && !screen->pending);

	screen->column += blanks;
	screen->pending += blanks;
}

void screen_end_line(Screen *screen)
{
	g_string_append_c(screen->out, '\n');
	screen->column = screen->pending = 0;
	screen->lines++;
}

void screen_put_wrapped(Screen *screen, Tone tone, const char *text, int indent, int max_lines)
{
	g_autofree char *safe = escape(text);

	for (const char *rest = safe; max_lines-- > 0;) {
		const char *end = skip_columns(rest, screen_room(screen));
		bool is_cut = *end && max_lines == 0;

		if (is_cut)
			end = skip_columns(rest, screen_room(screen) - (int)strlen(ELLIPSIS));

		const char *blank = *end ? memrchr(rest, ' ', end - rest + 1) : NULL;
		if (blank && blank > rest)
			end = blank;

		g_autofree char *line =
			g_strdup_printf("%.*s%s", (int)(end - rest), rest, is_cut ? ELLIPSIS : "");
		screen_put(screen, tone, line);
		screen_end_line(screen);
		rest = end + strspn(end, " ");
		if (!*rest || is_cut)
			return;
		screen_move_to(screen, indent);
	}
}
