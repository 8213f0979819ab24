/* Reads a run directory back. It may come from anywhere, so nothing in it is trusted. */
#pragma once
#include "results/model/run-data.h"

/* The key in `info` that vouches for an ended run's samples. */
#define INFO_SAMPLES_DIGEST "samples_sha256"

/* All of a run; of a live one, its complete iterations. NULL on error. */
RunData *stored_run_load(int dir_fd, GError **error);
/* Fills in state, error, warnings, info and host, from those of the files that can be read. */
void stored_run_load_texts(int dir_fd, RunData *data);
/* Adds the variants, and the complete iterations up to the first fault. */
bool stored_run_load_samples(int dir_fd, RunData *data, GError **error);
/*
 * One complete iteration of @data, with its counts, threads and series. Its times count from 0,
 * and it borrows its variant's name from @data. NULL on error.
 */
Iteration *stored_run_load_iteration(int dir_fd, const RunData *data, unsigned number,
				     GError **error);
/* The SHA-256 of samples.tsv, in hexadecimal. NULL on error. */
char *stored_run_samples_digest(int dir_fd, GError **error);
