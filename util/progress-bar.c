#include "util/progress-bar.h"

#include <math.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/io.h"
#include "util/text.h"

#define BAR_WIDTH 24

static uint64_t drawn_ns;

/*
 * A terminal that takes no output, as after Ctrl-S, must not hold up the caller. It is opened anew,
 * because O_NONBLOCK on standard error would be the shell's too. After `su`, only /dev/tty can be.
 */
static void write_if_room(const char *text)
{
	static int fd = -1;

	if (fd < 0)
		fd = open(tcgetsid(STDERR_FILENO) == getsid(0) ? "/dev/tty" : "/proc/self/fd/2",
			  O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	io_write_all(fd, text, strlen(text));
}

void progress_bar_show(double fraction, const char *text)
{
	struct winsize window = { 0 };
	uint64_t now_ns = clock_now_ns();

	if (now_ns - drawn_ns < 100 * NS_PER_MS || ioctl(STDERR_FILENO, TIOCGWINSZ, &window) < 0 ||
	    g_strcmp0(g_getenv("TERM"), "dumb") == 0)
		return;
	/* A hook may have the terminal, to ask for a password. */
	if (tcgetpgrp(STDERR_FILENO) > 0 && tcgetpgrp(STDERR_FILENO) != getpgrp())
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
	write_if_room(g_string_append(g_string_prepend_c(line, '\r'), "\033[K")->str);
}

void progress_bar_clear(void)
{
	if (drawn_ns)
		write_if_room("\r\033[K");
	drawn_ns = 0;
}
