/* Runs single iterations, each with its hooks and services, and records them. */
#pragma once
#include "runner/journal.h"

typedef struct executor Executor;

/* Hears of each ended iteration. */
typedef void IterationEnded(void *data, const Outcome *outcome);

/* Borrows all of them. */
Executor *executor_new(RunContext *context, const Plan *plan, GRand *random);
void executor_listen(Executor *executor, IterationEnded *ended, void *data);
/* Runs any `cleanup` that is still due, and ends every process of the run. Accepts NULL. */
void executor_free(Executor *executor);

/*
 * One iteration, after the variant's `setup` if this is its first. A very short one may still be
 * running on return. False if the run cannot go on: after a failure under `on-failure = abort`, or
 * with context_fail_ended().
 */
bool executor_run(Executor *executor, const Variant *variant, IterationKind kind, unsigned round,
		  GError **error);
/* Sees to its end the iteration that is still running, if there is one. False as above. */
bool executor_settle(Executor *executor, GError **error);
/* Whether its `setup` has failed, so that it cannot run. */
bool executor_has_lost(const Executor *executor, const Variant *variant);
/* After a variant's last iteration: stops its services, and runs its `cleanup`. */
void executor_close_variant(Executor *executor, const Variant *variant);

/* The iteration that is being measured, brought up to date; or NULL. Borrowed. */
const Iteration *executor_refresh(Executor *executor);
/* Why the first iteration that failed did so, or NULL. Borrowed. */
const char *executor_first_failure(const Executor *executor);
