/*
 * What the pages share. A page is one file that needs no network: its data as JSON, and scripts
 * that draw it. Each has base.js and theme.css; an HTML page also has layout.js, charts.js and
 * page.css.
 */
#pragma once
#include <glib.h>

extern const char page_base_script[], page_theme[];

/* Starts an HTML page, up to <body>. @title is any text; @style is the page's own. */
void page_begin(GString *out, const char *title, const char *style);
/* The JSON that is written between these two is `data` in the scripts. */
void page_begin_data(GString *out);
void page_end_data(GString *out);
/* Ends the page with the shared scripts and then its own, up to a NULL. */
void page_end(GString *out, const char *const *scripts);
