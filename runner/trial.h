/* One iteration in progress: what a plain command, a server and an observation have in common. */
#pragma once
#include "runner/addons/addon.h"
#include "runner/process/metric-scan.h"
#include "runner/run-state.h"

#define ADDONS_MAX 3

typedef struct {
	RunContext *context;
	/* The variant's, with this iteration's {port} and {files}, and every CPU list filled in. */
	const Settings *settings;
	Iteration *it;
	Watch *watch;
	/* The watched one, for the measured command only. NULL when nothing is started. */
	Launcher *launcher;
	/* For hooks, loads and services. PERFMNT_PID is set while a server runs. */
	char **env;
	/* iterations/N if this iteration is sure to be kept, else -1. */
	int dir_fd;
	/* The measured command, from step_launch() on. */
	Process *command;
	bool watching;
	/* Why its sample is not the program's, once the watch has ended. Or NULL. Owned. */
	GError *disturbance;
	/* The next iteration is made ready while this one runs, and starts as soon as it ends. */
	bool overlaps;
	/* Who sees its output. */
	MetricScan *scan;
	OutputLines *reader;
	void *reader_data;

	AddonContext addon_context;
	void *addon_states[ADDONS_MAX];
} Step;

/*
 * Options for another command beside the measured one: its directory, environment, output limit
 * and way of stopping, on the iteration's CPUs, with no input and no timeout.
 */
ProcessOptions step_options(const Step *step, const char *command);
/*
 * Begins the watch and starts the measured command, under `timeout`. @reader, which may be NULL,
 * sees its output until step_collect(), as do the patterns of [metrics]. For a server it returns
 * with the pid known, it->start_ns exact and PERFMNT_PID set, unless the command has ended already.
 */
bool step_launch(Step *step, OutputLines *reader, void *data, GError **error);
/*
 * Stops the command if it still runs, waits for its end, fills in its times, peak RSS and exit
 * code, and ends the watch. Must follow every successful step_launch().
 */
void step_collect(Step *step);

/*
 * For a step that overlaps others, the same in parts: step_launch() is the first two, and the third
 * is what of step_collect() must be done before the next command starts.
 */
bool step_prepare(Step *step, GError **error);
bool step_go(Step *step, GError **error);
void step_land(Step *step);

/* For an iteration that launches nothing. */
void step_begin_watch(Step *step);
void step_end_watch(Step *step, uint64_t end_ns);

/* Destroying follows every start, even one that failed. */
bool step_start_addons(Step *step, GError **error);
bool step_finish_addons(Step *step, GError **error);
void step_destroy_addons(Step *step);
/* These tell the addons: see Addon. */
void step_tell_process(Step *step, pid_t pid);
void step_tell_ready(Step *step);
void step_tell_last_pulse(Step *step, bool begins);
void step_tell_stopping(Step *step);
