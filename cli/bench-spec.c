#include "cli/bench-spec.h"

#include <string.h>

#include "cli/bench-params.h"
#include "runner/spec/quote.h"
#include "runner/spec/values.h"
#include "util/error.h"
#include "util/units.h"

#define DEFAULTS "bench's defaults"
#define MIN_ITERATIONS 10
#define BUDGET_SECONDS_EACH 3
/* Over all variants. This keeps the run of a very short command small. */
#define ITERATIONS_IN_ALL 300

/* The options that may be given once for all commands, or once for each. */
static const char *const per_command[] = { "prepare", "conclude", "output" };

typedef struct {
	const BenchOptions *options;
	Draft *draft;
	/* Of BenchParam. */
	GPtrArray *params;
	unsigned combinations;
	const char *reference;
	/*
	 * Whether each combination of a command and parameters has a section of its own, as it must
	 * if it has a name or a hook of its own. Otherwise [params] multiplies the commands.
	 */
	bool spelled_out;
	/* The number of sections, that of the reference included. */
	unsigned sections;
} BenchWriter;

static unsigned count_given(const BenchOptions *options, const char *name)
{
	g_autofree const char **values = bench_values(options, name);

	return g_strv_length((char **)values);
}

static bool write_output(Draft *draft, const char *section, const char *where, GError **error)
{
	const char *const choices[] = { "pipe", "inherit", "keep", "discard", NULL };

	if (g_str_equal(where, "null") || g_strv_contains(choices, where))
		draft_add(draft, section, "output", g_str_equal(where, "null") ? "discard" : where,
			  "--output");
	else if (strchr(where, '/'))
		draft_add(draft, section, "output-file", where, "--output");
	else
		return fail(error, EINVAL,
			    "--output: \"%.60s\" is not pipe, null or inherit; for a file, write "
			    "./%.60s",
			    where, where);
	return true;
}

/* Writes the @index-th value of each option of per_command[] that has @count values. */
static bool write_per_command(const BenchWriter *writer, const char *section, unsigned index,
			      unsigned count, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(per_command); i++) {
		g_autofree const char **values = bench_values(writer->options, per_command[i]);
		g_autofree char *source = g_strconcat("--", per_command[i], NULL);

		if (g_strv_length((char **)values) != count)
			continue;
		if (!g_str_equal(per_command[i], "output"))
			draft_add(writer->draft, section, per_command[i], values[index], source);
		else if (!write_output(writer->draft, section, values[index], error))
			return false;
	}
	return true;
}

static bool choose_sections(BenchWriter *writer, GError **error)
{
	unsigned commands = writer->options->commands->len, extra = writer->reference != NULL;
	unsigned variants = commands * writer->combinations;
	unsigned names = count_given(writer->options, "command-name");

	if (variants + extra > VARIANTS_MAX)
		return fail(error, EFBIG, "past the limit of 1,000 variants; split the run");
	if (names > commands && names != variants)
		return fail(error, EINVAL,
			    "--command-name is given %u times; give it once for each of the %u "
			    "commands",
			    names, variants);
	writer->spelled_out = writer->params->len && (extra || names > commands);
	for (size_t i = 0; i < G_N_ELEMENTS(per_command); i++) {
		unsigned count = count_given(writer->options, per_command[i]);

		writer->spelled_out |= count > commands + extra;
	}
	writer->sections = (writer->spelled_out ? variants : commands) + extra;
	for (size_t i = 0; i < G_N_ELEMENTS(per_command); i++) {
		unsigned count = count_given(writer->options, per_command[i]);

		if (count > 1 && count != writer->sections)
			return fail(
				error, EINVAL,
				"--%s is given %u times; give it once, or once for each of the %u "
				"commands",
				per_command[i], count, variants + extra);
	}
	return true;
}

/* A variant has its title as its name if that can name a file, and otherwise its number. */
static char *choose_header(const BenchWriter *writer, const char *title, unsigned index)
{
	if (writer->sections == 1 && !title)
		return g_strdup("run");

	g_autofree char *named = g_strconcat("variant ", title, NULL);
	if (title && value_check_name(title, NULL) && !quote_is_needed(title) &&
	    !strpbrk(title, "{,=") && title[strspn(title, G_CSET_DIGITS)] &&
	    !draft_has(writer->draft, named, NULL))
		return g_steal_pointer(&named);
	return g_strdup_printf("variant %u", index + 1);
}

/* Without parameters names are handed out in order; with them, a single one is for all. */
static const char *find_title(const BenchWriter *writer, unsigned position)
{
	g_autofree const char **names = bench_values(writer->options, "command-name");
	unsigned count = g_strv_length((char **)names), commands = writer->options->commands->len;

	if (writer->params->len && count == 1)
		return names[0];
	position = count > commands ? position : position % commands;
	return position < count ? names[position] : NULL;
}

/* The command changes fastest, and then the first parameter. */
static bool write_section(const BenchWriter *writer, unsigned index, GError **error)
{
	const GPtrArray *commands = writer->options->commands;
	bool is_reference = writer->reference && index == 0;
	unsigned position = index - (writer->reference != NULL);
	const char *title = is_reference ? bench_value(writer->options, "reference-name")
					 : find_title(writer, position);
	g_autofree char *header = choose_header(writer, title, index);
	g_autofree char *source =
		is_reference ? g_strdup("--reference")
			     : g_strdup_printf("command %u", position % commands->len + 1);
	const char *command =
		is_reference ? writer->reference : commands->pdata[position % commands->len];

	if (!command[strspn(command, " \t\n")])
		return fail(error, EINVAL, "%s is empty", source);
	draft_add(writer->draft, header, "command", command, source);
	if (title)
		draft_add(writer->draft, header, "title", title, "--command-name");
	position /= commands->len;
	for (unsigned i = 0; writer->spelled_out && !is_reference && i < writer->params->len; i++) {
		const BenchParam *param = writer->params->pdata[i];
		g_autofree char *key = g_strconcat("param.", param->name, NULL);

		draft_add(writer->draft, header, key,
			  param->values->pdata[position % param->values->len], param->source);
		position /= param->values->len;
	}
	return writer->sections == 1 ||
	       write_per_command(writer, header, index, writer->sections, error);
}

static void write_param(Draft *draft, const BenchParam *param)
{
	if (param->range) {
		draft_add_plain(draft, "params", param->name, param->range, param->source);
		return;
	}
	for (unsigned i = 0; i < param->values->len; i++) {
		const char *value = param->values->pdata[i];
		unsigned first;

		/* A value that comes again needs a label. */
		g_ptr_array_find_with_equal_func(param->values, value, g_str_equal, &first);
		g_autofree char *key = first == i
					       ? g_strdup(param->name)
					       : g_strdup_printf("%s.again%u", param->name, i + 1);
		draft_add(draft, "params", key, value, param->source);
	}
}

static bool write_gate(Draft *draft, const char *limit, GError **error)
{
	size_t length = strcspn(limit, "=<>");
	g_autofree char *metric = g_strstrip(g_strndup(limit, length));

	if (!limit[length] || !value_check_name(metric, NULL) || strchr("#;[", *metric))
		return fail(error, EINVAL,
			    "--gate: \"%.60s\" is not METRIC=LIMIT, as in wall_seconds=5%%", limit);
	draft_add(draft, "gate", metric, limit + length + (limit[length] == '='), "--gate");
	return true;
}

/* Any option that holds for all commands. */
static bool write_option(Draft *draft, const BenchOption *option, GError **error)
{
	const char *name = option->name, *value = option->values[0];
	g_autofree char *source = g_strconcat("--", name, NULL);

	if (option->key) {
		draft_add(draft, "run", option->key, value, source);
	} else if (g_str_equal(name, "shell")) {
		draft_add(draft, "run", "shell",
			  g_str_equal(value, "none")	  ? "no"
			  : g_str_equal(value, "default") ? "auto"
							  : value,
			  source);
	} else if (g_str_equal(name, "ignore-failure")) {
		g_autofree char *statuses = !value || g_str_equal(value, "all-non-zero")
						    ? g_strdup("0-255")
						    : g_strconcat("0,", value, NULL);

		draft_add(draft, "run", "ok-exit", statuses, source);
	} else if (g_str_equal(name, "input") && !g_str_equal(value, "null")) {
		draft_add(draft, "run", "input", value, source);
	} else if (g_str_equal(name, "show-output")) {
		draft_add(draft, "run", "output", "inherit", source);
	} else if (g_str_equal(name, "why")) {
		draft_open(draft, "why", source);
	} else if (g_str_equal(name, "gate")) {
		return write_gate(draft, value, error);
	}
	return true;
}

static void set_default(Draft *draft, const char *key, const char *value)
{
	if (!draft_has(draft, "run", key))
		draft_add_plain(draft, "run", key, value, DEFAULTS);
}

/* A gate or a harness needs its own amount of time, so those keep the defaults of a spec. */
static void write_schedule(const BenchWriter *writer, unsigned variants)
{
	Draft *draft = writer->draft;
	const char *given_max = bench_value(writer->options, "max-runs");
	bool own_limit = draft_has(draft, "run", "budget") ||
			 draft_has(draft, "run", "precision") ||
			 draft_has(draft, "run", "min-iterations") ||
			 draft_has(draft, "run", "max-iterations");
	uint64_t max = 0;

	if (draft_has(draft, "run", "iterations") || draft_has(draft, "run", "format") ||
	    draft_has(draft, "gate", NULL))
		return;
	if (given_max)
		units_parse_count(given_max, 1, ITERATIONS_MAX, &max, NULL);
	if (max || !draft_has(draft, "run", "max-iterations"))
		set_default(draft, "min-iterations",
			    units_exact(max ? MIN(max, MIN_ITERATIONS) : MIN_ITERATIONS).text);
	if (!own_limit)
		set_default(
			draft, "max-iterations",
			units_exact(MAX(ITERATIONS_IN_ALL / variants, 10 * MIN_ITERATIONS)).text);

	g_autofree char *budget = g_strdup_printf("%us", BUDGET_SECONDS_EACH * variants);
	set_default(draft, "budget", budget);
}

/* These come last, as they give way to every option, --set included. */
static void write_defaults(const BenchWriter *writer)
{
	Draft *draft = writer->draft;
	unsigned commands = writer->options->commands->len;
	unsigned revisions = MAX(count_given(writer->options, "rev"), 1);
	unsigned variants =
		(commands * writer->combinations + (writer->reference != NULL)) * revisions;
	bool has_params = draft_has(draft, "params", NULL);

	set_default(draft, "title", "{command}");
	write_schedule(writer, variants);
	if (revisions > 1 && (has_params || writer->sections > 1))
		set_default(draft, "compare-by", "revision");
	else if (has_params && writer->sections > 1)
		set_default(draft, "compare-by", "variant");
	/* One command's cleanup is to come before the next command's first run. */
	if (draft_has(draft, "run", "cleanup") && variants > 1)
		set_default(draft, "order", "grouped");
	/* The error for different output points to the first iteration of each variant. */
	if (draft_has(draft, "run", "same-output")) {
		set_default(draft, "output", "keep");
		set_default(draft, "keep-iterations", units_exact(variants).text);
	}
	/* Not /dev/null, which some programs notice, and then skip their work. */
	if (!draft_has(draft, "run", "output-limit"))
		set_default(draft, "output", "pipe");
	/* Directories of iterations, and counts for each CPU, would be most of the run's files. */
	set_default(draft, "keep-iterations", "0");
	set_default(draft, "collect", "totals, tenancy, memory");
}

static bool write_all(BenchWriter *writer, GError **error)
{
	const BenchOptions *options = writer->options;
	g_autofree const char **sets = bench_values(options, "set");

	if (bench_option(options, "reference-name") && !writer->reference)
		return fail(error, EINVAL, "--reference-name needs --reference");
	for (unsigned i = 0; i < writer->params->len; i++)
		writer->combinations *= ((BenchParam *)writer->params->pdata[i])->values->len;
	if (!choose_sections(writer, error))
		return false;

	for (unsigned i = 0; i < writer->sections; i++)
		if (!write_section(writer, i, error))
			return false;
	for (unsigned i = 0; !writer->spelled_out && i < writer->params->len; i++)
		write_param(writer->draft, writer->params->pdata[i]);
	for (unsigned i = 0; i < options->given->len; i++)
		if (!write_option(writer->draft, &g_array_index(options->given, BenchOption, i),
				  error))
			return false;
	if (!write_per_command(writer, "run", 0, 1, error))
		return false;
	for (const char **set = sets; *set; set++)
		if (!draft_set(writer->draft, *set, error))
			return false;
	write_defaults(writer);
	return true;
}

Draft *bench_spec_write(const BenchOptions *options, GError **error)
{
	g_autoptr(Draft) draft = draft_new();
	g_autoptr(GPtrArray) params = bench_params_read(options, error);
	BenchWriter writer = { .options = options,
			       .draft = draft,
			       .params = params,
			       .combinations = 1,
			       .reference = bench_value(options, "reference") };

	return params && write_all(&writer, error) ? g_steal_pointer(&draft) : NULL;
}
