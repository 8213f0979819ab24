#include "runner/executor.h"

#include "runner/modes/command.h"
#include "runner/modes/observe.h"
#include "runner/server/server.h"
#include "runner/server/services.h"
#include "util/clock.h"
#include "util/error.h"

typedef struct {
	/* Its latest iteration. The number is 0 before its `setup`, and after its `cleanup`. */
	TrialOptions latest;
	/* The {port} of its `setup`, which its `cleanup` shares. */
	unsigned first_port;
	bool program_is_noted, setup_failed;
} VariantState;

struct executor {
	RunContext *context;
	Services *services;
	WatchedLauncher *watched;
	Failures failures;
	VariantState *variants;
	unsigned iterations;
	/* The one that live views show, or NULL. */
	Trial *current;
};

Executor *executor_new(RunContext *context)
{
	unsigned variants = plan_variants(context->plan)->len;
	Executor *executor = g_new(Executor, 1);

	*executor = (Executor){
		.context = context,
		.failures.disturbed = g_new0(unsigned, variants),
		.variants = g_new0(VariantState, variants),
	};
	return executor;
}

void executor_free(Executor *executor)
{
	if (!executor)
		return;

	const GPtrArray *variants = plan_variants(executor->context->plan);

	watched_launcher_free(executor->watched);
	for (unsigned i = 0; i < variants->len; i++)
		executor_close_variant(executor, variants->pdata[i]);
	services_free(executor->services);
	g_free(executor->variants);
	g_free(executor->failures.first);
	g_free(executor->failures.disturbed);
	g_free(executor);
}

static Trial *next_trial(Executor *executor, const Variant *variant, IterationKind kind,
			 unsigned round, GError **error)
{
	const Settings *settings = variant->settings;
	TrialOptions options = {
		.variant = variant, .kind = kind, .number = ++executor->iterations, .round = round
	};

	options.kept = options.number <= settings->keep_iterations || kind == KIND_PROFILED ||
		       kind == KIND_SNAPSHOT || settings_only_observe(settings);
	executor->context->progress.variant = variant->name;
	return trial_new(executor->context, &options, error);
}

static bool run_setup(Executor *executor, const Trial *trial, GError **error)
{
	VariantState *state = &executor->variants[trial->variant->index];
	uint64_t start_ns = clock_now_ns();

	if (state->latest.number)
		return true;
	state->first_port = trial->port;
	if (trial->settings->setup)
		record_log(trial->context->record, "setup of %s", trial->variant->name);
	state->setup_failed = !trial_run_hook(trial, "setup", trial->settings->setup, error);
	trial->context->unbudgeted_ns += clock_now_ns() - start_ns;
	return !state->setup_failed;
}

/* All that comes before the addons and the command. */
static bool run_opening_hooks(Executor *executor, const Trial *trial, GError **error)
{
	const Settings *settings = trial->settings;
	g_autoptr(GError) cold_error = NULL;

	if (!executor->services)
		executor->services = services_new(executor->context);
	if (!run_setup(executor, trial, error) ||
	    !services_provide(executor->services, trial, error))
		return false;
	if (trial->it->kind == KIND_COLD &&
	    !trial_run_hook(trial, "cold", settings->cold, &cold_error) &&
	    cold_error->code != ECANCELED)
		iteration_warn(trial->it, "cold", "%s", cold_error->message);
	if (!trial_run_hook(trial, "prepare", settings->prepare, error))
		return false;
	return !trial->context->abandons_iteration || context_fail_ended(error);
}

static bool iterate(Trial *trial, GError **error)
{
	if (settings_only_observe(trial->settings))
		return observe_iterate(trial, error);
	return trial->settings->server ? server_iterate(trial, error)
				       : command_iterate(trial, error);
}

/* An error fails the iteration. */
static bool measure(Executor *executor, Trial *trial, GError **error)
{
	if (!run_opening_hooks(executor, trial, error))
		return false;
	context_set_phase(trial->context, iteration_kind_name(trial->it->kind));

	bool measured = trial_prepare(trial, executor->watched, error) && iterate(trial, error) &&
			trial_finish(trial, error);

	g_clear_pointer(&trial->addons, addons_free);
	/* Also after a failure, or the next try would meet the same service. */
	measured &= services_check(executor->services, measured ? error : NULL);
	trial_run_closing_hook(trial, "conclude", trial->settings->conclude);
	return measured;
}

static void note_program(VariantState *state, const Trial *trial)
{
	unsigned index = trial->variant->index;

	if (state->program_is_noted || !trial->command)
		return;
	state->program_is_noted = true;

	g_autofree char *key =
		index ? g_strdup_printf("program.%u", index + 1) : g_strdup("program");

	record_set_info(trial->context->record, key, process_program(trial->command));
}

static bool record(Executor *executor, Trial *trial, const GError *failure, Outcome *outcome,
		   GError **error)
{
	VariantState *state = &executor->variants[trial->variant->index];

	state->latest = (TrialOptions){ trial->variant, .number = trial->it->number,
					.port = state->first_port };
	note_program(state, trial);

	bool goes_on = outcome_record(trial, failure, &executor->failures, outcome, error);

	state->latest.kept = trial->dir_fd >= 0;
	return goes_on;
}

bool executor_run(Executor *executor, const Variant *variant, IterationKind kind, unsigned round,
		  Outcome *outcome, GError **error)
{
	g_autoptr(Trial) trial = next_trial(executor, variant, kind, round, error);
	g_autoptr(GError) failure = NULL;

	if (trial && !executor->watched)
		executor->watched = watched_launcher_new(executor->context, error);
	if (!trial || !executor->watched)
		return false;
	executor->current = trial;
	measure(executor, trial, &failure);
	executor->current = NULL;

	bool goes_on = record(executor, trial, failure, outcome, error);

	/* Nothing that the profiler opened on the launcher may reach another iteration. */
	if (kind == KIND_PROFILED)
		g_clear_pointer(&executor->watched, watched_launcher_free);
	return goes_on;
}

bool executor_setup_failed(const Executor *executor, const Variant *variant)
{
	return executor->variants[variant->index].setup_failed;
}

void executor_close_variant(Executor *executor, const Variant *variant)
{
	RunContext *context = executor->context;
	TrialOptions latest = executor->variants[variant->index].latest;
	g_autoptr(GError) error = NULL;

	executor->variants[variant->index].latest.number = 0;
	if (!latest.number || !variant->settings->cleanup)
		return;
	g_clear_pointer(&executor->services, services_free);
	context->progress.variant = variant->name;
	record_log(context->record, "cleanup of %s", variant->name);

	/* The hook sees the environment and the files of the variant's last iteration. */
	g_autoptr(Trial) trial = trial_new(context, &latest, &error);

	if (trial) {
		trial->it->number = 0;
		trial_run_closing_hook(trial, "cleanup", trial->settings->cleanup);
		outcome_store_files(context, latest.number, latest.kept, true, &error);
	}
	if (error)
		warnings_add(record_warnings(context->record), "cleanup", 0, "cleanup: %s",
			     error->message);
}

const Iteration *executor_refresh(Executor *executor)
{
	const Trial *trial = executor->current;

	if (!trial || trial->state != TRIAL_RUNNING)
		return NULL;
	collector_set_refresh(trial->collectors);
	return trial->it;
}

const char *executor_first_failure(const Executor *executor)
{
	return executor->failures.first;
}
