#include "results/page/page.h"

#include "results/render/json.h"
#include "util/text.h"

const char page_base_script[] = {
#include "base.js.inc"
};
const char page_theme[] = {
#include "theme.css.inc"
};
static const char layout_script[] = {
#include "layout.js.inc"
};
static const char charts_script[] = {
#include "charts.js.inc"
};
static const char page_style[] = {
#include "page.css.inc"
};

void page_begin(GString *out, const char *title, const char *style)
{
	g_string_append(
		out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		     "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		     "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		     "img-src 'self' file: data:; object-src 'self' file:; frame-src 'self' file:; "
		     "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
		     "<link rel=\"icon\" href=\"data:,\">\n<title>");
	text_append_markup(out, title);
	g_string_append_printf(out,
			       " - perfmnt</title>\n<style>\n%s%s%s</style>\n</head>\n<body>\n",
			       page_theme, page_style, style);
}

void page_begin_data(GString *out)
{
	g_string_append(out, "<script id=\"run\" type=\"application/json\">");
	json_open(out, NULL, '{');
}

void page_end_data(GString *out)
{
	json_close(out, '}');
	json_end(out);
	g_string_append(out, "</script>\n");
}

void page_end(GString *out, const char *const *scripts)
{
	g_string_append_printf(out, "<script>\n\"use strict\";\n%s%s%s", page_base_script,
			       layout_script, charts_script);
	for (; *scripts; scripts++)
		g_string_append(out, *scripts);
	g_string_append(out, "</script>\n</body>\n</html>\n");
}
