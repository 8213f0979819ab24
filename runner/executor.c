#include "runner/executor.h"

#include "runner/checkouts.h"
#include "runner/hooks.h"
#include "runner/modes/collisions.h"
#include "runner/modes/command.h"
#include "runner/modes/duet.h"
#include "runner/modes/observe.h"
#include "runner/process/environment.h"
#include "runner/provenance.h"
#include "runner/same-output.h"
#include "runner/server/server.h"
#include "runner/server/services.h"
#include "util/clock.h"
#include "util/error.h"

typedef struct {
	/* Its latest iteration. The number is 0 before its `setup`, and after its `cleanup`. */
	TrialOptions latest;
	/* The {port} of its `setup`, which its `cleanup` shares. */
	unsigned first_port;
	bool ran_well_alone, provenance_is_recorded, setup_failed;
	unsigned warmups;
} VariantState;

struct executor {
	RunContext *context;
	Services *services;
	/* One for each command that runs at a time, made when it is first needed. */
	WatchedLauncher *watched[DUET_MAX];
	/* In a run of duets, while the variants take their first turn. */
	Collisions *collisions;
	Failures failures;
	VariantState *variants;
	Provenance *provenance;
	/* For same_output_check(). */
	const Variant **first_to_print;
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
		.provenance = provenance_new(),
		.first_to_print = g_new0(const Variant *, variants),
	};
	return executor;
}

static bool ensure_launchers(Executor *executor, unsigned count, GError **error)
{
	for (unsigned i = 0; i < count; i++)
		if (!executor->watched[i] &&
		    !(executor->watched[i] = watched_launcher_new(executor->context, error)))
			return false;
	return true;
}

static void free_launchers(Executor *executor)
{
	for (unsigned i = DUET_MAX; i-- > 0;)
		g_clear_pointer(&executor->watched[i], watched_launcher_free);
}

void executor_free(Executor *executor)
{
	if (!executor)
		return;

	const GPtrArray *variants = plan_variants(executor->context->plan);

	free_launchers(executor);
	collisions_free(executor->collisions);
	for (unsigned i = 0; i < variants->len; i++)
		executor_close_variant(executor, variants->pdata[i]);
	services_free(executor->services);
	provenance_free(executor->provenance);
	g_free(executor->first_to_print);
	g_free(executor->variants);
	g_free(executor->failures.first);
	g_free(executor->failures.disturbed);
	g_free(executor);
}

/* Equal for builds that would do the same. */
static char *describe_build(const Settings *settings)
{
	g_auto(GStrv) env = environment_new(&(Origin){ .env = (const char *[]){ NULL } }, settings);
	g_autofree char *variables = g_strjoinv("\n", env);

	return g_strjoin("\n", settings->build, settings->dir, variables, NULL);
}

static bool run_build(RunContext *context, const Variant *variant, GError **error)
{
	g_autoptr(Trial) trial = trial_new(context, &(TrialOptions){ .variant = variant }, error);

	if (!trial)
		return false;

	ProcessOptions options = trial_options(trial, trial->settings->build);

	options.cpus = &context->origin->allowed;
	context->progress.variant = variant->name;
	context_set_phase(context, "build");
	record_log(context->record, "build of %s", variant->name);
	return hooks_run(context->hooks, "build", &options, error);
}

bool executor_build(Executor *executor, GError **error)
{
	RunContext *context = executor->context;
	const GPtrArray *variants = plan_variants(context->plan);
	/* To the state of the variant that ran it. */
	g_autoptr(GHashTable) built = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (unsigned i = 0; i < variants->len; i++) {
		const Variant *variant = variants->pdata[i];
		g_autofree char *build =
			variant->settings->build ? describe_build(variant->settings) : NULL;
		const VariantState *earlier = build ? g_hash_table_lookup(built, build) : NULL;
		g_autoptr(GError) failure = NULL;

		if (earlier)
			executor->variants[i].setup_failed = earlier->setup_failed;
		if (!build || earlier || checkouts_is_built(variant))
			continue;
		g_hash_table_insert(built, g_steal_pointer(&build), &executor->variants[i]);
		executor->variants[i].setup_failed = !run_build(context, variant, &failure);
		if (!failure)
			checkouts_set_built(variant);
		if (failure && !outcome_record_build_failure(context, variant, failure,
							     &executor->failures, error))
			return false;
	}
	return true;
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
	if (kind == KIND_WARMUP)
		options.warmups = executor->variants[variant->index].warmups++;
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

/* All that comes after a command, which has @ended_well or not. An error fails the iteration. */
static bool finish(Executor *executor, Trial *trial, bool ended_well, GError **error)
{
	bool measured = ended_well && trial_finish(trial, error) &&
			(!trial->settings->same_output ||
			 same_output_check(trial, executor->first_to_print, error));

	g_clear_pointer(&trial->addons, addons_free);
	/* Also after a failure, or the next try would meet the same service. */
	measured &= services_check(executor->services, measured ? error : NULL);
	trial_run_closing_hook(trial, "conclude", trial->settings->conclude);
	return measured;
}

/* A variant's first turn shows what would go wrong in a duet. */
static bool iterate_before_duets(Executor *executor, Trial *trial, GError **error)
{
	if (!executor->collisions)
		executor->collisions = collisions_new(trial->context->plan);
	collisions_skip(executor->collisions);
	if (!command_iterate(trial, error))
		return false;
	collisions_note(executor->collisions, trial);
	duet_warn_of_idle_cpus(trial);
	executor->variants[trial->variant->index].ran_well_alone = true;
	return true;
}

/* Why the iteration is left out, or NULL. */
static GError *measure(Executor *executor, Trial *trial)
{
	bool first_turn = trial->it->kind == KIND_ALONE && trial->it->round == 1;
	g_autoptr(GError) failure = NULL;

	if (run_opening_hooks(executor, trial, &failure)) {
		context_set_phase(trial->context, iteration_kind_name(trial->it->kind));

		bool ended_well = trial_prepare(trial, executor->watched[0], &failure) &&
				  (first_turn ? iterate_before_duets(executor, trial, &failure)
					      : iterate(trial, &failure));

		finish(executor, trial, ended_well, &failure);
	}
	return trial_review(trial, failure);
}

static bool record(Executor *executor, Trial *trial, const GError *failure, Outcome *outcome,
		   GError **error)
{
	VariantState *state = &executor->variants[trial->variant->index];

	state->latest = (TrialOptions){ trial->variant, .number = trial->it->number,
					.port = state->first_port };
	if (trial->command && !state->provenance_is_recorded) {
		uint64_t start_ns = clock_now_ns();

		provenance_record(executor->provenance, trial);
		state->provenance_is_recorded = true;
		trial->context->unbudgeted_ns += clock_now_ns() - start_ns;
	}

	bool goes_on = outcome_record(trial, failure, &executor->failures, outcome, error);

	state->latest.kept = trial->dir_fd >= 0;
	return goes_on;
}

bool executor_run(Executor *executor, const Variant *variant, IterationKind kind, unsigned round,
		  Outcome *outcome, GError **error)
{
	g_autoptr(Trial) trial = next_trial(executor, variant, kind, round, error);
	g_autoptr(GError) failure = NULL;

	/* What records waits would slow down any other kind of iteration. */
	if (kind != KIND_EXPLAINED && executor->watched[0] && executor->watched[0]->recorder)
		free_launchers(executor);
	if (!trial || !ensure_launchers(executor, 1, error))
		return false;
	executor->current = trial;
	failure = measure(executor, trial);
	executor->current = NULL;

	bool goes_on = record(executor, trial, failure, outcome, error);

	/* Nothing that the profiler opened on the launcher may reach another iteration. */
	if (kind == KIND_PROFILED)
		free_launchers(executor);
	return goes_on;
}

static void measure_duet(Executor *executor, Trial *const *trials, unsigned count,
			 GError **failures)
{
	bool ready = true;
	unsigned opened = 0;

	duet_share_environment(trials, count);
	while (opened < count && run_opening_hooks(executor, trials[opened], &failures[opened]))
		opened++;
	context_set_phase(executor->context, "duet");
	for (unsigned i = 0; i < count; i++)
		ready = ready && opened == count &&
			trial_prepare(trials[i], executor->watched[i], &failures[i]);
	if (ready)
		duet_iterate(trials, count, failures);
	for (unsigned i = 0; i < opened; i++)
		finish(executor, trials[i], trials[i]->state == TRIAL_ENDED && !failures[i],
		       &failures[i]);
}

/* If one is left out, so are its partners, which ran partly alone. */
static void review_duet(const Executor *executor, Trial *const *trials, unsigned count,
			GError **failures)
{
	const GError *cause = NULL;
	const Variant *culprit = NULL;

	for (unsigned i = 0; i < count; i++) {
		g_autoptr(GError) failure = failures[i];

		failures[i] = trial_review(trials[i], failure);
		if (failures[i] && failures[i]->code == EIO &&
		    executor->variants[trials[i]->variant->index].ran_well_alone)
			g_prefix_error(&failures[i],
				       "it ran well alone, so the variants may collide on a file "
				       "or a port (give each its own with {files} and {port}, or "
				       "set order = interleaved); in a duet, ");
		if (failures[i] && (!cause || cause->code == EDISTURBED)) {
			cause = failures[i];
			culprit = trials[i]->variant;
		}
	}
	for (unsigned i = 0; cause && i < count; i++) {
		bool shared = cause->code == EDISTURBED || cause->code == ECANCELED;

		if (!shared && failures[i] && failures[i]->code == EDISTURBED)
			g_clear_error(&failures[i]);
		if (!failures[i] && shared)
			failures[i] = g_error_copy(cause);
		else if (!failures[i])
			fail(&failures[i], EPARTNER, "%s failed beside it", culprit->name);
	}
}

bool executor_run_duet(Executor *executor, const GPtrArray *variants, unsigned round,
		       Outcome *outcomes, GError **error)
{
	g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func((GDestroyNotify)trial_free);
	GError *failures[DUET_MAX] = { NULL };
	Trial *trials[DUET_MAX] = { NULL };
	unsigned count = variants->len;
	bool goes_on = true;

	g_clear_pointer(&executor->collisions, collisions_free);
	if (!ensure_launchers(executor, count, error))
		return false;
	for (unsigned i = 0; i < count; i++) {
		trials[i] = next_trial(executor, variants->pdata[i], KIND_MEASURED, round, error);
		if (!trials[i])
			return false;
		trials[i]->it->in_duet = true;
		g_ptr_array_add(owned, trials[i]);
	}
	executor->current = trials[0];
	measure_duet(executor, trials, count, failures);
	executor->current = NULL;
	review_duet(executor, trials, count, failures);
	for (unsigned i = 0; i < count; i++) {
		goes_on &= record(executor, trials[i], failures[i], &outcomes[i],
				  goes_on ? error : NULL);
		g_clear_error(&failures[i]);
	}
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
