#include "collectors/profile/perf-map.h"

#include <string.h>

#include "util/rewrite.h"

#define CODE_BYTES_MAX (1U << 30)

static bool take_hex(const char **text, uint64_t *value)
{
	const char *digits = *text + (strncmp(*text, "0x", 2) == 0 ? 2 : 0);
	size_t length = 0;

	for (*value = 0; g_ascii_isxdigit(digits[length]); length++)
		*value = *value << 4 | (uint64_t)g_ascii_xdigit_value(digits[length]);
	if (length == 0 || length > 16 || digits[length] != ' ')
		return false;
	*text = digits + length + 1;
	return true;
}

static bool parse_line(const char *line, Symbol *symbol)
{
	uint64_t start, size;

	if (!take_hex(&line, &start) || !take_hex(&line, &size) || size > CODE_BYTES_MAX ||
	    start + size < start)
		return false;
	*symbol = (Symbol){ .start = start, .end = start + size, .name = line };
	return true;
}

/* Symbols that overlap compare as equal. */
static int by_range(const void *left, const void *right)
{
	const Symbol *a = left, *b = right;

	return (a->start >= b->end) - (a->end <= b->start);
}

static void keep_latest(GArray *lines, GArray *symbols)
{
	g_autoptr(GTree) kept = g_tree_new(by_range);

	for (unsigned i = lines->len; i-- > 0;) {
		Symbol *symbol = &g_array_index(lines, Symbol, i);

		if (symbol->end > symbol->start && !g_tree_lookup(kept, symbol))
			g_tree_insert(kept, symbol, symbol);
	}
	for (GTreeNode *node = g_tree_node_first(kept); node; node = g_tree_node_next(node))
		g_array_append_vals(symbols, g_tree_node_key(node), 1);
}

PerfMap *perf_map_parse(GString *text)
{
	g_autoptr(GArray) lines = symbols_new();
	const char *limit = text->str + text->len;
	PerfMap *map = g_new0(PerfMap, 1);
	unsigned number = 0;

	map->text = text;
	map->symbols = symbols_new();
	for (const char *line = text->str, *end; (end = memchr(line, '\n', limit - line));
	     line = end + 1) {
		Symbol symbol;

		number++;
		if (parse_line(line, &symbol))
			g_array_append_val(lines, symbol);
		else if (end > line && map->malformed++ == 0)
			map->first_malformed = number;
	}
	if (map->malformed <= number / 10)
		keep_latest(lines, map->symbols);
	return map;
}

void perf_map_free(PerfMap *map)
{
	if (!map)
		return;
	g_string_free(map->text, TRUE);
	g_array_unref(map->symbols);
	g_free(map);
}

static const Rewrite rewrites[] = {
	/* V8 puts a kind and a tier first: "JS:*hot /srv/n.js:1:13". */
	{ "^(?:JS|LazyCompile|Function|Script|Eval):(?:[~^]|[*+]'?)?+(?=[^ ])", "" },
	{ "^(?:JS|LazyCompile|Function|Script|Eval):(?:[~^]|[*+]'?)? ", "(anonymous) " },
	/* HotSpot gives a whole signature: "int java.lang.String.indexOf(int, int)". */
	{ "^[\\w.$\\[\\]]+ ([^ (:]+\\.[^ (:]+)\\([^()]*\\)$", "\\1" },
	/* Its generated classes are numbered by order of use, and by address. */
	{ "(?:(?<=\\$\\$Lambda)\\$\\d+)?/0x[0-9a-f]{8,}", "" },
	/* .NET adds a signature, an assembly and a tier: "void [app] A::Run(int32)[QuickJitted]".
	 */
	{ "^.*? \\[[\\w.]+\\] ([^(]+::[^(]+)\\(.*\\)\\[\\w+\\]$", "\\1" },
	/*
	 * OpenJ9 adds a signature and a tier: "java/lang/String.indexOf(II)I_warm". "_fsd" follows
	 * in code that a debugger can stop.
	 */
	{ "^([^ (]+)\\([^ ()]*\\)[^ ()]+"
	  "_(?:no-opt|noOpt|cold|warm|hot|very-hot|scorching)(?:_fsd)?$",
	  "\\1" },
};

static const Frame *name_frame(const char *line)
{
	static GRegex *patterns[G_N_ELEMENTS(rewrites)];
	g_autofree char *text = g_utf8_make_valid(line, (gssize)strcspn(line, "\r\n"));
	g_autofree char *name = rewrite_text(text, rewrites, patterns, G_N_ELEMENTS(rewrites));

	return frame_get(FRAME_JIT, name);
}

const Frame *perf_map_find(PerfMap *map, uint64_t address)
{
	return symbols_find(map->symbols, address, name_frame);
}
