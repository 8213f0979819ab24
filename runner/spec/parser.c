#include "runner/spec/parser.h"

#include <string.h>

#include "runner/spec/expand.h"
#include "runner/spec/lines.h"
#include "runner/spec/quote.h"
#include "runner/spec/revision.h"
#include "runner/spec/values.h"
#include "util/error.h"

#define RUN_NAME_BYTES_MAX 128
#define LOADS_MAX 100

struct spec {
	const Origin *origin;
	GString *text;
	SpecLines lines;
	/* The first fault, which every later call repeats. */
	GError *fault;

	GPtrArray *sections;
	Section *current;
	Params *params;
	char *name;
	/* Where each value is tried out as its line arrives, and the current section's part of it.
	 */
	Settings *scratch;
	void *scratch_target;
};

static void entry_free(void *data)
{
	Entry *entry = data;

	g_free(entry->suffix);
	g_free(entry->text);
	g_free(entry);
}

static void section_free(void *data)
{
	Section *section = data;

	g_free(section->name);
	g_hash_table_unref(section->by_name);
	g_ptr_array_unref(section->entries);
	g_free(section);
}

void *section_open(const Section *section, Settings *settings)
{
	settings->server |= section->kind == SECTION_SERVER;
	settings->profile.enabled |= section->kind == SECTION_PROFILE;
	settings->spikes.enabled |= section->kind == SECTION_SPIKES;
	settings->why.enabled |= section->kind == SECTION_WHY;
	if (section->kind == SECTION_LOAD)
		return settings_add_load(settings, section->name);
	if (section->kind == SECTION_SERVICE)
		return settings_add_service(settings, section->name);
	return settings;
}

/* A section without a name may be reopened, so that specs can be joined with cat. */
static bool enter_section(Spec *spec, SectionKind kind, const char *name, unsigned line,
			  GError **error)
{
	unsigned others = 0, limit = kind == SECTION_VARIANT ? VARIANTS_MAX : LOADS_MAX;

	for (unsigned i = 0; i < spec->sections->len; i++) {
		Section *section = spec->sections->pdata[i];

		others += section->kind == kind;
		if (section->kind != kind || strcmp(section->name, name) != 0)
			continue;
		if (*name)
			return fail(error, EINVAL, "[%s %s] is on line %u already; rename one",
				    section_kind_name(kind), name, section->line);
		spec->current = section;
		spec->scratch_target = spec->scratch;
		return true;
	}
	if (others == limit)
		return fail(error, EFBIG, "past the limit of %s %ss; split the run",
			    kind == SECTION_VARIANT ? "1,000" : G_STRINGIFY(LOADS_MAX),
			    section_kind_name(kind));

	spec->current = g_new(Section, 1);
	*spec->current = (Section){
		.kind = kind,
		.name = g_strdup(name),
		.line = line,
		.entries = g_ptr_array_new_with_free_func(entry_free),
		.by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
	g_ptr_array_add(spec->sections, spec->current);
	spec->scratch_target = section_open(spec->current, spec->scratch);
	return true;
}

static bool take_header(Spec *spec, char *line, unsigned number, GError **error)
{
	size_t length = strlen(line);
	SectionKind kind;

	if (line[length - 1] != ']')
		return fail(
			error, EINVAL,
			"a section's line must end with \"]\"; a comment needs a line of its own");
	line[length - 1] = '\0';

	char *word = line_strip(line + 1);
	char *name = word + strcspn(word, " \t");
	if (*name)
		*name++ = '\0';
	name = line_strip(name);

	if (!section_kind_parse(word, &kind, error))
		return false;
	word = (char *)section_kind_name(kind);
	if (!section_kind_is_named(kind) && *name)
		return fail(error, EINVAL, "[%s] takes no name; drop \"%.60s\"", word, name);
	if (kind == SECTION_VARIANT && !*name)
		return fail(error, EINVAL, "a variant needs a name, as in [variant zstd]");
	if (section_kind_is_named(kind) && !*name)
		name = word;
	return (!*name || value_check_name(name, error)) &&
	       enter_section(spec, kind, name, number, error);
}

static const char *look_up_host(G_GNUC_UNUSED void *data, const char *name)
{
	return strcmp(name, "host") == 0 ? g_get_host_name() : NULL;
}

static bool take_name(Spec *spec, const char *text, GError **error)
{
	g_autofree char *name = expand(text, look_up_host, NULL, error);

	if (!name)
		return false;

	g_autoptr(GString) sample = g_string_new(name);
	g_string_replace(sample, "{n}", "1000000000", 0);
	if (sample->len > RUN_NAME_BYTES_MAX)
		return fail(error, EFBIG, "name: past the limit of %d bytes", RUN_NAME_BYTES_MAX);
	if (*name == '.' || *name == '-' ||
	    sample->len != strspn(sample->str, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-"))
		return fail(error, EINVAL,
			    "name: \"%s\" cannot name a run; use letters, digits, \"._-\", {n} and "
			    "{host}, with no leading \".\" or \"-\"",
			    name);
	spec->name = g_steal_pointer(&name);
	return true;
}

static bool try_value(Spec *spec, const Value *value, GError **error)
{
	/* Only param.NAME has no type. */
	if (!value->key->type)
		return params_check_name(value->suffix, error);
	if (*value->text && strcmp(value->key->name, "name") == 0)
		return take_name(spec, value->text, error);
	return expand_is_needed(value->text) || key_assign(value, spec->scratch_target, error);
}

static bool take_pair(Spec *spec, const char *written, const char *text, bool quoted,
		      unsigned number, GError **error)
{
	Section *section = spec->current;
	Value value = { .text = text, .origin = spec->origin };

	if (section->kind == SECTION_PARAMS)
		return quoted ? params_add_one(spec->params, written, text, error)
			      : params_add(spec->params, written, text, error);
	value.key = key_find(section->kind, written, &value.suffix, error);
	if (!value.key)
		return false;
	if (g_str_equal(value.key->name, REVISION_KEY))
		return params_add_revision(spec->params, text, error);

	g_autofree char *name = g_strconcat(value.key->name, value.suffix, NULL);
	const Entry *earlier = section_entry(section, name);
	if (earlier)
		return fail(error, EINVAL, "\"%.60s\" is on line %u already; %s", name,
			    earlier->line,
			    strcmp(name, "command") == 0 && section->kind == SECTION_RUN
				    ? "to compare commands, put each under its own [variant NAME]"
				    : "keep one of the two");
	if (!try_value(spec, &value, error))
		return false;

	Entry *entry = g_new(Entry, 1);
	*entry = (Entry){ value.key, g_strdup(value.suffix), g_strdup(text), number, quoted };
	g_ptr_array_add(section->entries, entry);
	g_hash_table_insert(section->by_name, g_steal_pointer(&name), entry);
	return true;
}

static bool take_assignment(Spec *spec, char *line, unsigned number, GError **error)
{
	char *key;
	bool quoted;
	const char *written = quote_split_line(line, &key, &quoted);
	g_autofree char *text = quoted ? quote_parse(written, error) : g_strdup(written);

	return text && take_pair(spec, key, text, quoted, number, error);
}

static bool take_line(void *data, char *line, unsigned number, GError **error)
{
	Spec *spec = data;
	char *equals = strchr(line, '=');
	size_t word = params_name_length(line);

	if (*line == '[')
		return take_header(spec, line, number, error);
	if (!equals && spec->current->kind == SECTION_GATE)
		return fail(error, EINVAL,
			    "\"%.60s\" is not METRIC = LIMIT; write it like wall_seconds = < 100ms",
			    line);
	if (word && line[word] == ':' && (!equals || g_ascii_isspace(line[word + 1])))
		return fail(error, EINVAL, "write \"%.*s = ...\", with \"=\" and not \":\"",
			    (int)MIN(word, 60), line);
	if (!equals && (strcmp(line, "cancel") == 0 || strcmp(line, "stop") == 0))
		return fail(error, EINVAL,
			    "\"%s\" is no spec; write it to a run's own ctl, such as last/ctl",
			    line);
	if (!equals && !strchr(line, ' ') && g_str_has_suffix(line, ".ini"))
		return fail(error, EINVAL,
			    "\"%.60s\" is a file's name; send what is in it, with cat", line);
	if (!equals && spec->current->kind == SECTION_RUN && spec->current->entries->len == 0)
		return fail(
			error, EINVAL,
			"\"%.60s\" is not KEY = VALUE; to run it, write \"command = \" before it",
			line);
	if (!equals || equals == line)
		return fail(error, EINVAL,
			    "\"%.60s\" is not KEY = VALUE; to continue the line above, end that "
			    "with \"\\\"",
			    line);
	return take_assignment(spec, line, number, error);
}

Spec *spec_new(const Origin *origin)
{
	Spec *spec = g_new0(Spec, 1);

	spec->origin = origin;
	spec->text = g_string_new(NULL);
	spec->sections = g_ptr_array_new_with_free_func(section_free);
	spec->params = params_new();
	spec->scratch = settings_new();
	spec_lines_init(&spec->lines, take_line, spec);
	enter_section(spec, SECTION_RUN, "", 1, NULL);
	return spec;
}

void spec_free(Spec *spec)
{
	if (!spec)
		return;
	spec_lines_clear(&spec->lines);
	g_string_free(spec->text, TRUE);
	g_clear_error(&spec->fault);
	g_ptr_array_unref(spec->sections);
	g_ptr_array_unref(spec->params);
	settings_free(spec->scratch);
	g_free(spec->name);
	g_free(spec);
}

static bool report(const Spec *spec, GError **error)
{
	return !spec->fault || fail(error, spec->fault->code, "%s", spec->fault->message);
}

bool spec_feed(Spec *spec, const char *bytes, size_t size, GError **error)
{
	size_t fits = MIN(size, SPEC_BYTES_MAX - spec->text->len);

	if (spec->fault)
		return report(spec, error);
	g_string_append_len(spec->text, bytes, (gssize)fits);
	if (spec_lines_feed(&spec->lines, bytes, fits, &spec->fault) && fits < size)
		fail(&spec->fault, EFBIG, "line %u: past the limit of 1 MiB for a spec",
		     (unsigned)reader_lines(spec->lines.reader) + 1);
	return report(spec, error);
}

bool spec_finish(Spec *spec, GError **error)
{
	if (!spec->fault)
		spec_lines_finish(&spec->lines, &spec->fault);
	return report(spec, error);
}

Spec *spec_parse(const char *bytes, size_t size, const Origin *origin, GError **error)
{
	g_autoptr(Spec) spec = spec_new(origin);

	if (!spec_feed(spec, bytes, size, error) || !spec_finish(spec, error))
		return NULL;
	return g_steal_pointer(&spec);
}

const GString *spec_text(const Spec *spec)
{
	return spec->text;
}

const char *spec_name(const Spec *spec, unsigned *line)
{
	if (spec->name && line)
		*line = section_entry(spec_section(spec, SECTION_RUN), "name")->line;
	return spec->name;
}

const GPtrArray *spec_sections(const Spec *spec)
{
	return spec->sections;
}

const Params *spec_params(const Spec *spec)
{
	return spec->params;
}

const Origin *spec_origin(const Spec *spec)
{
	return spec->origin;
}

const Section *spec_section(const Spec *spec, SectionKind kind)
{
	for (unsigned i = 0; i < spec->sections->len; i++)
		if (((Section *)spec->sections->pdata[i])->kind == kind)
			return spec->sections->pdata[i];
	return NULL;
}

const Entry *section_entry(const Section *section, const char *name)
{
	return section ? g_hash_table_lookup(section->by_name, name) : NULL;
}
