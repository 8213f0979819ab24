#include "util/rewrite.h"

char *rewrite_text(const char *text, const Rewrite *rewrites, GRegex **compiled, size_t count)
{
	char *result = g_strdup(text);

	for (size_t i = 0; i < count; i++) {
		if (g_once_init_enter(&compiled[i]))
			g_once_init_leave(&compiled[i],
					  g_regex_new(rewrites[i].pattern, 0, 0, NULL));

		char *next = g_regex_replace(compiled[i], result, -1, 0, rewrites[i].replacement, 0,
					     NULL);
		if (next) {
			g_free(result);
			result = next;
		}
	}
	return result;
}
