/*
 * A recording lasts for the JVM's life, or the whole attachment, and the window is cut out of it by
 * the times of its events. So nothing is asked of a JVM while it is measured.
 */
#include "runner/addons/flight-recorder.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collectors/jvm/jfr-print.h"
#include "collectors/jvm/jvm.h"
#include "runner/addons/recording-dir.h"
#include "util/background.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"
#include "util/proc-view.h"
#include "util/proc.h"

#define STARTING_JVM_WAIT_NS (3 * NS_PER_S)
#define ENOUGH_ALLOCATION_SAMPLES 100
/* That of a steady second. JFR may use up its samples early in each period of 200 ms. */
#define ENOUGH_ALLOCATION_SPREAD_SECONDS 0.29
#define LOG_BYTES_MAX (16 << 20)

typedef struct {
	pid_t pid;
	/* Borrowed. */
	const RecordingDir *dir;
	/* Either may be NULL. */
	char *java_home, *command;
	int64_t began_us;
	/* It may have a recording that has not been stopped. */
	bool records;
	/* Why it has no profile. */
	GError *error;
} RecordedJvm;

struct flight_recorder {
	AddonContext *context;
	const ProfileOptions *options;
	JfrEvent event;
	/* Of RecordingDir, which a command's JVMs share, of RecordedJvm and of ProcessTally. */
	GPtrArray *dirs, *jvms, *tallies;
	/* What was put in JAVA_TOOL_OPTIONS, or NULL when attaching. */
	char *java_options;
	/* The window, in microseconds since 1970. */
	int64_t opened_us, closed_us;
	Notes *notes;
};

/* The arguments of whatever runs in the background. */
typedef struct {
	FlightRecorder *recorder;
	pid_t pid;
	const ReportTarget *target;
	GError **error;
} RecorderCall;

static void recorded_jvm_free(void *data)
{
	RecordedJvm *jvm = data;

	g_free(jvm->java_home);
	g_free(jvm->command);
	g_clear_error(&jvm->error);
	g_free(jvm);
}

static const RecordingDir *add_dir(FlightRecorder *recorder, pid_t pid, uid_t uid, GError **error)
{
	RecordingDir *dir = recording_dir_new(pid, uid, recorder->event, recorder->options, error);

	if (dir)
		g_ptr_array_add(recorder->dirs, dir);
	return dir;
}

/*
 * Without DebugNonSafepoints, a sample is moved to the nearest safepoint, which inlined code often
 * lacks. The log, PID.log, tells which JVMs have run, when each started, and where its JDK is.
 */
static void prepare_environment(FlightRecorder *recorder, const RecordingDir *dir)
{
	AddonContext *context = recorder->context;
	const char *path = dir->path;

	recorder->java_options = g_strdup_printf(
		"-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions "
		"-XX:+DebugNonSafepoints -Xlog:jfr+startup=off "
		"-Xlog:class+path=info:file=%s/%%p.log:timemillis "
		"-XX:FlightRecorderOptions=stackdepth=%d,repository=%s "
		"-XX:StartFlightRecording=name=%s,settings=%s/settings.jfc,filename=%s",
		path, JFR_STACK_DEPTH, path, dir->name, path, path);

	g_autofree char *all = g_strjoin(" ", recorder->java_options,
					 g_environ_getenv(context->env, "JAVA_TOOL_OPTIONS"), NULL);
	context->env = g_environ_setenv(context->env, "JAVA_TOOL_OPTIONS", all, TRUE);
}

FlightRecorder *flight_recorder_new(AddonContext *context, const ProfileOptions *options,
				    GError **error)
{
	FlightRecorder *recorder = g_new(FlightRecorder, 1);

	*recorder = (FlightRecorder){
		.context = context,
		.options = options,
		.event = g_strcmp0(options->event, EVENT_ALLOC) == 0  ? JFR_ALLOC
			 : g_strcmp0(options->event, EVENT_LOCK) == 0 ? JFR_LOCK
								      : JFR_CPU,
		.dirs = g_ptr_array_new_with_free_func((GDestroyNotify)recording_dir_free),
		.jvms = g_ptr_array_new_with_free_func(recorded_jvm_free),
		.tallies = g_ptr_array_new_with_free_func((GDestroyNotify)tally_free),
		.opened_us = INT64_MAX,
		.closed_us = INT64_MAX,
		.notes = notes_new(),
	};
	if (!context->launcher)
		return recorder;

	const RecordingDir *dir = add_dir(recorder, getpid(), geteuid(), error);
	if (!dir) {
		flight_recorder_free(recorder);
		return NULL;
	}
	prepare_environment(recorder, dir);
	return recorder;
}

/* NULL if @pid has been added before. */
static RecordedJvm *add_jvm(FlightRecorder *recorder, pid_t pid)
{
	for (unsigned i = 0; i < recorder->jvms->len; i++)
		if (((RecordedJvm *)recorder->jvms->pdata[i])->pid == pid)
			return NULL;

	RecordedJvm *jvm = g_new0(RecordedJvm, 1);
	jvm->pid = pid;
	g_ptr_array_add(recorder->jvms, jvm);
	return jvm;
}

static bool is_chosen(const FlightRecorder *recorder, const char *command)
{
	g_autofree char *text = g_utf8_make_valid(command, -1);

	return !recorder->options->process ||
	       g_regex_match(recorder->options->process, text, 0, NULL);
}

/* NULL for another user's JVM, or one in a container: its programs are not ours to run. */
static char *find_java_home(pid_t pid, uid_t uid)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
	g_autofree char *root = g_strdup_printf("/proc/%d/root", pid);
	g_autofree char *program = g_file_read_link(link, NULL);
	struct stat theirs, ours;

	if (uid != geteuid() || !program || stat(root, &theirs) < 0 || stat("/", &ours) < 0 ||
	    theirs.st_dev != ours.st_dev || theirs.st_ino != ours.st_ino)
		return NULL;

	g_autofree char *bin = g_path_get_dirname(program);
	return g_path_get_dirname(bin);
}

/* Its flags, once it takes requests. NULL on error. */
static GString *ask_for_flags(pid_t pid, GError **error)
{
	uint64_t deadline_ns = clock_now_ns() + STARTING_JVM_WAIT_NS;

	for (;; g_usleep(50000)) {
		g_autoptr(GError) cause = NULL;
		GString *flags = jvm_command(pid, "VM.flags", &cause);

		if (flags)
			return flags;
		if (cause->code != EAGAIN || clock_now_ns() > deadline_ns) {
			g_propagate_error(error, g_steal_pointer(&cause));
			return NULL;
		}
	}
}

static bool start_recording(FlightRecorder *recorder, RecordedJvm *jvm, GError **error)
{
	g_autoptr(GString) flags = ask_for_flags(jvm->pid, error);
	pid_t own_pid = 0;
	uid_t uid = 0;

	if (!flags)
		return false;
	if (!proc_view_identity(jvm->pid, &own_pid, &uid))
		return fail(error, ESRCH, "it has exited");
	jvm->java_home = find_java_home(jvm->pid, uid);
	jvm->dir = add_dir(recorder, jvm->pid, uid, error);
	if (!jvm->dir)
		return false;
	if (recorder->event == JFR_CPU && !strstr(flags->str, "+DebugNonSafepoints"))
		notes_add(recorder->notes, "safepoints",
			  "JVM %d may count an inlined method as its caller; start it with "
			  "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints",
			  jvm->pid);

	const char *path = jvm->dir->path;
	g_autofree char *command = g_strdup_printf(
		"JFR.start name=%s settings=%s/settings.jfc filename=%s/hotspot-pid-%d-.jfr",
		jvm->dir->name, path, path, jvm->pid);
	g_autoptr(GString) reply = jvm_command(jvm->pid, command, error);

	/* A JVM that is too slow to answer still obeys. */
	jvm->records = true;
	jvm->began_us = g_get_real_time();
	/* It reports most failures as a success, with a message. */
	return reply && (strstr(reply->str, "Started recording") ||
			 fail(error, ENOTSUP, "it answered: %.200s", g_strstrip(reply->str)));
}

static void *attach_tree(void *data)
{
	const RecorderCall *call = data;
	g_autoptr(GArray) pids = proc_list_descendants(call->pid);

	g_array_prepend_val(pids, call->pid);
	for (unsigned i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		g_autofree char *command = proc_command_line(pid);
		RecordedJvm *jvm =
			command && jvm_kind(pid) != JVM_NONE && is_chosen(call->recorder, command)
				? add_jvm(call->recorder, pid)
				: NULL;

		if (jvm) {
			jvm->command = g_steal_pointer(&command);
			start_recording(call->recorder, jvm, &jvm->error);
		}
	}
	return NULL;
}

void flight_recorder_attach(FlightRecorder *recorder, pid_t pid)
{
	background_call(attach_tree, &(RecorderCall){ .recorder = recorder, .pid = pid });
}

void flight_recorder_move_window(FlightRecorder *recorder, bool opens)
{
	if (opens)
		recorder->opened_us = g_get_real_time();
	else
		recorder->closed_us = MIN(recorder->closed_us, g_get_real_time());
}

/* Its first line is like "[1700000000000ms] bootstrap loader class path=/opt/jdk/lib/modules". */
static void read_log(RecordedJvm *jvm, const char *name)
{
	g_autoptr(GString) log = io_read_at(jvm->dir->fd, name, LOG_BYTES_MAX, NULL);
	const char *path = log ? strstr(log->str, "path=") : NULL;
	const char *end = path ? strstr(path, "/lib/modules") : NULL;

	if (!end) {
		fail(&jvm->error, EINVAL, "it did not get through its start; read its stderr");
		return;
	}
	path += strlen("path=");
	jvm->java_home = g_strndup(path, (size_t)(end - path));
	jvm->began_us = (int64_t)(g_ascii_strtoull(log->str + 1, NULL, 10) * 1000);
}

static void find_started_jvms(FlightRecorder *recorder)
{
	const RecordingDir *dir = recorder->dirs->pdata[0];
	g_autoptr(GDir) files = recording_dir_list(dir);
	g_autoptr(GArray) running = proc_list_descendants(recorder->context->launcher);

	for (const char *name; files && (name = g_dir_read_name(files));) {
		RecordedJvm *jvm = g_str_has_suffix(name, ".log")
					   ? add_jvm(recorder, (pid_t)strtol(name, NULL, 10))
					   : NULL;

		if (jvm) {
			jvm->dir = dir;
			jvm->records = proc_list_has(running, jvm->pid);
			read_log(jvm, name);
		}
	}
}

/* The name that a JVM gives its recording when it exits starts as this one does. */
static char *recording_prefix(const RecordedJvm *jvm)
{
	return g_strdup_printf("hotspot-pid-%d-", jvm->pid);
}

/* A JVM that cannot be asked still writes its recording when it exits. */
static void *stop_recordings(void *data)
{
	FlightRecorder *recorder = data;

	for (unsigned i = 0; i < recorder->jvms->len; i++) {
		RecordedJvm *jvm = recorder->jvms->pdata[i];

		if (!jvm->records)
			continue;

		g_autofree char *prefix = recording_prefix(jvm);
		g_autofree char *command = g_strdup_printf("JFR.stop name=%s filename=%s/%s.jfr",
							   jvm->dir->name, jvm->dir->path, prefix);
		g_autoptr(GError) error = NULL;
		g_autoptr(GString) reply = jvm_command(jvm->pid, command, &error);

		jvm->records = false;
		if (!reply && !recorder->java_options && jvm_kind(jvm->pid) == JVM_HOTSPOT) {
			g_clear_error(&jvm->error);
			fail(&jvm->error, error->code,
			     "%s; if it still records, run `jcmd %d JFR.stop name=%s`",
			     error->message, jvm->pid, jvm->dir->name);
		}
	}
	return NULL;
}

void flight_recorder_stop(FlightRecorder *recorder)
{
	if (recorder->java_options)
		find_started_jvms(recorder);
	background_call(stop_recordings, recorder);
}

void flight_recorder_free(FlightRecorder *recorder)
{
	if (!recorder)
		return;
	if (!recorder->context->launcher)
		background_call(stop_recordings, recorder);
	g_ptr_array_unref(recorder->tallies);
	g_ptr_array_unref(recorder->jvms);
	g_ptr_array_unref(recorder->dirs);
	g_free(recorder->java_options);
	notes_free(recorder->notes);
	g_free(recorder);
}

static JfrQuery make_query(const FlightRecorder *recorder, const RecordedJvm *jvm)
{
	const ProfileOptions *options = recorder->options;
	JfrQuery query = { .event = recorder->event,
			   .from_us = options->windowed ? recorder->opened_us : jvm->began_us,
			   .to_us = recorder->closed_us,
			   .threads = options->threads,
			   .attached = !recorder->java_options,
			   .cancelled = recorder->context->cancelled };

	if (query.from_us == INT64_MAX)
		return query;
	query.from_us += (int64_t)(options->delay_ns / NS_PER_US);
	if (options->duration_ns)
		query.to_us = MIN(query.to_us,
				  query.from_us + (int64_t)(options->duration_ns / NS_PER_US));
	return query;
}

/* What the recording knows of its command line, less our own options. */
static char *rebuild_command(const FlightRecorder *recorder, const char *arguments)
{
	GString *command = g_string_new(arguments);

	g_string_replace(command, recorder->java_options, "", 1);
	g_string_erase(command, 0, (gssize)strspn(command->str, " "));
	return g_string_free(g_string_prepend(command, "java "), FALSE);
}

static void warn_about(const FlightRecorder *recorder, pid_t pid, const JfrSummary *summary)
{
	if (summary->truncated > summary->events / 20)
		notes_add(recorder->notes, "truncated",
			  "%.0f%% of the stacks of JVM %d are too deep, and start at [truncated]%s",
			  100.0 * (double)summary->truncated / (double)summary->events, pid,
			  recorder->java_options
				  ? ""
				  : "; start it with -XX:FlightRecorderOptions=stackdepth=2048");
	if (recorder->event != JFR_ALLOC)
		return;
	if (summary->spread_seconds < ENOUGH_ALLOCATION_SPREAD_SECONDS)
		notes_add(recorder->notes, "brief",
			  "JVM %d allocated for less than a second, and JFR can miss the last 200 "
			  "ms, so its bytes may be far too low; profile more work",
			  pid);
	else if (summary->events < ENOUGH_ALLOCATION_SAMPLES)
		notes_add(recorder->notes, "few",
			  "the bytes of JVM %d rest on only %" PRIu64
			  " samples; raise `frequency`, or profile more work",
			  pid, summary->events);
}

static bool read_recording(FlightRecorder *recorder, RecordedJvm *jvm, GError **error)
{
	g_autofree char *prefix = recording_prefix(jvm);
	/* A JVM creates the file, empty, when it starts to record. */
	g_autofree char *name = recording_dir_find(jvm->dir, prefix);
	g_auto(GStrv) env =
		recorder->context->env ? g_strdupv(recorder->context->env) : g_get_environ();
	const JfrFile file = { jvm->dir->fd, name, jvm->java_home, env };
	const JfrQuery query = make_query(recorder, jvm);
	g_autoptr(StackTree) stacks = stack_tree_new();
	g_auto(JfrSummary) summary = { 0 };

	if (!name)
		return fail(error, ENOENT,
			    "it was killed, crashed or halted before it wrote its recording; let "
			    "it exit by itself or on SIGTERM, or use `source = perf`");
	if (!jfr_print(&file, &query, stacks, &summary, error))
		return false;
	if (!jvm->command)
		jvm->command = rebuild_command(recorder, summary.arguments);
	if (summary.events == 0 || !is_chosen(recorder, jvm->command))
		return true;

	ProcessTally *tally = tally_new(jvm->pid, g_strdup_printf("%d", jvm->pid));
	stack_tree_free(tally->stacks);
	tally->stacks = g_steal_pointer(&stacks);
	tally->name = g_strdup("java");
	tally->command = g_strdup(jvm->command);
	tally->samples = summary.events;
	g_ptr_array_add(recorder->tallies, tally);
	warn_about(recorder, jvm->pid, &summary);
	return true;
}

static bool explain_no_jvm(const FlightRecorder *recorder, GError **error)
{
	if (recorder->java_options)
		return fail(
			error, ESRCH,
			"the command started no HotSpot JVM that took JAVA_TOOL_OPTIONS; pass "
			"that variable on to one of version 17 or later, or use `source = perf`");
	return fail(error, ESRCH, "no attached process is a JVM%s; use `source = perf`",
		    recorder->options->process ? " that matches `process`" : "");
}

static void *read_recordings(void *data)
{
	const RecorderCall *call = data;
	FlightRecorder *recorder = call->recorder;
	const RecordedJvm *failed = NULL, *read = NULL;

	for (unsigned i = 0; i < recorder->jvms->len; i++) {
		RecordedJvm *jvm = recorder->jvms->pdata[i];

		if (!jvm->error && read_recording(recorder, jvm, &jvm->error)) {
			read = jvm;
			continue;
		}
		failed = jvm;
		notes_add(recorder->notes, "left-out", "JVM %d is left out: %s", jvm->pid,
			  jvm->error->message);
	}
	if (!read && failed)
		fail(call->error, failed->error->code, "JVM %d: %s", failed->pid,
		     failed->error->message);
	else if (!read)
		explain_no_jvm(recorder, call->error);
	else if (recorder->tallies->len == 0)
		notes_add(recorder->notes, "empty",
			  "%s; check `threads`, `delay`, and `process` against \"%.200s\"",
			  recorder->event == JFR_LOCK
				  ? "no thread waited for a lock for `period` or longer"
				  : "there are no samples",
			  read->command);
	return (void *)read;
}

bool flight_recorder_read(FlightRecorder *recorder, GError **error)
{
	if (recorder->java_options)
		find_started_jvms(recorder);
	return background_call(read_recordings,
			       &(RecorderCall){ .recorder = recorder, .error = error });
}

static void *write_files(void *data)
{
	static const char *const titles[] = { [JFR_CPU] = "JFR samples",
					      [JFR_ALLOC] = "allocated bytes",
					      [JFR_LOCK] = "microseconds of waiting for locks" };
	const RecorderCall *call = data;
	FlightRecorder *recorder = call->recorder;

	return GINT_TO_POINTER(report_write(call->target, recorder->tallies, recorder->options,
					    titles[recorder->event], recorder->notes, call->error));
}

bool flight_recorder_finish(FlightRecorder *recorder, const ReportTarget *target, GError **error)
{
	bool written = background_call(
		write_files,
		&(RecorderCall){ .recorder = recorder, .target = target, .error = error });

	notes_add_to_iteration(recorder->notes, recorder->context->it);
	return written;
}
