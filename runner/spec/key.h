/* What a row of the table of keys holds. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "runner/spec/origin.h"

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
	SECTION_GATE,
	SECTION_WHY,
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
	/* Optional. Releases the field, also before a later value replaces it. */
	void (*clear)(void *field);
	/* In place of @clear where values add up: the field is a GPtrArray, and this frees an item.
	 */
	GDestroyNotify free_item;
} ValueType;

struct key {
	SectionKind section;
	const char *name;
	const ValueType *type;
	/* In LoadSettings or ServiceSettings for those sections, and otherwise in Settings. */
	size_t offset;
	/* One line, for `perfmnt check --keys` and completions. */
	const char *help;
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
