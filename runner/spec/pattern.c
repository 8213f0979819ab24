#include "runner/spec/pattern.h"

#include <string.h>

#include "util/clock.h"
#include "util/error.h"

/* About ten milliseconds of backtracking. */
#define LIMIT "(*LIMIT_MATCH=1000000)"
/* The CPU time for one search, since many lines may each stay just within that limit. */
#define BUDGET_NS (NS_PER_S / 2)
#define BUDGET_PER_LINE_NS (20 * NS_PER_US)
/* A match cannot be interrupted, so it is given only about this much at a time. */
#define SKIM_BYTES 4096

GRegex *pattern_compile(const char *text, GError **error)
{
	/* GLib's default would also end a line at byte 0x85, which is a part of many characters. */
	const GRegexCompileFlags flags =
		G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_NEWLINE_ANYCRLF | G_REGEX_OPTIMIZE;
	g_autoptr(GError) cause = NULL;
	g_autofree char *limited = g_strconcat(LIMIT, text, NULL);
	GRegex *pattern = g_regex_new(limited, flags, 0, &cause);

	if (!pattern) {
		const char *reason = g_strrstr(cause->message, ": ");

		fail(error, EINVAL,
		     "\"%.60s\" is not a regular expression (%s); put \\ before a character "
		     "that is meant as itself",
		     text, reason ? reason + 2 : cause->message);
	}
	return pattern;
}

const char *pattern_text(const GRegex *pattern)
{
	return g_regex_get_pattern(pattern) + strlen(LIMIT);
}

/*
 * Whether a match within one line is sure to be found among many lines too. That holds for the
 * plain syntax: the rest may look at the subject's ends, move the match, or refuse to backtrack.
 */
static bool can_skim(const GRegex *pattern)
{
	for (const char *c = pattern_text(pattern); *c; c++) {
		if (*c == '\\') {
			c++;
			if (!*c || (g_ascii_isalnum(*c) && !strchr("bBdDhsStwW", *c)))
				return false;
		} else if (*c == '(' && (c[1] == '?' || c[1] == '*')) {
			if (!g_str_has_prefix(c, "(?:") && !g_str_has_prefix(c, "(?i)"))
				return false;
		} else if (strchr("*+?}", *c) && c[1] == '+') {
			return false;
		}
	}
	return true;
}

/*
 * Where the first line at or after @from starts that may match; @end if none does. Searching many
 * lines at once keeps a command that floods its pipe from waiting for perfmnt.
 */
static const char *skim(const GRegex *pattern, const char *from, const char *end)
{
	g_autoptr(GMatchInfo) match = NULL;
	g_autoptr(GError) error = NULL;
	int start;

	if (!g_regex_match_full(pattern, from, end - from, 0, 0, &match, &error))
		return error ? from : end;
	g_match_info_fetch_pos(match, 0, &start, NULL);
	while (start > 0 && from[start - 1] != '\n')
		start--;
	return from + start;
}

static const char *skim_end(const char *from, const char *end)
{
	const char *newline = end - from > SKIM_BYTES
				      ? memchr(from + SKIM_BYTES, '\n', end - from - SKIM_BYTES)
				      : NULL;

	return newline ? newline + 1 : end;
}

typedef struct {
	uint64_t start_ns, start_cpu_ns, allowed_ns;
} Budget;

/* Before each line. The CPU clock takes a system call, so the cheap one is asked first. */
static bool budget_allows(Budget *budget)
{
	budget->allowed_ns += BUDGET_PER_LINE_NS;
	return clock_now_ns() - budget->start_ns < budget->allowed_ns ||
	       clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - budget->start_cpu_ns < budget->allowed_ns;
}

static bool fail_past_limit(const GRegex *pattern, GError **error)
{
	return fail(error, EINVAL,
		    "the pattern \"%.60s\" backtracks past its limit; make it more exact",
		    pattern_text(pattern));
}

bool pattern_search(const GRegex *pattern, const char *lines, size_t size, PatternFound *found,
		    void *data, GError **error)
{
	const char *end = lines + size;
	bool skims = can_skim(pattern), matched = false;
	Budget budget = { clock_now_ns(), clock_read_ns(CLOCK_THREAD_CPUTIME_ID), BUDGET_NS };

	for (const char *line = lines; line < end;) {
		g_autoptr(GMatchInfo) match = NULL;
		g_autoptr(GError) cause = NULL;

		if (!budget_allows(&budget))
			return fail_past_limit(pattern, error);
		/* After a match, the next line is likely to be one too. */
		bool skimmed = skims && !matched;
		if (skimmed) {
			const char *stop = skim_end(line, end);

			line = skim(pattern, line, stop);
			if (line == stop)
				continue;
		}

		const char *newline = memchr(line, '\n', end - line);
		size_t length = (newline ? newline : end) - line;
		bool matches = g_regex_match_full(pattern, line, length, 0, 0, &match, &cause);
		/* If skim() matched only across lines, it might do so again from every line. */
		skims &= matches || !skimmed;
		matched = matches;
		for (; matches; matches = g_match_info_next(match, &cause))
			if (!found(data, match, line, length))
				return true;
		if (cause)
			return fail_past_limit(pattern, error);
		line = newline ? newline + 1 : end;
	}
	return true;
}
