#include "runner/executor.h"

#include "runner/hooks.h"
#include "runner/kept-files.h"
#include "runner/modes/command.h"
#include "runner/process/environment.h"
#include "runner/rig.h"
#include "runner/server/server.h"
#include "runner/spec/port.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"

/* Beside a command that takes longer, what perfmnt does between iterations is negligible. */
#define SHORT_NS (5 * NS_PER_MS)

typedef struct {
	/* Its latest iteration; 0 before its `setup`, and after its `cleanup`. */
	unsigned latest;
	bool latest_was_kept, latest_was_short, program_is_noted, lost;
	/* The {port} of its `setup`, which its `cleanup` shares. */
	unsigned first_port;
} VariantState;

/* A trial, with what it borrows from the executor. */
typedef struct {
	Trial trial;
	const Variant *variant;
	Moment moment;
	char *files_path;
	/* NULL where the variant's own settings serve. */
	Settings *resolved;
} Turn;

struct executor {
	RunContext *context;
	const Plan *plan;
	GRand *random;
	IterationEnded *ended;
	void *ended_data;

	Hooks *hooks;
	Services *services;
	Rig *rig;
	Journal journal;
	VariantState *variants;
	unsigned iterations, short_variants;
	/* The one that is running. Owned if it overlaps. */
	Turn *current;
};

Executor *executor_new(RunContext *context, const Plan *plan, GRand *random)
{
	Executor *executor = g_new(Executor, 1);

	*executor = (Executor){
		.context = context,
		.plan = plan,
		.random = random,
		.hooks = hooks_new(context),
		.journal = { .context = context,
			     .plan = plan,
			     .disturbed = g_new0(unsigned, plan_variants(plan)->len) },
		.variants = g_new0(VariantState, plan_variants(plan)->len),
	};
	return executor;
}

void executor_listen(Executor *executor, IterationEnded *ended, void *data)
{
	executor->ended = ended;
	executor->ended_data = data;
}

void executor_free(Executor *executor)
{
	if (!executor)
		return;
	g_clear_pointer(&executor->rig, rig_free);
	for (unsigned i = 0; i < plan_variants(executor->plan)->len; i++)
		executor_close_variant(executor, plan_variants(executor->plan)->pdata[i]);
	services_free(executor->services);
	hooks_free(executor->hooks, plan_settings(executor->plan));
	kept_files_remove_shared(executor->context->place->dir_fd);
	g_free(executor->variants);
	g_free(executor->journal.first_failure);
	g_free(executor->journal.disturbed);
	g_free(executor);
}

static Turn *turn_new(const Variant *variant)
{
	Turn *turn = g_new0(Turn, 1);

	turn->variant = variant;
	turn->trial.dir_fd = -1;
	return turn;
}

static void turn_free(Turn *turn)
{
	g_clear_pointer(&turn->trial.command, process_free);
	g_clear_pointer(&turn->trial.it, iteration_free);
	g_clear_error(&turn->trial.disturbance);
	metric_scan_free(turn->trial.scan);
	g_strfreev(turn->trial.env);
	close_if_open(&turn->trial.dir_fd);
	settings_free(turn->resolved);
	g_free(turn->files_path);
	g_free(turn);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Turn, turn_free)

/* Gives @turn, which has its variant and the port of its moment, all that a hook needs. */
static bool furnish(Executor *executor, Turn *turn, unsigned number, bool kept, GError **error)
{
	RunContext *context = executor->context;
	const Variant *variant = turn->variant;
	Trial *trial = &turn->trial;

	trial->context = context;
	turn->moment.files = turn->files_path =
		kept_files_open(context->place, number, kept, error);
	if (!turn->files_path)
		return false;
	if (variant->uses_port || variant->uses_files || turn->moment.snapshot) {
		turn->resolved = variant_resolve(variant, plan_spec(executor->plan), &turn->moment,
						 &(Usage){ 0 }, error);
		if (!turn->resolved)
			return false;
	}
	trial->settings = turn->resolved ? turn->resolved : variant->settings;
	trial->env = environment_new(context->origin, trial->settings);
	trial->env = g_environ_setenv(trial->env, "PERFMNT_VARIANT", variant->name, TRUE);
	trial->env = g_environ_setenv(trial->env, "PERFMNT_FILES", turn->files_path, TRUE);
	trial->env = environment_set_number(trial->env, "PERFMNT_ITERATION", number);
	trial->env = environment_pad(trial->env, executor->random);
	return true;
}

static bool run_hook(Executor *executor, const Trial *trial, const char *key, const char *command,
		     GError **error)
{
	ProcessOptions options = trial_options(trial, command);

	if (command)
		context_set_phase(executor->context, key);
	return hooks_run(executor->hooks, key, &options, error);
}

static void run_closing_hook(Executor *executor, const Trial *trial, const char *key,
			     const char *command)
{
	ProcessOptions options = trial_options(trial, command);
	g_autoptr(GError) error = NULL;

	if (command)
		context_set_phase(executor->context, key);
	if (!hooks_run_closing(executor->hooks, key, &options, &error))
		warnings_add(record_warnings(executor->context->record), key,
			     trial->it ? trial->it->number : 0, "%s", error->message);
}

static bool run_hook_for_addon(void *data, const char *key, const char *command, pid_t pid)
{
	Executor *executor = data;
	Trial trial = executor->current->trial;
	const char *phase = executor->context->progress.phase;
	g_auto(GStrv) env = environment_set_number(g_strdupv(trial.env), "PERFMNT_PID", pid);
	g_autoptr(GError) error = NULL;

	trial.env = env;
	if (!run_hook(executor, &trial, key, command, &error) && error->code != ECANCELED)
		iteration_warn(trial.it, key, "%s", error->message);
	context_set_phase(executor->context, phase);
	return !error;
}

static bool open_step(Executor *executor, Turn *turn, bool kept, GError **error)
{
	RunContext *context = executor->context;
	Trial *trial = &turn->trial;

	turn->moment.snapshot = trial->it->kind == KIND_SNAPSHOT;
	if (turn->variant->uses_port && !(turn->moment.port = port_find_free(error)))
		return false;
	if (kept &&
	    (trial->dir_fd = record_iteration_dir(context->record, trial->it->number, error)) < 0)
		return false;
	if (!executor->rig && !(executor->rig = rig_new(context, executor->plan, error)))
		return false;
	if (!furnish(executor, turn, trial->it->number, kept, error))
		return false;

	trial->collectors = executor->rig->collectors;
	trial->launcher = executor->rig->launcher;
	trial->it->cpus = trial->settings->cpus.list;
	trial->addon_context = (AddonContext){
		.settings = trial->settings,
		.it = trial->it,
		.record = context->record,
		.run_dir_fd = context->place->dir_fd,
		.files_path = turn->files_path,
		.keep = kept,
		.cancelled = &context->abandons_iteration,
		.launcher = trial->launcher ? launcher_pid(trial->launcher) : 0,
		.baseline = turn->variant->index == 0,
		.run_hook = run_hook_for_addon,
		.hook_data = executor,
	};
	return true;
}

static bool set_up(Executor *executor, const Turn *turn, GError **error)
{
	VariantState *state = &executor->variants[turn->variant->index];
	const Trial *trial = &turn->trial;

	if (state->latest)
		return true;
	state->first_port = turn->moment.port;
	if (!trial->settings->setup)
		return true;
	record_log(executor->context->record, "setup of %s", turn->variant->name);

	uint64_t start_ns = clock_now_ns();
	bool went_well = run_hook(executor, trial, "setup", trial->settings->setup, error);
	executor->context->unbudgeted_ns += clock_now_ns() - start_ns;
	return went_well;
}

static bool perform(Executor *executor, Trial *trial, GError **error)
{
	const Settings *settings = trial->settings;
	g_autoptr(GError) cold_error = NULL;

	if (!executor->services)
		executor->services = services_new(executor->context);
	if (!services_provide(executor->services, trial, error))
		return false;
	if (trial->it->kind == KIND_COLD &&
	    !run_hook(executor, trial, "cold", settings->cold, &cold_error) &&
	    cold_error->code != ECANCELED)
		iteration_warn(trial->it, "cold", "%s", cold_error->message);
	if (!run_hook(executor, trial, "prepare", settings->prepare, error))
		return false;
	if (executor->context->abandons_iteration)
		return context_fail_ended(error);

	context_set_phase(executor->context, iteration_kind_name(trial->it->kind));

	bool measured = measure(trial, error);
	/* Also after a failure, or the next try would meet the same service. */
	measured &= services_check(executor->services, measured ? error : NULL);
	run_closing_hook(executor, trial, "conclude", settings->conclude);
	return measured;
}

static void note_program(Executor *executor, const Turn *turn)
{
	VariantState *state = &executor->variants[turn->variant->index];

	if (state->program_is_noted || !turn->trial.command)
		return;
	state->program_is_noted = true;

	g_autofree char *key = turn->variant->index
				       ? g_strdup_printf("program.%u", turn->variant->index + 1)
				       : g_strdup("program");
	record_set_info(executor->context->record, key, process_program(turn->trial.command));
}

/* Records the iteration. @failure is NULL if it went well. */
static bool close_turn(Executor *executor, Turn *turn, const GError *failure, GError **error)
{
	VariantState *state = &executor->variants[turn->variant->index];
	const Iteration *it = turn->trial.it;
	bool is_short = !failure && it->end_ns - it->start_ns < SHORT_NS;
	Outcome outcome = { .variant = turn->variant };

	executor->short_variants += is_short - state->latest_was_short;
	state->latest_was_short = is_short;
	state->latest = it->number;
	note_program(executor, turn);

	bool goes_on = journal_enter(&executor->journal, &turn->trial, failure, &outcome, error);
	state->latest_was_kept = turn->trial.dir_fd >= 0;
	if (goes_on)
		executor->ended(executor->ended_data, &outcome);
	return goes_on;
}

static bool run_alone(Executor *executor, Turn *turn, GError **error)
{
	bool profiled = turn->trial.it->kind == KIND_PROFILED;
	g_autoptr(GError) failure = NULL;

	executor->current = turn;
	if (set_up(executor, turn, &failure))
		perform(executor, &turn->trial, &failure);
	else
		executor->variants[turn->variant->index].lost = true;
	executor->current = NULL;

	bool goes_on = close_turn(executor, turn, failure, error);
	/* Nothing that the profiler opened on the launcher may reach another iteration. */
	if (profiled)
		g_clear_pointer(&executor->rig, rig_free);
	return goes_on;
}

/*
 * Around very short commands, the supervisor does its paperwork on its own CPU while the next one
 * runs. That is so for all variants or for none, so that they are compared on equal terms.
 */
static bool may_overlap(const Executor *executor, IterationKind kind)
{
	return plan_is_plain(executor->plan) && (kind == KIND_MEASURED || kind == KIND_WARMUP) &&
	       executor->short_variants == plan_variants(executor->plan)->len &&
	       !cpu_list_overlaps(&executor->context->own_cpus, plan_cpus(executor->plan));
}

/* Waits for the overlapping iteration that is running, and ends its watch. NULL if there is none.
 */
static Turn *land(Executor *executor)
{
	if (executor->current) {
		context_await(executor->context, executor->current->trial.command);
		trial_land(&executor->current->trial);
	}
	return g_steal_pointer(&executor->current);
}

/* Takes @landed, which may be NULL. */
static bool close_landed(Executor *executor, Turn *landed, GError **error)
{
	g_autoptr(Turn) turn = landed;
	g_autoptr(GError) failure = NULL;

	if (!turn)
		return true;
	measure_judge(&turn->trial, &failure);
	return close_turn(executor, turn, failure, error);
}

bool executor_settle(Executor *executor, GError **error)
{
	return close_landed(executor, land(executor), error);
}

/* Whether it may well end the run, after which no other command is to start. */
static bool needs_verdict_first(const Executor *executor, const Turn *turn)
{
	return executor->context->abandons_iteration ||
	       !process_succeeded(turn->trial.command, &turn->trial.settings->ok_exit);
}

static bool forget(Executor *executor, Turn *turn)
{
	g_clear_pointer(&turn->trial.command, process_free);
	kept_files_forget_iteration(executor->context->place->dir_fd, turn->trial.it->number);
	return false;
}

/* Takes *@turn if it leaves that running. */
static bool run_overlapping(Executor *executor, Turn **turn, GError **error)
{
	Trial *trial = &(*turn)->trial;
	g_autoptr(GError) failure = NULL;

	trial->overlaps = true;
	trial_prepare(trial, &failure);

	Turn *previous = land(executor);
	if (previous && (failure || needs_verdict_first(executor, previous)) &&
	    !close_landed(executor, g_steal_pointer(&previous), error))
		return forget(executor, *turn);
	if (executor->context->abandons_iteration)
		return forget(executor, *turn) || context_fail_ended(error);
	if (failure || !trial_go(trial, &failure))
		return close_landed(executor, previous, error) &&
		       close_turn(executor, *turn, failure, error);

	executor->current = g_steal_pointer(turn);
	context_set_phase(executor->context, iteration_kind_name(trial->it->kind));
	if (close_landed(executor, previous, error))
		return true;

	/* The run has failed after all, so what was started too soon does not count. */
	trial_land(trial);
	*turn = g_steal_pointer(&executor->current);
	return forget(executor, *turn);
}

bool executor_run(Executor *executor, const Variant *variant, IterationKind kind, unsigned round,
		  GError **error)
{
	RunContext *context = executor->context;
	bool overlaps = may_overlap(executor, kind);

	if (!overlaps && !executor_settle(executor, error))
		return false;

	unsigned number = ++executor->iterations;
	bool kept = number <= variant->settings->keep_iterations || kind == KIND_PROFILED ||
		    kind == KIND_SNAPSHOT || settings_only_observe(variant->settings);
	g_autoptr(Turn) turn = turn_new(variant);

	turn->trial.it =
		iteration_new(number, variant->name, kind, record_warnings(context->record));
	turn->trial.it->round = round;
	turn->trial.it->started_unix_us = g_get_real_time();
	context->progress.variant = variant->name;
	if (!open_step(executor, turn, kept, error))
		return false;
	return overlaps ? run_overlapping(executor, &turn, error)
			: run_alone(executor, turn, error);
}

bool executor_has_lost(const Executor *executor, const Variant *variant)
{
	return executor->variants[variant->index].lost;
}

void executor_close_variant(Executor *executor, const Variant *variant)
{
	VariantState *state = &executor->variants[variant->index];
	g_autoptr(Turn) turn = turn_new(variant);
	g_autoptr(GError) error = NULL;
	unsigned number = state->latest;

	state->latest = 0;
	if (number == 0 || !variant->settings->cleanup)
		return;
	g_clear_pointer(&executor->services, services_free);
	executor->context->progress.variant = variant->name;
	record_log(executor->context->record, "cleanup of %s", variant->name);
	turn->moment.port = state->first_port;
	if (furnish(executor, turn, number, state->latest_was_kept, &error)) {
		run_closing_hook(executor, &turn->trial, "cleanup", turn->trial.settings->cleanup);
		journal_put_files_away(&executor->journal, number, state->latest_was_kept, true,
				       &error);
	}
	if (error)
		warnings_add(record_warnings(executor->context->record), "cleanup", 0,
			     "cleanup: %s", error->message);
}

const Iteration *executor_refresh(Executor *executor)
{
	Trial *trial = executor->current ? &executor->current->trial : NULL;

	if (!trial || !trial->watching)
		return NULL;
	collector_set_refresh(trial->collectors);
	return trial->it;
}

const char *executor_first_failure(const Executor *executor)
{
	return executor->journal.first_failure;
}
