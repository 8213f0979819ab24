/* The checks of one run, behind one handle. See Check. */
#pragma once
#include "runner/trial.h"

/* Borrows both. */
Checks *checks_new(const RunContext *context, const Plan *plan);
/* Accepts NULL. */
void checks_free(Checks *checks);

void checks_begin(const Trial *trial);
/* May set trial->disturbance. */
void checks_end(Trial *trial);
/* What is to take the place of @failure, which is NULL if the iteration went well. Or NULL. */
GError *checks_review(Trial *trial, const GError *failure);
