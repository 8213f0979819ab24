#include "runner/journal.h"

#include <math.h>

#include "results/model/run-data.h"
#include "runner/checks/checks.h"
#include "runner/kept-files.h"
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

bool journal_put_files_away(const Journal *journal, unsigned number, bool own, bool keep,
			    GError **error)
{
	const RunContext *context = journal->context;

	if (!own && !kept_files_release_shared(context->place, number, keep, error))
		return false;
	return !keep || kept_files_seal(context->place->dir_fd, number,
					plan_settings(journal->plan)->files_limit_bytes,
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

static char *place_failure(const Plan *plan, const Iteration *it)
{
	if (plan_variants(plan)->len > 1)
		return g_strdup_printf("iteration %u (%s): %s", it->number, it->variant,
				       it->failure);
	if (plan_settings(plan)->command)
		return g_strdup_printf("iteration %u: %s", it->number, it->failure);
	return g_strdup(it->failure);
}

static bool note_failure(Journal *journal, Iteration *it, const GError *failure, GError **error)
{
	it->kind = KIND_FAILED;
	it->failure = g_strdup(failure->message);
	journal->failures++;

	g_autofree char *sentence = place_failure(journal->plan, it);
	if (!journal->first_failure)
		journal->first_failure = g_strdup(sentence);
	if (is_fatal(failure) || plan_settings(journal->plan)->on_failure == ON_FAILURE_ABORT)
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
	it->failure = g_strconcat(FAILURE_CUT_SHORT ", as ", cause->message, NULL);
	iteration_warn(it, topic, "%s, so the iteration was left out and run again",
		       cause->message);
}

/* Why the iteration is left out, with what the checks have found. NULL if it is not. */
static GError *review(Journal *journal, Trial *trial, const GError *failure, Outcome *outcome)
{
	unsigned *disturbed = &journal->disturbed[outcome->variant->index];
	GError *cause = checks_review(trial, failure);

	if (!cause && failure)
		cause = g_error_copy(failure);
	if (!cause || cause->code != EDISTURBED || is_fatal(cause))
		*disturbed = 0;
	else if (++*disturbed < TRIES_MAX)
		outcome->repeat = true;
	else
		g_prefix_error(&cause, "%u tries in a row were disturbed; in the last, ",
			       *disturbed);
	return cause;
}

static bool enter(Journal *journal, Trial *trial, const GError *failure, bool repeat,
		  GError **error)
{
	RunContext *context = journal->context;
	Iteration *it = trial->it;
	bool own = trial->dir_fd >= 0;
	bool keep = own || (failure && !repeat && journal->failures < KEPT_FAILURES_MAX);
	g_autoptr(GError) storing = NULL;

	if (keep && !own)
		keep_late(trial, &storing);
	if (!storing)
		journal_put_files_away(journal, it->number, own, keep, &storing);
	if (!failure)
		failure = storing;
	if (failure && failure->code == ECANCELED && context->end == END_STOP) {
		iteration_warn(it, "stopped", "the run was stopped meanwhile, so it is left out");
		return context_fail_ended(error);
	}

	if (repeat)
		note_disturbance(it, failure);

	bool goes_on = !failure || repeat || note_failure(journal, it, failure, error);
	log_iteration(context->record, it);
	return record_add(context->record, g_steal_pointer(&trial->it), keep,
			  goes_on ? error : NULL) &&
	       goes_on;
}

bool journal_enter(Journal *journal, Trial *trial, const GError *failure, Outcome *outcome,
		   GError **error)
{
	const Iteration *it = trial->it;
	g_autoptr(GError) cause = review(journal, trial, failure, outcome);

	outcome->kind = it->kind;
	outcome->round = it->round;
	outcome->primary = !cause && it->kind == KIND_MEASURED
				   ? metrics_get(it->metrics, trial->settings->primary)
				   : NAN;
	return enter(journal, trial, cause, outcome->repeat, error);
}
