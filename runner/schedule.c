#include "runner/schedule.h"

#include <math.h>

#include "results/stopping.h"
#include "util/clock.h"
#include "util/error.h"

typedef struct {
	RunContext *context;
	const Plan *plan;
	Iterator *iterator;
	GRand *random;
	uint64_t start_ns;
	/* By variant. */
	bool *lost;
	unsigned *samples;
} Schedule;

static bool run_one(Schedule *schedule, const Variant *variant, IterationKind kind, unsigned round,
		    double *primary, GError **error)
{
	Progress *progress = &schedule->context->progress;
	Outcome outcome = { .primary = NAN };

	if (schedule->context->abandons_iteration)
		return context_fail_ended(error);
	if (schedule->lost[variant->index]) {
		progress->planned--;
	} else {
		if (!iterator_run(schedule->iterator, variant, kind, round, &outcome, error))
			return false;
		schedule->lost[variant->index] = outcome.variant_is_lost;
		schedule->samples[variant->index] += !isnan(outcome.primary);
		progress->done++;
	}
	if (primary)
		*primary = outcome.primary;

	double elapsed = ns_to_seconds(clock_now_ns() - schedule->start_ns);
	progress->eta_seconds =
		elapsed / (double)progress->done * (double)(progress->planned - progress->done);
	return true;
}

static bool run_before(Schedule *schedule, Variant *const *group, unsigned size, GError **error)
{
	for (unsigned i = 0; i < size; i++)
		if (group[i]->settings->cold &&
		    !run_one(schedule, group[i], KIND_COLD, 0, NULL, error))
			return false;
	for (uint64_t round = 0; round < group[0]->settings->warmup; round++)
		for (unsigned i = 0; i < size; i++)
			if (!run_one(schedule, group[i], KIND_WARMUP, 0, NULL, error))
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
		run_one(schedule, variant, KIND_PROFILED, 0, NULL, error)) &&
	       (!settings->snapshot || run_one(schedule, variant, KIND_SNAPSHOT, 0, NULL, error));
}

static bool run_round(Schedule *schedule, Variant *const *group, unsigned size, unsigned round,
		      Stopping *stopping, GError **error)
{
	g_autofree unsigned *order = g_new0(unsigned, size);

	/* Fisher and Yates, inside out. */
	for (unsigned i = 0; i < size; i++) {
		unsigned other = g_rand_int_range(schedule->random, 0, (gint32)i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	for (unsigned i = 0; i < size; i++) {
		double primary;

		if (!run_one(schedule, group[order[i]], KIND_MEASURED, round, &primary, error))
			return false;
		if (stopping && !isnan(primary))
			stopping_add(stopping, order[i], primary);
	}
	return true;
}

static bool all_lost(const Schedule *schedule, Variant *const *group, unsigned size)
{
	for (unsigned i = 0; i < size; i++)
		if (!schedule->lost[group[i]->index])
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
	Stopping *stopping =
		most > planned ? stopping_new(size, planned, most, settings->precision, budget_ns)
			       : NULL;
	uint64_t start_ns = clock_now_ns();
	bool went_well = true;

	for (unsigned round = 1; went_well && round <= planned; round++) {
		went_well = run_round(schedule, group, size, round, stopping, error);
		if (!went_well || !stopping)
			continue;

		bool more = !all_lost(schedule, group, size) &&
			    stopping_wants_more(stopping, round, clock_now_ns() - start_ns);
		progress->planned -= (uint64_t)planned * size;
		planned = more ? MAX(stopping_planned(stopping), round + 1) : round;
		progress->planned += (uint64_t)planned * size;
	}
	g_clear_pointer(&stopping, stopping_free);
	return went_well;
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
		iterator_close_variant(schedule->iterator, group[i]);
	return true;
}

static bool check_samples(const Schedule *schedule, GError **error)
{
	const char *failure = iterator_first_failure(schedule->iterator);

	for (unsigned i = 0; i < plan_variants(schedule->plan)->len; i++)
		if (schedule->samples[i])
			return true;
	return !failure ||
	       fail(error, EIO, "no iteration was measured, as they failed: %s", failure);
}

bool schedule_run(RunContext *context, const Plan *plan, Iterator *iterator, GRand *random,
		  GError **error)
{
	const GPtrArray *variants = plan_variants(plan);
	g_autofree bool *lost = g_new0(bool, variants->len);
	g_autofree unsigned *samples = g_new0(unsigned, variants->len);
	Schedule schedule = { context, plan, iterator, random, clock_now_ns(), lost, samples };
	unsigned size = plan_order(plan) == ORDER_INTERLEAVED ? variants->len : 1;

	for (unsigned first = 0; first < variants->len; first += size)
		if (!run_group(&schedule, (Variant *const *)variants->pdata + first, size, error))
			return false;
	return check_samples(&schedule, error);
}
