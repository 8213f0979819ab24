#include "results/render/text-grid.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "util/text.h"

#define COLUMNS_MAX 32

struct text_grid {
	/* Of GPtrArray of valid UTF-8. */
	GPtrArray *rows;
	unsigned widths[COLUMNS_MAX];
	bool left[COLUMNS_MAX];
};

TextGrid *text_grid_new(void)
{
	TextGrid *grid = g_new0(TextGrid, 1);

	grid->rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	grid->left[0] = true;
	return grid;
}

void text_grid_free(TextGrid *grid)
{
	g_ptr_array_unref(grid->rows);
	g_free(grid);
}

void text_grid_align_left(TextGrid *grid, unsigned column)
{
	grid->left[column] = true;
}

static unsigned display_width(const char *text)
{
	unsigned width = 0;

	for (; *text; text = g_utf8_next_char(text)) {
		gunichar c = g_utf8_get_char(text);

		width += c < 0x80 ? 1 : g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
	}
	return width;
}

void text_grid_row(TextGrid *grid, const char *text)
{
	g_ptr_array_add(grid->rows, g_ptr_array_new_with_free_func(g_free));
	text_grid_cell(grid, text);
}

void text_grid_cell(TextGrid *grid, const char *text)
{
	GPtrArray *row = grid->rows->pdata[grid->rows->len - 1];
	GString *cell = g_string_new(NULL);

	g_assert(row->len < COLUMNS_MAX);
	text_append_sentence(cell, text);
	grid->widths[row->len] = MAX(grid->widths[row->len], display_width(cell->str));
	g_ptr_array_add(row, g_string_free(cell, FALSE));
}

void text_grid_cellf(TextGrid *grid, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	text_grid_cell(grid, text);
}

void text_grid_render(const TextGrid *grid, GString *out)
{
	for (unsigned i = 0; i < grid->rows->len; i++) {
		const GPtrArray *row = grid->rows->pdata[i];
		size_t end = out->len;

		for (unsigned j = 0; j < row->len; j++) {
			const char *cell = row->pdata[j];
			int padding = (int)(grid->widths[j] - display_width(cell));

			g_string_append_printf(out, "  %*s%s", grid->left[j] ? 0 : padding, "",
					       cell);
			if (*cell)
				end = out->len;
			g_string_append_printf(out, "%*s", grid->left[j] ? padding : 0, "");
		}
		g_string_append_c(g_string_truncate(out, end), '\n');
	}
}

char *text_shorten(const char *text, long max_chars)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);

	if (g_utf8_strlen(valid, -1) <= max_chars)
		return g_steal_pointer(&valid);
	*g_utf8_offset_to_pointer(valid, max_chars) = '\0';
	return g_strconcat(valid, "...", NULL);
}

void markdown_append(GString *out, const char *text)
{
	g_autoptr(GString) line = g_string_new(NULL);

	text_append_sentence(line, text);
	for (const char *c = line->str; *c; c++) {
		/* Inside a word an underscore means nothing, and metrics' names are full of them.
		 */
		bool inert = *c == '_' && c > line->str && g_ascii_isalnum(c[-1]) &&
			     g_ascii_isalnum(c[1]);

		if (!inert && strchr("\\`*_[]<>|~&#$!@", *c))
			g_string_append_c(out, '\\');
		g_string_append_c(out, *c);
	}
}

void text_grid_render_markdown(const TextGrid *grid, GString *out)
{
	for (unsigned i = 0; i < grid->rows->len; i++) {
		const GPtrArray *row = grid->rows->pdata[i];

		for (unsigned j = 0; j < row->len; j++) {
			g_string_append(out, "| ");
			markdown_append(out, row->pdata[j]);
			g_string_append_c(out, ' ');
		}
		g_string_append(out, "|\n");
		if (i > 0)
			continue;
		for (unsigned j = 0; j < row->len; j++)
			g_string_append(out, grid->left[j] ? "|:--" : "|--:");
		g_string_append(out, "|\n");
	}
}
