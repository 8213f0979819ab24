/* One combination of a [variant] section and the values of [params]. */
#pragma once
#include "runner/spec/parser.h"
#include "runner/spec/revision.h"

typedef struct {
	char *name;
	/* Its place among the plan's variants. The first is a baseline. */
	unsigned index;
	/* The place of the one that it is compared with, which for a baseline is its own. */
	unsigned baseline;
	/* NULL if the spec has no [variant] section. */
	const Section *section;
	/* Of Binding: every parameter. */
	GArray *bindings;
	/* With stand-ins for {port} and {files}. NULL until the plan fills it in. */
	Settings *settings;
	/* NULL without `revision`. With it, the `dir` of its settings is in the checkout. */
	Revision *revision;
	/* Whether any of its values holds these, and so differs from one iteration to the next. */
	bool uses_port, uses_files;
} Variant;

/* Both are borrowed from the spec. */
typedef struct {
	const char *name, *text;
} Binding;

/* What {port}, {files} and {snapshot-args} stand for in one iteration. */
typedef struct {
	unsigned port;
	const char *files;
	bool snapshot;
	/* For showing: leave {port} and {files} as they are in every plain text. */
	bool symbolic;
} Moment;

/* What resolving has come across. All of it adds up from call to call. */
typedef struct {
	bool port, files;
	size_t bytes;
	/* Optional: the set of the names of parameters, which are borrowed. */
	GHashTable *params;
} ResolveTotals;

/* Of Variant, in order, before `skip`. NULL past a limit. Release with g_ptr_array_unref(). */
GPtrArray *variants_list(const Spec *spec, GError **error);
/* The value of its parameter @name, or NULL. Borrowed. */
const char *variant_parameter(const Variant *variant, const char *name);

/* The caller owns the result, which is NULL if a value is bad once its braces are replaced. */
Settings *variant_resolve(const Variant *variant, const Spec *spec, const Moment *moment,
			  ResolveTotals *usage, GError **error);
/* A valid variant's settings for a person to read, with {port} and {files} still in them. */
Settings *variant_preview(const Variant *variant, const Spec *spec);
/* Its command in that form, or what it observes. The caller owns the result. */
char *variant_describe(const Variant *variant, const Spec *spec);
