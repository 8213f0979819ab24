/* The checks of one run, behind one handle. See Check. */
#pragma once
#include "runner/checks/check.h"

/* Borrows both. */
Checks *checks_new(const RunContext *context, const Plan *plan);
/* Accepts NULL. */
void checks_free(Checks *checks);

void checks_begin(const Checks *checks, CheckSubject subject);
/* Why the sample is not the program's, or NULL. The caller owns the result. */
GError *checks_end(const Checks *checks, CheckSubject subject);
/* What is to take the place of @failure, which is NULL if the iteration went well. Or NULL. */
GError *checks_review(const Checks *checks, CheckSubject subject, const GError *failure);
