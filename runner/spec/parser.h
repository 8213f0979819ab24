/* A run's spec as it was written, checked a line at a time while it arrives. */
#pragma once
#include "runner/spec/origin.h"

#define SPEC_BYTES_MAX (1 << 20)
#define SPEC_LINE_BYTES_MAX (64 << 10)

typedef struct spec Spec;

/* An empty spec. Borrows @origin. */
Spec *spec_new(const Origin *origin);
/* Accepts NULL. */
void spec_free(Spec *spec);
/*
 * Takes the next bytes, however they are cut, and checks each line that they complete. The
 * error starts with "line N: ", and is EINVAL, or EFBIG past a limit. After one, so is every
 * later call.
 */
bool spec_feed(Spec *spec, const char *bytes, size_t size, GError **error);
/* Takes the last line, if it had no newline. Nothing can be fed after this. */
bool spec_finish(Spec *spec, GError **error);
/* Both steps, for a whole text. NULL on error. */
Spec *spec_parse(const char *bytes, size_t size, const Origin *origin, GError **error);

/* Every byte that was fed. Borrowed. */
const GString *spec_text(const Spec *spec);
/*
 * The `name`, once its line has been accepted, or NULL. {host} has been replaced and {n} has
 * not; with a number in its place, the name is valid. Borrowed. @line may be NULL.
 */
const char *spec_name(const Spec *spec, unsigned *line);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spec, spec_free)
