/* The one table of a spec's keys. Parsing, defaults, errors and help all walk it. */
#pragma once
#include "runner/spec/key.h"
#include "runner/spec/settings.h"

/* Every key, and a row without a name after the last. */
extern const Key spec_keys[];

const char *section_kind_name(SectionKind kind);
/* Whether its header carries a name, as in [load warm]. */
bool section_kind_is_named(SectionKind kind);
bool section_kind_parse(const char *word, SectionKind *kind, GError **error);

/* Whether @key may stand in a section of @kind. */
bool key_belongs_in(const Key *key, SectionKind kind);
/* The key that @written means in a section of @kind. NULL, with a suggestion, if there is none. */
const Key *key_find(SectionKind kind, const char *written, const char **suffix, GError **error);
/* Parses @value into @target, the struct of the key's section. */
bool key_assign(const Value *value, void *target, GError **error);
/* A table of section, key, default and help. */
void keys_render(GString *out);

/* With every default. */
Settings *settings_new(void);
/* Accepts NULL. */
void settings_free(Settings *settings);
/* Each adds one with every default, which @settings owns. */
LoadSettings *settings_add_load(Settings *settings, const char *name);
ServiceSettings *settings_add_service(Settings *settings, const char *name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, settings_free)
