/* What the fuzz targets share. A target defines fuzz_one(), and asserts what must hold. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* No NUL follows @data. */
void fuzz_one(const char *data, size_t size);

/* A copy that ends at the first NUL, with no spare room, so that reading past it is caught. */
char *fuzz_text(const char *data, size_t size);
/* The size of the next piece, when the input is cut up. The cuts depend only on the input. */
size_t fuzz_piece(const char *data, size_t size);
/* Asserts that there is an error, with an errno and a sentence, unless @ok. Clears it. */
bool fuzz_outcome(bool ok, GError **error);

void fuzz_assert_same_error(const GError *a, const GError *b);
/* Valid UTF-8, with no control character but newline and tab. */
void fuzz_assert_printable(const GString *text);
void fuzz_assert_json(const GString *text);
void fuzz_assert_xml(const GString *text);

/* An empty directory, the same one each time. Borrowed. */
int fuzz_empty_dir(void);
