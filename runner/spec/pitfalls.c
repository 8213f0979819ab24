#include "runner/spec/pitfalls.h"

#include <string.h>

#include "util/error.h"

#define NUMBER "[-+]?\\d+(\\.\\d+)?[a-zA-Z]*"
/* Where a word of a command may start. */
#define WORD_START "(^|[\\s|;&(/])"

static bool matches(const char *pattern, const char *text)
{
	return text && g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

/* Many variants may have the same pitfall, which is told once. */
static G_GNUC_PRINTF(2, 3) void caution(GPtrArray *cautions, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *sentence = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	if (!g_ptr_array_find_with_equal_func(cautions, sentence, g_str_equal, NULL))
		g_ptr_array_add(cautions, g_steal_pointer(&sentence));
}

static void check_values(const Axis *axis, GPtrArray *cautions)
{
	for (unsigned i = 0; i < axis->values->len; i++) {
		const ParamValue *value = axis->values->pdata[i];

		if (value->label || value->literal)
			continue;
		if (matches("^[[{(]?" NUMBER "\\s*\\.\\.[.=]?\\s*" NUMBER, value->text))
			caution(cautions,
				"%s = %.60s is one value, not a range; write a range as 1..8, "
				"0.1..0.5 step 0.1 or 1..64 times 2, or label the value, as in "
				"%s.all",
				axis->name, value->text, axis->name);
		else if (axis->values->len == 1 && matches("^[[{(]?(" NUMBER "(\\s*,\\s*" NUMBER
							   ")+|[^\\s,]+(, [^\\s,]+)+)[]})]?$",
							   value->text))
			caution(cautions,
				"%s = %.60s is one value, not a list; give each value a line of "
				"its own, or label the value, as in %s.all",
				axis->name, value->text, axis->name);
	}
}

static void check_variables(const GPtrArray *pairs, GPtrArray *cautions)
{
	for (unsigned i = 0; i < pairs->len; i++) {
		g_auto(GStrv) pair = g_strsplit(pairs->pdata[i], "=", 2);

		if (!strpbrk(pair[1], "$~\"'"))
			continue;
		/* The dynamic linker replaces these three itself. */
		if (matches("(^|[:/\\s])\\$\\{?(?!(ORIGIN|LIB|PLATFORM)\\b)[A-Za-z_]|^~/", pair[1]))
			caution(cautions,
				"\"$\" and \"~\" stay as they are in the variable %.60s; write the "
				"value out, or to extend a list put env-prepend.%.60s = DIRECTORY "
				"under [run]",
				pair[0], pair[0]);
		else if (matches("^(\"[^\"]*\"|'[^']*')$", pair[1]))
			caution(cautions,
				"the quotes are a part of the variable %.60s; drop them unless its "
				"reader wants them",
				pair[0]);
	}
}

static void check_command(const Settings *settings, GPtrArray *cautions)
{
	g_autoptr(GRegex) quoted =
		g_regex_new("\\\\.|'[^']*'|\"(\\\\.|[^\"\\\\])*+\"", G_REGEX_RAW, 0, NULL);
	g_autofree char *bare =
		g_regex_replace_literal(quoted, settings->command, -1, 0, "x", 0, NULL);
	bool discards = settings->output == OUTPUT_DISCARD && !settings->metrics->len &&
			!settings->check && !settings->same_output && !settings->server;

	if (settings->shell.use == SHELL_NO &&
	    matches("(^|\\s)(\\d?[<>]|[|&;])|;(\\s|$)|\\$[({A-Za-z_]|`", bare))
		caution(cautions,
			"with shell = no, the command's shell syntax, such as < > | or $, reaches "
			"the program as arguments; drop that key, or use \"input\" and [env]");
	if (matches(discards ? WORD_START "[efz]?grep\\s[^|>]*$"
			     : WORD_START "[efz]?grep\\s[^|;]*(?<!2)>\\s*/dev/null",
		    bare))
		caution(cautions, "grep stops at its first match when its output is /dev/null, so "
				  "it may do only a part of its work; do not discard its output");
}

static void check_load(const LoadSettings *load, GPtrArray *cautions)
{
	if (!load->rates && matches("(^|[^$])\\{rate\\}", load->command))
		caution(cautions,
			"[load %s] has no \"rate\", so {rate} stays as it is in its command; add "
			"one, as in rate = 500",
			load->name);
}

/* A hook's key reads like a switch, but its value is a command. */
static bool check_hooks(const Settings *settings, GPtrArray *cautions, GError **error)
{
	const struct {
		const char *key, *command;
	} hooks[] = {
		{ "cold", settings->cold },	  { "build", settings->build },
		{ "check", settings->check },	  { "setup", settings->setup },
		{ "prepare", settings->prepare }, { "conclude", settings->conclude },
		{ "cleanup", settings->cleanup }, { "publish", settings->publish },
	};
	const char *example = "cold = sync; echo 3 > /proc/sys/vm/drop_caches";

	for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++)
		if (g_strcmp0(hooks[i].command, "yes") == 0)
			return fail(error, EINVAL,
				    "\"%s\" takes a shell command, and the program yes never ends; "
				    "give it a command%s%s, or drop the line",
				    hooks[i].key, i ? "" : ", as in ", i ? "" : example);
	if (matches("^(?i)(yes|no|true|false|on|off|0|1)$", settings->cold))
		caution(cautions,
			"\"cold\" takes a shell command, and \"%s\" empties no cache; write one "
			"such as %s",
			settings->cold, example);
	return true;
}

static bool counts_threads(const Spec *spec, const char *name)
{
	g_autofree char *use = g_strdup_printf("(?i)((^|\\s)(-j|-T|--?(jobs|threads|parallel|"
					       "workers))|THREADS|PROCS)[ =]?\\{%s\\}",
					       name);
	const GPtrArray *sections = spec_sections(spec);

	for (unsigned i = 0; i < sections->len; i++) {
		const Section *section = sections->pdata[i];

		for (unsigned k = 0; k < section->entries->len; k++) {
			const Entry *entry = section->entries->pdata[k];
			g_autofree char *line = g_strconcat(entry->suffix, "=", entry->text, NULL);

			if (section->kind != SECTION_LOAD && matches(use, line))
				return true;
		}
	}
	return !spec_section(spec, SECTION_LOAD) &&
	       matches("(?i)thread|jobs|workers|procs|parallel|cores", name);
}

static void check_thread_scan(const Spec *spec, const Axis *axis, const GPtrArray *variants,
			      GPtrArray *cautions)
{
	if (axis->values->len < 2 || !counts_threads(spec, axis->name))
		return;
	for (unsigned i = 0; i < variants->len; i++) {
		const Variant *variant = variants->pdata[i];
		const char *text = variant_parameter(variant, axis->name);
		unsigned cpus = cpu_list_count(&variant->settings->cpus.list);
		unsigned allowed = cpu_list_count(&spec_origin(spec)->allowed);

		if (!matches("^\\d+$", text) || g_ascii_strtoull(text, NULL, 10) <= cpus)
			continue;
		caution(cautions,
			"%s = %.20s is pinned to %u CPU%s, so more threads cannot make it faster; "
			"%s",
			axis->name, text, cpus, cpus == 1 ? "" : "s",
			cpus < allowed ? "set cpus = all to measure how it scales"
				       : "end the scan there to measure how it scales");
		return;
	}
}

static void append_lines(GString *out, const GPtrArray *lines)
{
	for (unsigned i = 0; i < lines->len; i++)
		g_string_append_printf(out, "%s\n", (const char *)lines->pdata[i]);
}

/* Equal for variants that start the same thing in the same way. */
static char *describe_work(const Settings *settings)
{
	GString *work = g_string_new(NULL);

	g_string_printf(work, "%s\n%s\n%s\n%s\n", settings->command, settings->dir,
			settings->input ? settings->input : "",
			settings->prepare ? settings->prepare : "");
	append_lines(work, settings->env);
	append_lines(work, settings->env_prepend);
	return g_string_free(work, FALSE);
}

/* Variants that differ only in what a hook made would all run what the last hook left. */
static bool check_shared_builds(const GPtrArray *variants, bool interleaved, GPtrArray *cautions,
				GError **error)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	bool told = false;

	for (unsigned i = 0; i < variants->len; i++) {
		const Variant *variant = variants->pdata[i];
		char *work = describe_work(variant->settings);
		const Variant *twin = g_hash_table_lookup(seen, work);

		g_hash_table_insert(seen, work, (void *)variant);
		if (twin && g_strcmp0(twin->settings->build, variant->settings->build) != 0)
			return fail(error, EINVAL,
				    "%s and %s run the same command after different builds, so "
				    "both would measure the last build; build each to a path of "
				    "its own, or use \"setup\"",
				    twin->name, variant->name);
		if (twin && interleaved && !told &&
		    g_strcmp0(twin->settings->setup, variant->settings->setup) != 0) {
			caution(cautions,
				"%s and %s run the same command after different \"setup\" hooks "
				"and take turns, so both measure what the later hook left; set "
				"order = grouped, or use \"build\" with a path for each",
				twin->name, variant->name);
			told = true;
		}
	}
	return true;
}

bool pitfalls_check(const Spec *spec, const GPtrArray *variants, bool interleaved,
		    GPtrArray *cautions, GError **error)
{
	const Params *params = spec_params(spec);

	for (unsigned i = 0; i < variants->len; i++) {
		const Settings *settings = ((const Variant *)variants->pdata[i])->settings;

		if (!check_hooks(settings, cautions, error))
			return false;
		check_variables(settings->env, cautions);
		check_variables(settings->env_prepend, cautions);
		if (settings->command)
			check_command(settings, cautions);
		for (unsigned k = 0; k < settings->loads->len; k++)
			check_load(settings->loads->pdata[k], cautions);
	}
	for (unsigned i = 0; i < params->len; i++) {
		check_values(params->pdata[i], cautions);
		check_thread_scan(spec, params->pdata[i], variants, cautions);
	}
	return variants->len < 2 || check_shared_builds(variants, interleaved, cautions, error);
}
