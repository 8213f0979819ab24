/* `revision`: which commit a variant stands for, and where that will be checked out. */
#pragma once
#include "runner/spec/origin.h"
#include "runner/spec/settings.h"

/* The name of the key, and of the parameter that it makes. */
#define REVISION_KEY "revision"
/* Each process has one directory of this prefix for its checkouts. */
#define CHECKOUTS_PREFIX "perfmnt-checkouts."

typedef struct {
	/* As it was written. "." is the working tree, whose @commit is its HEAD. */
	char *text, *commit;
	/* The variant's own `dir`, and the top of the working tree that this is in. */
	char *source_dir, *source_top;
	/* Their counterparts in the checkout. */
	char *dir, *top;
} Revision;

typedef struct revision_finder RevisionFinder;

/* Borrows @origin. */
RevisionFinder *revision_finder_new(const Origin *origin);
/* Accepts NULL. */
void revision_finder_free(RevisionFinder *finder);
/* For a variant of those @settings. The caller owns the result, which is NULL on error. */
Revision *revision_find(RevisionFinder *finder, const char *text, const Settings *settings,
			GError **error);
/* The commits found so far, as an Origin takes them. Borrowed. */
const char *const *revision_finder_commits(const RevisionFinder *finder);
/* Accepts NULL. */
void revision_free(Revision *revision);

/* This process's directory for checkouts, which need not exist. The caller owns the path. */
char *revision_checkouts_path(const char *const *env);
