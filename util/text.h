/* Users' text, made safe for the place where it is written. */
#pragma once
#include <glib.h>

/*
 * For one line of a text file or a terminal. Backslash, tab, newline and carriage return become
 * \\, \t, \n and \r, other control characters \xNN for each byte, and invalid UTF-8 U+FFFD.
 */
void text_append_line(GString *out, const char *text);
/* For a table cell: the same, and a backslash before a leading =, +, -, @ or ". */
void text_append_cell(GString *out, const char *text);
/* Undoes either escape in place, and returns @text. */
char *text_unescape(char *text);
/* For a sentence on one line: like text_append_line(), but backslashes stay as they are. */
void text_append_sentence(GString *out, const char *text);
/* For HTML or XML content, or a quoted attribute. Control characters show as in a sentence. */
void text_append_markup(GString *out, const char *text);
/* A quoted JSON string that is also safe inside <script> and CDATA. */
void text_append_json(GString *out, const char *text);
/* For one component of a path: % and / become %25 and %2F, and a leading dot %2E. */
void text_append_file_name(GString *out, const char *text);

/* Removes a terminal's colour codes and other escape sequences in place. Returns the new size. */
size_t text_strip_escapes(char *text, size_t size);

/* The word of the NULL-terminated @words that @typo was probably meant to be, or NULL. */
const char *text_nearest(const char *typo, const char *const *words);
