/* The files of one profile, and the warnings that only its totals show. */
#pragma once
#include "collectors/profile/notes.h"
#include "collectors/profile/options.h"
#include "collectors/profile/tally.h"

/* Only this many, the busiest, get graphs of their own. */
#define PROCESS_GRAPHS_MAX 256

typedef struct {
	int dir_fd;
	/* For the headings. NULL in a run without variants. */
	const char *variant;
	/* For diff and diff.svg. Both may be NULL. */
	const char *baseline_name;
	const StackTree *baseline;
} ReportTarget;

/* Sorts @tallies, whose JIT frames have all been renamed. */
bool report_write(const ReportTarget *target, GPtrArray *tallies, const ProfileOptions *options,
		  const char *event, Notes *notes, GError **error);
/* The first capture group that took part, after its name if it has one. NULL without a match. */
char *report_label(const GRegex *pattern, const char *command);
