/* `metrics.prom`. Others may read it, so it holds only names and numbers. */
#include <math.h>

#include "fs/files/files.h"
#include "fs/files/latest-results.h"
#include "fs/jobs/job.h"
#include "fs/store/fields.h"
#include "results/render/prometheus.h"
#include "util/units.h"

#define LIVE_COUNTS_PER_RUN_MAX 2048
#define VIEW_BYTES_MAX 4096

static const struct {
	const char *view, *key, *name, *help;
} live_values[] = {
	{ "progress", "done", "perfmnt_live_done_iterations", "Iterations that have ended." },
	{ "progress", "planned", "perfmnt_live_planned_iterations", "Iterations in all." },
	{ "progress", "eta_seconds", "perfmnt_live_eta_seconds", "Time that the run has left." },
	{ "rss", "bytes", "perfmnt_live_rss_bytes", "Resident memory of the measured processes." },
	{ "rss", "peak_bytes", "perfmnt_live_rss_peak_bytes",
	  "Most resident memory of any one process in this iteration." },
	{ "rss", "tree_peak_bytes", "perfmnt_live_rss_tree_peak_bytes",
	  "Most resident memory of all processes together in this iteration." },
	{ "jit", "cpu_seconds", "perfmnt_live_jit_cpu_seconds",
	  "CPU time of compiler threads in this iteration." },
	{ "jit", "preempted_seconds", "perfmnt_live_jit_preempted_seconds",
	  "Time for which compiler threads stood preempted in this iteration." },
	{ "jit", "threads", "perfmnt_live_jit_threads", "Compiler threads in this iteration." },
};

typedef struct {
	Exposition *exposition;
	const char *run;
	FileMap *views;
	/* While the directory cpu/N is visited. */
	const char *cpu;
	unsigned counts;
} LiveRun;

static void add_live_count(void *data, const char *name, G_GNUC_UNUSED bool is_dir)
{
	LiveRun *live = data;

	if (live->counts++ >= LIVE_COUNTS_PER_RUN_MAX)
		return;

	g_autofree char *path = g_strjoin("/", "cpu", live->cpu, name, NULL);
	g_autofree char *event = name_from_file_name(name);
	const char *text = file_map_text(live->views, path);
	g_autofree char *digits = g_strchomp(g_strndup(text ? text : "", sizeof(Label)));
	uint64_t count;

	if (units_parse_count(digits, 0, UINT64_MAX, &count, NULL))
		exposition_add(live->exposition, "perfmnt_live_cpu_events",
			       "Events in this iteration. Clock events are in nanoseconds.",
			       (double)count, "run", live->run, "cpu", live->cpu, "event", event,
			       NULL);
}

static void add_live_cpu(void *data, const char *name, G_GNUC_UNUSED bool is_dir)
{
	LiveRun *live = data;
	g_autofree char *path = g_strconcat("cpu/", name, NULL);

	live->cpu = name;
	if (live->counts < LIVE_COUNTS_PER_RUN_MAX &&
	    g_ascii_string_to_unsigned(name, 10, 0, CPU_LIST_MAX - 1, NULL, NULL))
		file_map_list(live->views, path, add_live_count, live);
}

static void add_live_run(Exposition *exposition, const RunEntry *entry)
{
	const Live *views = job_live(entry->job, GROUP_VIEWS);

	/* Stale values are left out, since a graph would show them as current. */
	if (views->overdue || !views->files)
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(live_values); i++) {
		g_autofree char *text =
			g_strndup(file_map_text(views->files, live_values[i].view), VIEW_BYTES_MAX);
		g_autoptr(GArray) fields = fields_parse(text);

		exposition_add(exposition, live_values[i].name, live_values[i].help,
			       field_number(fields, live_values[i].key), "run", entry->name, NULL);
	}
	file_map_list(views->files, "cpu", add_live_cpu,
		      &(LiveRun){ exposition, entry->name, views->files, NULL, 0 });
}

static void add_runs(Exposition *exposition, DaemonState *daemon)
{
	unsigned runs[STATE_COUNT] = { 0 };

	catalog_foreach(entry, daemon->catalog) {
		RunState state = run_entry_state(daemon, entry);

		runs[state] += !entry->removing;
		if (entry->job && state == STATE_RUNNING)
			add_live_run(exposition, entry);
	}
	for (RunState state = 0; state < STATE_COUNT; state++)
		exposition_add(exposition, "perfmnt_runs", "Runs in the store.", runs[state],
			       "state", state_name(state), NULL);
}

static void add_machine(Exposition *exposition, const GArray *counts)
{
	for (unsigned i = 0; i < counts->len; i++) {
		const Count *count = &g_array_index(counts, Count, i);

		exposition_add(exposition, "perfmnt_cpu_events_total",
			       "Events since the mount. Clock events are in nanoseconds.",
			       count->value, "cpu", units_exact(count->cpu).text, "event",
			       count->event, NULL);
	}
}

int metrics_render(Call *call, GString *out)
{
	Waiters *waiters = index_refresh_views(call);

	if (waiters)
		return call_wait(call, waiters);

	g_autoptr(Exposition) exposition = exposition_new();
	catalog_refresh(call->daemon->catalog);
	add_runs(exposition, call->daemon);
	add_machine(exposition, machine_counts(call));
	exposition_render(exposition, out);
	latest_results_render(call->daemon->catalog, out);
	return 0;
}
