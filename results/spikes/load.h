/* Reads trace files, several at a time. */
#pragma once
#include "results/spikes/trace.h"
#include "util/reader.h"

#define TRACE_FILES_MAX 10000

typedef struct {
	/* @label is what reports call it. */
	const char *path, *label;
	/* If the file has only grown since the iteration began, the size that it had then. */
	uint64_t skip_bytes;
} TraceSource;

typedef struct {
	/* The clock of text traces. */
	uint64_t units_per_second;
	/* 0 for one on each allowed CPU. */
	unsigned jobs;
	/* Where to write each file's NAME-clean.txt, or -1. */
	int clean_dir_fd;
	/* May be NULL. */
	ReaderProgress *progress;
} TraceOptions;

/*
 * An array of Trace from one of TraceSource. Map files are passed over, and so is a file that
 * repeats another, with a sentence in @notes. NULL on error, which names the file at fault.
 */
GPtrArray *traces_load(const GArray *sources, const TraceOptions *options, GPtrArray *notes,
		       GError **error);
