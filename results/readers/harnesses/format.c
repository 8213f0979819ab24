#include "results/readers/harnesses/format.h"

#include <string.h>

GPtrArray *format_split(char *text, size_t gap)
{
	GPtrArray *fields = g_ptr_array_new();

	for (char *at = text + strspn(text, " \t"); *at;) {
		size_t blanks = 0;

		g_ptr_array_add(fields, at);
		do {
			at += blanks;
			at += strcspn(at, " \t");
			blanks = strspn(at, " \t");
		} while (at[blanks] && blanks < gap && !memchr(at, '\t', blanks));
		*at = '\0';
		at += blanks;
	}
	return fields;
}

bool format_is_count(const char *text)
{
	return *text && !text[strspn(text, "0123456789")];
}
