/* `same-output`: variants that are compared must print the same, in every iteration. */
#pragma once
#include "runner/trial.h"

/* The code of the error, which ends the run whatever `on-failure` says. */
#define EDIFFERENT EILSEQ

/*
 * Holds the output of @trial against the first that a variant with the same baseline printed.
 * @first has a NULL for each variant at first, and is filled in with who printed that.
 */
bool same_output_check(const Trial *trial, const Variant **first, GError **error);
