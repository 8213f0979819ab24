/* Runs single iterations, each with its hooks and services, and records them. */
#pragma once
#include "runner/journal.h"

typedef struct iterator Iterator;

/* Hears of each ended iteration. */
typedef void IterationEnded(void *data, const Outcome *outcome);

/* Borrows all of them. */
Iterator *iterator_new(RunContext *context, const Plan *plan, GRand *random);
void iterator_listen(Iterator *iterator, IterationEnded *ended, void *data);
/* Runs any `cleanup` that is still due, and ends every process of the run. Accepts NULL. */
void iterator_free(Iterator *iterator);

/*
 * One iteration, after the variant's `setup` if this is its first. A very short one may still be
 * running on return. False if the run cannot go on: after a failure under `on-failure = abort`, or
 * with context_fail_ended().
 */
bool iterator_run(Iterator *iterator, const Variant *variant, IterationKind kind, unsigned round,
		  GError **error);
/* Sees to its end the iteration that is still running, if there is one. False as above. */
bool iterator_settle(Iterator *iterator, GError **error);
/* Whether its `setup` has failed, so that it cannot run. */
bool iterator_has_lost(const Iterator *iterator, const Variant *variant);
/* After a variant's last iteration: stops its services, and runs its `cleanup`. */
void iterator_close_variant(Iterator *iterator, const Variant *variant);

/* The iteration that is being measured, brought up to date; or NULL. Borrowed. */
const Iteration *iterator_refresh(Iterator *iterator);
/* Why the first iteration that failed did so, or NULL. Borrowed. */
const char *iterator_first_failure(const Iterator *iterator);
