#include "runner/spec/titles.h"

#include <string.h>

static char *fill_in(const Variant *variant, const Spec *spec)
{
	if (!variant->settings->title)
		return NULL;

	g_autofree char *command = variant_describe(variant, spec);
	GString *title = g_string_new(variant->settings->title);
	g_string_replace(title, "{command}", command, 0);
	return g_string_free(title, FALSE);
}

/* The part of its name that its parameters give, if there is one. */
static const char *name_after_section(const Variant *variant)
{
	const char *section = variant->section ? variant->section->name : "";
	size_t length = strlen(section);

	return length && g_str_has_prefix(variant->name, section) && variant->name[length]
		       ? variant->name + length + 1
		       : variant->name;
}

/* Gives each of @titles that is not the only one its variant's name, or the end of that. */
static void tell_apart(const Plan *plan, GPtrArray *titles, bool whole_name)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) shared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (unsigned i = 0; i < titles->len; i++)
		if (titles->pdata[i] && !g_hash_table_add(seen, titles->pdata[i]))
			g_hash_table_add(shared, g_strdup(titles->pdata[i]));
	for (unsigned i = 0; i < titles->len; i++) {
		const Variant *variant = plan_variants(plan)->pdata[i];

		if (!titles->pdata[i] || !g_hash_table_contains(shared, titles->pdata[i]))
			continue;

		g_autofree char *title = fill_in(variant, plan_spec(plan));
		g_free(titles->pdata[i]);
		titles->pdata[i] = g_strdup_printf(
			"%s (%s)", title, whole_name ? variant->name : name_after_section(variant));
	}
}

GPtrArray *titles_list(const Plan *plan)
{
	GPtrArray *titles = g_ptr_array_new_with_free_func(g_free);

	for (unsigned i = 0; i < plan_variants(plan)->len; i++)
		g_ptr_array_add(titles, fill_in(plan_variants(plan)->pdata[i], plan_spec(plan)));
	tell_apart(plan, titles, false);
	tell_apart(plan, titles, true);
	return titles;
}
