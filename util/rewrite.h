/* Replacements by regular expression, from a table in the code. */
#pragma once
#include <glib.h>

typedef struct {
	const char *pattern, *replacement;
} Rewrite;

/*
 * @text after each of @rewrites in turn; text that is not UTF-8 stays as it is. @compiled is a
 * static array of @count, which is filled on first use, by any thread.
 */
char *rewrite_text(const char *text, const Rewrite *rewrites, GRegex **compiled, size_t count);
