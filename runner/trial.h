/*
 * One iteration in progress. It owns all that lasts as long as it does and shares nothing that
 * changes, so several can be alive at once, each on a launcher of its own.
 */
#pragma once
#include "runner/addons/addons.h"
#include "runner/context.h"
#include "runner/process/harness-output.h"
#include "runner/process/metric-scan.h"
#include "runner/watched-launcher.h"

typedef enum {
	/* It has its settings and environment, so hooks and services can run. */
	TRIAL_NEW,
	/* Its addons have started, and its command is ready to start. */
	TRIAL_PREPARED,
	/* The collectors are watching. */
	TRIAL_RUNNING,
	/* Its measurements are final. */
	TRIAL_ENDED,
} TrialState;

typedef struct {
	const Variant *variant;
	IterationKind kind;
	unsigned number, round;
	/* For a warmup: how many its variant has had. */
	unsigned warmups;
	/* For {port}. With 0, a free one is found. */
	unsigned port;
	/* Whether it is sure to get a directory. */
	bool kept;
} TrialOptions;

typedef struct {
	TrialState state;
	RunContext *context;
	const Variant *variant;
	/* The variant's, with this iteration's {port} and {files}, and every CPU list filled in. */
	const Settings *settings;
	unsigned port;
	/* PERFMNT_FILES. */
	char *files_path;
	/* For hooks, loads and services. PERFMNT_PID is set while a server runs. */
	char **env;
	/* iterations/N if this iteration is kept, else -1. */
	int dir_fd;
	/* Its measurements. NULL once they have been recorded. */
	Iteration *it;

	/* From TRIAL_PREPARED on. @launcher and @command are NULL when nothing is started. */
	CollectorSet *collectors;
	Launcher *launcher;
	Addons *addons;
	Process *command;
	/* The directory of the command's own cgroup, if the run has limits. Else NULL. */
	char *cgroup;
	/* A file with all of its standard output, for `check` and `same-output`. Or NULL and -1. */
	char *stdout_path;
	int stdout_fd;
	/* Who sees the command's output. */
	MetricScan *scan;
	HarnessOutput *harness;
	OutputLines *reader;
	void *reader_data;

	/* From TRIAL_ENDED on: why its sample is not the program's, or NULL. */
	GError *disturbance;
} Trial;

/* NULL on error. */
Trial *trial_new(RunContext *context, const TrialOptions *options, GError **error);
/* Accepts NULL. */
void trial_free(Trial *trial);

/*
 * Options for another command beside the measured one: its directory, environment, output limit
 * and way of stopping, on the iteration's CPUs, with no input and no timeout.
 */
ProcessOptions trial_options(const Trial *trial, const char *command);
/* hooks_run(), with those options. @command may be NULL. */
bool trial_run_hook(const Trial *trial, const char *key, const char *command, GError **error);
/* hooks_run_closing() in the same way. A failure is a warning. */
void trial_run_closing_hook(const Trial *trial, const char *key, const char *command);

/* Starts the addons, and does the slow part of starting the command. Borrows @watched. */
bool trial_prepare(Trial *trial, WatchedLauncher *watched, GError **error);
/*
 * Begins the watch and starts the command, under `timeout`. @reader, which may be NULL, sees a
 * server's output. For a server it returns with the pid known, it->start_ns exact and PERFMNT_PID
 * set, unless the command has ended already.
 */
bool trial_launch(Trial *trial, OutputLines *reader, void *data, GError **error);
/*
 * Stops the command if it still runs, waits for its end, fills in its times, peak RSS and exit
 * code, and ends the watch. Must follow every successful trial_launch().
 */
void trial_collect(Trial *trial);
/* In place of those two, for an iteration that launches nothing. */
void trial_begin_watch(Trial *trial);
void trial_end_watch(Trial *trial, uint64_t end_ns);
/* For one that has ended well so far: finishes the addons, and checks that it gave a sample. */
bool trial_finish(Trial *trial, GError **error);
/* Why the iteration is left out, given its @failure or NULL and what the checks find. Or NULL. */
GError *trial_review(Trial *trial, const GError *failure);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trial, trial_free)
