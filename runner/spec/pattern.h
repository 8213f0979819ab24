/* Users' regular expressions, matched on raw bytes, a line at a time, with bounded effort. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* NULL, with EINVAL, if it is malformed. */
GRegex *pattern_compile(const char *text, GError **error);
/* As the user wrote it. Borrowed. */
const char *pattern_text(const GRegex *pattern);

/* No NUL follows @line. False ends the search. */
typedef bool PatternFound(void *data, const GMatchInfo *match, const char *line, size_t size);

/*
 * Calls @found for every match in each line of @lines, which end with LF alone. It is an error if
 * the pattern backtracks past its limit, as a match may then have been missed.
 */
bool pattern_search(const GRegex *pattern, const char *lines, size_t size, PatternFound *found,
		    void *data, GError **error);
