/* The `key value` format: one pair a line, split at the first space. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
	char *key, *value;
} Pair;

/* Of Pair, in order; release with g_array_unref(). */
typedef GArray Pairs;

Pairs *pairs_new(void);
/* Appends the lines of @text. Any text is accepted. */
void pairs_parse(Pairs *pairs, const char *text);
/* Even if @key is there already. */
void pairs_append(Pairs *pairs, const char *key, const char *value);
/* Adds or replaces. False if it was so already. */
bool pairs_set(Pairs *pairs, const char *key, const char *value);
/* Borrowed, or NULL. */
const char *pairs_get(const Pairs *pairs, const char *key);
/* The same, with @fallback for a value that is absent or empty. */
const char *pairs_get_or(const Pairs *pairs, const char *key, const char *fallback);
void pairs_render(const Pairs *pairs, GString *out);

/* Each writes one line, with NA for NULL, NOT_MEASURED or NaN. */
void put_text(GString *out, const char *key, const char *text);
void put_count(GString *out, const char *key, uint64_t count);
void put_real(GString *out, const char *key, double value);
