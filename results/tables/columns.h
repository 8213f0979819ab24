/*
 * The tables of a run directory. A row is a struct and a column one of its fields, so the same
 * description gives the header, writes a row and reads one back.
 */
#pragma once
#include "results/model/iteration.h"

/* The field's type, and its value for NA. */
typedef enum {
	COLUMN_COUNT,	  /* uint64_t; NOT_MEASURED */
	COLUMN_TOTAL,	  /* uint64_t that is always known */
	COLUMN_NONZERO,	  /* uint64_t; 0 */
	COLUMN_ORDINAL,	  /* unsigned; 0 */
	COLUMN_INDEX,	  /* int; -1 */
	COLUMN_CPU,	  /* int; -1 */
	COLUMN_REAL,	  /* double; NaN */
	COLUMN_BOOL,	  /* bool, as yes or no; false */
	COLUMN_NAME,	  /* const char *, interned */
	COLUMN_TEXT,	  /* const char *, valid until the next row is read */
	COLUMN_NOTE,	  /* char *, owned; NULL */
	COLUMN_COMM,	  /* a thread's name */
	COLUMN_KIND,	  /* IterationKind */
	COLUMN_ROLE,	  /* ThreadRole */
	COLUMN_CPUS,	  /* CpuList; empty */
	COLUMN_TIMESTAMP, /* int64_t, as from g_get_real_time(); 0 */
	COLUMN_DURATION,  /* a whole Iteration, which starts at 0 when it is read */
} ColumnType;

typedef struct {
	const char *name;
	ColumnType type;
	size_t offset;
} Column;

typedef struct {
	/* Relative to the run directory. */
	const char *path;
	/* The last has no name. A new one goes at the end, since scripts count columns. */
	const Column *columns;
	/* Rows start with the column `iteration`, in rising order. */
	bool by_iteration;
	/*
	 * How many of @columns every stored run has. A later one that is missing reads as NA. With
	 * 0, which is right for any new table, a missing file reads as empty.
	 */
	unsigned required;
	/* If its rows are simply a GArray of Iteration: that field's offset. */
	size_t list;
} Table;

typedef enum {
	/* Each iteration is appended to these, in this order: samples.tsv completes it. */
	TABLE_COUNTERS,
	TABLE_THREADS,
	TABLE_TENANCY,
	TABLE_STAYS,
	TABLE_SERIES,
	TABLE_PULSES,
	TABLE_PROGRAMS,
	TABLE_CAUSES,
	TABLE_ITERATIONS,
	TABLE_SAMPLES,
	/* These are written whole. */
	TABLE_VARIANTS,
	TABLE_COMPARE,
	TABLE_COUNT,
} TableId;

#define APPENDED_TABLES (TABLE_SAMPLES + 1)

extern const Table run_tables[TABLE_COUNT];

/* The rows that are not a struct of the model. */
typedef struct {
	pid_t tid;
	Stay stay;
} StayRow;

typedef struct {
	unsigned number;
	Pulse pulse;
	Metric metric;
} PulseRow;

typedef struct {
	const char *variant;
	unsigned round;
	IterationKind kind;
	Metric metric;
} SampleRow;

typedef struct {
	const char *variant, *key, *value;
} VariantRow;

typedef struct {
	const char *variant, *baseline, *metric;
	double ratio, low, high;
	const char *verdict;
	double difference, difference_low, difference_high;
} CompareRow;

const char *table_path(TableId table);
/* Returns @out. */
GString *table_put_header(GString *out, const Table *table);
/* For a table that is @by_iteration, the caller writes that cell first. */
void table_put_row(GString *out, const Table *table, const void *row);
/* Sets @column's field of @row from @cell. Returns NULL, or what the cell should have been. */
const char *column_parse(const Column *column, const char *cell, void *row);

/* Each writes a cell and a tab, with NA for NOT_MEASURED, NaN or a negative index. */
void cell_text(GString *out, const char *text);
void cell_count(GString *out, uint64_t count);
void cell_index(GString *out, int index);
void cell_real(GString *out, double value);
/* Turns the last cell's tab into the end of the line. */
void row_end(GString *out);
