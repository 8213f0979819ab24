/* A table for people: aligned columns on a terminal, or Markdown. */
#pragma once
#include <glib.h>

typedef struct text_grid TextGrid;

TextGrid *text_grid_new(void);
void text_grid_free(TextGrid *grid);
/* The first column is aligned to the left and the others to the right, unless this is called. */
void text_grid_align_left(TextGrid *grid, unsigned column);
/* Starts a row, whose first cell is @text. The first row is the header. */
void text_grid_row(TextGrid *grid, const char *text);
void text_grid_cell(TextGrid *grid, const char *text);
void text_grid_cellf(TextGrid *grid, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Each line is indented by two spaces. */
void text_grid_render(const TextGrid *grid, GString *out);
void text_grid_render_markdown(const TextGrid *grid, GString *out);
/* Valid UTF-8 of at most @max_chars, and "..." if there was more. The caller owns it. */
char *text_shorten(const char *text, long max_chars);
/* Writes @text so that Markdown shows it as it is. */
void markdown_append(GString *out, const char *text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TextGrid, text_grid_free)
