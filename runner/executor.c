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

/* A step, with what it borrows from the iterator. */
typedef struct {
	Step step;
	const Variant *variant;
	Moment moment;
	char *files_path;
	/* NULL where the variant's own settings serve. */
	Settings *resolved;
} Turn;

struct iterator {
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

Iterator *iterator_new(RunContext *context, const Plan *plan, GRand *random)
{
	Iterator *iterator = g_new(Iterator, 1);

	*iterator = (Iterator){
		.context = context,
		.plan = plan,
		.random = random,
		.hooks = hooks_new(context),
		.journal = { .context = context,
			     .plan = plan,
			     .disturbed = g_new0(unsigned, plan_variants(plan)->len) },
		.variants = g_new0(VariantState, plan_variants(plan)->len),
	};
	return iterator;
}

void iterator_listen(Iterator *iterator, IterationEnded *ended, void *data)
{
	iterator->ended = ended;
	iterator->ended_data = data;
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
	g_free(iterator->journal.first_failure);
	g_free(iterator->journal.disturbed);
	g_free(iterator);
}

static Turn *turn_new(const Variant *variant)
{
	Turn *turn = g_new0(Turn, 1);

	turn->variant = variant;
	turn->step.dir_fd = -1;
	return turn;
}

static void turn_free(Turn *turn)
{
	g_clear_pointer(&turn->step.command, process_free);
	g_clear_pointer(&turn->step.it, iteration_free);
	g_clear_error(&turn->step.disturbance);
	metric_scan_free(turn->step.scan);
	g_strfreev(turn->step.env);
	close_if_open(&turn->step.dir_fd);
	settings_free(turn->resolved);
	g_free(turn->files_path);
	g_free(turn);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Turn, turn_free)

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

static void run_closing_hook(Iterator *iterator, const Step *step, const char *key,
			     const char *command)
{
	ProcessOptions options = step_options(step, command);
	g_autoptr(GError) error = NULL;

	if (command)
		context_set_phase(iterator->context, key);
	if (!hooks_run_closing(iterator->hooks, key, &options, &error))
		warnings_add(record_warnings(iterator->context->record), key,
			     step->it ? step->it->number : 0, "%s", error->message);
}

static bool run_hook_for_addon(void *data, const char *key, const char *command, pid_t pid)
{
	Iterator *iterator = data;
	Step step = iterator->current->step;
	const char *phase = iterator->context->progress.phase;
	g_auto(GStrv) env = environment_set_number(g_strdupv(step.env), "PERFMNT_PID", pid);
	g_autoptr(GError) error = NULL;

	step.env = env;
	if (!run_hook(iterator, &step, key, command, &error) && error->code != ECANCELED)
		iteration_warn(step.it, key, "%s", error->message);
	context_set_phase(iterator->context, phase);
	return !error;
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

	if (state->latest)
		return true;
	state->first_port = turn->moment.port;
	if (!step->settings->setup)
		return true;
	record_log(iterator->context->record, "setup of %s", turn->variant->name);

	uint64_t start_ns = clock_now_ns();
	bool went_well = run_hook(iterator, step, "setup", step->settings->setup, error);
	iterator->context->unbudgeted_ns += clock_now_ns() - start_ns;
	return went_well;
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

	bool measured = measure(step, error);
	/* Also after a failure, or the next try would meet the same service. */
	measured &= services_check(iterator->services, measured ? error : NULL);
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

/* Records the iteration. @failure is NULL if it went well. */
static bool close_turn(Iterator *iterator, Turn *turn, const GError *failure, GError **error)
{
	VariantState *state = &iterator->variants[turn->variant->index];
	const Iteration *it = turn->step.it;
	bool is_short = !failure && it->end_ns - it->start_ns < SHORT_NS;
	Outcome outcome = { .variant = turn->variant };

	iterator->short_variants += is_short - state->latest_was_short;
	state->latest_was_short = is_short;
	state->latest = it->number;
	note_program(iterator, turn);

	bool goes_on = journal_enter(&iterator->journal, &turn->step, failure, &outcome, error);
	state->latest_was_kept = turn->step.dir_fd >= 0;
	if (goes_on)
		iterator->ended(iterator->ended_data, &outcome);
	return goes_on;
}

static bool run_alone(Iterator *iterator, Turn *turn, GError **error)
{
	bool profiled = turn->step.it->kind == KIND_PROFILED;
	g_autoptr(GError) failure = NULL;

	iterator->current = turn;
	if (set_up(iterator, turn, &failure))
		perform(iterator, &turn->step, &failure);
	else
		iterator->variants[turn->variant->index].lost = true;
	iterator->current = NULL;

	bool goes_on = close_turn(iterator, turn, failure, error);
	/* Nothing that the profiler opened on the launcher may reach another iteration. */
	if (profiled)
		g_clear_pointer(&iterator->rig, rig_free);
	return goes_on;
}

/*
 * Around very short commands, the supervisor does its paperwork on its own CPU while the next one
 * runs. That is so for all variants or for none, so that they are compared on equal terms.
 */
static bool may_overlap(const Iterator *iterator, IterationKind kind)
{
	return plan_is_plain(iterator->plan) && (kind == KIND_MEASURED || kind == KIND_WARMUP) &&
	       iterator->short_variants == plan_variants(iterator->plan)->len &&
	       !cpu_list_overlaps(&iterator->context->own_cpus, plan_cpus(iterator->plan));
}

/* Waits for the overlapping iteration that is running, and ends its watch. NULL if there is none.
 */
static Turn *land(Iterator *iterator)
{
	if (iterator->current) {
		context_await(iterator->context, iterator->current->step.command);
		step_land(&iterator->current->step);
	}
	return g_steal_pointer(&iterator->current);
}

/* Takes @landed, which may be NULL. */
static bool close_landed(Iterator *iterator, Turn *landed, GError **error)
{
	g_autoptr(Turn) turn = landed;
	g_autoptr(GError) failure = NULL;

	if (!turn)
		return true;
	measure_judge(&turn->step, &failure);
	return close_turn(iterator, turn, failure, error);
}

bool iterator_settle(Iterator *iterator, GError **error)
{
	return close_landed(iterator, land(iterator), error);
}

/* Whether it may well end the run, after which no other command is to start. */
static bool needs_verdict_first(const Iterator *iterator, const Turn *turn)
{
	return iterator->context->abandons_iteration ||
	       !process_succeeded(turn->step.command, &turn->step.settings->ok_exit);
}

static bool forget(Iterator *iterator, Turn *turn)
{
	g_clear_pointer(&turn->step.command, process_free);
	files_forget_iteration(iterator->context->place->dir_fd, turn->step.it->number);
	return false;
}

/* Takes *@turn if it leaves that running. */
static bool run_overlapping(Iterator *iterator, Turn **turn, GError **error)
{
	Step *step = &(*turn)->step;
	g_autoptr(GError) failure = NULL;

	step->overlaps = true;
	step_prepare(step, &failure);

	Turn *previous = land(iterator);
	if (previous && (failure || needs_verdict_first(iterator, previous)) &&
	    !close_landed(iterator, g_steal_pointer(&previous), error))
		return forget(iterator, *turn);
	if (iterator->context->abandons_iteration)
		return forget(iterator, *turn) || context_fail_ended(error);
	if (failure || !step_go(step, &failure))
		return close_landed(iterator, previous, error) &&
		       close_turn(iterator, *turn, failure, error);

	iterator->current = g_steal_pointer(turn);
	context_set_phase(iterator->context, iteration_kind_name(step->it->kind));
	if (close_landed(iterator, previous, error))
		return true;

	/* The run has failed after all, so what was started too soon does not count. */
	step_land(step);
	*turn = g_steal_pointer(&iterator->current);
	return forget(iterator, *turn);
}

bool iterator_run(Iterator *iterator, const Variant *variant, IterationKind kind, unsigned round,
		  GError **error)
{
	RunContext *context = iterator->context;
	bool overlaps = may_overlap(iterator, kind);

	if (!overlaps && !iterator_settle(iterator, error))
		return false;

	unsigned number = ++iterator->iterations;
	bool kept = number <= variant->settings->keep_iterations || kind == KIND_PROFILED ||
		    kind == KIND_SNAPSHOT || settings_only_observe(variant->settings);
	g_autoptr(Turn) turn = turn_new(variant);

	turn->step.it =
		iteration_new(number, variant->name, kind, record_warnings(context->record));
	turn->step.it->round = round;
	turn->step.it->started_unix_us = g_get_real_time();
	context->progress.variant = variant->name;
	if (!open_step(iterator, turn, kept, error))
		return false;
	return overlaps ? run_overlapping(iterator, &turn, error)
			: run_alone(iterator, turn, error);
}

bool iterator_has_lost(const Iterator *iterator, const Variant *variant)
{
	return iterator->variants[variant->index].lost;
}

void iterator_close_variant(Iterator *iterator, const Variant *variant)
{
	VariantState *state = &iterator->variants[variant->index];
	g_autoptr(Turn) turn = turn_new(variant);
	g_autoptr(GError) error = NULL;
	unsigned number = state->latest;

	state->latest = 0;
	if (number == 0 || !variant->settings->cleanup)
		return;
	g_clear_pointer(&iterator->services, services_free);
	iterator->context->progress.variant = variant->name;
	record_log(iterator->context->record, "cleanup of %s", variant->name);
	turn->moment.port = state->first_port;
	if (furnish(iterator, turn, number, state->latest_was_kept, &error)) {
		run_closing_hook(iterator, &turn->step, "cleanup", turn->step.settings->cleanup);
		journal_put_files_away(&iterator->journal, number, state->latest_was_kept, true,
				       &error);
	}
	if (error)
		warnings_add(record_warnings(iterator->context->record), "cleanup", 0,
			     "cleanup: %s", error->message);
}

const Iteration *iterator_refresh(Iterator *iterator)
{
	Step *step = iterator->current ? &iterator->current->step : NULL;

	if (!step || !step->watching)
		return NULL;
	watch_refresh(step->watch);
	return step->it;
}

const char *iterator_first_failure(const Iterator *iterator)
{
	return iterator->journal.first_failure;
}
