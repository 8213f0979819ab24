/* The axes of [params], whose every combination is a variant. */
#pragma once
#include <glib.h>
#include <stdbool.h>

#define PARAMS_MAX 256

typedef struct {
	/* NULL if it has none. */
	char *label;
	char *text;
	/* It was quoted, and so is meant as it stands. */
	bool literal;
} ParamValue;

typedef struct {
	char *name;
	/* Of ParamValue. */
	GPtrArray *values;
	/* Whether the key `revision` made it, rather than [params]. */
	bool of_revisions;
} Axis;

/* Of Axis; release with g_ptr_array_unref(). */
typedef GPtrArray Params;

Params *params_new(void);
/* One line of [params]: @key is NAME or NAME.LABEL, and @text may be a range. */
bool params_add(Params *params, const char *key, const char *text, GError **error);
/* One line of `revision`. */
bool params_add_revision(Params *params, const char *text, GError **error);
/* The same for a @text that is one value, whatever it looks like. */
bool params_add_one(Params *params, const char *key, const char *text, GError **error);
/* NULL if there is none. */
const Axis *params_find(const Params *params, const char *name);
bool params_check_name(const char *name, GError **error);
/* How many bytes at the start of @text could be a parameter's name. */
size_t params_name_length(const char *text);

/* What stands for each value in a variant's name. Release with g_strfreev(). */
char **axis_titles(const Axis *axis);
