/* Many runs of one benchmark in the order of their ends, and where their results changed. */
#pragma once
#include "results/analysis/change-points.h"
#include "results/history/digest.h"

/* Every text in these three is a table's cell, and so is escaped. "NA" stands for none. */
typedef struct {
	const char *name, *ended, *primary, *shard, *higher_is_better;
	double precision;
	/* A cell for each of digest_host_keys, with tabs between them. */
	const char *host;
	/* Keys and values of `info` that give the units of printed metrics, likewise. */
	const char *units;
	/* The key and the value of each label, and of `commit`, and then NULL. */
	const char **labels;
	/* Its place among the runs, and on the axis, where the shards of a suite share one. */
	unsigned index, position;
	/* The lines of its digest that hold results, until they have been parsed. */
	char *results;
} HistoryRun;

/* One metric of one variant, through the runs. */
typedef struct {
	char *variant, *metric;
	/* Of unsigned and of double: an index into the results for each position, and its mean. */
	GArray *results, *means;
	/* Of ChangePoint, whose index is into those two. */
	GArray *changes;
} HistoryLine;

typedef struct {
	const HistoryRun *run;
	const HistoryLine *line;
	/* Mean, low and high, with tabs between them. */
	const char *numbers;
} HistoryResult;

typedef struct {
	/* Of the series, or NULL. */
	char *title;
	GPtrArray *runs;  /* of HistoryRun */
	GArray *results;  /* of HistoryResult, run by run */
	GPtrArray *lines; /* of HistoryLine, those of the primary metric first */
	/* Whether most runs have a new host name, as in CI, so that it says nothing. */
	bool hostnames_vary;
	/* These hold the texts. */
	DigestCache *digests;
	GStringChunk *names;
} History;

/* See digest_cache_new() for @cache_fd. */
History *history_new(const char *title, int cache_fd);
void history_free(History *history);
/*
 * Adds the run at @path as @name, unless its `info` puts it in another series than @series, which
 * may be NULL for any. The error is EAGAIN for a run that is not `done`.
 */
bool history_add(History *history, int dir_fd, const char *path, const char *name,
		 const char *series, GError **error);
/* Once all runs are added: puts them in order, and finds the changes. */
void history_analyse(History *history);

/* The result behind the mean of that @index. */
const HistoryResult *history_result(const History *history, const HistoryLine *line, size_t index);
/* NULL if the run has none of that key. */
const char *history_label(const HistoryRun *run, const char *key);
/* How the hosts differ, as in "kernel 6.1 to 6.8", or NULL. It is escaped; the caller frees it. */
char *history_host_change(const History *history, const HistoryRun *from, const HistoryRun *to);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)
