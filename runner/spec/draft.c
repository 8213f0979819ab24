#include "runner/spec/draft.h"

#include <string.h>

#include "runner/spec/lines.h"
#include "runner/spec/quote.h"
#include "util/error.h"

typedef struct {
	char *text, *source;
	/* What it sets, spelled one way; NULL for a header, or a line that the parser will refuse.
	 */
	char *key;
	bool from_set;
} DraftLine;

typedef struct {
	/* SECTION_KINDS for a header that the parser will refuse. */
	SectionKind kind;
	char *name;
	/* Of DraftLine, the header first. That of [run] is not written. */
	GPtrArray *lines;
} DraftSection;

struct draft {
	GPtrArray *sections;
	/* While a spec is read. */
	DraftSection *current;
};

static void line_free(void *data)
{
	DraftLine *line = data;

	g_free(line->text);
	g_free(line->source);
	g_free(line->key);
	g_free(line);
}

static void section_free(void *data)
{
	DraftSection *section = data;

	g_free(section->name);
	g_ptr_array_unref(section->lines);
	g_free(section);
}

static char *identify_key(SectionKind kind, const char *written)
{
	const char *suffix;

	if (kind == SECTION_PARAMS)
		return g_strndup(written, strcspn(written, "."));

	const Key *key = kind == SECTION_KINDS ? NULL : key_find(kind, written, &suffix, NULL);
	return key ? g_strconcat(key->name, suffix, NULL) : NULL;
}

/* @key may be NULL. */
static DraftLine *add_line(DraftSection *section, const char *text, const char *key,
			   const char *source)
{
	DraftLine *line = g_new(DraftLine, 1);

	*line = (DraftLine){ g_strdup(text), g_strdup(source),
			     key ? identify_key(section->kind, key) : NULL, false };
	g_ptr_array_add(section->lines, line);
	return line;
}

/* The section that @header names, without its lines. */
static DraftSection parse_header(const char *header)
{
	g_autofree char *copy = g_strdup(header);
	char *word = line_strip(copy), *name = word + strcspn(word, " \t");
	SectionKind kind;

	if (*name)
		*name++ = '\0';
	if (!section_kind_parse(word, &kind, NULL))
		return (DraftSection){ SECTION_KINDS, g_strdup(header), NULL };
	name = line_strip(name);
	if (!*name && section_kind_is_named(kind))
		return (DraftSection){ kind, g_strdup(section_kind_name(kind)), NULL };
	return (DraftSection){ kind, g_strdup(name), NULL };
}

static DraftSection *find_section(const Draft *draft, const char *header)
{
	DraftSection wanted = parse_header(header);
	g_autofree char *name = wanted.name;

	for (unsigned i = 0; i < draft->sections->len; i++) {
		DraftSection *section = draft->sections->pdata[i];

		if (section->kind == wanted.kind && strcmp(section->name, name) == 0)
			return section;
	}
	return NULL;
}

static DraftSection *add_section(Draft *draft, const char *header, const char *source)
{
	DraftSection *section = g_new(DraftSection, 1);
	g_autofree char *text = g_strdup_printf("[%s]", header);

	*section = parse_header(header);
	section->lines = g_ptr_array_new_with_free_func(line_free);
	add_line(section, text, NULL, source);
	g_ptr_array_add(draft->sections, section);
	return section;
}

static DraftSection *open_section(Draft *draft, const char *header, const char *source)
{
	DraftSection *section = find_section(draft, header);

	return section ? section : add_section(draft, header, source);
}

Draft *draft_new(void)
{
	Draft *draft = g_new(Draft, 1);

	draft->sections = g_ptr_array_new_with_free_func(section_free);
	draft->current = add_section(draft, "run", "");
	return draft;
}

void draft_free(Draft *draft)
{
	g_ptr_array_unref(draft->sections);
	g_free(draft);
}

static bool take_line(void *data, char *text, unsigned number, G_GNUC_UNUSED GError **error)
{
	Draft *draft = data;
	g_autofree char *source = g_strdup_printf("line %u", number), *copy = g_strdup(text);
	char *key = NULL;
	bool quoted;

	if (*text != '[' || !g_str_has_suffix(text, "]")) {
		quote_split_line(copy, &key, &quoted);
		add_line(draft->current, text, key, source);
		return true;
	}
	copy[strlen(copy) - 1] = '\0';
	draft->current = find_section(draft, copy + 1);
	/* A name that comes twice is for the parser to refuse. */
	if (!draft->current || *draft->current->name)
		draft->current = add_section(draft, copy + 1, source);
	return true;
}

bool draft_read(Draft *draft, const char *bytes, size_t size, GError **error)
{
	__attribute__((cleanup(spec_lines_clear))) SpecLines reader;

	spec_lines_init(&reader, take_line, draft);
	return spec_lines_feed(&reader, bytes, size, error) && spec_lines_finish(&reader, error);
}

void draft_open(Draft *draft, const char *section, const char *source)
{
	open_section(draft, section, source);
}

static DraftLine *add_pair(DraftSection *section, const char *key, const char *text, bool quoted,
			   const char *source)
{
	g_autoptr(GString) line = g_string_new(key);

	if (quoted || quote_is_needed(text))
		quote_append(g_string_append(line, " := "), text);
	else
		g_string_append_printf(line, " =%s%s", *text ? " " : "", text);
	return add_line(section, line->str, key, source);
}

void draft_add(Draft *draft, const char *section, const char *key, const char *text,
	       const char *source)
{
	DraftSection *target = open_section(draft, section, source);
	/* A plain parameter may be a range, or get a warning for looking like a list. */
	bool special = target->kind == SECTION_PARAMS && (strstr(text, "..") || strchr(text, ','));

	add_pair(target, key, text, special || strchr(text, '{'), source);
}

void draft_add_plain(Draft *draft, const char *section, const char *key, const char *text,
		     const char *source)
{
	add_pair(open_section(draft, section, source), key, text, false, source);
}

static bool section_has(const DraftSection *section, const char *key)
{
	for (unsigned i = 0; i < section->lines->len; i++)
		if (g_strcmp0(((DraftLine *)section->lines->pdata[i])->key, key) == 0)
			return true;
	return false;
}

bool draft_has(const Draft *draft, const char *section, const char *key)
{
	const DraftSection *found = find_section(draft, section);

	return found && (!key || section_has(found, key));
}

bool draft_sets_anywhere(const Draft *draft, const char *key)
{
	for (unsigned i = 0; i < draft->sections->len; i++) {
		const DraftSection *section = draft->sections->pdata[i];

		if ((i == 0 || section->kind == SECTION_VARIANT) && section_has(section, key))
			return true;
	}
	return false;
}

static void drop_key(DraftSection *section, const char *written)
{
	g_autofree char *key = identify_key(section->kind, written);
	bool adds_up = section->kind == SECTION_PARAMS || g_strcmp0(key, "revision") == 0;

	for (unsigned i = section->lines->len; key && i-- > 0;) {
		const DraftLine *line = section->lines->pdata[i];

		if (g_strcmp0(line->key, key) == 0 && !(adds_up && line->from_set))
			g_ptr_array_remove_index(section->lines, i);
	}
}

/* For NAME.KEY, or a bare KEY of the only such section. Moves *@key past the name. */
static DraftSection *find_named(Draft *draft, SectionKind kind, const char **key,
				const char *source, GError **error)
{
	const char *word = section_kind_name(kind), *dot = strchr(*key, '.');
	DraftSection *named = NULL, *latest = NULL;
	unsigned count = 0;

	for (unsigned i = 0; i < draft->sections->len; i++) {
		DraftSection *section = draft->sections->pdata[i];
		size_t length = strlen(section->name);

		if (section->kind != kind)
			continue;
		latest = section;
		count++;
		if (g_str_has_prefix(*key, section->name) && (*key)[length] == '.' &&
		    (!named || length > strlen(named->name)))
			named = section;
	}
	if (named) {
		*key += strlen(named->name) + 1;
		return named;
	}
	if (!dot && count == 1)
		return latest;
	if (kind == SECTION_VARIANT || (!dot && count > 1)) {
		fail(error, EINVAL, "%s: write %s.NAME.KEY, with the name of a [%s] of the spec",
		     source, word, word);
		return NULL;
	}

	g_autofree char *header =
		g_strdup_printf("%s %.*s", word, dot ? (int)(dot - *key) : 0, *key);
	*key = dot ? dot + 1 : *key;
	return add_section(draft, g_strchomp(header), source);
}

bool draft_set(Draft *draft, const char *assignment, GError **error)
{
	g_auto(GStrv) sides = g_strsplit(*assignment ? assignment : "=", "=", 2);
	const char *key = line_strip(sides[0]), *dot = strchr(key, '.');
	g_autofree char *source = g_strconcat("--set ", key, NULL);
	g_autofree char *word = g_strndup(key, strcspn(key, "."));
	DraftSection *section = draft->sections->pdata[0];
	SectionKind kind;
	bool in_section = section_kind_parse(word, &kind, NULL);

	if (in_section && !dot && !sides[1]) {
		open_section(draft, word, source);
		return true;
	}

	const char *last = dot && in_section ? dot + 1 : key;
	if (!sides[1] || !*last || strchr("#;[", *last) || quote_is_needed(last))
		return fail(error, EINVAL, "--set: \"%.60s\" is not KEY=VALUE or SECTION.KEY=VALUE",
			    assignment);
	if (last != key)
		section = section_kind_is_named(kind)
				  ? find_named(draft, kind, &last, source, error)
				  : open_section(draft, word, source);
	if (!section)
		return false;
	for (unsigned i = 0; i < draft->sections->len; i++) {
		DraftSection *other = draft->sections->pdata[i];

		if (other == section || (last == key && other->kind == SECTION_VARIANT))
			drop_key(other, last);
	}
	/* These two bound `iterations = auto`, and so would be refused beside a number. */
	if (section->kind == SECTION_RUN && g_str_equal(last, "iterations") &&
	    !strstr(sides[1], "auto")) {
		drop_key(section, "min-iterations");
		drop_key(section, "max-iterations");
	}
	add_pair(section, last, line_strip(sides[1]), false, source)->from_set = true;
	return true;
}

/* Of DraftLine, as they are written, with NULL for a blank line. */
static GPtrArray *list_lines(const Draft *draft)
{
	GPtrArray *lines = g_ptr_array_new();

	for (unsigned i = 0; i < draft->sections->len; i++) {
		const DraftSection *section = draft->sections->pdata[i];

		if (lines->len)
			g_ptr_array_add(lines, NULL);
		for (unsigned j = i == 0; j < section->lines->len; j++)
			g_ptr_array_add(lines, section->lines->pdata[j]);
	}
	return lines;
}

GString *draft_render(const Draft *draft)
{
	g_autoptr(GPtrArray) lines = list_lines(draft);
	GString *text = g_string_new(NULL);

	for (unsigned i = 0; i < lines->len; i++)
		g_string_append_printf(text, "%s\n",
				       lines->pdata[i] ? ((DraftLine *)lines->pdata[i])->text : "");
	return text;
}

/* The groups are what comes before "line", its number, and a key that follows. */
static gboolean name_source(const GMatchInfo *match, GString *out, void *data)
{
	const GPtrArray *lines = data;
	g_auto(GStrv) groups = g_match_info_fetch_all(match);
	uint64_t index = g_ascii_strtoull(groups[2], NULL, 10) - 1;
	const DraftLine *line = index < lines->len ? lines->pdata[index] : NULL;

	if (!line) {
		g_string_append(out, groups[0]);
		return FALSE;
	}

	bool is_option = !g_str_has_prefix(line->source, "line ");
	bool repeats_key = is_option && groups[3] && g_strcmp0(groups[3] + 2, line->key) == 0;
	g_string_append_printf(out, "%s%s%s", is_option && *groups[1] ? " set by " : groups[1],
			       line->source, groups[3] && !repeats_key ? groups[3] : "");
	return FALSE;
}

void draft_explain(const Draft *draft, GError *error)
{
	g_autoptr(GPtrArray) lines = list_lines(draft);
	g_autoptr(GRegex) mention =
		g_regex_new("(^| on )line (\\d+)(: [^ :]+(?=:))?", G_REGEX_RAW, 0, NULL);
	g_autofree char *message = error->message;

	error->message = g_regex_replace_eval(mention, message, -1, 0, 0, name_source, lines, NULL);
}
