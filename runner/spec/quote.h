/* The values of `key := "text"`, which can hold any text. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Whether `key = @text` would lose or change any of it, braces apart. */
bool quote_is_needed(const char *text);
/* Appends @text in quotes, on one line. */
void quote_append(GString *out, const char *text);
/* Undoes that. The caller owns the result, which is NULL on error. */
char *quote_parse(const char *quoted, GError **error);
/*
 * Splits a stripped @line in place, at its first "=". Returns the stripped value, or NULL if there
 * is none. *@quoted tells whether that followed ":=", and so is for quote_parse().
 */
char *quote_split_line(char *line, char **key, bool *quoted);
