#include "util/progress-bar.h"

#include <math.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/text.h"

#define BAR_WIDTH 24

static uint64_t drawn_ns;

void progress_bar_show(double fraction, const char *text)
{
	struct winsize window = { 0 };
	uint64_t now_ns = clock_now_ns();

	if (now_ns - drawn_ns < 100 * NS_PER_MS || ioctl(STDERR_FILENO, TIOCGWINSZ, &window) < 0 ||
	    g_strcmp0(g_getenv("TERM"), "dumb") == 0)
		return;
	drawn_ns = now_ns;

	g_autoptr(GString) line = g_string_new(NULL);
	if (!isnan(fraction)) {
		g_string_append_c(line, '[');
		for (int i = 0; i < BAR_WIDTH; i++)
			g_string_append_c(line, i + 0.5 < fraction * BAR_WIDTH ? '#' : '.');
		g_string_append(line, "] ");
	}
	text_append_sentence(line, text);

	/* A line that wraps cannot be drawn over. */
	long columns = (window.ws_col ? window.ws_col : 80) - 1;
	if (g_utf8_strlen(line->str, -1) > columns)
		g_string_truncate(line, g_utf8_offset_to_pointer(line->str, columns) - line->str);
	fprintf(stderr, "\r%s\033[K", line->str);
}

void progress_bar_clear(void)
{
	if (drawn_ns)
		fputs("\r\033[K", stderr);
	drawn_ns = 0;
}
