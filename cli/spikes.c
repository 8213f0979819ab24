#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "results/spikes/spikes.h"
#include "util/background.h"
#include "util/error.h"
#include "util/io.h"
#include "util/progress-bar.h"
#include "util/text.h"
#include "util/units.h"

#define JOBS_MAX 1024
#define PROGRESS_INTERVAL_MS 110

typedef struct {
	char *config, *output, *percentile, *jobs;
	char **thresholds;
	gboolean dump;
} SpikesArguments;

typedef struct {
	SpikesOptions options;
	const char *output;
	bool dump;
	ReaderProgress progress;
	/* 0 if a file's size is not known. */
	uint64_t total_bytes;
	GError *error;
} SpikesTask;

static void arguments_clear(SpikesArguments *arguments)
{
	g_free(arguments->config);
	g_free(arguments->output);
	g_free(arguments->percentile);
	g_free(arguments->jobs);
	g_strfreev(arguments->thresholds);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpikesArguments, arguments_clear)

static bool read_options(const SpikesArguments *arguments, Thresholds *thresholds,
			 SpikesOptions *options, GError **error)
{
	uint64_t jobs = 0;
	double fraction = 0.999;

	if (arguments->jobs && !units_parse_count(arguments->jobs, 1, JOBS_MAX, &jobs, error))
		return false;
	if (arguments->percentile && !units_parse_percent(arguments->percentile, &fraction, error))
		return false;
	if (fraction > 1)
		return fail(error, EINVAL, "a percentile is at most 100; write it like 99.9");
	if (fraction > 0 && fraction < 0.01)
		command_fail(STATUS_OK,
			     "warning: -p %s makes nearly every call an outlier; p99 is -p 99",
			     arguments->percentile);
	if (arguments->config && !thresholds_load(thresholds, arguments->config, error))
		return false;
	for (char **threshold = arguments->thresholds; threshold && *threshold; threshold++)
		if (!thresholds_assign(thresholds, *threshold, error))
			return false;
	options->thresholds = thresholds;
	options->jobs = jobs;
	options->percentile = round(fraction * 1e8) / 1e6;
	return true;
}

static GArray *list_sources(char **paths, uint64_t *total_bytes)
{
	GArray *sources = g_array_new(FALSE, FALSE, sizeof(TraceSource));
	bool sized = true;

	for (; *paths; paths++) {
		TraceSource source = { g_str_equal(*paths, "-") ? "/dev/stdin" : *paths, *paths,
				       0 };
		struct stat file;

		sized = sized && stat(source.path, &file) == 0 && S_ISREG(file.st_mode);
		*total_bytes = sized ? *total_bytes + file.st_size : 0;
		g_array_append_val(sources, source);
	}
	return sources;
}

static gboolean show_progress(void *data)
{
	const SpikesTask *task = data;
	uint64_t bytes = task->progress.bytes;
	g_autofree char *text = g_strdup_printf("%s read", units_bytes((double)bytes).text);

	progress_bar_show(task->total_bytes ? (double)bytes / (double)task->total_bytes : NAN,
			  text);
	return G_SOURCE_CONTINUE;
}

static void *analyse(void *data)
{
	SpikesTask *task = data;
	auto_close int dir_fd = io_make_dir_at(AT_FDCWD, task->output, &task->error);

	if (dir_fd < 0)
		return NULL;
	task->options.clean_dir_fd = task->dump ? dir_fd : -1;
	task->options.progress = &task->progress;

	g_autoptr(Spikes) spikes = spikes_analyse(&task->options, &task->error);
	return spikes && spikes_write(spikes, dir_fd, &task->error) ? g_steal_pointer(&spikes)
								    : NULL;
}

static int report(const Spikes *spikes, const char *output)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *page = g_build_filename(output, "index.html", NULL);
	g_autofree char *errors = g_build_filename(output, "errors", NULL);

	for (unsigned i = 0; i < spikes->notes->len; i++)
		command_fail(STATUS_OK, "warning: %s", (const char *)spikes->notes->pdata[i]);
	if (spikes->faults)
		command_fail(STATUS_OK, "warning: faults in the records: %" PRIu64 "; see %s",
			     spikes->faults, errors);

	spikes_show_summary(spikes, text);
	g_string_append(text, "\nHistograms and timelines: ");
	text_append_sentence(text, page);
	g_string_append_c(text, '\n');
	return command_print(text);
}

static int spikes_main(const Command *command, int argc, char **argv)
{
	g_auto(SpikesArguments) arguments = { 0 };
	const GOptionEntry options[] = {
		{ "config", 'c', 0, G_OPTION_ARG_FILENAME, &arguments.config,
		  "Read thresholds, and the time unit of text traces", "FILE" },
		{ "threshold", 't', 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments.thresholds,
		  "Set a threshold, like f=200us or '*=3 stdev'; bare means seconds", "F=VALUE" },
		{ "percentile", 'p', 0, G_OPTION_ARG_FILENAME, &arguments.percentile,
		  "Calls longer than this percentile are outliers (99.9)", "P" },
		{ "dump", 'd', 0, G_OPTION_ARG_NONE, &arguments.dump,
		  "Also write each file's complete calls as NAME-clean.txt", NULL },
		{ "jobs", 'j', 0, G_OPTION_ARG_FILENAME, &arguments.jobs,
		  "Read this many files at a time (one for each CPU)", "N" },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &arguments.output,
		  "Write to this directory (spikes)", "DIR" },
		{ 0 },
	};
	g_autoptr(Thresholds) thresholds = thresholds_new();
	g_autoptr(GError) error = NULL;
	SpikesTask task = { 0 };

	if (!command_parse(command, options, &argc, &argv, 1, G_MAXINT))
		return STATUS_USAGE;
	if (!read_options(&arguments, thresholds, &task.options, &error))
		return command_fail(STATUS_USAGE, "%s", error->message);

	g_autoptr(GArray) sources = list_sources(argv + 1, &task.total_bytes);
	task.options.sources = sources;
	task.output = arguments.output ? arguments.output : "spikes";
	task.dump = arguments.dump;

	unsigned timer = g_timeout_add(PROGRESS_INTERVAL_MS, show_progress, &task);
	g_autoptr(Spikes) spikes = background_call(analyse, &task);
	g_source_remove(timer);
	progress_bar_clear();
	error = task.error;
	return spikes ? report(spikes, task.output)
		      : command_fail(STATUS_FAILED, "%s", error->message);
}

const Command spikes_command = {
	.name = "spikes",
	.arguments = "[-c CONFIG] [-d] [-j N] [-o DIR] FILE...",
	.summary = "Find the slow calls in traces of function entries and exits.",
	.main = spikes_main,
};
