/*
 * Writes JSON straight into a string. A tree of nodes, as jansson builds, would take ten times
 * the room of a large run's samples. Every value is followed by a comma, which closing takes back.
 */
#pragma once
#include <glib.h>
#include <stdbool.h>

#include "results/tables/pairs.h"

/* In each, @key is NULL inside an array. */
void json_open(GString *out, const char *key, char bracket);
void json_close(GString *out, char bracket);
/* null for NULL, and for a number that is not finite. */
void json_put_text(GString *out, const char *key, const char *text);
void json_put_number(GString *out, const char *key, double value);
void json_put_bool(GString *out, const char *key, bool value);
/* An object of strings. */
void json_put_pairs(GString *out, const char *key, const Pairs *pairs);
/* An array of the lines of @text that are not empty. */
void json_put_lines(GString *out, const char *key, const char *text);
/* Follows the outermost value. */
void json_end(GString *out);

/* For a page, which has less room: seven digits, and at most @max_chars with an ellipsis. */
void json_put_rounded(GString *out, const char *key, double value);
void json_put_cut(GString *out, const char *key, const char *text, long max_chars);
/* The same, but it keeps both ends, where names differ. */
void json_put_name(GString *out, const char *key, const char *name, long max_chars);
