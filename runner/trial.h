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
	CollectorSet *collectors;
	/* The watched one, for the measured command only. NULL when nothing is started. */
	Launcher *launcher;
	/* For hooks, loads and services. PERFMNT_PID is set while a server runs. */
	char **env;
	/* iterations/N if this iteration is sure to be kept, else -1. */
	int dir_fd;
	/* The measured command, from trial_launch() on. */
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
} Trial;

/*
 * Options for another command beside the measured one: its directory, environment, output limit
 * and way of stopping, on the iteration's CPUs, with no input and no timeout.
 */
ProcessOptions trial_options(const Trial *trial, const char *command);
/*
 * Begins the watch and starts the measured command, under `timeout`. @reader, which may be NULL,
 * sees its output until trial_collect(), as do the patterns of [metrics]. For a server it returns
 * with the pid known, it->start_ns exact and PERFMNT_PID set, unless the command has ended already.
 */
bool trial_launch(Trial *trial, OutputLines *reader, void *data, GError **error);
/*
 * Stops the command if it still runs, waits for its end, fills in its times, peak RSS and exit
 * code, and ends the watch. Must follow every successful trial_launch().
 */
void trial_collect(Trial *trial);

/*
 * For a trial that overlaps others, the same in parts: trial_launch() is the first two, and the
 * third is what of trial_collect() must be done before the next command starts.
 */
bool trial_prepare(Trial *trial, GError **error);
bool trial_go(Trial *trial, GError **error);
void trial_land(Trial *trial);

/* For an iteration that launches nothing. */
void trial_begin_watch(Trial *trial);
void trial_end_watch(Trial *trial, uint64_t end_ns);

/* Destroying follows every start, even one that failed. */
bool trial_start_addons(Trial *trial, GError **error);
bool trial_finish_addons(Trial *trial, GError **error);
void trial_destroy_addons(Trial *trial);
/* These tell the addons: see Addon. */
void trial_tell_process(Trial *trial, pid_t pid);
void trial_tell_ready(Trial *trial);
void trial_tell_last_pulse(Trial *trial, bool begins);
void trial_tell_stopping(Trial *trial);
