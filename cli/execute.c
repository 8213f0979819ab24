#include "cli/execute.h"

#include <glib-unix.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "results/model/metric.h"
#include "runner/process/launcher-client.h"
#include "runner/run.h"
#include "util/error.h"
#include "util/io.h"
#include "util/progress-bar.h"

#define PROGRESS_INTERVAL_MS 200
/* With more variants, the bar has room only for the one that is running. */
#define ESTIMATES_MAX 3

typedef struct {
	Run *run;
	RunEnd how;
} EndRequest;

typedef struct {
	Run *run;
	/* Of each variant's primary metric. Only new values are added, as a run may have a million.
	 */
	Moments *moments;
} Meter;

/* Nothing before the variant's first value. */
static void append_estimate(GString *text, const char *label, Meter *meter, unsigned index)
{
	const RunData *data = run_results(meter->run);
	const VariantData *variant = data->variants->pdata[index];
	const Samples *samples = sample_set_find(&variant->samples, run_data_primary(data));
	Moments *moments = &meter->moments[index];

	if (!samples)
		return;
	while (moments->n < samples->values->len)
		moments_add(moments, g_array_index(samples->values, double, moments->n));
	g_string_append_printf(text, "%s%s", label,
			       metric_format(samples->metric, moments->mean).text);
}

static gboolean show_progress(void *data)
{
	Meter *meter = data;
	const Progress *progress = run_progress(meter->run);
	const GPtrArray *variants = run_results(meter->run)->variants;
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text, "%" PRIu64 "/%" PRIu64, progress->done, progress->planned);
	if (!isnan(progress->eta_seconds))
		g_string_append_printf(text, ", %.0f s left", ceil(progress->eta_seconds));
	for (unsigned i = 0; i < variants->len; i++) {
		const VariantData *variant = variants->pdata[i];

		if (variants->len <= ESTIMATES_MAX) {
			append_estimate(text, i ? " | " : "  ", meter, i);
		} else if (g_strcmp0(variant->name, progress->variant) == 0) {
			append_estimate(text, "  ", meter, i);
			g_string_append_printf(text, "  %s", variant->name);
		}
	}
	if (strcmp(progress->phase, iteration_kind_name(KIND_MEASURED)) != 0)
		g_string_append_printf(text, "  %s", progress->phase);
	progress_bar_show((double)progress->done / (double)progress->planned, text->str);
	return G_SOURCE_CONTINUE;
}

static gboolean on_signal(void *data)
{
	const EndRequest *request = data;

	run_request_end(request->run, request->how);
	return G_SOURCE_CONTINUE;
}

static bool is_ignored(int signal)
{
	struct sigaction action;

	return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* Calls @work, during which the usual signals ask the run to end. Otherwise they end perfmnt. */
static bool with_signals(Run *run, const Plan *plan, bool (*work)(Run *, GError **), GError **error)
{
	EndRequest by_user = { run, plan_settings(plan)->command ? END_CANCEL : END_STOP };
	EndRequest by_system = { run, END_INTERRUPT };
	unsigned sources[] = {
		g_unix_signal_add(SIGINT, on_signal, &by_user),
		g_unix_signal_add(SIGTERM, on_signal, &by_system),
		/* It is ignored under nohup. */
		is_ignored(SIGHUP) ? 0 : g_unix_signal_add(SIGHUP, on_signal, &by_system),
	};
	bool went_well = work(run, error);

	for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
		g_clear_handle_id(&sources[i], g_source_remove);
	return went_well;
}

static bool run_to_done(Run *run, GError **error)
{
	return run_execute(run, error) == STATE_DONE;
}

static int gate_status(int dir_fd)
{
	g_autoptr(GString) gate = io_read_at(dir_fd, "gate", G_MAXINT, NULL);

	if (!gate || g_str_has_prefix(gate->str, "pass\n"))
		return STATUS_OK;
	return g_str_has_prefix(gate->str, "undecided\n") ? STATUS_UNDECIDED : STATUS_FAILED;
}

static int execute_in(const Place *place, int launcher_fd, const Plan *plan,
		      const Execution *execution)
{
	g_autoptr(Run) run =
		run_new(plan, &(RunPlace){ place->name, place->dir_fd, place->real_path,
					   launcher_fd, g_get_real_time() });
	g_autofree Moments *moments = g_new0(Moments, plan_variants(plan)->len);
	Meter meter = { run, moments };
	g_autoptr(GError) failure = NULL;
	g_autoptr(GError) unpublished = NULL;
	unsigned bar = isatty(STDERR_FILENO) && !execution->hides_progress
			       ? g_timeout_add(PROGRESS_INTERVAL_MS, show_progress, &meter)
			       : 0;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	bool done = with_signals(run, plan, run_to_done, &failure);
	g_clear_handle_id(&bar, g_source_remove);
	progress_bar_clear();

	/* The run is complete, so if a full pipe or a terminal blocks this, a signal may end it. */
	int status = execution->report(execution->data, place, run_results(run), failure);
	if (!with_signals(run, plan, run_publish, &unpublished))
		return command_fail(STATUS_FAILED, "%s", unpublished->message);
	return status != STATUS_OK ? status : done ? gate_status(place->dir_fd) : STATUS_FAILED;
}

int execute(const SpecFile *file, const Execution *execution)
{
	g_autoptr(GError) error = NULL;
	auto_close int launcher_fd = launcher_open_program(&error);
	g_auto(Place) place = { .dir_fd = -1 };

	if (launcher_fd < 0)
		return command_fail(STATUS_FAILED, "%s", error->message);
	if (!place_make(&place, &execution->destination, spec_name(file->spec, NULL), &error))
		return command_fail(STATUS_USAGE, "%s", error->message);

	int status = execute_in(&place, launcher_fd, file->plan, execution);

	/* The run has changed both, and the next one's CPUs are chosen from these. */
	cpu_list_set_affinity(&file->origin.allowed, 0);
	umask(file->origin.umask);
	return status;
}

typedef struct {
	char *path;
	GError *failure;
} Ending;

static int note_ending(void *data, const Place *place, G_GNUC_UNUSED const RunData *run,
		       const GError *failure)
{
	Ending *ending = data;

	if (failure)
		ending->failure = g_error_copy(failure);
	else
		ending->path = g_strdup(place->path);
	return STATUS_OK;
}

char *execute_text(const char *spec, const char *store, GError **error)
{
	g_auto(SpecFile) file = { 0 };
	Ending ending = { 0 };

	if (!spec_file_parse(&file, spec, strlen(spec), error))
		return NULL;
	execute(&file,
		&(Execution){ .destination.store = store, .report = note_ending, .data = &ending });
	if (ending.failure)
		g_propagate_error(error, ending.failure);
	else if (!ending.path)
		fail(error, EIO, "the run could not start");
	return ending.path;
}
