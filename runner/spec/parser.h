/* A run's spec as it was written, checked a line at a time while it arrives. */
#pragma once
#include "runner/spec/keys.h"
#include "runner/spec/params.h"

#define SPEC_BYTES_MAX (1 << 20)

typedef struct spec Spec;

/* One line of a section, as it was written. */
typedef struct {
	const Key *key;
	/* What followed a KEY_PREFIX; otherwise empty. */
	char *suffix;
	char *text;
	unsigned line;
	/* It was written as `key := "text"`. */
	bool quoted;
} Entry;

typedef struct {
	SectionKind kind;
	/* Empty if the kind has no names. */
	char *name;
	unsigned line;
	/* Of Entry, in order; and the same by "KEY" or "PREFIX.SUFFIX". [params] has none. */
	GPtrArray *entries;
	GHashTable *by_name;
} Section;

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

/* Of Section, in order, with [run] always first. All of these are borrowed. */
const GPtrArray *spec_sections(const Spec *spec);
const Params *spec_params(const Spec *spec);
const Origin *spec_origin(const Spec *spec);
/* The first of its kind, or NULL. */
const Section *spec_section(const Spec *spec, SectionKind kind);
/* NULL if it was not given. Accepts a NULL @section. */
const Entry *section_entry(const Section *section, const char *name);

/* Makes room in @settings for @section, and gives the struct that its keys fill. */
void *section_open(const Section *section, Settings *settings);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spec, spec_free)
