#include "runner/outcome.h"

#include <math.h>

#include "runner/kept-files.h"
#include "runner/same-output.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/units.h"

#define KEPT_FAILURES_MAX 100
#define TRIES_MAX 3

/* For an iteration that is kept after all, because it failed. */
static bool keep_late(Trial *trial, GError **error)
{
	trial->dir_fd = record_iteration_dir(trial->context->record, trial->it->number, error);
	return trial->dir_fd >= 0 &&
	       (!trial->command || trial->settings->output != OUTPUT_KEEP ||
		process_save_output(trial->command, trial->dir_fd, "", error));
}

bool outcome_store_files(const RunContext *context, unsigned number, bool own, bool keep,
			 GError **error)
{

	if (!own && !kept_files_release_shared(context->place, number, keep, error))
		return false;
	return !keep || kept_files_seal(context->place->dir_fd, number,
					plan_settings(context->plan)->files_limit_bytes,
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
	       failure->code == EFBIG || failure->code == EDIFFERENT || launcher_any_died();
}

static char *describe_failure(const Plan *plan, const Iteration *it)
{
	if (plan_variants(plan)->len > 1)
		return g_strdup_printf("iteration %u (%s): %s", it->number, it->variant,
				       it->failure);
	if (plan_settings(plan)->command)
		return g_strdup_printf("iteration %u: %s", it->number, it->failure);
	return g_strdup(it->failure);
}

static bool note_failure(const Plan *plan, Failures *failures, Iteration *it, const GError *failure,
			 GError **error)
{
	it->kind = KIND_FAILED;
	it->failure = g_strdup(failure->message);
	it->cut_short = failure->code == ECANCELED;
	failures->count++;

	g_autofree char *sentence = describe_failure(plan, it);
	if (!failures->first)
		failures->first = g_strdup(sentence);
	if (is_fatal(failure) || plan_settings(plan)->on_failure == ON_FAILURE_ABORT)
		return fail(error, failure->code, "%s", sentence);

	g_autofree char *topic = g_strconcat("failed ", it->variant, NULL);
	iteration_warn(it, topic, "%s failed and is left out: %s", it->variant, it->failure);
	return true;
}

/* It is not counted as a failure of its variant, which had no part in it. */
static void note_disturbance(Iteration *it, const GError *cause)
{
	/* Causes differ in their first words, and figures come later. */
	g_autofree char *topic = g_strdup_printf("disturbed %.24s", cause->message);

	it->kind = KIND_FAILED;
	it->cut_short = true;
	it->failure = g_strconcat("cut short, as ", cause->message, NULL);
	iteration_warn(it, topic, "%s, so the iteration was left out and run again",
		       cause->message);
}

/* Decides whether it is repeated. Gives why it is left out, or NULL. */
static GError *count_tries(Failures *failures, Trial *trial, const GError *failure,
			   Outcome *outcome)
{
	unsigned *disturbed = &failures->disturbed[trial->variant->index];
	GError *cause = failure ? g_error_copy(failure) : NULL;

	if (!cause || cause->code != EDISTURBED || is_fatal(cause))
		*disturbed = 0;
	else if (++*disturbed < TRIES_MAX)
		outcome->repeat = true;
	else
		g_prefix_error(&cause, "%u tries in a row were disturbed; in the last, ",
			       *disturbed);
	return cause;
}

static bool record(Failures *failures, Trial *trial, const GError *failure, bool repeat,
		   GError **error)
{
	RunContext *context = trial->context;
	Iteration *it = trial->it;
	bool own = trial->dir_fd >= 0;
	bool keep = own || (failure && !repeat && failures->count < KEPT_FAILURES_MAX);
	g_autoptr(GError) storing = NULL;

	if (keep && !own)
		keep_late(trial, &storing);
	if (!storing)
		outcome_store_files(context, it->number, own, keep, &storing);
	if (!failure)
		failure = storing;
	if (failure && failure->code == ECANCELED && context->end == END_STOP) {
		iteration_warn(it, "stopped", "the run was stopped meanwhile, so it is left out");
		return context_fail_ended(error);
	}

	bool blameless = failure && failure->code == EPARTNER;

	if (failure && repeat)
		note_disturbance(it, failure);
	if (blameless) {
		it->kind = KIND_FAILED;
		it->cut_short = true;
		it->failure = g_strconcat("cut short, as ", failure->message, NULL);
	}

	bool goes_on = !failure || repeat || blameless ||
		       note_failure(context->plan, failures, it, failure, error);
	log_iteration(context->record, it);
	if (!context_flush(context, goes_on ? error : NULL))
		return false;
	context->unwritten = g_steal_pointer(&trial->it);
	context->unwritten_is_kept = keep;
	if (context->overlaps && it->kind == KIND_MEASURED)
		return true;
	return context_flush(context, goes_on ? error : NULL) && goes_on;
}

bool outcome_record(Trial *trial, const GError *failure, Failures *failures, Outcome *outcome,
		    GError **error)
{
	const Iteration *it = trial->it;

	*outcome = (Outcome){ .variant = trial->variant,
			      .wall_seconds = metrics_get(it->metrics, METRIC_WALL),
			      .kind = it->kind,
			      .round = it->round };

	g_autoptr(GError) cause = count_tries(failures, trial, failure, outcome);

	outcome->primary = !cause && it->kind == KIND_MEASURED
				   ? metrics_get(it->metrics, trial->settings->primary)
				   : NAN;
	return record(failures, trial, cause, outcome->repeat, error);
}

bool outcome_record_build_failure(const RunContext *context, const Variant *variant,
				  const GError *failure, Failures *failures, GError **error)
{
	g_autofree char *sentence =
		plan_variants(context->plan)->len > 1
			? g_strdup_printf("%s: %s", variant->name, failure->message)
			: g_strdup(failure->message);

	if (!failures->first)
		failures->first = g_strdup(sentence);
	if (is_fatal(failure) || plan_settings(context->plan)->on_failure == ON_FAILURE_ABORT)
		return fail(error, failure->code, "%s", sentence);
	warnings_add(record_warnings(context->record), sentence, 0,
		     "%s; the variants that need that build are left out", sentence);
	return true;
}
