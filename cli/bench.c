#include <string.h>
#include <unistd.h>

#include "cli/bench-spec.h"
#include "cli/bench.h"
#include "cli/execute.h"
#include "cli/terminal.h"
#include "results/render/export.h"
#include "results/render/why.h"
#include "util/error.h"
#include "util/io.h"

/* The options that change no measurement, and so are in no spec. */
typedef struct {
	const BenchOptions *options;
	BriefStyle style;
	bool silent, hides_progress, prints_why;
} BenchOutput;

/* The position of the option's value among @words, and 0 if it was not given. -1 on error. */
static int choose(const BenchOptions *options, const char *name, const char *const *words,
		  GError **error)
{
	const char *value = bench_value(options, name);

	for (int i = 0; words[i]; i++)
		if (!value || strcmp(words[i], value) == 0)
			return i;

	g_autofree char *all = g_strjoinv(", ", (char **)words + !*words[0]);
	fail(error, EINVAL, "--%s: \"%.60s\" is not one of %s", name, value, all);
	return -1;
}

static bool read_style(BenchOutput *output, GError **error)
{
	enum {
		AUTO,
		BASIC,
		FULL,
		NOCOLOR,
		COLOR,
		NONE
	};
	const char *const styles[] = { "auto", "basic", "full", "nocolor", "color", "none", NULL };
	const char *const units[] = { "", "microsecond", "millisecond", "second", NULL };
	const char *const orders[] = { "auto", "command", "mean-time", NULL };
	const double unit_seconds[] = { 0, 1e-6, 1e-3, 1 };
	int style = choose(output->options, "style", styles, error);
	int unit = style < 0 ? -1 : choose(output->options, "time-unit", units, error);
	int order = unit < 0 ? -1 : choose(output->options, "sort", orders, error);

	if (order < 0)
		return false;
	output->style = terminal_style();
	output->style.time_unit = unit_seconds[unit];
	output->style.order = order == 2 ? LINEUP_BY_MEAN : LINEUP_BY_PARAMETERS;
	if (style != AUTO)
		output->style.colour = style == FULL || style == COLOR;
	output->silent = style == NONE;
	output->hides_progress = style == BASIC || style == COLOR || style == NONE;
	return true;
}

/* NULL unless it was asked for. */
static const char *export_path(const BenchOptions *options, const ExportFormat *format)
{
	g_autofree char *name = g_strconcat("export-", format->name, NULL);

	return bench_value(options, name);
}

/* Before the run, so that a slip in a path does not cost its time. */
static bool check_exports(const BenchOptions *options, GError **error)
{
	for (const ExportFormat *format = export_formats; format->name; format++) {
		const char *path = export_path(options, format);

		if (!path || strcmp(path, "-") == 0)
			continue;

		g_autofree char *dir = g_path_get_dirname(path);
		if (g_file_test(path, G_FILE_TEST_IS_DIR))
			errno = EISDIR;
		else if (access(path, W_OK) == 0 ||
			 (*path && errno == ENOENT && access(dir, W_OK | X_OK) == 0))
			continue;
		return fail_errno(error, "--export-%s: cannot write %s", format->name, path);
	}
	return true;
}

static int write_export(const ExportFormat *format, const ExportRequest *request, const char *path)
{
	g_autoptr(GString) text = g_string_new(NULL);

	format->render(request, text);
	if (strcmp(path, "-") == 0)
		return command_print(text);

	auto_close int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666);
	if (fd >= 0 && io_write_all(fd, text->str, text->len))
		return STATUS_OK;
	return command_fail(STATUS_FAILED, "cannot write %s: %s; perfmnt export can do it again",
			    path, g_strerror(errno));
}

static int write_exports(const BenchOutput *output, const RunData *run)
{
	g_auto(GStrv) metrics = lineup_headline_metrics(run);
	const ExportRequest request = {
		.data = run,
		.metrics = (const char *const *)metrics,
		.order = output->style.order,
		.time_unit = output->style.time_unit,
		.like_hyperfine = true,
		.reference =
			bench_option(output->options, "reference") ? run->variants->pdata[0] : NULL,
	};
	int status = STATUS_OK;

	for (const ExportFormat *format = export_formats; format->name; format++) {
		const char *path = export_path(output->options, format);

		if (path && write_export(format, &request, path) != STATUS_OK)
			status = STATUS_FAILED;
	}
	return status;
}

/* Where there is more to say than `why`, `brief` says it. */
static int print_result(const BenchOutput *output, const Place *place, const RunData *run,
			const GError *failure)
{
	g_autoptr(GString) why = output->prints_why && !failure ? why_text(run) : NULL;

	if (!why || why->len == 0 || bench_option(output->options, "gate"))
		return terminal_report(place->path, run, failure, output->style);
	command_fail(STATUS_OK, "the run is in %s/%s", place->path,
		     run->warnings->len ? ", and has warnings" : "");
	return command_print(why);
}

static int report(void *data, const Place *place, const RunData *run, const GError *failure)
{
	const BenchOutput *output = data;
	int status = output->silent ? STATUS_OK : print_result(output, place, run, failure);

	if (!failure)
		return write_exports(output, run) == STATUS_OK ? status : STATUS_FAILED;
	if (output->silent)
		command_fail(STATUS_FAILED, "%s", failure->message);
	if (strstr(failure->message, "the command exited with status"))
		command_fail(STATUS_FAILED,
			     "-i accepts any exit status, and --show-output shows what it prints");
	return status;
}

static int bench(const Command *command, int argc, char **argv, bool prints_why)
{
	g_auto(BenchOptions) options = { 0 };
	BenchOutput output = { .options = &options, .prints_why = prints_why };
	g_autoptr(Draft) draft = NULL;
	g_auto(SpecFile) file = { 0 };
	g_autoptr(GError) error = NULL;

	if (!bench_options_parse(&options, command, argc, argv, &error) ||
	    !read_style(&output, &error) || !check_exports(&options, &error) ||
	    !(draft = bench_spec_write(&options, &error)))
		return command_fail(STATUS_USAGE, "%s", error->message);

	bool can_run = spec_file_from_draft(&file, draft, NULL, &error);
	/* A mount may be able to set limits that this process cannot. */
	if (file.plan && bench_option(&options, "print-spec"))
		return command_print(spec_text(file.spec));
	if (!can_run)
		return command_fail(STATUS_USAGE, "%s", error->message);

	return execute(&file,
		       &(Execution){
			       .destination = { .output = bench_value(&options, "out-dir"),
						.store = bench_value(&options, "store") },
			       .hides_progress = output.hides_progress ||
						 plan_settings(file.plan)->output == OUTPUT_INHERIT,
			       .report = report,
			       .data = &output,
		       });
}

static int bench_main(const Command *command, int argc, char **argv)
{
	return bench(command, argc, argv, false);
}

const Command bench_command = {
	.name = "bench",
	.arguments = "[OPTIONS] COMMAND...",
	.summary = "Measure commands and compare them, with hyperfine's options.",
	.main = bench_main,
};

int bench_explain(int argc, char **argv)
{
	g_autofree char **words = g_new0(char *, argc + 2);

	words[0] = argv[0];
	words[1] = "--why";
	memcpy(words + 2, argv + 1, sizeof(*argv) * (argc - 1));
	return bench(&bench_command, argc + 1, words, true);
}
