/* A table in one of the markup languages, laid out as hyperfine exports it. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef enum {
	MARKUP_MARKDOWN,
	MARKUP_ASCIIDOC,
	MARKUP_ORG,
} Markup;

typedef struct markup_table MarkupTable;

MarkupTable *markup_table_new(void);
void markup_table_free(MarkupTable *table);
/* Takes @heading. A column of users' text is set as code, on the left; any other on the right. */
void markup_table_add_column(MarkupTable *table, char *heading, bool is_users_text);
/* Takes @text. Cells fill the rows in order, once every column has been added. */
void markup_table_add(MarkupTable *table, char *text);
void markup_table_render(const MarkupTable *table, Markup markup, GString *out);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MarkupTable, markup_table_free)
