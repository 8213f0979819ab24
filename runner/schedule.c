#include "runner/schedule.h"

#include <math.h>

#include "results/analysis/stopping.h"
#include "runner/process/pauses.h"
#include "util/clock.h"
#include "util/error.h"

typedef struct {
	RunContext *context;
	const Plan *plan;
	Executor *executor;
	uint64_t start_ns;
	/* While rounds run under `iterations = auto`; and the first variant of their group. */
	Stopping *stopping;
	unsigned first;
	bool any_measured;

} Schedule;

/* A clock that stands still during work that `budget` leaves out. */
static uint64_t budget_clock_ns(const RunContext *context)
{
	return clock_now_ns() - context->unbudgeted_ns;
}

static void note_outcome(Schedule *schedule, const Outcome *outcome)
{
	Progress *progress = &schedule->context->progress;
	uint64_t elapsed_ns = budget_clock_ns(schedule->context) - schedule->start_ns;
	double each = ns_to_seconds(elapsed_ns) / (double)++progress->done;

	progress->planned += outcome->repeat;
	progress->eta_seconds = each * (double)(progress->planned - progress->done);
	if (isnan(outcome->primary))
		return;
	schedule->any_measured = true;
	if (schedule->stopping)
		stopping_add(schedule->stopping, outcome->variant->index - schedule->first,
			     outcome->primary);
}

/* Repeats an iteration that was disturbed. */
static bool run_one(Schedule *schedule, const Variant *variant, IterationKind kind, unsigned round,
		    GError **error)
{
	RunContext *context = schedule->context;

	for (Outcome outcome = { .repeat = true }; outcome.repeat;) {
		uint64_t start_ns = budget_clock_ns(context);
		unsigned stops = pauses_so_far().of_supervisor;

		if (context->abandons_iteration)
			return context_fail_ended(error);
		if (executor_setup_failed(schedule->executor, variant)) {
			context->progress.planned--;
			break;
		}
		if (!executor_run(schedule->executor, variant, kind, round, &outcome, error))
			return false;
		/* Left in the budget, one long pause would end a run under `iterations = auto`. */
		if (outcome.repeat || pauses_so_far().of_supervisor != stops)
			context->unbudgeted_ns = clock_now_ns() - start_ns;
		note_outcome(schedule, &outcome);
	}
	return true;
}

static bool run_before(Schedule *schedule, Variant *const *group, unsigned size, GError **error)
{
	for (unsigned i = 0; i < size; i++)
		if (group[i]->settings->cold && !run_one(schedule, group[i], KIND_COLD, 0, error))
			return false;
	for (uint64_t round = 0; round < group[0]->settings->warmup; round++)
		for (unsigned i = 0; i < size; i++)
			if (!run_one(schedule, group[i], KIND_WARMUP, 0, error))
				return false;
	return true;
}

static bool run_after(Schedule *schedule, const Variant *variant, GError **error)
{
	const Settings *settings = variant->settings;

	/* What is observed is profiled as it is, in its one iteration. */
	if (settings_only_observe(settings))
		return true;
	return (!settings->profile.enabled ||
		run_one(schedule, variant, KIND_PROFILED, 0, error)) &&
	       (!settings->snapshot || run_one(schedule, variant, KIND_SNAPSHOT, 0, error));
}

static bool run_round(Schedule *schedule, Variant *const *group, unsigned size, unsigned round,
		      GError **error)
{
	g_autofree unsigned *order = g_new0(unsigned, size);

	/* Fisher and Yates, inside out. */
	for (unsigned i = 0; i < size; i++) {
		unsigned other = g_rand_int_range(schedule->context->random, 0, (gint32)i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	for (unsigned i = 0; i < size; i++)
		if (!run_one(schedule, group[order[i]], KIND_MEASURED, round, error))
			return false;
	return true;
}

static bool all_setups_failed(const Schedule *schedule, Variant *const *group, unsigned size)
{
	for (unsigned i = 0; i < size; i++)
		if (!executor_setup_failed(schedule->executor, group[i]))
			return false;
	return true;
}

static bool run_rounds(Schedule *schedule, Variant *const *group, unsigned size, GError **error)
{
	const Settings *settings = plan_settings(schedule->plan);
	Progress *progress = &schedule->context->progress;
	unsigned planned = plan_min_rounds(schedule->plan), most = plan_max_rounds(schedule->plan);
	/* Groups share the budget evenly. */
	uint64_t budget_ns = settings->budget_ns / plan_variants(schedule->plan)->len * size;
	uint64_t start_ns = budget_clock_ns(schedule->context);

	g_clear_pointer(&schedule->stopping, stopping_free);
	if (most > planned) {
		schedule->stopping =
			stopping_new(size, planned, most, settings->precision, budget_ns);
		stopping_follow_gate(schedule->stopping, record_data(schedule->context->record));
	}
	schedule->first = group[0]->index;

	for (unsigned round = 1; round <= planned; round++) {
		if (!run_round(schedule, group, size, round, error))
			return false;
		if (!schedule->stopping)
			continue;

		bool more = !all_setups_failed(schedule, group, size) &&
			    stopping_wants_more(schedule->stopping, round,
						budget_clock_ns(schedule->context) - start_ns);
		progress->planned -= (uint64_t)planned * size;
		planned = more ? MAX(stopping_planned(schedule->stopping), round + 1) : round;
		progress->planned += (uint64_t)planned * size;
	}
	return true;
}

/* The variants of a group take turns; the groups run one after the other. */
static bool run_group(Schedule *schedule, Variant *const *group, unsigned size, GError **error)
{
	if (!run_before(schedule, group, size, error) || !run_rounds(schedule, group, size, error))
		return false;
	for (unsigned i = 0; i < size; i++)
		if (!run_after(schedule, group[i], error))
			return false;
	for (unsigned i = 0; i < size; i++)
		executor_close_variant(schedule->executor, group[i]);
	return true;
}

bool schedule_run(RunContext *context, Executor *executor, GError **error)
{
	const Plan *plan = context->plan;

	if (!executor_build(executor, error))
		return false;

	const GPtrArray *variants = plan_variants(plan);
	unsigned size = plan_order(plan) == ORDER_INTERLEAVED ? variants->len : 1;

	Schedule schedule = {
		.context = context,
		.plan = plan,
		.executor = executor,

		.start_ns = budget_clock_ns(context),
	};
	bool went_well = true;

	for (unsigned first = 0; went_well && first < variants->len; first += size)
		went_well = run_group(&schedule, (Variant *const *)variants->pdata + first, size,
				      error);

	g_clear_pointer(&schedule.stopping, stopping_free);

	const char *failure = executor_first_failure(executor);
	if (went_well && failure && !schedule.any_measured)
		return fail(error, EIO, "no iteration was measured, as they failed: %s", failure);
	return went_well;
}
