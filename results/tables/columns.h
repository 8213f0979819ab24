/* The tables of a run directory: their names, their columns, and how a row is written. */
#pragma once
#include <glib.h>
#include <stdint.h>

typedef enum {
	/* Each iteration is appended to these, in this order: samples.tsv completes it. */
	TABLE_COUNTERS,
	TABLE_THREADS,
	TABLE_TENANCY,
	TABLE_STAYS,
	TABLE_SERIES,
	TABLE_PULSES,
	TABLE_ITERATIONS,
	TABLE_SAMPLES,
	/* These are written whole. */
	TABLE_VARIANTS,
	TABLE_COMPARE,
	TABLE_COUNT,
} TableId;

#define APPENDED_TABLES (TABLE_SAMPLES + 1)

/* The metric whose row in samples.tsv is an iteration's last. */
#define METRIC_WALL "wall_seconds"

/* Relative to the run directory. */
const char *table_path(TableId table);
/* With its newline. */
const char *table_header(TableId table);

/* Each writes a cell and a tab, with NA for NOT_MEASURED, NaN or a negative index. */
void cell_text(GString *out, const char *text);
void cell_count(GString *out, uint64_t count);
void cell_index(GString *out, int index);
void cell_real(GString *out, double value);
/* Turns the last cell's tab into the end of the line. */
void row_end(GString *out);
