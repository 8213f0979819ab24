/* The commits among which the first bad one still is. git is only asked, and keeps no state. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef enum {
	COMMIT_GOOD,
	COMMIT_BAD,
	COMMIT_SKIPPED
} CommitMark;

typedef struct {
	char **env;
	/* Full hashes: each commit that is known to be good, and the earliest that is bad. */
	GPtrArray *good;
	char *bad;
	/* The last of @good that is an ancestor of @bad. */
	const char *start;
	GHashTable *skipped;
	unsigned skips_in_a_row;
	/* Those that it may be, @bad included; first those that halve the range best. */
	char **suspects;
} CommitRange;

/* In the repository of the working directory. Clear @range either way. */
bool commit_range_init(CommitRange *range, const char *good, const char *bad, GError **error);
void commit_range_clear(CommitRange *range);
/* The commit to try next, or NULL if none is left. It is valid until the next mark. */
const char *commit_range_next(const CommitRange *range);
bool commit_range_mark(CommitRange *range, const char *commit, CommitMark mark, GError **error);
/* What `git log` gives for that @format of one commit, or "". The caller owns it. */
char *commit_range_show(const CommitRange *range, const char *commit, const char *format);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CommitRange, commit_range_clear)
