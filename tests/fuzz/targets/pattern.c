/*
 * The first line is a pattern, and the rest a command's output. Searching many lines at once
 * finds what searching each on its own does.
 */
#include "runner/spec/pattern.h"

#include "tests/fuzz/fuzz.h"

static bool note_match(void *matches, const GMatchInfo *match, const char *line, size_t size)
{
	int start = -1, end = -1;

	g_match_info_fetch_pos(match, 0, &start, &end);
	g_string_append_printf(matches, "%p %zu %d %d\n", (const void *)line, size, start, end);
	return true;
}

/* False if the pattern ran into its limit. */
static bool match_each_line(const GRegex *pattern, const char *line, const char *end,
			    GString *matches)
{
	while (line < end) {
		g_autoptr(GMatchInfo) match = NULL;
		g_autoptr(GError) error = NULL;
		size_t size = 0;

		while (line + size < end && line[size] != '\n')
			size++;
		for (bool more =
			     g_regex_match_full(pattern, line, (gssize)size, 0, 0, &match, &error);
		     more; more = g_match_info_next(match, &error))
			note_match(matches, match, line, size);
		if (error)
			return false;
		line += size;
		line += line < end;
	}
	return true;
}

void fuzz_one(const char *data, size_t size)
{
	const char *newline = memchr(data, '\n', size), *end = data + size;

	/* The reader of a command's output turns each CR into a newline. */
	if (!newline || memchr(newline, '\r', end - newline))
		return;

	g_autofree char *text = fuzz_text(data, newline - data);
	g_autoptr(GError) error = NULL;
	g_autoptr(GRegex) pattern = pattern_compile(text, &error);
	if (!fuzz_outcome(pattern, &error))
		return;

	g_autoptr(GString) found = g_string_new(NULL);
	g_autoptr(GString) expected = g_string_new(NULL);
	bool ok =
		pattern_search(pattern, newline + 1, end - newline - 1, note_match, found, &error);
	if (fuzz_outcome(ok, &error) && match_each_line(pattern, newline + 1, end, expected))
		g_assert_cmpstr(found->str, ==, expected->str);
}
