#include "runner/iterator.h"

#include <math.h>
#include <string.h>

#include "runner/environment.h"
#include "runner/files.h"
#include "runner/hooks.h"
#include "runner/measure.h"
#include "runner/port.h"
#include "runner/rig.h"
#include "runner/server/server.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"
#include "util/units.h"

#define KEPT_FAILURES_MAX 100

typedef struct {
	/* Its latest iteration; 0 before its `setup`, and after its `cleanup`. */
	unsigned latest;
	bool latest_was_kept, program_is_noted;
	/* The {port} of its `setup`, which its `cleanup` shares. */
	unsigned first_port;
} VariantState;

struct iterator {
	RunContext *context;
	const Plan *plan;
	GRand *random;
	Hooks *hooks;
	Services *services;
	Rig *rig;
	VariantState *variants;
	/* While there is one. */
	Step *step;
	unsigned iterations, failures;
	char *first_failure;
};

/* A step, with what it borrows from the iterator. */
typedef struct {
	Step step;
	const Variant *variant;
	Moment moment;
	char *files_path;
	/* NULL where the variant's own settings serve. */
	Settings *resolved;
} Turn;

Iterator *iterator_new(RunContext *context, const Plan *plan, GRand *random)
{
	Iterator *iterator = g_new(Iterator, 1);

	*iterator = (Iterator){
		.context = context,
		.plan = plan,
		.random = random,
		.hooks = hooks_new(context),
		.variants = g_new0(VariantState, plan_variants(plan)->len),
	};
	return iterator;
}

void iterator_free(Iterator *iterator)
{
	if (!iterator)
		return;
	g_clear_pointer(&iterator->rig, rig_free);
	for (unsigned i = 0; i < plan_variants(iterator->plan)->len; i++)
		iterator_close_variant(iterator, plan_variants(iterator->plan)->pdata[i]);
	services_free(iterator->services);
	hooks_free(iterator->hooks, plan_settings(iterator->plan));
	files_remove_shared(iterator->context->place->dir_fd);
	g_free(iterator->variants);
	g_free(iterator->first_failure);
	g_free(iterator);
}

static void turn_clear(Turn *turn)
{
	g_clear_pointer(&turn->step.command, process_free);
	g_clear_pointer(&turn->step.it, iteration_free);
	metric_scan_free(turn->step.scan);
	g_strfreev(turn->step.env);
	close_if_open(&turn->step.dir_fd);
	settings_free(turn->resolved);
	g_free(turn->files_path);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Turn, turn_clear)

/* Gives @turn, which has its variant and the port of its moment, all that a hook needs. */
static bool furnish(Iterator *iterator, Turn *turn, unsigned number, bool kept, GError **error)
{
	RunContext *context = iterator->context;
	const Variant *variant = turn->variant;
	Step *step = &turn->step;

	step->context = context;
	turn->moment.files = turn->files_path = files_open(context->place, number, kept, error);
	if (!turn->files_path)
		return false;
	if (variant->uses_port || variant->uses_files || turn->moment.snapshot) {
		turn->resolved = variant_resolve(variant, plan_spec(iterator->plan), &turn->moment,
						 &(Usage){ 0 }, error);
		if (!turn->resolved)
			return false;
	}
	step->settings = turn->resolved ? turn->resolved : variant->settings;
	step->env = environment_new(context->origin, step->settings);
	step->env = g_environ_setenv(step->env, "PERFMNT_VARIANT", variant->name, TRUE);
	step->env = g_environ_setenv(step->env, "PERFMNT_FILES", turn->files_path, TRUE);
	step->env = environment_set_number(step->env, "PERFMNT_ITERATION", number);
	step->env = environment_pad(step->env, iterator->random);
	return true;
}

static bool run_hook(Iterator *iterator, const Step *step, const char *key, const char *command,
		     GError **error)
{
	ProcessOptions options = step_options(step, command);

	if (command)
		context_set_phase(iterator->context, key);
	return hooks_run(iterator->hooks, key, &options, error);
}

static bool run_closing_hook(Iterator *iterator, const Step *step, const char *key,
			     const char *command)
{
	ProcessOptions options = step_options(step, command);
	g_autoptr(GError) error = NULL;

	if (command)
		context_set_phase(iterator->context, key);
	if (hooks_run_closing(iterator->hooks, key, &options, &error))
		return true;
	warnings_add(record_warnings(iterator->context->record), key,
		     step->it ? step->it->number : 0, "%s", error->message);
	return false;
}

static bool run_hook_for_addon(void *data, const char *key, const char *command, pid_t pid)
{
	Iterator *iterator = data;
	Step step = *iterator->step;
	const char *phase = iterator->context->progress.phase;
	g_auto(GStrv) env = environment_set_number(g_strdupv(step.env), "PERFMNT_PID", pid);

	step.env = env;

	bool went_well = run_closing_hook(iterator, &step, key, command);
	context_set_phase(iterator->context, phase);
	return went_well;
}

static bool open_step(Iterator *iterator, Turn *turn, bool kept, GError **error)
{
	RunContext *context = iterator->context;
	Step *step = &turn->step;

	turn->moment.snapshot = step->it->kind == KIND_SNAPSHOT;
	if (turn->variant->uses_port && !(turn->moment.port = port_find_free(error)))
		return false;
	if (kept &&
	    (step->dir_fd = record_iteration_dir(context->record, step->it->number, error)) < 0)
		return false;
	if (!iterator->rig && !(iterator->rig = rig_new(context, iterator->plan, error)))
		return false;
	if (!furnish(iterator, turn, step->it->number, kept, error))
		return false;

	step->watch = iterator->rig->watch;
	step->launcher = iterator->rig->launcher;
	step->it->cpus = step->settings->cpus.list;
	step->addon_context = (AddonContext){
		.settings = step->settings,
		.it = step->it,
		.record = context->record,
		.run_dir_fd = context->place->dir_fd,
		.files_path = turn->files_path,
		.keep = kept,
		.cancelled = &context->abandons_iteration,
		.launcher = step->launcher ? launcher_pid(step->launcher) : 0,
		.baseline = turn->variant->index == 0,
		.run_hook = run_hook_for_addon,
		.hook_data = iterator,
	};
	return true;
}

static bool set_up(Iterator *iterator, const Turn *turn, GError **error)
{
	VariantState *state = &iterator->variants[turn->variant->index];
	const Step *step = &turn->step;
	bool first = state->latest == 0;

	state->latest = step->it->number;
	if (first)
		state->first_port = turn->moment.port;
	if (!first || !step->settings->setup)
		return true;
	record_log(iterator->context->record, "setup of %s", turn->variant->name);
	return run_hook(iterator, step, "setup", step->settings->setup, error);
}

static bool perform(Iterator *iterator, Step *step, GError **error)
{
	const Settings *settings = step->settings;
	g_autoptr(GError) cold_error = NULL;

	if (!iterator->services)
		iterator->services = services_new(iterator->context);
	if (!services_provide(iterator->services, step, error))
		return false;
	if (step->it->kind == KIND_COLD &&
	    !run_hook(iterator, step, "cold", settings->cold, &cold_error) &&
	    cold_error->code != ECANCELED)
		iteration_warn(step->it, "cold", "%s", cold_error->message);
	if (!run_hook(iterator, step, "prepare", settings->prepare, error))
		return false;
	if (iterator->context->abandons_iteration)
		return context_fail_ended(error);

	context_set_phase(iterator->context, iteration_kind_name(step->it->kind));

	bool measured = measure(step, error) && services_check(iterator->services, error);
	run_closing_hook(iterator, step, "conclude", settings->conclude);
	return measured;
}

static void note_program(Iterator *iterator, const Turn *turn)
{
	VariantState *state = &iterator->variants[turn->variant->index];

	if (state->program_is_noted || !turn->step.command)
		return;
	state->program_is_noted = true;

	g_autofree char *key = turn->variant->index
				       ? g_strdup_printf("program.%u", turn->variant->index + 1)
				       : g_strdup("program");
	record_set_info(iterator->context->record, key, process_program(turn->step.command));
}

/* For an iteration that is kept after all, because it failed. */
static bool keep_late(Iterator *iterator, Step *step, GError **error)
{
	step->dir_fd = record_iteration_dir(iterator->context->record, step->it->number, error);
	return step->dir_fd >= 0 && (!step->command || step->settings->output != OUTPUT_KEEP ||
				     process_save_output(step->command, step->dir_fd, "", error));
}

static bool put_files_away(Iterator *iterator, unsigned number, bool own, bool keep, GError **error)
{
	const RunContext *context = iterator->context;

	if (!own && !files_release_shared(context->place, number, keep, error))
		return false;
	return !keep || files_seal(context->place->dir_fd, number,
				   plan_settings(iterator->plan)->files_limit_bytes,
				   record_warnings(context->record), error);
}

static void log_iteration(Record *record, const Iteration *it)
{
	if (it->failure)
		record_log(record, "iteration %u, %s: failed: %s", it->number, it->variant,
			   it->failure);
	else
		record_log(record, "iteration %u, %s: %s, %s", it->number, it->variant,
			   iteration_kind_name(it->kind),
			   units_seconds(ns_to_seconds(it->end_ns - it->start_ns)).text);
}

/* Going on after one of these would only fail again. */
static bool is_fatal(const GError *failure)
{
	return failure->code == ECANCELED || failure->code == ENOSPC || failure->code == EDQUOT ||
	       failure->code == EFBIG || launcher_any_died();
}

static bool note_failure(Iterator *iterator, const Iteration *it, const GError *failure,
			 GError **error)
{
	g_autofree char *where =
		plan_variants(iterator->plan)->len > 1
			? g_strdup_printf("iteration %u (%s): ", it->number, it->variant)
		: plan_settings(iterator->plan)->command
			? g_strdup_printf("iteration %u: ", it->number)
			: g_strdup("");

	if (!iterator->first_failure)
		iterator->first_failure = g_strconcat(where, failure->message, NULL);
	if (is_fatal(failure) || plan_settings(iterator->plan)->on_failure == ON_FAILURE_ABORT)
		return fail(error, failure->code, "%s%s", where, failure->message);

	g_autofree char *topic = g_strconcat("failed ", it->variant, NULL);
	iteration_warn(it, topic, "%s failed and is left out: %s", it->variant, failure->message);
	return true;
}

/* Records the iteration. @failure is NULL if it went well. */
static bool close_step(Iterator *iterator, Turn *turn, const GError *failure, GError **error)
{
	RunContext *context = iterator->context;
	Step *step = &turn->step;
	Iteration *it = step->it;
	bool own = step->dir_fd >= 0;
	bool keep = own || (failure && iterator->failures < KEPT_FAILURES_MAX);
	g_autoptr(GError) storing = NULL;

	if (keep && !own)
		keep_late(iterator, step, &storing);
	if (!storing)
		put_files_away(iterator, it->number, own, keep, &storing);
	if (!failure)
		failure = storing;
	iterator->variants[turn->variant->index].latest_was_kept = keep;
	note_program(iterator, turn);

	if (failure && failure->code == ECANCELED && context->end == END_STOP) {
		iteration_warn(it, "stopped", "the run was stopped meanwhile, so it is left out");
		return context_fail_ended(error);
	}
	if (failure) {
		it->kind = KIND_FAILED;
		it->failure = g_strdup(failure->message);
		iterator->failures++;
	}
	log_iteration(context->record, it);

	bool goes_on = !failure || note_failure(iterator, it, failure, error);
	return record_add(context->record, g_steal_pointer(&step->it), keep,
			  goes_on ? error : NULL) &&
	       goes_on;
}

bool iterator_run(Iterator *iterator, const Variant *variant, IterationKind kind, unsigned round,
		  Outcome *outcome, GError **error)
{
	RunContext *context = iterator->context;
	unsigned number = ++iterator->iterations;
	bool kept = number <= variant->settings->keep_iterations || kind == KIND_PROFILED ||
		    kind == KIND_SNAPSHOT || settings_only_observe(variant->settings);
	g_auto(Turn) turn = { .variant = variant, .step.dir_fd = -1 };
	g_autoptr(GError) failure = NULL;

	*outcome = (Outcome){ .primary = NAN };
	turn.step.it = iteration_new(number, variant->name, kind, record_warnings(context->record));
	turn.step.it->round = round;
	turn.step.it->started_unix_us = g_get_real_time();
	context->progress.variant = variant->name;
	if (!open_step(iterator, &turn, kept, error))
		return false;

	iterator->step = &turn.step;
	outcome->variant_is_lost = !set_up(iterator, &turn, &failure);
	if (!failure && perform(iterator, &turn.step, &failure) && kind == KIND_MEASURED)
		outcome->primary = metrics_get(turn.step.it->metrics, variant->settings->primary);
	iterator->step = NULL;

	bool goes_on = close_step(iterator, &turn, failure, error);
	/* Nothing that the profiler opened on the launcher may reach another iteration. */
	if (kind == KIND_PROFILED)
		g_clear_pointer(&iterator->rig, rig_free);
	return goes_on;
}

void iterator_close_variant(Iterator *iterator, const Variant *variant)
{
	VariantState *state = &iterator->variants[variant->index];
	g_auto(Turn) turn = { .variant = variant,
			      .step.dir_fd = -1,
			      .moment.port = state->first_port };
	g_autoptr(GError) error = NULL;
	unsigned number = state->latest;

	state->latest = 0;
	if (number == 0 || !variant->settings->cleanup)
		return;
	g_clear_pointer(&iterator->services, services_free);
	iterator->context->progress.variant = variant->name;
	record_log(iterator->context->record, "cleanup of %s", variant->name);
	if (furnish(iterator, &turn, number, state->latest_was_kept, &error)) {
		run_closing_hook(iterator, &turn.step, "cleanup", turn.step.settings->cleanup);
		put_files_away(iterator, number, state->latest_was_kept, true, &error);
	}
	if (error)
		warnings_add(record_warnings(iterator->context->record), "cleanup", 0,
			     "cleanup: %s", error->message);
}

const Iteration *iterator_refresh(Iterator *iterator)
{
	if (!iterator->step || !iterator->step->watching)
		return NULL;
	watch_refresh(iterator->step->watch);
	return iterator->step->it;
}

const char *iterator_first_failure(const Iterator *iterator)
{
	return iterator->first_failure;
}
