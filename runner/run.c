#include "runner/run.h"

#include <inttypes.h>
#include <math.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collectors/host.h"
#include "runner/checkouts.h"
#include "runner/checks/checks.h"
#include "runner/hooks.h"
#include "runner/kept-files.h"
#include "runner/leftovers.h"
#include "runner/process/environment.h"
#include "runner/process/orphans.h"
#include "runner/process/pauses.h"
#include "runner/resources/resources.h"
#include "runner/schedule.h"
#include "runner/spec/placement.h"
#include "runner/spec/titles.h"
#include "util/background.h"
#include "util/error.h"
#include "util/units.h"

struct run {
	RunPlace place;
	RunContext context;
	uint64_t seed;
	/* While iterations run. */
	Executor *executor;
	RunState state;
};

Run *run_new(const Plan *plan, const RunPlace *place)
{
	Run *run = g_new0(Run, 1);
	uint64_t seed = plan_settings(plan)->seed;

	run->place = *place;
	run->seed = seed == SETTING_AUTO ? g_random_int() : seed;
	run->context = (RunContext){
		.plan = plan,
		.origin = spec_origin(plan_spec(plan)),
		.place = &run->place,
		.record = record_new(place->dir_fd),
		.progress = { .planned = plan_iterations(plan), .eta_seconds = NAN },
	};
	context_set_phase(&run->context, "starting");
	return run;
}

void run_free(Run *run)
{
	if (!run)
		return;
	record_free(run->context.record);
	g_free(run);
}

/* Takes @value. */
static void put_info(Run *run, const char *key, char *value)
{
	record_set_info(run->context.record, key, value);
	g_free(value);
}

/* The baseline's `dir` as the spec gave it, which outlasts any checkout. */
static const char *source_dir(const Plan *plan)
{
	const Variant *baseline = plan_variants(plan)->pdata[0];

	return baseline->revision ? baseline->revision->source_dir : baseline->settings->dir;
}

static void describe_run(Run *run)
{
	const Settings *settings = plan_settings(run->context.plan);
	const char *template = spec_name(plan_spec(run->context.plan), NULL);
	const struct passwd *user = getpwuid(geteuid());
	Record *record = run->context.record;

	record_set_info(record, "name", run->place.name);
	if (template && strstr(template, "{n}") > template &&
	    strcmp(strstr(template, "{n}") - 1, "-{n}") == 0)
		put_info(run, "series", g_strndup(template, strlen(template) - strlen("-{n}")));
	put_info(run, "owner", user ? g_strdup(user->pw_name) : g_strdup_printf("%u", geteuid()));
	record_set_info(record, "submitted", units_timestamp(run->place.submitted_unix_us).text);
	put_info(run, "cpus", cpu_list_format(plan_cpus(run->context.plan)));
	put_info(run, "supervisor_cpus", cpu_list_format(&run->context.own_cpus));
	record_set_info(record, "dir", source_dir(run->context.plan));
	record_set_info(record, "submitted_in", run->context.origin->dir);
	for (unsigned i = 0; i < settings->labels->len; i++) {
		g_auto(GStrv) pair = g_strsplit(settings->labels->pdata[i], "=", 2);
		g_autofree char *key = g_strconcat("label.", pair[0], NULL);

		record_set_info(record, key, pair[1]);
	}
	put_info(run, "seed", g_strdup_printf("%" PRIu64, run->seed));
	plan_fill_criteria(run->context.plan, record_criteria(record));
	if (settings->format)
		record_set_info(record, "harness", settings->format);
}

static void describe_variant(Run *run, const Variant *variant, const char *title)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autofree char *command = variant_describe(variant, plan_spec(run->context.plan));

	for (unsigned i = 0; i < variant->bindings->len; i++) {
		const Binding *binding = &g_array_index(variant->bindings, Binding, i);
		g_autofree char *pair = g_strconcat(binding->name, "=", binding->text, NULL);

		g_strv_builder_add(builder, pair);
	}

	g_auto(GStrv) params = g_strv_builder_end(builder);
	record_add_variant(run->context.record, variant->name, command,
			   (const char *const *)params);
	record_set_title(run->context.record, variant->name, title);
}

static bool begin(Run *run, GError **error)
{
	const GPtrArray *variants = plan_variants(run->context.plan),
			*cautions = plan_cautions(run->context.plan);
	Warnings *warnings = record_warnings(run->context.record);
	g_autoptr(GString) host = g_string_new(NULL);
	g_autoptr(GPtrArray) titles = titles_list(run->context.plan);

	describe_run(run);
	for (unsigned i = 0; i < variants->len; i++)
		describe_variant(run, variants->pdata[i], titles->pdata[i]);
	for (unsigned i = 0; i < cautions->len; i++)
		warnings_add(warnings, cautions->pdata[i], 0, "%s",
			     (const char *)cautions->pdata[i]);
	host_render(host);
	if (!settings_only_observe(plan_settings(run->context.plan))) {
		host_warn(plan_cpus(run->context.plan),
			  plan_order(run->context.plan) == ORDER_GROUPED && variants->len > 1,
			  warnings);
		if (!settings_only_observe(plan_settings(run->context.plan)))
			leftovers_warn(warnings);
	}
	return record_begin(run->context.record, spec_text(plan_spec(run->context.plan)), host->str,
			    error);
}

static void prepare_supervisor(Run *run)
{
	RunContext *context = &run->context;

	umask(022);
	/* The daemon sends SIGCONT with each order. Only `perfmnt run` is its own submitter. */
	pauses_listen(context->origin->pid == getpid() ? 0 : getppid());
	launcher_raise_own_limits();
	context->own_cpus = placement_for_supervisor(context->origin, plan_cpus(run->context.plan),
						     plan_claimed_cpus(run->context.plan));
	cpu_list_set_affinity(&context->own_cpus, 0);
}

/* The process is about to exit, so the run is ended from its tables, as after a crash. */
static void fail_at_once(void *data, const char *reason)
{
	const Run *run = data;

	kept_files_recover(run->place.dir_fd);
	record_recover(run->place.dir_fd, STATE_FAILED, reason, NULL);
}

static bool iterate(Run *run, GError **error)
{
	RunContext *context = &run->context;
	const guint32 seed[] = { (guint32)run->seed, (guint32)(run->seed >> 32) };
	g_autoptr(GArray) inherited = orphans_adopt();

	context->random = g_rand_new_with_seed_array(seed, G_N_ELEMENTS(seed));
	context->checks = checks_new(context, context->plan);
	context->hooks = hooks_new(context);
	run->executor = executor_new(context);
	background_on_failure(fail_at_once, run);
	checkouts_hold();
	bool went_well =
		checkouts_make(context, error) && schedule_run(context, run->executor, error);

	background_on_failure(NULL, NULL);
	executor_free(g_steal_pointer(&run->executor));
	hooks_free(g_steal_pointer(&context->hooks), plan_settings(context->plan));
	kept_files_remove_shared(run->place.dir_fd);
	g_clear_pointer(&context->checks, checks_free);
	g_clear_pointer(&context->random, g_rand_free);
	if (launcher_any_died())
		orphans_kill(inherited);
	checkouts_release();
	return went_well;
}

/* The final state, given the run's @failure or NULL; which it replaces by the reason to record. */
static RunState final_state(Run *run, GError **failure)
{
	const RunContext *context = &run->context;
	uint64_t done = context->progress.done;

	if (!*failure || (*failure)->code != ECANCELED)
		return *failure ? STATE_FAILED : STATE_DONE;
	g_clear_error(failure);
	if (context->end == END_STOP) {
		warnings_add(record_warnings(context->record), "stop", 0,
			     "the run was stopped early, after %" PRIu64 " of %" PRIu64
			     " iterations",
			     done, context->progress.planned);
		return STATE_DONE;
	}
	fail(failure, ECANCELED, "%s after %" PRIu64 " of %" PRIu64 " iterations",
	     context->end == END_CANCEL ? "cancelled on request"
					: "interrupted, as perfmnt was stopped or killed,",
	     done, context->progress.planned);
	return context->end == END_CANCEL ? STATE_CANCELLED : STATE_INTERRUPTED;
}

RunState run_execute(Run *run, GError **error)
{
	RunContext *context = &run->context;
	g_autoptr(GError) failure = NULL;
	g_autoptr(GError) unwritten = NULL;

	prepare_supervisor(run);
	if (begin(run, &failure) && (context->resources = resources_acquire(context, &failure)))
		iterate(run, &failure);
	g_clear_pointer(&context->resources, resources_release);
	run->state = final_state(run, &failure);

	context->progress.variant = NULL;
	context->progress.eta_seconds = 0;
	context_set_phase(context, "ended");
	if (!record_finish(context->record, run->state, failure ? failure->message : NULL,
			   &unwritten))
		run->state = STATE_FAILED;
	if (unwritten || failure)
		g_propagate_error(error, g_error_copy(unwritten ? unwritten : failure));
	return run->state;
}

bool run_publish(Run *run, GError **error)
{
	const Settings *settings = plan_settings(run->context.plan);
	RunContext *context = &run->context;

	if (!settings->publish)
		return true;

	Hooks *hooks = hooks_new(context);
	g_auto(GStrv) env = environment_new(context->origin, settings);
	env = g_environ_unsetenv(env, "PERFMNT_SUPERVISOR");
	env = g_environ_setenv(env, "PERFMNT_RUN", run->place.path, TRUE);
	env = g_environ_setenv(env, "PERFMNT_NAME", run->place.name, TRUE);
	env = g_environ_setenv(env, "PERFMNT_STATE", state_name(run->state), TRUE);

	/* The run's CPUs may belong to the next run by now. */
	ProcessOptions options = {
		.command = settings->publish,
		.shell = settings->shell,
		.dir = source_dir(context->plan),
		.env = env,
		.umask = context->origin->umask,
		.cpus = &context->own_cpus,
		.stop_signal = settings->stop_signal,
		.stop_timeout_ns = settings->stop_timeout_ns,
	};
	bool published = hooks_run_closing(hooks, "publish", &options, error);
	hooks_free(hooks, settings);
	return published;
}

void run_request_end(Run *run, RunEnd how)
{
	RunContext *context = &run->context;

	if (!state_is_final(run->state) && !context->end_requests)
		record_log(context->record, "asked to %s",
			   how == END_STOP     ? "stop"
			   : how == END_CANCEL ? "cancel"
					       : "end at once");
	context->end = context->end_requests++ ? MAX(context->end, how) : how;
	/* For what is observed, `stop` is the ordinary end of the iteration. */
	context->abandons_iteration =
		context->end != END_STOP || plan_settings(run->context.plan)->command;
}

const Progress *run_progress(const Run *run)
{
	return &run->context.progress;
}

const RunData *run_results(const Run *run)
{
	return record_data(run->context.record);
}

void run_render_views(Run *run, FileSet *files)
{
	record_set_progress(run->context.record, &run->context.progress);
	record_render_views(run->context.record,
			    run->executor ? executor_refresh(run->executor) : NULL, files);
}

void run_render_results(Run *run, FileSet *files)
{
	record_render_results(run->context.record, files);
}
