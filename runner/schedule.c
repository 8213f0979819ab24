#include "runner/schedule.h"

#include <math.h>

#include "results/analysis/comparison.h"
#include "results/analysis/stopping.h"
#include "results/why/causes.h"
#include "runner/process/pauses.h"
#include "util/clock.h"
#include "util/error.h"

/* In a run of duets, a round takes turns before each of the first few, and then before every so
 * many. */
#define FIRST_TURNS 3
#define DUETS_PER_TURN 8
/* But this many do before each, once a ratio's size has to come from them. */
#define TURNS_PER_DUET 3

/* Of explained iterations. Fewer rounds rarely tell a cause from noise. */
#define EXPLAINED_ROUNDS_MIN 5
#define EXPLAINED_ROUNDS_MAX 200

/* Beside a command that takes longer, what perfmnt does between iterations is negligible. */
#define SHORT_SECONDS 0.005

typedef struct {
	RunContext *context;
	const Plan *plan;
	Executor *executor;
	uint64_t start_ns;
	/* While rounds run under `iterations = auto`; and the first variant of their group. */
	Stopping *stopping;
	unsigned first;
	bool any_measured;
	/* Of the measured iterations so far, and whether any had a hook before it. */
	double longest_seconds;
	bool any_prepared;
	/* In a run of duets: the rounds that have taken turns, and whether a ratio rests on them.
	 */
	unsigned turns;
	bool needs_turns;
	/* The order in which the latest odd round of duets started. */
	GPtrArray *duet_order;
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
	schedule->any_prepared |= outcome->variant->settings->prepare != NULL;
	schedule->longest_seconds = fmax(schedule->longest_seconds, outcome->wall_seconds);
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

/* The variants of @group, in random order. */
static GPtrArray *shuffle(const Schedule *schedule, Variant *const *group, unsigned size)
{
	GPtrArray *order = g_ptr_array_sized_new(size);

	/* Fisher and Yates, inside out. */
	for (unsigned i = 0; i < size; i++) {
		unsigned other = g_rand_int_range(schedule->context->random, 0, (gint32)i + 1);

		g_ptr_array_add(order, NULL);
		order->pdata[i] = order->pdata[other];
		order->pdata[other] = group[i];
	}
	return order;
}

static bool take_turns(Schedule *schedule, Variant *const *group, unsigned size, IterationKind kind,
		       unsigned round, GError **error)
{
	g_autoptr(GPtrArray) order = shuffle(schedule, group, size);

	for (unsigned i = 0; i < size; i++)
		if (!run_one(schedule, order->pdata[i], kind, round, error))
			return false;
	return true;
}

/* Like run_one(), for @variants at once. */
static bool run_duet(Schedule *schedule, const GPtrArray *variants, unsigned round, GError **error)
{
	RunContext *context = schedule->context;

	for (Outcome outcomes[DUET_MAX] = { { .repeat = variants->len > 0 } };
	     outcomes[0].repeat;) {
		uint64_t start_ns = budget_clock_ns(context);
		unsigned stops = pauses_so_far().of_supervisor;

		if (context->abandons_iteration)
			return context_fail_ended(error);
		if (!executor_run_duet(schedule->executor, variants, round, outcomes, error))
			return false;
		if (outcomes[0].repeat || pauses_so_far().of_supervisor != stops)
			context->unbudgeted_ns = clock_now_ns() - start_ns;
		for (unsigned i = 0; i < variants->len; i++)
			note_outcome(schedule, &outcomes[i]);
	}
	return true;
}

/* Warns too, where they disagree with the duets, if the run has @ended. */
static bool ratios_need_turns(const Schedule *schedule, bool ended)
{
	Record *record = schedule->context->record;
	const RunData *data = record_data(record);
	const char *const metrics[] = { run_data_primary(data), METRIC_OWN };
	bool needed = false;

	for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++) {
		g_autoptr(GArray) comparisons = comparison_list_for(data, NULL, metrics[i]);

		for (unsigned k = 0; k < comparisons->len; k++) {
			const Comparison *comparison = &g_array_index(comparisons, Comparison, k);
			g_autofree char *topic =
				g_strconcat("duet ", comparison->variant->name, NULL);

			needed |= comparison->source != SOURCE_MEASURED;
			if (ended && comparison->source == SOURCE_TURNS_DISAGREE)
				warnings_add(record_warnings(record), topic, 0,
					     "the rounds that took turns contradict the duets on "
					     "the %s of %s, and decide; the variants disturb each "
					     "other, so set order = interleaved",
					     metrics[i], comparison->variant->name);
			else if (ended && comparison->source == SOURCE_DUET_LARGE)
				warnings_add(record_warnings(record), topic, 0,
					     "%s differs by more in %s than a duet can size, and "
					     "the rounds that took turns were too few to tell; set "
					     "order = interleaved",
					     comparison->variant->name, metrics[i]);
		}
	}
	return needed;
}

static unsigned turns_before(Schedule *schedule, unsigned round)
{
	/* A look goes through all the samples, so looks become rarer. */
	if (round > FIRST_TURNS && (round < 16 || (round & (round - 1)) == 0))
		schedule->needs_turns = ratios_need_turns(schedule, false);
	if (schedule->needs_turns)
		return schedule->stopping && round > plan_min_rounds(schedule->plan)
			       ? TURNS_PER_DUET
			       : 1;
	return round <= FIRST_TURNS || round % DUETS_PER_TURN == 0;
}

/* Each baseline runs together with the variants that are compared with it. */
static bool run_duets(Schedule *schedule, Variant *const *group, unsigned size, unsigned round,
		      GError **error)
{
	for (unsigned left = turns_before(schedule, round); left > 0; left--) {
		schedule->context->progress.planned += size;
		if (!take_turns(schedule, group, size, KIND_ALONE, ++schedule->turns, error))
			return false;
	}

	/* Starting first changes a command's time, so every other round reverses the one before. */
	if (round % 2) {
		g_clear_pointer(&schedule->duet_order, g_ptr_array_unref);
		schedule->duet_order = shuffle(schedule, group, size);
	}
	for (unsigned baseline = 0; baseline < size; baseline++) {
		g_autoptr(GPtrArray) together = g_ptr_array_new();

		for (unsigned i = 0; group[baseline]->baseline == baseline && i < size; i++) {
			Variant *variant =
				schedule->duet_order->pdata[round % 2 ? i : size - 1 - i];

			if (variant->baseline == baseline &&
			    executor_setup_failed(schedule->executor, variant))
				schedule->context->progress.planned--;
			else if (variant->baseline == baseline)
				g_ptr_array_add(together, variant);
		}
		if (!run_duet(schedule, together, round, error))
			return false;
	}
	return true;
}

static bool run_round(Schedule *schedule, Variant *const *group, unsigned size, unsigned round,
		      GError **error)
{
	if (plan_order(schedule->plan) == ORDER_DUET)
		return run_duets(schedule, group, size, round, error);
	return take_turns(schedule, group, size, KIND_MEASURED, round, error);
}

static bool all_setups_failed(const Schedule *schedule, Variant *const *group, unsigned size)
{
	for (unsigned i = 0; i < size; i++)
		if (!executor_setup_failed(schedule->executor, group[i]))
			return false;
	return true;
}

/* For all variants or for none, so that they are compared on equal terms. */
static void decide_on_overlap(const Schedule *schedule, unsigned size)
{
	RunContext *context = schedule->context;
	const Criteria *criteria = &record_data(context->record)->criteria;

	/* Gates and duets look at the record after a round, which must then be whole. */
	context->overlaps = schedule->longest_seconds < SHORT_SECONDS && !schedule->any_prepared &&
			    size == plan_variants(schedule->plan)->len && !criteria->sequential &&
			    !criteria->duet &&
			    !cpu_list_overlaps(&context->own_cpus, plan_cpus(schedule->plan));
	if (context->overlaps)
		record_set_info(context->record, "overlap", "yes");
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
		if (round == 1 && planned > 1)
			decide_on_overlap(schedule, size);
		if (!schedule->stopping)
			continue;

		bool more = !all_setups_failed(schedule, group, size) &&
			    stopping_wants_more(schedule->stopping, round,
						budget_clock_ns(schedule->context) - start_ns);
		progress->planned -= (uint64_t)planned * size;
		planned = more ? MAX(stopping_planned(schedule->stopping), round + 1) : round;
		progress->planned += (uint64_t)planned * size;
	}
	schedule->context->overlaps = false;
	return context_flush(schedule->context, error);
}

static bool wants_explained_round(const Schedule *schedule, Variant *const *group, unsigned size,
				  unsigned done, uint64_t elapsed_ns)
{
	const WhySettings *why = &group[0]->settings->why;
	g_autofree const VariantData **variants = g_new(const VariantData *, size);
	bool any_explained = false;

	for (unsigned i = 0; i < size; i++) {
		variants[i] =
			run_data_variant(record_data(schedule->context->record), group[i]->name);
		any_explained |= variants[i]->explained > 0;
	}
	if (!why->enabled || (done > 0 && !any_explained))
		return false;
	if (why->iterations != SETTING_AUTO)
		return done < why->iterations;
	return done < EXPLAINED_ROUNDS_MIN ||
	       (done < EXPLAINED_ROUNDS_MAX && elapsed_ns < why->budget_ns &&
		causes_want_more(variants, size));
}

/* Each round starts with another variant. */
static bool run_explained(Schedule *schedule, Variant *const *group, unsigned size, GError **error)
{
	uint64_t start_ns = budget_clock_ns(schedule->context);

	for (unsigned round = 0; wants_explained_round(
		     schedule, group, size, round, budget_clock_ns(schedule->context) - start_ns);
	     round++) {
		schedule->context->progress.planned += size;
		for (unsigned i = 0; i < size; i++)
			if (!run_one(schedule, group[(round + i) % size], KIND_EXPLAINED, 0, error))
				return false;
	}
	return true;
}

/* The variants of a group take turns; the groups run one after the other. */
static bool run_group(Schedule *schedule, Variant *const *group, unsigned size, GError **error)
{
	if (!run_before(schedule, group, size, error) ||
	    !run_rounds(schedule, group, size, error) ||
	    !run_explained(schedule, group, size, error))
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
	unsigned size = plan_order(plan) == ORDER_GROUPED ? 1 : variants->len;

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

	/* A run that ends early may have left one. */
	context_flush(context, NULL);
	g_clear_pointer(&schedule.duet_order, g_ptr_array_unref);
	g_clear_pointer(&schedule.stopping, stopping_free);

	if (plan_order(plan) == ORDER_DUET)
		ratios_need_turns(&schedule, true);

	const char *failure = executor_first_failure(executor);
	if (went_well && failure && !schedule.any_measured)
		return fail(error, EIO, "no iteration was measured, as they failed: %s", failure);
	return went_well;
}
