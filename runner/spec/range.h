/* Ranges of numbers, as in `1..8`, `0.1..0.5 step 0.1` and `1..64 times 2`. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/*
 * Sets @values to the numbers of @text, as text; or to NULL if it is not a range. It stops after
 * @limit + 1 of them. False for a range that never reaches its end. See g_strfreev().
 */
bool range_expand(const char *text, unsigned limit, char ***values, GError **error);
