#include "results/render/prometheus.h"

#include <math.h>

#include "util/units.h"

#define REPLACEMENT "\xef\xbf\xbd"

struct exposition {
	/* Of GString: each name's lines, in the order in which the names first came. */
	GPtrArray *families;
	GHashTable *by_name;
	/* Each sample's name and labels, as they are written. */
	GHashTable *series;
};

static void free_text(void *text)
{
	g_string_free(text, TRUE);
}

Exposition *exposition_new(void)
{
	Exposition *exposition = g_new(Exposition, 1);

	exposition->families = g_ptr_array_new_with_free_func(free_text);
	exposition->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	exposition->series = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return exposition;
}

void exposition_free(Exposition *exposition)
{
	g_hash_table_unref(exposition->series);
	g_hash_table_unref(exposition->by_name);
	g_ptr_array_unref(exposition->families);
	g_free(exposition);
}

/* Invalid UTF-8, or any escape but these three, makes node_exporter drop the whole file. */
static void append_label_value(GString *out, const char *value)
{
	g_autofree char *valid = g_utf8_make_valid(value, -1);

	for (const char *c = valid; *c; c = g_utf8_next_char(c)) {
		if (*c == '\\' || *c == '"')
			g_string_append_c(g_string_append_c(out, '\\'), *c);
		else if (*c == '\n')
			g_string_append(out, "\\n");
		else if (g_unichar_iscntrl(g_utf8_get_char(c)))
			g_string_append(out, REPLACEMENT);
		else
			g_string_append_len(out, c, g_utf8_next_char(c) - c);
	}
}

static char *name_series(const char *name, va_list labels)
{
	GString *series = g_string_new(name);
	char before = '{';

	for (const char *label; (label = va_arg(labels, const char *)); before = ',') {
		const char *value = va_arg(labels, const char *);

		g_string_append_c(series, before);
		g_string_append(g_string_append(series, label), "=\"");
		append_label_value(series, value ? value : "");
		g_string_append_c(series, '"');
	}
	if (before == ',')
		g_string_append_c(series, '}');
	return g_string_free(series, FALSE);
}

static GString *family_of(Exposition *exposition, const char *name, const char *help)
{
	GString *family = g_hash_table_lookup(exposition->by_name, name);

	if (!family) {
		family = g_string_new(NULL);
		g_string_printf(family, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
				g_str_has_suffix(name, "_total") ? "counter" : "gauge");
		g_ptr_array_add(exposition->families, family);
		g_hash_table_insert(exposition->by_name, g_strdup(name), family);
	}
	return family;
}

void exposition_add(Exposition *exposition, const char *name, const char *help, double value, ...)
{
	va_list labels;

	if (!isfinite(value))
		return;
	va_start(labels, value);
	char *series = name_series(name, labels);
	va_end(labels);
	if (g_hash_table_add(exposition->series, series))
		g_string_append_printf(family_of(exposition, name, help), "%s %s\n", series,
				       units_exact(value).text);
}

void exposition_render(const Exposition *exposition, GString *out)
{
	for (unsigned i = 0; i < exposition->families->len; i++) {
		const GString *family = exposition->families->pdata[i];

		g_string_append_len(out, family->str, (gssize)family->len);
	}
}
