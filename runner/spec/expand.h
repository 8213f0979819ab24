/* Replaces {name} in a value. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Borrowed text for @name, which is expanded in its turn; or NULL to leave the braces alone. */
typedef const char *ExpandLookup(void *data, const char *name);

/* Whether @text holds anything that could be replaced. */
bool expand_is_needed(const char *text);
/* The caller owns the result. NULL if it refers to itself, or grows past the limit. */
char *expand(const char *text, ExpandLookup *lookup, void *data, GError **error);
/* The same for a quoted value: also after "$", and what @lookup gives is not expanded. */
char *expand_once(const char *text, ExpandLookup *lookup, void *data, GError **error);
