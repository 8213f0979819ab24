#include <glib-unix.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/spec-file.h"
#include "runner/run.h"
#include "util/error.h"
#include "util/io.h"
#include "util/progress-bar.h"
#include "util/units.h"

#define SUMMARY_BYTES_MAX (256 << 20)

typedef struct {
	Run *run;
	RunEnd how;
} EndRequest;

static char *name_with_number(const char *template, uint64_t number)
{
	GString *name = g_string_new(template);

	g_string_replace(name, "{n}", units_exact((double)number).text, 0);
	return g_string_free(name, FALSE);
}

/* One above the highest that an entry of the working directory has under @template. */
static uint64_t next_number(const char *template)
{
	g_autoptr(GDir) dir = g_dir_open(".", 0, NULL);
	size_t before = strstr(template, "{n}") - template;
	uint64_t highest = 0;

	for (const char *entry; dir && (entry = g_dir_read_name(dir));) {
		if (strncmp(entry, template, before) != 0)
			continue;

		uint64_t number = g_ascii_strtoull(entry + before, NULL, 10);
		g_autofree char *name = name_with_number(template, number);
		if (strcmp(name, entry) == 0 && number < 1000000000)
			highest = MAX(highest, number);
	}
	return highest + 1;
}

/* The spec's name, or the next number. Without @output, creating the directory reserves it. */
static char *choose_name(const Spec *spec, const char *output)
{
	const char *template = spec_name(spec, NULL);

	if (!template && output) {
		g_autofree char *path = g_canonicalize_filename(output, NULL);

		return g_path_get_basename(path);
	}
	if (!template)
		template = "{n}";
	if (!strstr(template, "{n}"))
		return g_strdup(template);
	for (uint64_t number = output ? 1 : next_number(template);; number++) {
		g_autofree char *name = name_with_number(template, number);

		if (output || mkdir(name, 0755) == 0 || errno != EEXIST)
			return g_steal_pointer(&name);
	}
}

static int open_output(const char *path, GError **error)
{
	auto_close int fd = io_make_dir_at(AT_FDCWD, path, error);

	if (fd < 0)
		return -1;

	/* Of two runs that find it empty, the lock lets one in. Some file systems have none. */
	bool taken = flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK;
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
	if (taken || (dir && g_dir_read_name(dir))) {
		fail(error, EEXIST,
		     "%s is not empty; remove it, or choose another directory with -o", path);
		return -1;
	}
	return g_steal_fd(&fd);
}

static gboolean on_signal(void *data)
{
	const EndRequest *request = data;

	run_request_end(request->run, request->how);
	return G_SOURCE_CONTINUE;
}

static gboolean show_progress(void *data)
{
	const Progress *progress = run_progress(data);
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text, "%" PRIu64 "/%" PRIu64, progress->done, progress->planned);
	if (!isnan(progress->eta_seconds))
		g_string_append_printf(text, ", %.0f s left", ceil(progress->eta_seconds));
	g_string_append_printf(text, "  %s", progress->phase);
	if (progress->variant && strcmp(progress->variant, "default") != 0)
		g_string_append_printf(text, "  %s", progress->variant);
	progress_bar_show((double)progress->done / (double)progress->planned, text->str);
	return G_SOURCE_CONTINUE;
}

static bool is_ignored(int signal)
{
	struct sigaction action;

	return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* Calls @work, during which the usual signals ask the run to end. Otherwise they end perfmnt. */
static bool with_signals(Run *run, const Plan *plan, bool (*work)(Run *, GError **), GError **error)
{
	EndRequest by_user = { run, plan_settings(plan)->command ? END_CANCEL : END_STOP };
	EndRequest by_system = { run, END_INTERRUPT };
	unsigned sources[] = {
		g_unix_signal_add(SIGINT, on_signal, &by_user),
		g_unix_signal_add(SIGTERM, on_signal, &by_system),
		/* It is ignored under nohup. */
		is_ignored(SIGHUP) ? 0 : g_unix_signal_add(SIGHUP, on_signal, &by_system),
	};
	bool went_well = work(run, error);

	for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
		g_clear_handle_id(&sources[i], g_source_remove);
	return went_well;
}

static bool execute_with_bar(Run *run, GError **error)
{
	unsigned bar = isatty(STDERR_FILENO) ? g_timeout_add(200, show_progress, run) : 0;
	RunState state = run_execute(run, error);

	g_clear_handle_id(&bar, g_source_remove);
	progress_bar_clear();
	return state == STATE_DONE;
}

static int execute(const Plan *plan, const RunPlace *place, const char *shown_path)
{
	g_autoptr(Run) run = run_new(plan, place);
	g_autoptr(GError) error = NULL;
	g_autoptr(GError) unpublished = NULL;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	int status = with_signals(run, plan, execute_with_bar, &error) ? STATUS_OK : STATUS_FAILED;

	/* The run is complete, so if a full pipe or a terminal blocks this, a signal may end it. */
	g_autoptr(GString) summary = io_read_at(place->dir_fd, "summary", SUMMARY_BYTES_MAX, NULL);
	if (summary && command_print(summary) != STATUS_OK)
		status = STATUS_FAILED;
	/* The summary starts with the error, so a terminal would show it twice. */
	if (error && !(summary && isatty(STDOUT_FILENO)))
		command_fail(STATUS_FAILED, "%s", error->message);
	if (isatty(STDERR_FILENO))
		command_fail(STATUS_OK, "the run is in %s/", shown_path);
	if (!with_signals(run, plan, run_publish, &unpublished))
		status = command_fail(STATUS_FAILED, "%s", unpublished->message);
	return status;
}

static int run_main(const Command *command, int argc, char **argv)
{
	g_autofree char *output = NULL;
	const GOptionEntry options[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
		  "Where the run is written (default: its name)", "DIR" },
		{ 0 },
	};
	g_auto(SpecFile) file = { 0 };
	g_autoptr(GError) error = NULL;

	if (!command_parse(command, options, &argc, &argv, 1, 1) || !spec_file_load(&file, argv[1]))
		return STATUS_USAGE;

	auto_close int launcher_fd = launcher_open_program(&error);
	if (launcher_fd < 0)
		return command_fail(STATUS_FAILED, "%s", error->message);

	g_autofree char *name = choose_name(file.spec, output);
	const char *relative = output ? output : name;
	auto_close int dir_fd = open_output(relative, &error);
	if (dir_fd < 0)
		return command_fail(STATUS_USAGE, "%s", error->message);

	g_autofree char *path = realpath(relative, NULL);
	if (!path)
		return command_fail(STATUS_FAILED, "cannot find %s: %s", relative,
				    g_strerror(errno));
	return execute(file.plan, &(RunPlace){ name, dir_fd, path, launcher_fd, g_get_real_time() },
		       relative);
}

const Command run_command = {
	"run",
	"SPEC [-o DIR]",
	"Run a spec without a mount, and print its summary. \"-\" is standard input.",
	run_main,
};
