#include "results/render/markup-table.h"

#include <string.h>

#include "util/text.h"

#define PLAIN_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS " ./,-"

struct markup_table {
	/* The headings, and then the rows. */
	GPtrArray *cells;
	/* For each column, 'l' or 'r'. */
	GString *sides;
};

MarkupTable *markup_table_new(void)
{
	MarkupTable *table = g_new(MarkupTable, 1);

	*table = (MarkupTable){ g_ptr_array_new_with_free_func(g_free), g_string_new(NULL) };
	return table;
}

void markup_table_free(MarkupTable *table)
{
	g_ptr_array_unref(table->cells);
	g_string_free(table->sides, TRUE);
	g_free(table);
}

void markup_table_add_column(MarkupTable *table, char *heading, bool is_users_text)
{
	g_string_append_c(table->sides, is_users_text ? 'l' : 'r');
	markup_table_add(table, heading);
}

void markup_table_add(MarkupTable *table, char *text)
{
	g_ptr_array_add(table->cells, text);
}

/* The fence is longer than any row of backticks inside it. */
static void put_markdown_code(GString *out, GString *text)
{
	g_autoptr(GString) fence = g_string_new("`");

	while (strstr(text->str, fence->str))
		g_string_append_c(fence, '`');
	g_string_replace(text, "|", "\\|", 0);
	g_string_append_printf(out, fence->len > 1 ? "%s %s %s" : "%s%s%s", fence->str, text->str,
			       fence->str);
}

/* Backticks alone leave AsciiDoc's own markup, and its dashes and ellipses, at work. */
static void put_asciidoc_code(GString *out, GString *text)
{
	bool is_plain = !text->str[strspn(text->str, PLAIN_CHARACTERS)] &&
			!strstr(text->str, "--") && !strstr(text->str, "...");

	g_string_replace(text, "|", "\\|", 0);
	g_string_replace(text, "]", "\\]", 0);
	if (g_str_has_suffix(text->str, "\\"))
		g_string_append_c(text, ' ');
	g_string_append_printf(out, is_plain ? "`%s`" : "`pass:c[%s]`", text->str);
}

/* Org has no escapes inside =code=, so a bar stands between two pieces of it. */
static void put_org_code(GString *out, GString *text)
{
	/* A zero-width space keeps an "=" from ending the piece. */
	g_string_replace(text, "= ", "=\u200b ", 0);

	g_auto(GStrv) pieces = g_strsplit(text->str, "|", -1);
	for (char **piece = pieces; *piece; piece++) {
		if (piece != pieces)
			g_string_append(out, " \\vert{} ");
		if (*g_strstrip(*piece))
			g_string_append_printf(out, "=%s=", *piece);
	}
}

static void put_cell(const MarkupTable *table, unsigned index, Markup markup, GString *out)
{
	static void (*const put_code[])(GString *, GString *) = {
		[MARKUP_MARKDOWN] = put_markdown_code,
		[MARKUP_ASCIIDOC] = put_asciidoc_code,
		[MARKUP_ORG] = put_org_code,
	};
	const char *cell = table->cells->pdata[index];
	g_autoptr(GString) text = g_string_new(NULL);
	bool is_word = !cell[strspn(cell, PLAIN_CHARACTERS "_")] && *cell != '_';

	text_append_sentence(text, cell);
	if (table->sides->str[index % table->sides->len] == 'r' || !*cell ||
	    (index < table->sides->len && is_word))
		g_string_append(out, text->str);
	else
		put_code[markup](out, text);
}

/* What follows the headings. */
static void put_rule(const MarkupTable *table, Markup markup, GString *out)
{
	for (const char *side = table->sides->str; *side; side++) {
		if (markup == MARKUP_MARKDOWN)
			g_string_append(out, *side == 'l' ? "|:---" : "|---:");
		else
			g_string_append(out, side == table->sides->str ? "|--" : "+--");
	}
	g_string_append(out, "|\n");
}

static void render_asciidoc(const MarkupTable *table, GString *out)
{
	g_string_append(out, "[cols=\"");
	for (const char *side = table->sides->str; *side; side++)
		g_string_append_printf(out, "%c%s", *side == 'l' ? '<' : '>', side[1] ? "," : "");
	g_string_append(out, "\"]\n|===\n");
	for (unsigned i = 0; i < table->cells->len; i++) {
		g_string_append(out, i && i % table->sides->len == 0 ? "\n| " : "| ");
		put_cell(table, i, MARKUP_ASCIIDOC, out);
		g_string_append_c(out, '\n');
	}
	g_string_append(out, "|===\n");
}

void markup_table_render(const MarkupTable *table, Markup markup, GString *out)
{
	if (markup == MARKUP_ASCIIDOC) {
		render_asciidoc(table, out);
		return;
	}
	for (unsigned i = 0; i < table->cells->len; i++) {
		put_cell(table, i, markup, g_string_append(out, "| "));
		g_string_append(out, (i + 1) % table->sides->len ? " " : " |\n");
		if (i + 1 == table->sides->len)
			put_rule(table, markup, out);
	}
}
