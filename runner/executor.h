/* Runs single iterations, each with its hooks and services, and records them. */
#pragma once
#include "runner/outcome.h"

typedef struct executor Executor;

Executor *executor_new(RunContext *context);
/* Runs any `cleanup` that is still due, and ends its launchers and services. Accepts NULL. */
void executor_free(Executor *executor);

/* Runs each distinct `build`. False as below; a variant whose build failed cannot run. */
bool executor_build(Executor *executor, GError **error);
/*
 * One iteration, after the variant's `setup` if this is its first. False if the run cannot go on:
 * after a failure under `on-failure = abort`, or with context_fail_ended().
 */
bool executor_run(Executor *executor, const Variant *variant, IterationKind kind, unsigned round,
		  Outcome *outcome, GError **error);
/* The same for a measured round of at most DUET_MAX variants at once. Either all repeat, or none.
 */
bool executor_run_duet(Executor *executor, const GPtrArray *variants, unsigned round,
		       Outcome *outcomes, GError **error);
/* Whether its `build` or `setup` has failed, so that it cannot run. */
bool executor_setup_failed(const Executor *executor, const Variant *variant);
/* After a variant's last iteration: stops its services, and runs its `cleanup`. */
void executor_close_variant(Executor *executor, const Variant *variant);

/* The iteration that is being measured, brought up to date; or NULL. Borrowed. */
const Iteration *executor_refresh(Executor *executor);
/* Why the first iteration that failed did so, or NULL. Borrowed. */
const char *executor_first_failure(const Executor *executor);
