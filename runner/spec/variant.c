#include "runner/spec/variant.h"

#include <limits.h>
#include <string.h>

#include "util/error.h"

static void variant_free(void *data)
{
	Variant *variant = data;

	g_free(variant->name);
	g_array_unref(variant->bindings);
	settings_free(variant->settings);
	revision_free(variant->revision);
	g_free(variant);
}

/* What `param.NAME = TEXT` fixes an axis to: TEXT itself, or the value with that label. */
static const char *fixed_value(const Axis *axis, const char *text)
{
	for (unsigned i = 0; axis && i < axis->values->len; i++) {
		const ParamValue *value = axis->values->pdata[i];

		if (g_strcmp0(value->label, text) == 0)
			return value->text;
	}
	return text;
}

static bool is_fixed(const Section *section, const Axis *axis)
{
	g_autofree char *key = g_strconcat("param.", axis->name, NULL);

	return section_entry(section, key);
}

/* The first axis changes most slowly. @titles holds axis_titles() of each of @axes. */
static Variant *combine(const Params *params, const Section *section, const GPtrArray *axes,
			const GPtrArray *titles, unsigned combination, unsigned combinations)
{
	GString *name = g_string_new(section ? section->name : NULL);
	Variant *variant = g_new0(Variant, 1);

	variant->section = section;
	variant->bindings = g_array_new(FALSE, FALSE, sizeof(Binding));
	for (unsigned i = 0; i < axes->len; i++) {
		const Axis *axis = axes->pdata[i];

		combinations /= axis->values->len;

		unsigned choice = combination / combinations % axis->values->len;
		Binding binding = { axis->name, ((ParamValue *)axis->values->pdata[choice])->text };
		g_array_append_val(variant->bindings, binding);
		if (axis->values->len > 1)
			g_string_append_printf(name, "%s%s=%s", name->len ? "," : "", axis->name,
					       ((char **)titles->pdata[i])[choice]);
	}
	for (unsigned i = 0; section && i < section->entries->len; i++) {
		const Entry *entry = section->entries->pdata[i];

		if (!entry->key->type) {
			const Axis *axis = params_find(params, entry->suffix);
			Binding binding = { entry->suffix, fixed_value(axis, entry->text) };

			g_array_append_val(variant->bindings, binding);
		}
	}
	variant->name = g_string_free(name->len ? name : g_string_append(name, "default"), FALSE);
	return variant;
}

static bool add_combinations(GPtrArray *variants, const Params *params, const Section *section,
			     GError **error)
{
	g_autoptr(GPtrArray) axes = g_ptr_array_new();
	g_autoptr(GPtrArray) titles = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
	unsigned combinations = 1;

	for (unsigned i = 0; i < params->len; i++) {
		Axis *axis = params->pdata[i];

		if (is_fixed(section, axis))
			continue;
		g_ptr_array_add(axes, axis);
		g_ptr_array_add(titles, axis_titles(axis));
		combinations *= axis->values->len;
	}
	if (variants->len + combinations > VARIANTS_MAX)
		return fail(error, EFBIG,
			    "[variant] and [params] together go past the limit of 1,000 variants; "
			    "split the run");
	for (unsigned i = 0; i < combinations; i++) {
		Variant *variant = combine(params, section, axes, titles, i, combinations);

		g_ptr_array_add(variants, variant);
		if (variant->bindings->len > PARAMS_MAX)
			return fail(error, EFBIG, "variant %s is past the limit of %d parameters",
				    variant->name, PARAMS_MAX);
	}
	return true;
}

static bool check_names(const GPtrArray *variants, GError **error)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

	for (unsigned i = 0; i < variants->len; i++) {
		char *name = ((Variant *)variants->pdata[i])->name;

		if (strlen(name) > NAME_MAX)
			return fail(
				error, EFBIG,
				"the variant name \"%.60s...\" is past the limit of %d bytes; give "
				"the values short labels, as in heap.small = 256m",
				name, NAME_MAX);
		if (!g_hash_table_add(seen, name))
			return fail(error, EINVAL, "two variants are named \"%s\"; rename one",
				    name);
	}
	return true;
}

GPtrArray *variants_list(const Spec *spec, GError **error)
{
	g_autoptr(GPtrArray) variants = g_ptr_array_new_with_free_func(variant_free);
	const GPtrArray *sections = spec_sections(spec);

	for (unsigned i = 0; i < sections->len; i++) {
		const Section *section = sections->pdata[i];

		if (section->kind == SECTION_VARIANT &&
		    !add_combinations(variants, spec_params(spec), section, error))
			return NULL;
	}
	if (variants->len == 0 && !add_combinations(variants, spec_params(spec), NULL, error))
		return NULL;
	return check_names(variants, error) ? g_steal_pointer(&variants) : NULL;
}

const char *variant_parameter(const Variant *variant, const char *name)
{
	for (unsigned i = 0; i < variant->bindings->len; i++)
		if (g_str_equal(g_array_index(variant->bindings, Binding, i).name, name))
			return g_array_index(variant->bindings, Binding, i).text;
	return NULL;
}
