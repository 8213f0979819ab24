#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/lookup.h"
#include "cli/terminal.h"
#include "results/render/screen.h"
#include "util/io.h"
#include "util/text.h"
#include "util/units.h"

#define COMMANDS_MAX 4

/* A writer holds the lock on its run's directory, so without it the run was left by a crash. */
static const char *find_state(const char *store, const char *name)
{
	g_autofree char *text = lookup_peek(store, name, "state");
	RunState state;

	if (!state_parse(text, &state))
		return "damaged";
	if (state != STATE_RUNNING)
		return state_name(state);

	g_autofree char *path = g_build_filename(store, name, NULL);
	auto_close int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (flock(fd, LOCK_SH | LOCK_NB) < 0)
		return state_name(state);

	/* It may have ended meanwhile. */
	g_autofree char *again = lookup_peek(store, name, "state");
	return state_name(state_parse(again, &state) && state_is_final(state) ? state
									      : STATE_INTERRUPTED);
}

/* The first few different commands, from the start of variants.tsv. */
static char *find_commands(const char *store, const char *name)
{
	g_autofree char *table = lookup_peek(store, name, "tables/variants.tsv");
	g_auto(GStrv) rows = g_strsplit(table, "\n", -1);
	const char *commands[COMMANDS_MAX + 2] = { NULL };
	unsigned count = 0;

	for (char **row = rows; *row && count <= COMMANDS_MAX; row++) {
		char *key = strchr(*row, '\t');

		if (!key || !g_str_has_prefix(key, "\tcommand\t"))
			continue;

		char *command = key + strlen("\tcommand\t");
		command[strcspn(command, "\t")] = '\0';
		if (!g_strv_contains(commands, text_unescape(command))) {
			commands[count] = count < COMMANDS_MAX ? command : "...";
			count++;
		}
	}
	return g_strjoinv(" vs ", (char **)commands);
}

/* Every summary starts with it. */
static char *find_verdict(const char *store, const char *name)
{
	char *summary = lookup_peek(store, name, "summary");

	summary[strcspn(summary, "\n")] = '\0';
	return summary;
}

static void put_row(GString *out, const char *store, const ListedRun *run)
{
	g_autofree char *commands = find_commands(store, run->name);
	g_autofree char *verdict = find_verdict(store, run->name);

	g_string_append_printf(out, "%s\t%s\t%s\t", run->name, find_state(store, run->name),
			       units_timestamp(run->submitted_unix_us).text);
	text_append_cell(out, *commands ? commands : "NA");
	text_append_cell(g_string_append_c(out, '\t'), *verdict ? verdict : "NA");
	g_string_append_c(out, '\n');
}

static void put_paragraph(Screen *screen, const char *store, const ListedRun *run, int name_width)
{
	g_autofree char *commands = find_commands(store, run->name);
	g_autofree char *verdict = find_verdict(store, run->name);
	g_autoptr(GDateTime) time =
		g_date_time_new_from_unix_local(run->submitted_unix_us / G_USEC_PER_SEC);
	g_autofree char *date = time ? g_date_time_format(time, "%F %R  ") : NULL;
	const char *state = find_state(store, run->name);

	screen_put(screen, TONE_STRONG, run->name);
	screen_move_to(screen, name_width + 2);
	screen_put(screen, TONE_FAINT, date ? date : "");
	screen_put_cut(screen, TONE_PLAIN, commands, screen_room(screen));
	screen_end_line(screen);
	screen_move_to(screen, name_width + 2);
	screen_put_cut(screen, strcmp(state, "done") ? TONE_CAUTION : TONE_PLAIN,
		       *verdict ? verdict : state, screen_room(screen));
	screen_end_line(screen);
}

static void put_for_terminal(GString *out, const char *store, const GPtrArray *runs)
{
	BriefStyle style = terminal_style();
	Screen screen = screen_new(out, style.columns, style.colour);
	size_t width = 0;

	for (unsigned i = 0; i < runs->len; i++)
		width = MAX(width, strlen(((const ListedRun *)runs->pdata[i])->name));
	for (unsigned i = 0; i < runs->len; i++)
		put_paragraph(&screen, store, runs->pdata[i], (int)MIN(width, 16));
}

static int list_main(const Command *command, int argc, char **argv)
{
	g_autofree char *given = NULL;
	const GOptionEntry options[] = { STORE_OPTION(given), { 0 } };
	g_autoptr(GString) out = g_string_new(NULL);
	g_autoptr(GError) error = NULL;

	if (!command_parse(command, options, &argc, &argv, 0, 0))
		return STATUS_USAGE;

	g_autofree char *store = lookup_store(given);
	g_autoptr(GPtrArray) runs = lookup_list(store, &error);
	if (!runs)
		return command_fail(STATUS_FAILED, "%s", error->message);
	if (!isatty(STDOUT_FILENO)) {
		g_string_append(out, "name\tstate\tsubmitted\tcommands\tverdict\n");
		for (unsigned i = 0; i < runs->len; i++)
			put_row(out, store, runs->pdata[i]);
	} else if (runs->len) {
		put_for_terminal(out, store, runs);
	} else {
		command_fail(STATUS_OK, "the store %s has no runs yet", store);
	}
	return command_print(out);
}

const Command list_command = {
	.name = "list",
	.arguments = "[--store DIR]",
	.summary = "List the store's runs, newest last, with what ran and the verdict.",
	.main = list_main,
};
