/* Runs single iterations, each with its hooks and services, and records them. */
#pragma once
#include "runner/context.h"

typedef struct iterator Iterator;

typedef struct {
	/* Of the primary metric; NaN unless it was a measured iteration that went well. */
	double primary;
	/* Its `setup` failed, so the variant cannot run at all. */
	bool variant_is_lost;
} Outcome;

/* Borrows all three. */
Iterator *iterator_new(RunContext *context, const Plan *plan, GRand *random);
/* Runs any `cleanup` that is still due, and ends every process of the run. Accepts NULL. */
void iterator_free(Iterator *iterator);

/*
 * One iteration, after the variant's `setup` if this is its first. False if the run cannot go on:
 * after a failure under `on-failure = abort`, or with context_fail_ended().
 */
bool iterator_run(Iterator *iterator, const Variant *variant, IterationKind kind, unsigned round,
		  Outcome *outcome, GError **error);
/* After a variant's last iteration: stops its services, and runs its `cleanup`. */
void iterator_close_variant(Iterator *iterator, const Variant *variant);

/* The iteration that is being measured, brought up to date; or NULL. Borrowed. */
const Iteration *iterator_refresh(Iterator *iterator);
/* Why the first iteration that failed did so, or NULL. Borrowed. */
const char *iterator_first_failure(const Iterator *iterator);
