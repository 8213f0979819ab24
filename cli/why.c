#include <string.h>

#include "cli/bench.h"
#include "cli/command.h"
#include "cli/lookup.h"
#include "results/render/why.h"

/* A lone word is a command only if there is no such run, and it can be one. */
static bool is_command(const char *word, const char *store)
{
	g_autofree char *run = lookup_run(word, store, NULL);
	g_autofree char *program = g_find_program_in_path(word);

	return !run && (program || strchr(word, ' '));
}

static bool has_commands(int argc, char **argv)
{
	const char *store = NULL, *operand = NULL;

	for (int i = 1; i < argc; i++) {
		if (g_str_equal(argv[i], "--help") || g_str_equal(argv[i], "-h"))
			return false;
		if (g_str_equal(argv[i], "--store") && i + 1 < argc)
			store = argv[++i];
		else if (g_str_has_prefix(argv[i], "--store="))
			store = argv[i] + strlen("--store=");
		else if (operand || argv[i][0] == '-')
			return true;
		else
			operand = argv[i];
	}
	return operand && is_command(operand, store);
}

static int why_main(const Command *command, int argc, char **argv)
{
	g_autofree char *store = NULL;
	const GOptionEntry options[] = { STORE_OPTION(store), { 0 } };
	g_autoptr(GError) error = NULL;

	if (has_commands(argc, argv))
		return bench_explain(argc, argv);
	if (!command_parse(command, options, &argc, &argv, 0, 1))
		return STATUS_USAGE;

	g_autofree char *path = lookup_run(argv[1], store, &error);
	g_autoptr(RunData) data = path ? lookup_load(path, &error) : NULL;
	if (!data)
		return command_fail(STATUS_USAGE, "%s", error->message);

	g_autoptr(GString) text = why_text(data);
	if (text->len > 0)
		return command_print(text);
	if (data->of_kind[KIND_EXPLAINED])
		return command_fail(STATUS_FAILED,
				    "%s could not be explained; its file `warnings` says why",
				    path);
	return command_fail(STATUS_USAGE,
			    "%s has no explained iterations; add [why] to its spec, or write: "
			    "perfmnt rerun %s --set why.iterations=auto",
			    path, path);
}

const Command why_command = {
	.name = "why",
	.arguments = "[RUN | COMMAND...]",
	.summary =
		"Say where the time went, or the difference. Commands take the options of bench.",
	.main = why_main,
};
