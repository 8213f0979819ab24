/* A spec that is being put together from options. Each line remembers where it came from. */
#pragma once
#include "runner/spec/keys.h"

typedef struct draft Draft;

Draft *draft_new(void);
void draft_free(Draft *draft);

/* Takes over the lines of a spec, whether or not they are valid, but not its comments. */
bool draft_read(Draft *draft, const char *bytes, size_t size, GError **error);

/*
 * In these, @section is a header without its brackets, as in "variant new", and @source is what
 * an error is to name, as in "--warmup".
 */
void draft_open(Draft *draft, const char *section, const char *source);
/* Adds a line from which the parser reads exactly @text, but for parameters in braces. */
void draft_add(Draft *draft, const char *section, const char *key, const char *text,
	       const char *source);
/* Adds a line whose value means what it would in a spec: a range, say, or {port}. */
void draft_add_plain(Draft *draft, const char *section, const char *key, const char *text,
		     const char *source);
/* With a NULL @key, whether it has the section. */
bool draft_has(const Draft *draft, const char *section, const char *key);
/* In [run], or in any variant. */
bool draft_sets_anywhere(const Draft *draft, const char *key);

/*
 * Applies KEY=VALUE, SECTION.KEY=VALUE or SECTION.NAME.KEY=VALUE in place of what the draft had.
 * A bare KEY also replaces what variants set. A bare SECTION opens it. The source is --set.
 */
bool draft_set(Draft *draft, const char *assignment, GError **error);

/* The caller owns the text. */
GString *draft_render(const Draft *draft);
/* Replaces the line numbers in an @error about that text by their sources. */
void draft_explain(const Draft *draft, GError *error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Draft, draft_free)
