#include "runner/spec/params.h"

#include <string.h>

#include "runner/spec/range.h"
#include "runner/spec/revision.h"
#include "runner/spec/values.h"
#include "util/error.h"

#define TITLE_BYTES_MAX 48

static void value_free(void *data)
{
	ParamValue *value = data;

	g_free(value->label);
	g_free(value->text);
	g_free(value);
}

static void axis_free(void *data)
{
	Axis *axis = data;

	g_free(axis->name);
	g_ptr_array_unref(axis->values);
	g_free(axis);
}

Params *params_new(void)
{
	return g_ptr_array_new_with_free_func(axis_free);
}

const Axis *params_find(const Params *params, const char *name)
{
	for (unsigned i = 0; i < params->len; i++)
		if (strcmp(((Axis *)params->pdata[i])->name, name) == 0)
			return params->pdata[i];
	return NULL;
}

size_t params_name_length(const char *text)
{
	size_t length = 0;

	if (g_ascii_isalpha(*text) || *text == '_')
		while (g_ascii_isalnum(text[length]) || text[length] == '_' || text[length] == '-')
			length++;
	return length;
}

bool params_check_name(const char *name, GError **error)
{
	if (!*name || name[params_name_length(name)])
		return fail(error, EINVAL,
			    "\"%.60s\" cannot name a parameter; use a letter, and then letters, "
			    "digits, \"_\" or \"-\"",
			    name);
	return value_check_name(name, error);
}

static bool add_value(Params *params, Axis *axis, const char *label, const char *text,
		      GError **error)
{
	uint64_t variants = 1;

	for (unsigned i = 0; i < axis->values->len; i++) {
		const ParamValue *other = axis->values->pdata[i];

		if (label && g_strcmp0(other->label, label) == 0)
			return fail(error, EINVAL, "\"%s.%s\" is given twice; use another label",
				    axis->name, label);
		if (!label && !other->label && strcmp(other->text, text) == 0)
			return fail(
				error, EINVAL,
				"\"%s\" has the value \"%.60s\" already; to run it twice, label "
				"each, as in %s.again",
				axis->name, text, axis->name);
	}

	ParamValue *value = g_new(ParamValue, 1);
	*value = (ParamValue){ g_strdup(label), g_strdup(text), false };
	g_ptr_array_add(axis->values, value);
	for (unsigned i = 0; i < params->len; i++)
		variants *= ((Axis *)params->pdata[i])->values->len;
	return variants <= VARIANTS_MAX ||
	       fail(error, EFBIG, "\"%s\" goes past the limit of 1,000 variants; split the run",
		    axis->name);
}

static Axis *ensure_axis(Params *params, const char *name, bool of_revisions, GError **error)
{
	Axis *axis = (Axis *)params_find(params, name);

	if (axis && axis->of_revisions != of_revisions) {
		fail(error, EINVAL,
		     "\"revision\" is both a key and a parameter; rename the parameter");
		return NULL;
	}
	if (!axis && params->len == PARAMS_MAX) {
		fail(error, EFBIG, "past the limit of %d parameters", PARAMS_MAX);
		return NULL;
	}
	if (!axis) {
		axis = g_new(Axis, 1);
		*axis = (Axis){ g_strdup(name), g_ptr_array_new_with_free_func(value_free),
				of_revisions };
		g_ptr_array_add(params, axis);
	}
	return axis;
}

bool params_add_revision(Params *params, const char *text, GError **error)
{
	Axis *axis = ensure_axis(params, REVISION_KEY, true, error);
	/* As its own label, HEAD~1 or origin/main stays in the variant's name. */
	bool is_label = strlen(text) <= TITLE_BYTES_MAX && !strpbrk(text, ",= \t");

	if (!axis)
		return false;
	if (!*text)
		return fail(error, EINVAL,
			    "\"revision\" has no value; give it one, or drop the line");
	for (unsigned i = 0; i < axis->values->len; i++)
		if (g_str_equal(((ParamValue *)axis->values->pdata[i])->text, text))
			return fail(error, EINVAL,
				    "the revision \"%.60s\" is given twice; to measure it twice, "
				    "name it in two ways, as HEAD and HEAD~0",
				    text);
	return add_value(params, axis, is_label ? text : NULL, text, error);
}

static bool add_line(Params *params, const char *key, const char *text, bool literal,
		     GError **error)
{
	g_auto(GStrv) parts = g_strsplit(key, ".", 2);
	const char *name = parts[0], *label = parts[1];
	g_auto(GStrv) range = NULL;

	if (!params_check_name(name, error) || (label && !value_check_name(label, error)))
		return false;

	Axis *axis = ensure_axis(params, name, false, error);
	if (!axis)
		return false;
	if (!label && !literal && !range_expand(text, VARIANTS_MAX, &range, error))
		return false;
	for (char **number = range; number && *number; number++)
		if (!add_value(params, axis, NULL, *number, error))
			return false;
	if (!range && !add_value(params, axis, label, text, error))
		return false;
	((ParamValue *)axis->values->pdata[axis->values->len - 1])->literal = literal;
	return true;
}

bool params_add(Params *params, const char *key, const char *text, GError **error)
{
	return add_line(params, key, text, false, error);
}

bool params_add_one(Params *params, const char *key, const char *text, GError **error)
{
	return add_line(params, key, text, true, error);
}

static bool reads_well_in_a_file_name(const char *text)
{
	if (!*text || strlen(text) > TITLE_BYTES_MAX || !g_utf8_validate(text, -1, NULL))
		return false;
	for (const char *c = text; *c; c = g_utf8_next_char(c))
		if (!g_unichar_isalnum(g_utf8_get_char(c)) && !strchr("._-+:@%", *c))
			return false;
	return true;
}

char **axis_titles(const Axis *axis)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	char **titles = g_new0(char *, axis->values->len + 1);
	bool clash = false;

	for (unsigned i = 0; i < axis->values->len; i++) {
		const ParamValue *value = axis->values->pdata[i];

		if (value->label || reads_well_in_a_file_name(value->text))
			titles[i] = g_strdup(value->label ? value->label : value->text);
		else
			titles[i] = g_strdup_printf("%u", i + 1);
		clash |= !g_hash_table_add(seen, titles[i]);
	}
	/* One value's position may be another's text. */
	for (unsigned i = 0; clash && titles[i]; i++) {
		g_free(titles[i]);
		titles[i] = g_strdup_printf("%u", i + 1);
	}
	return titles;
}
