/* The metrics that perfmnt measures itself, and what the name of any other says about it. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/units.h"

/* An integer that was not measured. For a double it is NaN. Both are written as NA. */
#define NOT_MEASURED UINT64_MAX

/* For those that several files name. */
#define METRIC_WALL "wall_seconds"
#define METRIC_CPU "cpu_seconds"
#define METRIC_USER "user_seconds"
#define METRIC_SYSTEM "system_seconds"
#define METRIC_RSS "rss_bytes"
#define METRIC_RSS_PEAK "rss_peak_bytes"
#define METRIC_PSS "pss_bytes"
#define METRIC_THROTTLED "throttled_seconds"
#define METRIC_JIT_CPU "jit_cpu_seconds"
#define METRIC_JIT_PREEMPTED "jit_preempted_seconds"
#define METRIC_GC_CPU "gc_cpu_seconds"
#define METRIC_GC_PAUSE "gc_pause_seconds"
#define METRIC_GC_COUNT "gc_count"
#define METRIC_SAFEPOINT "safepoint_seconds"
#define METRIC_HEAP_USED "heap_used_bytes"
#define METRIC_GEOMEAN "geomean_seconds"
#define METRIC_FOREIGN_CPU "foreign_cpu_seconds"
#define METRIC_OVERHEAD "overhead_seconds"
#define METRIC_RUNQUEUE "runqueue_seconds"
#define METRIC_OWN "own_seconds"
#define METRIC_READ "read_bytes"
#define METRIC_WRITE "write_bytes"
#define METRIC_IPC "instructions_per_cycle"
#define METRIC_STARTUP "startup_seconds"
#define METRIC_THROUGHPUT "throughput_rps"
#define METRIC_ERRORS "errors"
#define METRIC_REQUESTS "requests"
#define METRIC_FIRST_RESPONSE "first_response_seconds"
#define METRIC_MAX_RATE "max_rate_rps"
/* Only pulses have these two. */
#define METRIC_TARGET_RATE "target_rps"
#define METRIC_STEP_HELD "step_held"
#define METRIC_CPU_PER_REQUEST "cpu_seconds_per_request"

typedef enum {
	UNIT_COUNT,
	UNIT_SECONDS,
	UNIT_NANOSECONDS,
	UNIT_BYTES,
	UNIT_RATE,
} MetricUnit;

/* What a run must have for a metric to be measured: a mode, a section or a collector. */
typedef enum {
	NEEDS_PROCESSES = 1 << 0,
	NEEDS_COMMAND = 1 << 1,
	NEEDS_SERVER = 1 << 2,
	NEEDS_LIVE_PROCESSES = 1 << 3,
	NEEDS_LOAD = 1 << 4,
	NEEDS_PATTERN = 1 << 5,
	NEEDS_SAMPLING = 1 << 6,
	NEEDS_COUNTERS = 1 << 7,
	NEEDS_MEMORY = 1 << 8,
	NEEDS_TENANCY = 1 << 9,
	NEEDS_SWITCHES = 1 << 10,
	NEEDS_CYCLES = 1 << 11,
	NEEDS_SPIKES = 1 << 12,
	NEEDS_FORMAT = 1 << 13,
	NEEDS_JVM = 1 << 14,
	NEEDS_LIMIT = 1 << 15,
	NEEDS_CPU_LIMIT = 1 << 16,
	NEEDS_RATES = 1 << 17,
	NEEDS_URL = 1 << 18,
	NEEDS_SERVICE = 1 << 19,
	NEEDS_DUET = 1 << 20,
} MetricNeeds;

typedef enum {
	TRAIT_HIGHER_IS_BETTER = 1 << 0,
	/* A level and not a growing total, so a pulse's share of it is not a difference. */
	TRAIT_LEVEL = 1 << 1,
	/* A total that is absent until there is something to count. */
	TRAIT_STARTS_ABSENT = 1 << 2,
	/* Shown after the events and the user's own metrics. */
	TRAIT_MINOR = 1 << 3,
	/* [metrics] may not use the name. Never for a new metric: a spec may have one so named. */
	TRAIT_RESERVED = 1 << 4,
} MetricTraits;

typedef struct {
	/* A * stands for any text. */
	const char *name;
	MetricUnit unit;
	MetricNeeds needs;
	MetricTraits traits;
	const char *help;
} MetricInfo;

/* In the order in which they are shown. The last row has no name. */
extern const MetricInfo metric_table[];

/* NULL for an event or one of the user's. */
const MetricInfo *metric_find(const char *metric);
bool metric_has_trait(const char *metric, MetricTraits trait);
/* From the table, or else from the end of the name. */
MetricUnit metric_unit(const char *metric);
/* Metrics are shown in rising order of this. */
int metric_rank(const char *metric);

/* For a person: "12.3 ms", "1.50 MiB", "18204/s". */
Label metric_format(const char *metric, double value);
/* A @fraction in percent, with two or three digits: "0.42%", "130%". NaN gives "NA". */
Label format_percent(double fraction);
/* The same for one that the user chose, with the digits that they gave: "5%", "0.25%". */
Label format_setting_percent(double fraction);
/* With @places digits after the point. */
Label format_fixed(double value, int places);
