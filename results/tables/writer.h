/* Appends iterations to a run's tables: all of one, or nothing of it. */
#pragma once
#include "results/model/iteration.h"

typedef struct table_writer TableWriter;

/* Creates each appended table with its header. NULL on error. */
TableWriter *table_writer_new(int dir_fd, GError **error);
/* Accepts NULL. */
void table_writer_free(TableWriter *writer);
/* Iterations come in rising order. One write for each table that gets rows. */
bool table_writer_append(TableWriter *writer, const Iteration *it, GError **error);
/* Lets series.tsv show the points so far of @running, which is appended next. May fail unseen. */
void table_writer_preview_series(TableWriter *writer, const Iteration *running);
/* The SHA-256 of samples.tsv so far, in hexadecimal. The caller owns it. */
char *table_writer_samples_digest(const TableWriter *writer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TableWriter, table_writer_free)
