#include "runner/server/readiness.h"

#include "runner/server/log-tail.h"
#include "runner/server/probe.h"
#include "runner/spec/pattern.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"
#include "util/units.h"

#define QUOTED_BYTES_MAX 300
#define PIDFILE_BYTES_MAX (64 << 10)

/* Each is looked for only once those before it hold, so the costly ones are tried least. */
typedef enum {
	AWAIT_LINE,
	AWAIT_PORT,
	AWAIT_URL,
	AWAIT_COMMAND,
	/* It is ready by now, so these two do not add to the start-up time. */
	AWAIT_FIRST_RESPONSE,
	AWAIT_PIDFILE,
	AWAIT_NOTHING,
} ReadyStage;

struct readiness {
	const Trial *trial;
	const ReadySettings *settings;
	const char *subject;
	bool waiting;
	ReadyStage stage;
	uint64_t start_ns;
	/* When the latest condition came to hold. */
	uint64_t held_ns;
	uint64_t first_response_ns;
	/* In the lines that are being searched. */
	const char *ready_line_end;
	/* Why it never will be ready. */
	GError *fault;

	LogTail *log;
	Probe *port, *url, *first_request;
	/* Why the pidfile has not done so far. */
	GError *pidfile_error;
	Launcher *launcher;
	Process *command;
	/* How ready-command last ended, and when to try it again. */
	char *command_end;
	uint64_t command_due_ns;
};

static bool found_fail(void *data, G_GNUC_UNUSED const GMatchInfo *match, const char *line,
		       size_t size)
{
	Readiness *readiness = data;

	return fail(&readiness->fault, EIO, "%s will not get ready: `fail` matches its line: %.*s",
		    readiness->subject, (int)MIN(size, QUOTED_BYTES_MAX), line);
}

static bool found_ready(void *data, G_GNUC_UNUSED const GMatchInfo *match, const char *line,
			size_t size)
{
	Readiness *readiness = data;

	readiness->ready_line_end = line + size;
	readiness->stage = AWAIT_PORT;
	readiness->held_ns = clock_now_ns();
	return false;
}

static void search(Readiness *readiness, const GRegex *pattern, PatternFound *found,
		   const char *lines, size_t size)
{
	if (pattern && !readiness->fault)
		pattern_search(pattern, lines, size, found, readiness, &readiness->fault);
}

static void take_lines(void *data, const char *lines, size_t size)
{
	Readiness *readiness = data;
	const ReadySettings *settings = readiness->settings;

	readiness->ready_line_end = NULL;
	if (readiness->stage == AWAIT_LINE)
		search(readiness, settings->ready, found_ready, lines, size);
	/* `fail` does not apply to lines after the ready one, even in the same read. */
	if (readiness->ready_line_end && !settings->port && !settings->url && !settings->command)
		size = readiness->ready_line_end - lines;
	search(readiness, settings->fail, found_fail, lines, size);
}

void readiness_feed(void *data, const char *lines, size_t size)
{
	Readiness *readiness = data;

	if (!readiness->waiting)
		return;
	/* With a log, `ready` looks only there: the output may well repeat its old lines. */
	if (readiness->log)
		search(readiness, readiness->settings->fail, found_fail, lines, size);
	else
		take_lines(readiness, lines, size);
}

static bool open_probes(Readiness *readiness, GError **error)
{
	const ReadySettings *settings = readiness->settings;
	g_autofree char *taken = NULL;

	if (settings->port)
		readiness->port = probe_new_port((unsigned)settings->port);
	if (settings->url) {
		readiness->url = probe_new_url(settings->url, error);
		if (!readiness->url)
			return false;
	}
	if (settings->first_request) {
		readiness->first_request = probe_new_url(settings->first_request, error);
		if (!readiness->first_request)
			return false;
	}
	if (readiness->port && probe_is_listening(readiness->port))
		taken = g_strdup_printf("port %u", (unsigned)settings->port);
	else if (readiness->url && probe_is_listening(readiness->url))
		taken = g_strdup_printf("the port of %s", settings->url);
	return !taken || fail(error, EADDRINUSE,
			      "%s is already answering before %s has started; stop what listens "
			      "there, or use {port}",
			      taken, readiness->subject);
}

static char *path_in_dir(const Trial *trial, const char *path)
{
	return g_path_is_absolute(path) ? g_strdup(path)
					: g_build_filename(trial->settings->dir, path, NULL);
}

Readiness *readiness_new(const Trial *trial, const ReadySettings *settings, const char *subject,
			 GError **error)
{
	g_autoptr(Readiness) readiness = g_new(Readiness, 1);

	*readiness = (Readiness){
		.trial = trial,
		.settings = settings,
		.subject = subject,
		.waiting = true,
		.stage = settings->ready ? AWAIT_LINE : AWAIT_PORT,
	};
	if (!open_probes(readiness, error))
		return NULL;
	if (settings->command) {
		readiness->launcher = launcher_new(trial->context->place->launcher_fd, error);
		if (!readiness->launcher)
			return NULL;
	}
	if (settings->log) {
		g_autofree char *path = path_in_dir(trial, settings->log);

		readiness->log = log_tail_new(path, take_lines, readiness, error);
		if (!readiness->log)
			return NULL;
	}
	readiness->held_ns = readiness->start_ns = clock_now_ns();
	return g_steal_pointer(&readiness);
}

static void stop_waiting(Readiness *readiness)
{
	readiness->waiting = false;
	g_clear_pointer(&readiness->command, process_free);
	g_clear_pointer(&readiness->launcher, launcher_free);
	g_clear_pointer(&readiness->port, probe_free);
	g_clear_pointer(&readiness->url, probe_free);
	g_clear_pointer(&readiness->first_request, probe_free);
	g_clear_pointer(&readiness->log, log_tail_free);
}

void readiness_free(Readiness *readiness)
{
	if (!readiness)
		return;
	stop_waiting(readiness);
	g_clear_error(&readiness->fault);
	g_clear_error(&readiness->pidfile_error);
	g_free(readiness->command_end);
	g_free(readiness);
}

/* Asking this often overstates the start-up time by at most 1 ms, or 0.2% of it. */
static uint64_t poll_step_ns(const Readiness *readiness)
{
	return CLAMP((clock_now_ns() - readiness->start_ns) / 500, NS_PER_MS, 50 * NS_PER_MS);
}

static void start_command(Readiness *readiness)
{
	ProcessOptions options = trial_options(readiness->trial, readiness->settings->command);

	options.cpus = &readiness->trial->context->own_cpus;
	options.keep_bytes = 4096;
	readiness->command = process_start(readiness->launcher, &options, &readiness->fault);
	g_prefix_error(&readiness->fault, "ready-command of %s: ", readiness->subject);
}

static bool command_holds(Readiness *readiness)
{
	if (!readiness->settings->command)
		return true;
	if (!readiness->command && clock_now_ns() >= readiness->command_due_ns)
		start_command(readiness);
	if (!readiness->command || !process_has_ended(readiness->command))
		return false;

	g_autoptr(Process) ended = g_steal_pointer(&readiness->command);
	if (process_succeeded(ended, NULL)) {
		readiness->held_ns = process_report(ended)->end_ns;
		return true;
	}
	g_free(readiness->command_end);
	readiness->command_end = process_describe_end(ended);
	readiness->command_due_ns = clock_now_ns() + 10 * poll_step_ns(readiness);
	return false;
}

static bool probe_holds(Readiness *readiness, Probe *probe)
{
	if (!probe)
		return true;
	if (!probe_poll(probe))
		return false;
	if (probe != readiness->port && !readiness->first_response_ns)
		readiness->first_response_ns = clock_now_ns();
	if (probe != readiness->first_request)
		readiness->held_ns = clock_now_ns();
	return true;
}

/* A file that an earlier server left behind names no process of this one, and so is passed over. */
static bool pidfile_holds(Readiness *readiness, Process *process)
{
	GError **error = &readiness->pidfile_error;
	uint64_t pid;

	if (!readiness->settings->pidfile)
		return true;
	g_clear_error(error);

	g_autofree char *path = path_in_dir(readiness->trial, readiness->settings->pidfile);
	g_autoptr(GString) text = io_read_at(AT_FDCWD, path, PIDFILE_BYTES_MAX, error);
	if (!text)
		return false;
	/* PostgreSQL's has further lines. */
	text->str[strcspn(text->str, "\n")] = '\0';
	return units_parse_count(g_strstrip(text->str), 1, INT_MAX, &pid, error) &&
	       process_follow(process, (pid_t)pid, error);
}

static void poll_log(Readiness *readiness)
{
	g_autoptr(GError) error = NULL;

	if (readiness->log && !log_tail_poll(readiness->log, &error) && !readiness->fault)
		readiness->fault = g_steal_pointer(&error);
}

static void poll_conditions(Readiness *readiness, Process *process)
{
	poll_log(readiness);
	if (readiness->stage == AWAIT_PORT && probe_holds(readiness, readiness->port))
		readiness->stage = AWAIT_URL;
	if (readiness->stage == AWAIT_URL && probe_holds(readiness, readiness->url))
		readiness->stage = AWAIT_COMMAND;
	if (readiness->stage == AWAIT_COMMAND && !readiness->fault && command_holds(readiness))
		readiness->stage = AWAIT_FIRST_RESPONSE;
	if (readiness->stage == AWAIT_FIRST_RESPONSE &&
	    probe_holds(readiness, readiness->first_request))
		readiness->stage = AWAIT_PIDFILE;
	if (readiness->stage == AWAIT_PIDFILE && pidfile_holds(readiness, process))
		readiness->stage = AWAIT_NOTHING;
}

static char *describe_obstacle(const Readiness *readiness)
{
	const ReadySettings *settings = readiness->settings;

	if (readiness->stage == AWAIT_PORT)
		return g_strdup_printf("port %u of the loopback addresses gives: %s",
				       (unsigned)settings->port, probe_obstacle(readiness->port));
	if (readiness->stage == AWAIT_URL)
		return g_strdup_printf("%s gives: %s", settings->url,
				       probe_obstacle(readiness->url));
	if (readiness->stage == AWAIT_COMMAND)
		return g_strdup_printf("ready-command %s", readiness->command_end
								   ? readiness->command_end
								   : "has not ended");
	if (readiness->stage == AWAIT_FIRST_RESPONSE)
		return g_strdup_printf("%s gives: %s", settings->first_request,
				       probe_obstacle(readiness->first_request));
	if (readiness->stage == AWAIT_PIDFILE)
		return g_strdup_printf("the pidfile %s: %s", settings->pidfile,
				       readiness->pidfile_error->message);
	if (readiness->log && !log_tail_found(readiness->log))
		return g_strdup_printf("there is no log %s", settings->log);
	if (readiness->log)
		return g_strdup_printf("no new line of %s matches \"%s\"", settings->log,
				       pattern_text(settings->ready));
	return g_strdup_printf("no line of its output matches \"%s\" (if it buffers output to a "
			       "pipe, use ready-port)",
			       pattern_text(settings->ready));
}

static bool fail_late(const Readiness *readiness, GError **error)
{
	g_autofree char *obstacle = describe_obstacle(readiness);

	return fail(error, ETIMEDOUT,
		    "%s was not ready within %s: %s; if it only needs longer, raise start-timeout",
		    readiness->subject,
		    units_seconds(ns_to_seconds(readiness->settings->timeout_ns)).text, obstacle);
}

static bool fail_gone(const Readiness *readiness, const Process *process, GError **error)
{
	g_autofree char *end = process_describe_end(process);

	if (process_report(process)->timed_out) {
		g_autofree char *obstacle = describe_obstacle(readiness);

		return fail(error, ETIMEDOUT, "%s was not ready (%s) when it %s",
			    readiness->subject, obstacle, end);
	}

	const char *advice = readiness->settings->pidfile
				     ? "; it left no process running"
				     : "; it must stay in the foreground, or have a \"pidfile\"";

	return fail(error, ECHILD, "%s ended before it was ready: it %s%s", readiness->subject, end,
		    process_succeeded(process, NULL) ? advice : "");
}

static bool wait_until_ready(Readiness *readiness, Process *process, GError **error)
{
	uint64_t timeout_ns = readiness->settings->timeout_ns;
	uint64_t deadline_ns = timeout_ns ? readiness->start_ns + timeout_ns : NO_DEADLINE;
	uint64_t poll_ns = 0;

	for (ReadyStage polled = readiness->stage;;) {
		bool ended = process_has_ended(process);

		/* A flood of output ends each wait at once, and is no reason to ask more often. */
		if (ended || readiness->stage != polled || clock_now_ns() >= poll_ns) {
			poll_conditions(readiness, process);
			polled = readiness->stage;
			poll_ns = clock_now_ns() + poll_step_ns(readiness);
		}
		if (readiness->trial->context->end_requests)
			return context_fail_ended(error);
		if (readiness->fault) {
			g_propagate_error(error, g_steal_pointer(&readiness->fault));
			return false;
		}
		if (ended && readiness->stage != AWAIT_NOTHING)
			return fail_gone(readiness, process, error);
		if (readiness->stage == AWAIT_NOTHING)
			return true;
		if (clock_now_ns() >= deadline_ns)
			return fail_late(readiness, error);
		context_wait(readiness->stage == AWAIT_LINE && !readiness->log ? deadline_ns
									       : poll_ns);
	}
}

uint64_t readiness_await(Readiness *readiness, Process *process, GError **error)
{
	bool ready = wait_until_ready(readiness, process, error);

	stop_waiting(readiness);
	return ready ? readiness->held_ns : 0;
}

uint64_t readiness_first_response_ns(const Readiness *readiness)
{
	return readiness->first_response_ns;
}
