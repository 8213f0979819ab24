/*
 * When `iterations = auto` has had enough rounds: once the means are precise, or else once the
 * run's gate is decided.
 */
#pragma once
#include "results/model/run-data.h"
#include <stdbool.h>
#include <stdint.h>

typedef struct stopping Stopping;

/* @precision is a fraction of the mean. Release with stopping_free(). */
Stopping *stopping_new(unsigned variants, unsigned min_rounds, unsigned max_rounds,
		       double precision, uint64_t budget_ns);
void stopping_free(Stopping *stopping);
/* If @data has a gate, makes that the rule in place of the precision. Borrows @data. */
void stopping_follow_gate(Stopping *stopping, const RunData *data);
/* One measured value of the primary metric. */
void stopping_add(Stopping *stopping, unsigned variant, double value);
/* Asked after each whole round, with the time that all @rounds have taken. */
bool stopping_wants_more(Stopping *stopping, unsigned rounds, uint64_t elapsed_ns);
/* The best guess at the number of rounds in all, as of the last question. For progress. */
unsigned stopping_planned(const Stopping *stopping);
