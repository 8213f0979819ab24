/* The checks of one run, behind one handle. See Check. */
#pragma once
#include "runner/trial.h"

/* Borrows both. */
Checks *checks_new(const RunContext *context, const Plan *plan);
/* Accepts NULL. */
void checks_free(Checks *checks);

void checks_begin(const Step *step);
/* May set step->disturbance. */
void checks_end(Step *step);
/* What is to take the place of @failure, which is NULL if the iteration went well. Or NULL. */
GError *checks_review(Step *step, const GError *failure);
