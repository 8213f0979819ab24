#include "results/render/export.h"

#include "cli/command.h"
#include "cli/lookup.h"
#include "util/error.h"

static bool check_measured(const RunData *data, const char *metric, GError **error)
{
	for (unsigned i = 0; i < data->variants->len; i++)
		if (lineup_statistics(data->variants->pdata[i], metric).n)
			return true;
	return fail(error, ENODATA, "run %s has no measured %.100s; its summary lists the metrics",
		    run_data_name(data), metric);
}

static int export_main(const Command *command, int argc, char **argv)
{
	g_autofree char *name = NULL, *store = NULL;
	g_auto(GStrv) metrics = NULL;
	const GOptionEntry options[] = {
		{ "format", 'f', 0, G_OPTION_ARG_FILENAME, &name,
		  "csv, markdown, asciidoc, orgmode, json, github-benchmark or bmf", "FORMAT" },
		{ "metric", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &metrics,
		  "Instead of the primary metric; may be repeated", "M" },
		STORE_OPTION(store),
		{ 0 },
	};
	g_autoptr(GError) error = NULL;

	if (!command_parse(command, options, &argc, &argv, 0, G_MAXINT))
		return STATUS_USAGE;

	const ExportFormat *format = export_format_find(name ? name : "csv", &error);
	if (!format)
		return command_fail(STATUS_USAGE, "--format: %s", error->message);

	g_autoptr(GPtrArray) runs =
		lookup_load_all(argv[1] ? argv + 1 : (char *[]){ "last", NULL }, store, &error);
	if (!runs)
		return command_fail(STATUS_USAGE, "%s", error->message);
	if (runs->len > 1)
		return command_fail(
			STATUS_USAGE,
			"these runs are not the shards of one suite; export each by itself");

	const RunData *data = runs->pdata[0];
	if (!metrics)
		metrics = lineup_headline_metrics(data);
	for (char **metric = metrics; *metric; metric++)
		if (!check_measured(data, *metric, &error))
			return command_fail(STATUS_USAGE, "%s", error->message);

	g_autoptr(GString) text = g_string_new(NULL);
	format->render(&(ExportRequest){ .data = data, .metrics = (const char *const *)metrics },
		       text);

	int status = command_print(text);
	if (data->state == STATE_DONE)
		return status;
	return command_fail(STATUS_FAILED, "run %s is %s, so these are only its results so far",
			    run_data_name(data), state_name(data->state));
}

const Command export_command = {
	.name = "export",
	.arguments = "[RUN...] [--format FORMAT] [--metric M]",
	.summary = "Print a run's results in a format that other tools read.",
	.main = export_main,
};
