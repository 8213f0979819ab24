/*
 * The writer of one run directory. Tables are appended an iteration at a time, and everything
 * else is derived from them, so record_recover() can finish what a crash left.
 */
#pragma once
#include "results/model/iteration.h"
#include "results/model/run-data.h"
#include "results/model/state.h"
#include "results/render/file-set.h"

typedef struct record Record;

typedef struct {
	uint64_t done;
	/* NOT_MEASURED while it is not known. */
	uint64_t planned;
	/* Static, or borrowed until the record is freed. @variant may be NULL. */
	const char *phase, *variant;
	/* NaN while it is not known. */
	double eta_seconds;
} Progress;

/* Borrows @dir_fd: a directory that is empty, or holds what the daemon wrote for a queued run. */
Record *record_new(int dir_fd);
void record_free(Record *record);
Warnings *record_warnings(Record *record);

/* The results so far. Borrowed. */
const RunData *record_data(const Record *record);
/* To be filled in before the run begins. */
Criteria *record_criteria(Record *record);

/* Adds or replaces a line of `info`. The record adds the criteria, version, started and ended. */
void record_set_info(Record *record, const char *key, const char *value);
/* In order, the baseline first. @params holds NAME=VALUE strings, and a NULL after the last. */
void record_add_variant(Record *record, const char *name, const char *command,
			const char *const *params);
/* What a person is shown in place of the name of a @variant that has been added. */
void record_set_title(Record *record, const char *variant, const char *title);
/* Writes format, spec.ini, host, info and the tables' headers, and then `running`. */
bool record_begin(Record *record, const GString *spec, const char *host, GError **error);

/* Appends a line to `log`, after the time of day. */
void record_log(Record *record, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Cheap: it is written only at the end, and otherwise rendered on request. */
void record_set_progress(Record *record, const Progress *progress);
/* Creates iterations/N if need be. The caller closes the result, which is -1 on error. */
int record_iteration_dir(Record *record, unsigned number, GError **error);
/* Lets series.tsv grow while @running, the iteration that is added next, goes on. */
void record_preview_series(Record *record, const Iteration *running);
/* Appends an ended iteration to the tables, and takes @it. With @keep it gets its views too. */
bool record_add(Record *record, Iteration *it, bool keep, GError **error);

/*
 * What a live run shows without storing it. The views are progress, counters, cpu/N/EVENT,
 * tenancy, jit, rss and top: of @running, or else of the latest measured iteration. The results are
 * summary, results/VARIANT/METRIC and results.json, so far.
 */
void record_render_views(Record *record, const Iteration *running, FileSet *files);
void record_render_results(Record *record, FileSet *files);

/*
 * Writes every derived file, syncs, and writes `state` last. @reason goes to `error`, and is NULL
 * for STATE_DONE. If something cannot be written, the state becomes `failed` for that reason.
 */
bool record_finish(Record *record, RunState state, const char *reason, GError **error);
/*
 * Ends a run that has no writer any more, or never had one: drops any incomplete iteration from
 * the tables, and finishes as above. A run that has already ended is left as it is.
 */
bool record_recover(int dir_fd, RunState state, const char *reason, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Record, record_free)
