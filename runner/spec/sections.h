/* The inside of a Spec: its sections and their lines, as they were written. */
#pragma once
#include "runner/spec/keys.h"
#include "runner/spec/params.h"
#include "runner/spec/parser.h"

typedef struct {
	const Key *key;
	/* What followed a KEY_PREFIX; otherwise empty. */
	char *suffix;
	char *text;
	unsigned line;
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
