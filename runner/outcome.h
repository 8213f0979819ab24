/* Records an ended iteration, and decides what a failure means for the run. */
#pragma once
#include "runner/trial.h"

/* The code of the failure of an iteration that is left out because its partner in a duet failed. */
#define EPARTNER ENOLINK

/* The failures of a run so far. */
typedef struct {
	unsigned count;
	/* For each variant, how many of its latest iterations were disturbed. Owned. */
	unsigned *disturbed;
	/* Why the first iteration that failed did so, or NULL. Owned. */
	char *first;
} Failures;

/* What became of an iteration. */
typedef struct {
	const Variant *variant;
	/* As it was planned. */
	IterationKind kind;
	unsigned round;
	double wall_seconds;
	/* NaN unless it was measured, and went well. */
	double primary;
	/* It was disturbed and is left out, so that another is due in its place. */
	bool repeat;
} Outcome;

/*
 * Takes trial->it, which has gone well if the reviewed @failure is NULL, and fills in
 * @outcome. Afterwards trial->dir_fd tells whether it was kept. False if the
 * run cannot go on.
 */
bool outcome_record(Trial *trial, const GError *failure, Failures *failures, Outcome *outcome,
		    GError **error);
/* The same for a `build` that failed. */
bool outcome_record_build_failure(const RunContext *context, const Variant *variant,
				  const GError *failure, Failures *failures, GError **error);

/* Keeps or drops what is in an iteration's PERFMNT_FILES, which was its @own or a shared one. */
bool outcome_store_files(const RunContext *context, unsigned number, bool own, bool keep,
			 GError **error);
