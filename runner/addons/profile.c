/* The [profile] section. */
#include <string.h>
#include <unistd.h>

#include "collectors/jvm/thread-names.h"
#include "collectors/profile/profiler.h"
#include "collectors/waits/off-cpu.h"
#include "results/flame/folded.h"
#include "runner/addons/addon.h"
#include "runner/addons/flight-recorder.h"
#include "runner/spec/pattern.h"
#include "util/background.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"
#include "util/text.h"

#define DEFAULT_FREQUENCY 99
/* On each CPU, the stacks of waits are copied this often on average. */
#define OFF_CPU_PERIOD_NS NS_PER_MS

typedef struct {
	AddonContext *context;
	ProfileOptions options;
	char *dir;
	int dir_fd;
	/* One of these, or none if this host or user cannot sample. */
	Profiler *profiler;
	FlightRecorder *jfr;
	WaitRecorder *recorder;
	TimeSpan window;
	/* One `symbols` command runs at a time. */
	GMutex hook_lock;
	bool destroying;
} Profiling;

typedef struct {
	Profiling *profiling;
	pid_t pid;
	bool succeeded;
	/* Gets the call back once the hook has ended. */
	GAsyncQueue *reply;
} HookCall;

static gboolean run_symbols_hook(void *data)
{
	HookCall *call = data;
	const AddonContext *context = call->profiling->context;
	g_autoptr(GAsyncQueue) reply = g_async_queue_ref(call->reply);

	call->succeeded = !call->profiling->destroying && !*context->cancelled &&
			  context->run_hook(context->hook_data, "symbols",
					    context->settings->profile.symbols, call->pid);
	g_async_queue_push(reply, call);
	return G_SOURCE_REMOVE;
}

/* Called on another thread, whereas hooks run from the main loop. */
static bool write_map(void *data, pid_t pid)
{
	Profiling *profiling = data;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&profiling->hook_lock);
	g_autoptr(GAsyncQueue) reply = g_async_queue_new();
	HookCall call = { .profiling = profiling, .pid = pid, .reply = reply };

	g_idle_add_full(G_PRIORITY_DEFAULT, run_symbols_hook, &call, NULL);
	return ((HookCall *)g_async_queue_pop(reply))->succeeded;
}

static bool choose_threads(ProfileOptions *options, const Settings *settings, GError **error)
{
	const char *threads = settings->profile.threads;

	if (!threads || g_ascii_strcasecmp(threads, "all") == 0)
		return true;
	options->busiest_thread = g_ascii_strcasecmp(threads, "main-jit") == 0 ||
				  g_ascii_strcasecmp(threads, "main_jit") == 0;
	if (options->busiest_thread || g_ascii_strcasecmp(threads, "jit") == 0)
		threads = settings->jit_threads ? pattern_text(settings->jit_threads) : JIT_THREADS;
	options->threads = pattern_compile(threads, error);
	return options->threads;
}

static bool set_options(Profiling *profiling, GError **error)
{
	const AddonContext *context = profiling->context;
	const Settings *settings = context->settings;
	const ProfileSettings *profile = &settings->profile;

	profiling->options = (ProfileOptions){
		.launcher = context->launcher,
		.whole_life = context->launcher && !settings->server,
		.cpus = context->it->cpus,
		.event = profile->event,
		.frequency = profile->frequency ? profile->frequency : DEFAULT_FREQUENCY,
		.period = profile->period,
		.dwarf = profile->unwind == UNWIND_CHOICE_DWARF,
		.process = profile->process,
		.label = profile->label,
		/* A server with no load is stopped once it is ready: profile its start-up. */
		.windowed = settings->server && settings->loads->len > 0,
		.delay_ns = profile->delay_ns,
		.duration_ns = profile->duration_ns,
		.write_map = profile->symbols ? write_map : NULL,
		.write_map_data = profiling,
	};
	return choose_threads(&profiling->options, settings, error);
}

static void profile_destroy(void *state)
{
	Profiling *profiling = state;

	profiling->destroying = true;
	profiler_free(profiling->profiler);
	flight_recorder_free(profiling->jfr);
	wait_recorder_free(profiling->recorder);
	close_if_open(&profiling->dir_fd);
	/* Only if nothing has been written. */
	unlinkat(profiling->context->run_dir_fd, profiling->dir, AT_REMOVEDIR);
	g_clear_pointer(&profiling->options.threads, g_regex_unref);
	g_mutex_clear(&profiling->hook_lock);
	g_free(profiling->dir);
	g_free(profiling);
}

static bool start_recorder(Profiling *profiling, GError **error)
{
	const AddonContext *context = profiling->context;
	WaitOptions options = {
		.launcher = context->launcher,
		.cpus = context->it->cpus,
		.period_ns = OFF_CPU_PERIOD_NS,
		.may_use_bpf = settings_allow_bpf(context->settings),
		.write_map = profiling->options.write_map,
		.write_map_data = profiling,
	};

	profiling->window = (TimeSpan){ NEVER, NEVER };
	profiling->recorder = wait_recorder_new(&options, context->it->warnings, error);
	if (profiling->recorder)
		wait_recorder_begin(profiling->recorder, profiling->options.windowed);
	return profiling->recorder;
}

/* The other results are worth keeping, if there are any. */
static bool go_without_profile(const AddonContext *context, const GError *cause, GError **error)
{
	if (context->settings->iterations == 0)
		return fail(error, cause->code, "there is no profile: %s", cause->message);
	iteration_warn(context->it, "profile", "there is no profile: %s", cause->message);
	return true;
}

static bool start_profiler(Profiling *profiling, GError **error)
{
	AddonContext *context = profiling->context;
	g_autoptr(GError) cause = NULL;

	if (context->settings->profile.jfr)
		profiling->jfr = flight_recorder_new(context, &profiling->options, &cause);
	else if (g_strcmp0(profiling->options.event, EVENT_OFF_CPU) == 0)
		start_recorder(profiling, &cause);
	else
		profiling->profiler = profiler_new(&profiling->options, profiling->dir_fd, &cause);
	if (!cause && context->launcher && !profiling->jfr)
		context->env = program_prepare_environment(context->env);
	return !cause || go_without_profile(context, cause, error);
}

static void *profile_start(AddonContext *context, GError **error)
{
	Profiling *profiling = g_new0(Profiling, 1);

	profiling->context = context;
	profiling->dir = g_strdup_printf("iterations/%u/profile", context->it->number);
	profiling->dir_fd = io_make_dir_at(context->run_dir_fd, profiling->dir, error);
	g_mutex_init(&profiling->hook_lock);
	if (profiling->dir_fd >= 0 && set_options(profiling, error) &&
	    start_profiler(profiling, error))
		return profiling;
	profile_destroy(profiling);
	return NULL;
}

static bool profile_wanted(const Settings *settings, IterationKind kind)
{
	return settings->profile.enabled && (kind == KIND_PROFILED || settings->attach);
}

static void profile_process(void *state, pid_t pid)
{
	Profiling *profiling = state;

	if (profiling->profiler && !profiling->context->launcher)
		profiler_attach(profiling->profiler, pid);
	if (profiling->jfr && !profiling->context->launcher)
		flight_recorder_attach(profiling->jfr, pid);
}

static void move_window(Profiling *profiling, bool opens)
{
	if (profiling->profiler)
		(opens ? profiler_open_window : profiler_close_window)(profiling->profiler);
	if (profiling->jfr)
		flight_recorder_move_window(profiling->jfr, opens);
	if (profiling->recorder && opens) {
		wait_recorder_open_window(profiling->recorder);
		profiling->window.from_ns = clock_now_ns();
	} else if (profiling->recorder) {
		profiling->window.to_ns = MIN(profiling->window.to_ns, clock_now_ns());
	}
}

static void profile_ready(void *state)
{
	Profiling *profiling = state;

	if (profiling->options.windowed && !profiling->context->settings->profile.last_pulse)
		move_window(profiling, true);
}

static void profile_last_pulse(void *state, bool begins)
{
	Profiling *profiling = state;

	if (profiling->context->settings->profile.last_pulse)
		move_window(profiling, begins);
}

static void profile_stopping(void *state)
{
	Profiling *profiling = state;

	move_window(profiling, false);
	if (profiling->profiler)
		profiler_stop(profiling->profiler);
	if (profiling->jfr)
		flight_recorder_stop(profiling->jfr);
	if (profiling->recorder)
		wait_recorder_name_code(profiling->recorder);
}

static char *folded_path(const char *variant)
{
	GString *path = g_string_new("profiles/");

	text_append_file_name(path, variant);
	return g_string_free(g_string_append(path, "/all.folded"), FALSE);
}

/* The baseline's stacks as a StackTree, or NULL if it has none. */
static void *read_baseline(void *data)
{
	const AddonContext *context = data;
	g_autofree char *path = folded_path(context->baseline);
	auto_close int fd = openat(context->run_dir_fd, path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return NULL;

	g_autoptr(Reader) reader = reader_new(fd, NULL);
	g_autoptr(StackTree) tree = stack_tree_new();
	return folded_read(tree, NULL, reader, NULL, NULL) && tree->root.total > 0
		       ? g_steal_pointer(&tree)
		       : NULL;
}

/* Gives the files second names in profiles/VARIANT. A store has no symbolic links. */
static bool link_files(const Profiling *profiling, const char *variant, GError **error)
{
	g_autoptr(GString) path = g_string_new("profiles/");
	g_autofree char *from = g_strdup_printf("/proc/self/fd/%d", profiling->dir_fd);
	g_autoptr(GDir) files = g_dir_open(from, 0, error);

	text_append_file_name(path, variant);

	auto_close int to_fd =
		files ? io_make_dir_at(profiling->context->run_dir_fd, path->str, error) : -1;
	for (const char *name; to_fd >= 0 && (name = g_dir_read_name(files));)
		if (linkat(profiling->dir_fd, name, to_fd, name, 0) < 0)
			return fail_errno(error, "cannot make hard links in %s", path->str);
	return to_fd >= 0;
}

static bool write_profile(Profiling *profiling, const ReportTarget *target, GError **error)
{
	Iteration *it = profiling->context->it;

	if (profiling->profiler)
		return profiler_finish(profiling->profiler, target, it, error);
	if (profiling->jfr)
		return flight_recorder_finish(profiling->jfr, target, error);
	return off_cpu_finish(profiling->recorder, &profiling->options, profiling->window, target,
			      it, error);
}

static bool profile_finish(void *state, GError **error)
{
	Profiling *profiling = state;
	AddonContext *context = profiling->context;
	Iteration *it = context->it;
	g_autoptr(GError) cause = NULL;

	if (!profiling->profiler && !profiling->jfr && !profiling->recorder)
		return true;
	if (profiling->jfr && !flight_recorder_read(profiling->jfr, &cause))
		return go_without_profile(context, cause, error);
	if (profiling->profiler)
		profiler_stop(profiling->profiler);

	g_autoptr(StackTree) before =
		context->baseline ? background_call(read_baseline, context) : NULL;
	const ReportTarget target = {
		.dir_fd = profiling->dir_fd,
		.variant = strcmp(it->variant, "default") == 0 ? NULL : it->variant,
		.baseline_name = context->baseline,
		.baseline = before,
	};
	if (context->baseline && !before)
		iteration_warn(it, "profile-diff",
			       "profile: there is no diff or diff.svg, because the baseline has no "
			       "samples");
	if (!write_profile(profiling, &target, error))
		return false;

	if (!link_files(profiling, it->variant, &cause))
		iteration_warn(it, "profile-links", "profile: %s; the files are in %s",
			       cause->message, profiling->dir);
	record_log(context->record, "wrote %s/all.svg", profiling->dir);
	return true;
}

const Addon profile_addon = {
	.name = "profile",
	.wanted = profile_wanted,
	.start = profile_start,
	.process = profile_process,
	.ready = profile_ready,
	.last_pulse = profile_last_pulse,
	.stopping = profile_stopping,
	.finish = profile_finish,
	.destroy = profile_destroy,
};
