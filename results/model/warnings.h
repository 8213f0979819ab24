/* What a run did not measure, or what should not be trusted: one line a topic. */
#pragma once
#include <glib.h>

#include "results/tables/pairs.h"

#define DETAIL_WARNING_KEY "detail_warning.%u"

typedef struct warnings Warnings;

Warnings *warnings_new(void);
void warnings_free(Warnings *warnings);
/*
 * Adds a sentence that gives the cause and the way out. @iteration is 0 for the run as a whole.
 * Of one @topic only the first sentence is kept, and later iterations are listed after it, so
 * a fault in each of a million iterations is still one line.
 */
void warnings_add(Warnings *warnings, const char *topic, unsigned iteration, const char *format,
		  ...) G_GNUC_PRINTF(4, 5);
/*
 * Marks the warning of @topic, if there is one, as about a detail that `brief` does not show. The
 * mark is a line of `info`, whose key is DETAIL_WARNING_KEY with the warning's line number.
 */
void warnings_mark_detail(Warnings *warnings, const char *topic);
/* A line for `info`. Only the first @text of a @key is kept. */
void warnings_note(Warnings *warnings, const char *key, const char *text);
/*
 * For what holds of every run on such a host: a warning if it @matters to this run's results, and
 * otherwise the line `note.TOPIC` of `info`.
 */
void warnings_add_or_note(Warnings *warnings, bool matters, const char *topic, const char *format,
			  ...) G_GNUC_PRINTF(4, 5);
/* Borrowed. */
const Pairs *warnings_notes(const Warnings *warnings);
/* Rises whenever warnings_render() would give another text. */
unsigned warnings_version(const Warnings *warnings);
void warnings_render(const Warnings *warnings, GString *out);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Warnings, warnings_free)
