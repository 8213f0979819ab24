#include "cli/terminal.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/command.h"
#include "util/io.h"

BriefStyle terminal_style(void)
{
	const char *no_color = g_getenv("NO_COLOR");
	struct winsize window = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
	return (BriefStyle){
		.colour = isatty(STDOUT_FILENO) && !(no_color && *no_color) &&
			  g_strcmp0(g_getenv("TERM"), "dumb") != 0,
		.columns = window.ws_col,
	};
}

static char *shorten_home(const char *path)
{
	const char *home = g_get_home_dir();
	size_t length = strlen(home);

	return length > 1 && g_str_has_prefix(path, home) && path[length] == '/'
		       ? g_strconcat("~", path + length, NULL)
		       : g_strdup(path);
}

int terminal_print_brief(const RunData *data, const char *path, BriefStyle style)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *shown = shorten_home(path);

	style.location = isatty(STDOUT_FILENO) ? shown : NULL;
	brief_render(data, &style, text);
	return command_print(text);
}

int terminal_report(const char *path, const RunData *data, const GError *failure, BriefStyle style)
{
	bool is_seen = isatty(STDOUT_FILENO);

	if (!is_seen)
		command_fail(STATUS_OK, "the run is in %s/", path);

	int status = terminal_print_brief(data, path, style);
	if (failure && !(is_seen && isatty(STDERR_FILENO)))
		command_fail(STATUS_FAILED, "%s", failure->message);
	return status;
}
