#include "results/tables/columns.h"

#include "results/model/iteration.h"
#include "results/model/run-data.h"
#include "results/render/numbers.h"
#include "util/text.h"
#include <math.h>
#include <string.h>

/* A sum of a few such numbers still fits. */
#define WHOLE_MAX (UINT64_MAX / 4)

static const Column counters[] = {
	{ "cpu", COLUMN_CPU, offsetof(Count, cpu) },
	{ "event", COLUMN_NAME, offsetof(Count, event) },
	{ "value", COLUMN_REAL, offsetof(Count, value) },
	{ "coverage", COLUMN_REAL, offsetof(Count, coverage) },
	{ 0 },
};

static const Column threads[] = {
	{ "pid", COLUMN_INDEX, offsetof(Thread, pid) },
	{ "tid", COLUMN_INDEX, offsetof(Thread, tid) },
	{ "name", COLUMN_COMM, offsetof(Thread, name) },
	{ "role", COLUMN_ROLE, offsetof(Thread, role) },
	{ "cpu_ns", COLUMN_TOTAL, offsetof(Thread, cpu_ns) },
	{ "preempted_ns", COLUMN_COUNT, offsetof(Thread, preempted_ns) },
	{ "switches", COLUMN_COUNT, offsetof(Thread, switches) },
	{ "migrations", COLUMN_COUNT, offsetof(Thread, migrations) },
	{ "stays", COLUMN_NONZERO, offsetof(Thread, stay_count) },
	{ 0 },
};

static const Column tenancy[] = {
	{ "tid", COLUMN_INDEX, offsetof(StayRow, tid) },
	{ "cpu", COLUMN_CPU, offsetof(StayRow, stay.cpu) },
	{ "cpu_ns", COLUMN_TOTAL, offsetof(StayRow, stay.cpu_ns) },
	{ 0 },
};

static const Column stays[] = {
	{ "tid", COLUMN_INDEX, offsetof(StayRow, tid) },
	{ "cpu", COLUMN_CPU, offsetof(StayRow, stay.cpu) },
	{ "start_ns", COLUMN_TOTAL, offsetof(StayRow, stay.start_ns) },
	{ "cpu_ns", COLUMN_TOTAL, offsetof(StayRow, stay.cpu_ns) },
	{ "end_ns", COLUMN_TOTAL, offsetof(StayRow, stay.end_ns) },
	{ 0 },
};

static const Column series[] = {
	{ "time_ns", COLUMN_TOTAL, offsetof(SeriesPoint, time_ns) },
	{ "cpu", COLUMN_CPU, offsetof(SeriesPoint, cpu) },
	{ "metric", COLUMN_NAME, offsetof(SeriesPoint, metric) },
	{ "value", COLUMN_REAL, offsetof(SeriesPoint, value) },
	{ 0 },
};

static const Column pulses[] = {
	{ "pulse", COLUMN_ORDINAL, offsetof(PulseRow, number) },
	{ "load", COLUMN_NAME, offsetof(PulseRow, pulse.load) },
	{ "measured", COLUMN_BOOL, offsetof(PulseRow, pulse.measured) },
	{ "metric", COLUMN_NAME, offsetof(PulseRow, metric.name) },
	{ "value", COLUMN_REAL, offsetof(PulseRow, metric.value) },
	{ "start_ns", COLUMN_TOTAL, offsetof(PulseRow, pulse.start_ns) },
	{ "end_ns", COLUMN_NONZERO, offsetof(PulseRow, pulse.end_ns) },
	{ 0 },
};

static const Column programs[] = {
	{ "program", COLUMN_COMM, offsetof(ProgramTotal, name) },
	{ "processes", COLUMN_TOTAL, offsetof(ProgramTotal, processes) },
	{ "cpu_ns", COLUMN_TOTAL, offsetof(ProgramTotal, cpu_ns) },
	{ 0 },
};

static const Column iterations[] = {
	{ "variant", COLUMN_TEXT, offsetof(Iteration, variant) },
	{ "round", COLUMN_ORDINAL, offsetof(Iteration, round) },
	{ "kind", COLUMN_KIND, offsetof(Iteration, kind) },
	{ "started", COLUMN_TIMESTAMP, offsetof(Iteration, started_unix_us) },
	{ "duration_ns", COLUMN_DURATION, 0 },
	{ "cpus", COLUMN_CPUS, offsetof(Iteration, cpus) },
	{ "exit_code", COLUMN_INDEX, offsetof(Iteration, exit_code) },
	{ "rss_bytes", COLUMN_COUNT, offsetof(Iteration, rss.bytes) },
	{ "rss_peak_bytes", COLUMN_COUNT, offsetof(Iteration, rss.peak_bytes) },
	{ "rss_tree_peak_bytes", COLUMN_COUNT, offsetof(Iteration, rss.tree_peak_bytes) },
	{ "failure", COLUMN_NOTE, offsetof(Iteration, failure) },
	{ "cut_short", COLUMN_BOOL, offsetof(Iteration, cut_short) },
	{ 0 },
};

static const Column samples[] = {
	{ "variant", COLUMN_TEXT, offsetof(SampleRow, variant) },
	{ "round", COLUMN_ORDINAL, offsetof(SampleRow, round) },
	{ "kind", COLUMN_KIND, offsetof(SampleRow, kind) },
	{ "metric", COLUMN_NAME, offsetof(SampleRow, metric.name) },
	{ "value", COLUMN_REAL, offsetof(SampleRow, metric.value) },
	{ 0 },
};

static const Column variants[] = {
	{ "variant", COLUMN_TEXT, offsetof(VariantRow, variant) },
	{ "key", COLUMN_TEXT, offsetof(VariantRow, key) },
	{ "value", COLUMN_TEXT, offsetof(VariantRow, value) },
	{ 0 },
};

static const Column compare[] = {
	{ "variant", COLUMN_TEXT, offsetof(CompareRow, variant) },
	{ "baseline", COLUMN_TEXT, offsetof(CompareRow, baseline) },
	{ "metric", COLUMN_TEXT, offsetof(CompareRow, metric) },
	{ "ratio", COLUMN_REAL, offsetof(CompareRow, ratio) },
	{ "low", COLUMN_REAL, offsetof(CompareRow, low) },
	{ "high", COLUMN_REAL, offsetof(CompareRow, high) },
	{ "verdict", COLUMN_TEXT, offsetof(CompareRow, verdict) },
	{ "difference", COLUMN_REAL, offsetof(CompareRow, difference) },
	{ "difference_low", COLUMN_REAL, offsetof(CompareRow, difference_low) },
	{ "difference_high", COLUMN_REAL, offsetof(CompareRow, difference_high) },
	{ 0 },
};

static const Column causes[] = {
	{ "state", COLUMN_NAME, offsetof(Cause, state) },
	{ "program", COLUMN_NAME, offsetof(Cause, program) },
	{ "function", COLUMN_NAME, offsetof(Cause, function) },
	{ "seconds", COLUMN_REAL, offsetof(Cause, seconds) },
	{ 0 },
};

const Table run_tables[TABLE_COUNT] = {
	[TABLE_COUNTERS] = { "tables/counters.tsv", counters, true, 4,
			     offsetof(Iteration, counts) },
	[TABLE_THREADS] = { "tables/threads.tsv", threads, true, 9, 0 },
	[TABLE_TENANCY] = { "tables/tenancy.tsv", tenancy, true, 3, 0 },
	[TABLE_STAYS] = { "tables/stays.tsv", stays, true, 5, 0 },
	[TABLE_SERIES] = { "tables/series.tsv", series, true, 4, offsetof(Iteration, series) },
	[TABLE_PULSES] = { "tables/pulses.tsv", pulses, true, 7, 0 },
	[TABLE_PROGRAMS] = { "tables/programs.tsv", programs, true, 0,
			     offsetof(Iteration, programs) },
	[TABLE_CAUSES] = { "tables/causes.tsv", causes, true, 0, offsetof(Iteration, causes) },
	[TABLE_ITERATIONS] = { "tables/iterations.tsv", iterations, true, 11, 0 },
	[TABLE_SAMPLES] = { "tables/samples.tsv", samples, true, 5, 0 },
	[TABLE_VARIANTS] = { "tables/variants.tsv", variants, false, 3, 0 },
	[TABLE_COMPARE] = { "tables/compare.tsv", compare, false, 7, 0 },
};

const char *table_path(TableId table)
{
	return run_tables[table].path;
}

void cell_text(GString *out, const char *text)
{
	text_append_cell(out, text);
	g_string_append_c(out, '\t');
}

void cell_count(GString *out, uint64_t count)
{
	numbers_append_count(out, count);
	g_string_append_c(out, '\t');
}

void cell_index(GString *out, int index)
{
	cell_count(out, index < 0 ? NOT_MEASURED : (uint64_t)index);
}

void cell_real(GString *out, double value)
{
	numbers_append_real(out, value);
	g_string_append_c(out, '\t');
}

void row_end(GString *out)
{
	out->str[out->len - 1] = '\n';
}

GString *table_put_header(GString *out, const Table *table)
{
	if (table->by_iteration)
		cell_text(out, "iteration");
	for (const Column *column = table->columns; column->name; column++)
		cell_text(out, column->name);
	row_end(out);
	return out;
}

/* A pointer to a column's field, as each of the types that it can have. */
typedef union {
	void *any;
	uint64_t *count;
	int64_t *unix_us;
	unsigned *ordinal;
	int *index;
	double *real;
	bool *yes;
	const char **text;
	char *comm;
	IterationKind *kind;
	ThreadRole *role;
	CpuList *cpus;
	Iteration *it;
} Field;

static void put_cell(GString *out, ColumnType type, Field field)
{
	g_autofree char *text = NULL;

	switch (type) {
	case COLUMN_COUNT:
	case COLUMN_TOTAL:
		cell_count(out, *field.count);
		break;
	case COLUMN_NONZERO:
		cell_count(out, *field.count ? *field.count : NOT_MEASURED);
		break;
	case COLUMN_ORDINAL:
		cell_count(out, *field.ordinal ? *field.ordinal : NOT_MEASURED);
		break;
	case COLUMN_INDEX:
	case COLUMN_CPU:
		cell_index(out, *field.index);
		break;
	case COLUMN_REAL:
		cell_real(out, *field.real);
		break;
	case COLUMN_BOOL:
		cell_text(out, *field.yes ? "yes" : "no");
		break;
	case COLUMN_NAME:
	case COLUMN_TEXT:
	case COLUMN_NOTE:
		cell_text(out, *field.text ? *field.text : "NA");
		break;
	case COLUMN_COMM:
		text = g_strndup(field.comm, COMM_BYTES);
		cell_text(out, text);
		break;
	case COLUMN_KIND:
		cell_text(out, iteration_kind_name(*field.kind));
		break;
	case COLUMN_ROLE:
		cell_text(out, thread_role_name(*field.role));
		break;
	case COLUMN_CPUS:
		text = cpu_list_format(field.cpus);
		cell_text(out, *text ? text : "NA");
		break;
	case COLUMN_TIMESTAMP:
		cell_text(out, *field.unix_us ? units_timestamp(*field.unix_us).text : "NA");
		break;
	case COLUMN_DURATION:
		cell_count(out, field.it->start_ns && field.it->end_ns >= field.it->start_ns
					? field.it->end_ns - field.it->start_ns
					: NOT_MEASURED);
	}
}

void table_put_row(GString *out, const Table *table, const void *row)
{
	for (const Column *column = table->columns; column->name; column++)
		put_cell(out, column->type, (Field){ (char *)row + column->offset });
	row_end(out);
}

static const char *parse_whole(ColumnType type, const char *cell, Field field)
{
	uint64_t max = type == COLUMN_CPU				? CPU_LIST_MAX - 1
		       : type == COLUMN_INDEX || type == COLUMN_ORDINAL ? INT_MAX
									: WHOLE_MAX;
	bool known = strcmp(cell, "NA") != 0;
	guint64 number = 0;

	if (known && !g_ascii_string_to_unsigned(cell, 10, 0, max, &number, NULL))
		return "a whole number in its column's range";
	if (type == COLUMN_CPU || type == COLUMN_INDEX)
		*field.index = known ? (int)number : -1;
	else if (type == COLUMN_ORDINAL)
		*field.ordinal = (unsigned)number;
	else if (type == COLUMN_DURATION)
		field.it->end_ns = number;
	else
		*field.count = known || type != COLUMN_COUNT ? number : NOT_MEASURED;
	return NULL;
}

const char *column_parse(const Column *column, const char *cell, void *row)
{
	Field field = { (char *)row + column->offset };
	bool known = strcmp(cell, "NA") != 0;
	char *end = NULL;

	switch (column->type) {
	case COLUMN_REAL:
		*field.real = known ? g_ascii_strtod(cell, &end) : NAN;
		return !known || (end != cell && !*end && isfinite(*field.real)) ? NULL
										 : "a number";
	case COLUMN_BOOL:
		*field.yes = strcmp(cell, "yes") == 0;
		return NULL;
	case COLUMN_NAME:
		*field.text = g_intern_string(cell);
		return NULL;
	case COLUMN_TEXT:
		*field.text = cell;
		return NULL;
	case COLUMN_NOTE:
		*field.text = known ? g_strdup(cell) : NULL;
		return NULL;
	case COLUMN_COMM:
		g_strlcpy(field.comm, cell, COMM_BYTES);
		return NULL;
	case COLUMN_KIND:
		*field.kind = KIND_OTHER;
		for (IterationKind kind = 0; kind < KIND_COUNT; kind++)
			if (strcmp(cell, iteration_kind_name(kind)) == 0)
				*field.kind = kind;
		return NULL;
	case COLUMN_ROLE:
		for (ThreadRole role = 0; role < ROLE_COUNT; role++)
			if (strcmp(cell, thread_role_name(role)) == 0)
				*field.role = role;
		return NULL;
	case COLUMN_CPUS:
		return cpu_list_parse(field.cpus, known ? cell : "", NULL) ? NULL
									   : "a list of CPUs";
	case COLUMN_TIMESTAMP:
		*field.unix_us = timestamp_parse_us(cell);
		return NULL;
	default:
		return parse_whole(column->type, cell, field);
	}
}
