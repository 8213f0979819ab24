/* Does a run in this process, with a progress bar, and lets the usual signals end it. */
#pragma once
#include "cli/place.h"
#include "cli/spec-file.h"
#include "results/model/run-data.h"

/*
 * Called when the run has ended, before its `publish` hook. @failure is NULL if it is `done`.
 * Returns STATUS_OK, or the status to exit with.
 */
typedef int ExecuteReport(void *data, const Place *place, const RunData *run,
			  const GError *failure);

typedef struct {
	Destination destination;
	bool hides_progress;
	ExecuteReport *report;
	void *data;
} Execution;

/* Returns the exit status, which follows the run's `gate`. Prints any fault but the run's own. */
int execute(const SpecFile *file, const Execution *execution);
/*
 * Runs the text of a @spec into @store, as for lookup_store(), and prints no results. Returns the
 * run's directory, which the caller owns, if it ended as `done`. Otherwise NULL, with ECANCELED
 * if a signal ended it. It may be called again and again.
 */
char *execute_text(const char *spec, const char *store, GError **error);
