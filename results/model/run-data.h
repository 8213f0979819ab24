/*
 * What the results of one run are derived from: its samples, and little else. A live run adds to
 * it as it goes, and stored_run_load() builds the same from the tables.
 */
#pragma once
#include "results/analysis/statistics.h"
#include "results/model/criteria.h"
#include "results/model/iteration.h"
#include "results/model/state.h"
#include "results/tables/pairs.h"

#define RUN_FORMAT "1"
#define VARIANTS_MAX 1000

typedef struct {
	unsigned number, round;
	int exit_code;
	/* K of the shard that ran it, or 0. */
	unsigned shard;
} MeasuredIteration;

/* The measured values of one metric. An iteration that lacks it has no entry. */
typedef struct {
	/* Interned. */
	const char *metric;
	GArray *values;	   /* of double */
	GArray *positions; /* of unsigned: for each value, its iteration's index in @measured of the
			      variant */
	/* Use samples_statistics(). */
	Statistics cached;
} Samples;

typedef struct {
	/* Of Samples, in the order in which they were first seen. */
	GPtrArray *in_order;
	GHashTable *by_metric;
	/* How many have a name that a benchmark's time could have. */
	unsigned benchmark_names;
} SampleSet;

/* The same pulse of every measured iteration. */
typedef struct {
	const char *load;
	bool measured;
	SampleSet samples;
} PulseSamples;

typedef struct run_data RunData;
typedef struct variant_data VariantData;

struct variant_data {
	const RunData *run;
	/* @command is empty when the run only observes. */
	char *name, *command;
	/* What a person is shown in place of @name, or NULL. See variant_title(). */
	char *title;
	/* What it is compared with. NULL for a baseline, and for a variant that has none. */
	const VariantData *baseline;
	/* Under `compare-by`, what it has of that: "new", or "threads=4". Interned. */
	const char *level;
	Pairs *params;
	GArray *measured; /* of MeasuredIteration */
	SampleSet samples;
	GPtrArray *pulses; /* of PulseSamples */
	/* In a run of duets, the same for its iterations of the kind alone. Otherwise NULL. */
	VariantData *alone;
	/* Of Cause, from that many explained iterations; and whether they are for each request. */
	GArray *causes;
	unsigned explained;
	bool explained_by_request;
	unsigned failures;
	/* The number of its latest measured iteration, or else of its latest; or 0. */
	unsigned shown_iteration;
};

typedef struct {
	unsigned number;
	const VariantData *variant;
	char *reason;
} Failure;

struct run_data {
	/* How the user named it on the command line, or NULL. Owned. */
	char *label;
	RunState state;
	/* The text of those files. Each may be empty. */
	GString *error, *warnings;
	Pairs *info, *host;
	Criteria criteria;
	/* Of a stored run: not all of the criteria could be read. */
	bool info_is_damaged;
	GPtrArray *variants; /* of VariantData; the first is a baseline */
	GHashTable *variants_by_name;
	/* How many iterations there were in all, and of each kind; those cut short apart. */
	unsigned iterations, of_kind[KIND_COUNT], cut_short;
	/* The numbers of the latest, and of the latest measured one; or 0. */
	unsigned last_iteration, last_measured;
	/* Of Failure: only the first few. */
	GArray *failures;
};

RunData *run_data_new(void);
/* Accepts NULL. */
void run_data_free(RunData *data);
/* The run owns the result. Its baseline is the first, until pairing_apply() is called. */
VariantData *run_data_add_variant(RunData *data, const char *name, const char *command);
/* NULL if there is none. */
VariantData *run_data_variant(const RunData *data, const char *name);
/* The variant of @it must have been added. */
void run_data_add(RunData *data, const Iteration *it);
/* Adds the variants and samples of @other, as later rounds. */
void run_data_append(RunData *data, const RunData *other);
/* How many variants have a baseline. */
unsigned run_data_compared(const RunData *data);

const char *run_data_name(const RunData *data);
const char *run_data_primary(const RunData *data);
double run_data_precision(const RunData *data);
bool run_data_is_interleaved(const RunData *data);
bool run_data_higher_is_better(const RunData *data, const char *metric);
/* Whether the spec has `format`; and whether @metric is then the time of one of its benchmarks. */
bool run_data_has_harness(const RunData *data);
bool run_data_is_benchmark(const RunData *data, const char *metric);
/* From `started` to `ended`, or NaN. */
double run_data_seconds(const RunData *data);

/* NULL if no measured iteration has @metric. */
Samples *sample_set_find(const SampleSet *set, const char *metric);
/* Worked out again only after more values have come. With NULL, that of no values. */
Statistics samples_statistics(Samples *samples);
/* What it measured with the CPUs to itself: @variant, unless that ran in duets. */
const VariantData *variant_alone(const VariantData *variant);
/* Its title, or else its name. */
const char *variant_title(const VariantData *variant);
/* Whether @other was also measured in the shard, or the run, that @variant was measured in. */
bool variant_shares_shard(const VariantData *variant, const VariantData *other);
/* Of its failed and measured iterations together; 0 if it has neither. */
double variant_failed_share(const VariantData *variant);
const MeasuredIteration *variant_iteration_of(const VariantData *variant, const Samples *samples,
					      unsigned index);

/*
 * The borrowed names of the metrics that @variant or @other has, in the order for showing them.
 * @primary is always there, and first. @other may be NULL.
 */
GPtrArray *metric_list(const char *primary, const VariantData *variant, const VariantData *other);
/* Which metric stands for a server's pulses. NULL if @variant has none. */
const char *metric_of_pulses(const char *primary, const VariantData *variant);

/* Reads a time of day as the run's files write it. 0 if it is none. */
int64_t timestamp_parse_us(const char *text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunData, run_data_free)
