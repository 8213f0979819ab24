/* The one table of a spec's keys. Parsing, defaults, errors and help all walk it. */
#pragma once
#include "runner/spec/origin.h"
#include "runner/spec/settings.h"

#define ITERATIONS_MAX 1000000
#define VARIANTS_MAX 1000

typedef enum {
	SECTION_RUN,
	SECTION_ENV,
	SECTION_PARAMS,
	SECTION_VARIANT,
	SECTION_METRICS,
	SECTION_SERVER,
	SECTION_LOAD,
	SECTION_SERVICE,
	SECTION_PROFILE,
	SECTION_SPIKES,
	SECTION_KINDS,
} SectionKind;

typedef enum {
	/* A [variant] section may override it. */
	KEY_IN_VARIANT = 1 << 0,
	/* It holds for the whole run, so no variant may change it. */
	KEY_RUN_WIDE = 1 << 1,
	/* It means nothing to a run that only observes. */
	KEY_NEEDS_COMMAND = 1 << 2,
	/* The user's own name follows it, as in threshold.FUNCTION. */
	KEY_PREFIX = 1 << 3,
	KEY_MAY_BE_EMPTY = 1 << 4,
} KeyFlags;

typedef struct key Key;

/* One value on its way into a field. */
typedef struct {
	const Key *key;
	/* What followed a KEY_PREFIX. */
	const char *suffix;
	const char *text;
	/* NULL for a default. */
	const Origin *origin;
} Value;

typedef struct {
	bool (*parse)(const Value *value, void *field, GError **error);
	/* Optional. Releases the field; a later value calls it too, unless values add up. */
	void (*clear)(void *field);
} ValueType;

struct key {
	SectionKind section;
	const char *name;
	const ValueType *type;
	/* In LoadSettings or ServiceSettings for those sections, and otherwise in Settings. */
	size_t offset;
	/* As a spec would write it. NULL leaves the field 0. */
	const char *fallback;
	/* Of KeyFlags. */
	unsigned flags;
	/* For a count or a duration. A @max of 0 is no limit. */
	uint64_t min, max;
	/* Between them a space: the choices in their enum's order, or a count's word for no number.
	 */
	const char *words;
};

const char *section_kind_name(SectionKind kind);
/* Whether its header carries a name, as in [load warm]. */
bool section_kind_is_named(SectionKind kind);
bool section_kind_parse(const char *word, SectionKind *kind, GError **error);

/* The key that @written means in a section of @kind. NULL, with a suggestion, if there is none. */
const Key *key_find(SectionKind kind, const char *written, const char **suffix, GError **error);
/* Parses @value into @target, the struct of the key's section. */
bool key_assign(const Value *value, void *target, GError **error);
/* For every key of @kind, in @target. */
void keys_set_defaults(SectionKind kind, void *target);
void keys_clear(SectionKind kind, void *target);
/* A table of section, key and default. */
void keys_render(GString *out);
