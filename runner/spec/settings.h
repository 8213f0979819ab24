/* The typed values of a spec for one variant, with every {name} replaced. */
#pragma once
#include "collectors/collector-set.h"
#include "results/model/criteria.h"

/* A count or a duration that the spec left to perfmnt. */
#define SETTING_AUTO UINT64_MAX
/* How many variants can run at the same time. */
#define DUET_MAX 8
/* `keep-iterations = all`. */
#define SETTING_ALL UINT64_MAX

typedef struct {
	enum {
		CPUS_AUTO,
		CPUS_ALL,
		CPUS_LISTED
	} choice;
	/* Filled in by the plan, unless it was listed. */
	CpuList list;
} CpuSetting;

typedef struct {
	enum {
		SHELL_AUTO,
		SHELL_YES,
		SHELL_NO
	} use;
	/* The program and its options, or NULL for /bin/sh. */
	char **argv;
} Shell;
typedef enum {
	ORDER_AUTO,
	ORDER_INTERLEAVED,
	ORDER_GROUPED,
	ORDER_DUET
} Order;
typedef enum {
	ON_FAILURE_ABORT,
	ON_FAILURE_CONTINUE
} OnFailure;
typedef enum {
	OUTPUT_KEEP,
	OUTPUT_DISCARD,
	OUTPUT_PIPE,
	OUTPUT_INHERIT
} OutputChoice;
typedef enum {
	SCOPE_PROCESS,
	SCOPE_SYSTEM
} Scope;
typedef enum {
	COLLECT_COUNTERS = 1,
	COLLECT_TENANCY = 2,
	COLLECT_MEMORY = 4,
	/* Only together with COLLECT_COUNTERS. */
	COLLECT_TOTALS = 8
} CollectFlags;
typedef enum {
	UNWIND_CHOICE_FP,
	UNWIND_CHOICE_DWARF
} UnwindChoice;

/* When a server or a service is ready. What was not given is NULL or 0. */
typedef struct {
	GRegex *ready, *fail;
	char *log, *url, *command, *pidfile, *first_request;
	uint64_t port;
	uint64_t timeout_ns;
} ReadySettings;

/* A limit on a metric of a pulse. @metric is NULL if there is none. */
typedef struct {
	char *metric;
	bool is_floor;
	double limit;
} HoldSetting;

typedef struct {
	char *name, *command;
	CpuSetting cpus;
	uint64_t repeat, measure_last, delay_ns;
	/* Requests a second, as text. NULL without `rate`. */
	char **rates;
	HoldSetting hold;
	/* @repeat, or the number of @rates. */
	uint64_t pulses;
} LoadSettings;

typedef struct {
	char *name, *command;
	CpuSetting cpus;
	GRegex *when;
	ReadySettings readiness;
} ServiceSettings;

/* How a pattern's matches become one value. */
typedef enum {
	COMBINE_LAST,
	COMBINE_SUM,
	COMBINE_MAX,
	COMBINE_MIN,
	COMBINE_COUNT
} Combine;

typedef struct {
	char *name;
	GRegex *pattern;
	Combine combine;
} MetricSettings;

/* What was not given is NULL or 0. */
typedef struct {
	bool enabled;
	/* "all", "jit", "main-jit" or a valid regular expression. */
	char *threads;
	GRegex *process;
	/* Its first capture group in a process's command line is that process's label. */
	GRegex *label;
	char *event, *symbols;
	uint64_t frequency, period, delay_ns, duration_ns;
	bool last_pulse;
	/* `source = jfr`. */
	bool jfr;
	UnwindChoice unwind;
} ProfileSettings;

typedef struct {
	bool enabled;
	char *trace, *config;
	/* As in 99.9. */
	double percentile;
	/* Of "FUNCTION=VALUE". */
	GPtrArray *thresholds;
} SpikesSettings;

typedef struct {
	bool enabled;
	/* @iterations may be SETTING_AUTO. */
	uint64_t iterations, budget_ns;
} WhySettings;

typedef struct {
	char *command, *name, *title;
	Shell shell;
	CpuSetting cpus;
	CpuList memory_nodes;
	/* 0 for none. */
	uint64_t memory_limit_bytes;
	double cpu_limit;
	bool isolate;
	/* @dir is absolute. @input is NULL for /dev/null. */
	char *dir, *input;
	OutputChoice output;
	char *output_file;
	uint64_t output_limit_bytes, files_limit_bytes;
	bool clean_env;
	/* Whether @dir is in the checkout of a `revision`. */
	bool in_checkout;
	/* Each of "NAME=VALUE". */
	GPtrArray *env, *env_prepend, *labels;

	uint64_t iterations, warmup, budget_ns, keep_iterations, seed;
	/* 0 if they were not given. */
	uint64_t min_iterations, max_iterations;
	double precision;
	Order order;
	GRegex *skip;
	char *primary;
	char **higher_is_better;
	char *baseline, *compare_by;
	Shard shard;
	GPtrArray *limits; /* of Limit */

	/* 0 for none. */
	uint64_t timeout_ns, stop_timeout_ns;
	int stop_signal;
	OnFailure on_failure;
	CpuList ok_exit;

	bool same_output;
	char *build, *check, *setup, *cleanup, *prepare, *conclude, *cold, *publish;

	char **events;
	unsigned collect;
	TenancySource tenancy_source;
	uint64_t interval_ns;
	GRegex *jit_threads, *gc_threads;
	GPtrArray *metrics; /* of MetricSettings */
	/* One of HARNESS_FORMATS, or NULL. */
	char *format;

	char *attach;
	Scope scope;
	uint64_t duration_ns;

	bool server, snapshot;
	char *snapshot_args;
	ReadySettings readiness;
	double max_errors;
	GPtrArray *loads;    /* of LoadSettings */
	GPtrArray *services; /* of ServiceSettings */

	ProfileSettings profile;
	SpikesSettings spikes;
	WhySettings why;
} Settings;

/* Whether it starts nothing, and only watches processes or CPUs. */
static inline bool settings_only_observe(const Settings *settings)
{
	return !settings->command;
}

/* Whether [metrics] has a pattern called @name, which then stands in place of perfmnt's own. */
static inline bool settings_define_metric(const Settings *settings, const char *name)
{
	for (unsigned i = 0; i < settings->metrics->len; i++)
		if (g_str_equal(((MetricSettings *)settings->metrics->pdata[i])->name, name))
			return true;
	return false;
}

static inline bool settings_allow_bpf(const Settings *settings)
{
	return settings->tenancy_source == TENANCY_AUTO || settings->tenancy_source == TENANCY_BPF;
}
