#include "runner/spec/expand.h"

#include <string.h>

#include "runner/spec/params.h"
#include "util/error.h"

#define DEPTH_MAX 16
/* The kernel's limit for one argument or variable. */
#define EXPANDED_BYTES_MAX (128 << 10)

typedef struct {
	ExpandLookup *lookup;
	void *data;
	GString *out;
	/* Counts replacements too, as empty values could otherwise multiply without end. */
	size_t effort;
	bool once;
} Expansion;

/* The next "{name}" at or after @from, and the length of its name. NULL if there is none. */
static const char *find_braces(const char *from, size_t *length)
{
	for (const char *open = from; (open = strchr(open, '{')); open++) {
		*length = params_name_length(open + 1);
		if (*length && open[1 + *length] == '}')
			return open;
	}
	return NULL;
}

bool expand_is_needed(const char *text)
{
	size_t length;

	return find_braces(text, &length);
}

static bool append(Expansion *expansion, const char *text, size_t size, GError **error)
{
	expansion->effort += size + 1;
	g_string_append_len(expansion->out, text, (gssize)size);
	return expansion->effort < EXPANDED_BYTES_MAX ||
	       fail(error, EFBIG, "with its parameters, the value is past the limit of 128 KiB");
}

static bool expand_into(Expansion *expansion, const char *text, unsigned depth, GError **error)
{
	const char *done = text;
	size_t length;

	for (const char *open = text; (open = find_braces(open, &length)); open++) {
		g_autofree char *name = g_strndup(open + 1, length);
		bool is_shells = !expansion->once && open > text && open[-1] == '$';
		const char *value = is_shells ? NULL : expansion->lookup(expansion->data, name);

		if (!value)
			continue;
		if (depth == DEPTH_MAX)
			return fail(error, EINVAL, "{%s} refers to itself; give it a plain value",
				    name);
		if (!append(expansion, done, open - done, error) ||
		    !(expansion->once ? append(expansion, value, strlen(value), error)
				      : expand_into(expansion, value, depth + 1, error)))
			return false;
		done = open + length + 2;
	}
	return append(expansion, done, strlen(done), error);
}

static char *expand_whole(Expansion expansion, const char *text, GError **error)
{
	bool expanded = expand_into(&expansion, text, 0, error);

	return g_string_free(expansion.out, !expanded);
}

char *expand(const char *text, ExpandLookup *lookup, void *data, GError **error)
{
	return expand_whole((Expansion){ lookup, data, g_string_new(NULL), 0, false }, text, error);
}

char *expand_once(const char *text, ExpandLookup *lookup, void *data, GError **error)
{
	return expand_whole((Expansion){ lookup, data, g_string_new(NULL), 0, true }, text, error);
}
