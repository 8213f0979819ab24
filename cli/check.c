#include <inttypes.h>
#include <string.h>

#include "cli/command.h"
#include "cli/spec-file.h"
#include "runner/process/command-line.h"
#include "runner/process/environment.h"
#include "util/error.h"
#include "util/text.h"
#include "util/units.h"

/* Nothing for a NULL @text. */
static void put(GString *out, const char *label, const char *text)
{
	if (!text)
		return;
	g_string_append(out, "  ");

	size_t start = out->len;
	text_append_sentence(out, label);
	g_string_append_printf(out, "%*s", (int)MAX(1, 11 - (gssize)(out->len - start)), "");
	text_append_sentence(out, text);
	g_string_append_c(out, '\n');
}

static void put_companion(GString *out, const char *kind, const char *name, const char *command,
			  const CpuList *cpus)
{
	g_autofree char *list = cpu_list_format(cpus);
	g_autofree char *text = g_strdup_printf("%s, on cpus %s: %s", name, list, command);

	put(out, kind, text);
}

static void put_rates(GString *out, char **rates)
{
	unsigned steps = g_strv_length(rates);
	g_autofree char *text = steps > 1 ? g_strdup_printf("%s to %s a second, in %u steps",
							    rates[0], rates[steps - 1], steps)
					  : g_strdup_printf("%s a second", rates[0]);

	put(out, "rate", text);
}

static void put_limits(GString *out, const Settings *settings)
{
	g_autofree char *cpus = g_strdup_printf("%g CPUs", settings->cpu_limit);

	if (settings->memory_limit_bytes)
		put(out, "limit", units_bytes((double)settings->memory_limit_bytes).text);
	if (settings->cpu_limit > 0)
		put(out, "limit", cpus);
}

/* What would keep the command from starting. */
static bool check_start(const Settings *settings, const Origin *origin, GString *out,
			GError **error)
{
	g_auto(GStrv) env = environment_new(origin, settings);
	g_auto(GStrv) argv = command_line_split(settings->command, settings->shell, NULL);

	if (!g_file_test(settings->dir, G_FILE_TEST_IS_DIR))
		return fail(error, ENOENT, "dir: there is no directory %s", settings->dir);

	g_autofree char *program = command_line_find_program(argv[0], settings->dir, env, error);
	put(out, "program", program);
	return program;
}

static void show_variant(const Variant *variant, const Spec *spec, GString *out)
{
	g_autoptr(Settings) settings = variant_preview(variant, spec);
	g_autofree char *cpus = cpu_list_format(&settings->cpus.list);
	g_autofree char *command = variant_describe(variant, spec);
	g_autoptr(GError) error = NULL;

	g_string_append_c(out, '\n');
	text_append_sentence(out, variant->name);
	g_string_append_c(out, '\n');
	put(out, "commit", variant->revision ? variant->revision->commit : NULL);
	put(out, "build", settings->build);
	put(out, "setup", settings->setup);
	put(out, "cold", settings->cold);
	put(out, "prepare", settings->prepare);
	put(out, settings->server ? "server" : settings->command ? "command" : "observes", command);
	if (settings->command && !variant->revision &&
	    !check_start(settings, spec_origin(spec), out, &error))
		put(out, "missing", error->message);
	put(out, "cpus", cpus);
	put_limits(out, settings);
	for (unsigned i = 0; i < settings->env->len; i++)
		put(out, "env", settings->env->pdata[i]);
	for (unsigned i = 0; i < settings->services->len; i++) {
		const ServiceSettings *service = settings->services->pdata[i];

		put_companion(out, "service", service->name, service->command, &service->cpus.list);
	}
	for (unsigned i = 0; i < settings->loads->len; i++) {
		const LoadSettings *load = settings->loads->pdata[i];

		put_companion(out, "load", load->name, load->command, &load->cpus.list);
		if (load->rates)
			put_rates(out, load->rates);
	}
	put(out, "conclude", settings->conclude);
	put(out, "cleanup", settings->cleanup);
}

static void show_plan(const Plan *plan, GString *out)
{
	const GPtrArray *variants = plan_variants(plan), *cautions = plan_cautions(plan);
	uint64_t iterations = plan_iterations(plan);

	if (variants->len > 1)
		g_string_append_printf(out, "%u variants, %s; ", variants->len,
				       plan_order(plan) == ORDER_GROUPED ? "grouped"
				       : plan_order(plan) == ORDER_DUET	 ? "duet"
									 : "interleaved");
	g_string_append_printf(out, "%s%" PRIu64 " iteration%s\n",
			       plan_max_rounds(plan) > plan_min_rounds(plan) ? "at least " : "",
			       iterations, iterations == 1 ? "" : "s");
	for (unsigned i = 0; i < variants->len; i++)
		show_variant(variants->pdata[i], plan_spec(plan), out);
	if (plan_settings(plan)->publish) {
		g_string_append(out, "\nafterwards\n");
		put(out, "publish", plan_settings(plan)->publish);
	}
	for (unsigned i = 0; i < cautions->len; i++)
		g_string_append_printf(out, "%swarning: %s\n", i ? "" : "\n",
				       (const char *)cautions->pdata[i]);
}

static int check_main(const Command *command, int argc, char **argv)
{
	gboolean keys = FALSE;
	g_auto(GStrv) sets = NULL;
	const GOptionEntry options[] = {
		{ "keys", 0, 0, G_OPTION_ARG_NONE, &keys,
		  "List every key with its default and meaning instead", NULL },
		SET_OPTION(sets),
		{ 0 },
	};
	g_autoptr(GString) out = g_string_new(NULL);
	g_auto(SpecFile) file = { 0 };

	if (!command_parse(command, options, &argc, &argv, 0, 1))
		return STATUS_USAGE;
	if (argc != (keys ? 1 : 2))
		return command_fail(STATUS_USAGE, "usage: perfmnt check %s", command->arguments);
	if (keys)
		keys_render(out);
	else if (spec_file_load(&file, argv[1], sets))
		show_plan(file.plan, out);
	else
		return STATUS_USAGE;
	return command_print(out);
}

const Command check_command = {
	"check",
	"SPEC [--set KEY=VALUE] | --keys",
	"Validate a spec, and print the variants and commands that would run.",
	check_main,
};
