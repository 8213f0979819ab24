#include "runner/spec/metric-rules.h"

#include "collectors/perf/events.h"
#include "util/error.h"
#include "util/text.h"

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
} Needs;

static const struct {
	const char *name;
	Needs needs;
} builtins[] = {
	{ "wall_seconds", 0 },
	{ "user_seconds", NEEDS_PROCESSES },
	{ "system_seconds", NEEDS_PROCESSES },
	{ "cpu_seconds", NEEDS_PROCESSES },
	{ "rss_peak_bytes", NEEDS_PROCESSES },
	{ "rss_bytes", NEEDS_LIVE_PROCESSES | NEEDS_MEMORY },
	{ "jit_cpu_seconds", NEEDS_PROCESSES | NEEDS_TENANCY },
	{ "gc_cpu_seconds", NEEDS_PROCESSES | NEEDS_TENANCY },
	{ "jit_preempted_seconds", NEEDS_PROCESSES | NEEDS_TENANCY | NEEDS_SWITCHES },
	{ "foreign_cpu_seconds", NEEDS_COMMAND | NEEDS_SAMPLING },
	{ "overhead_seconds", NEEDS_PROCESSES | NEEDS_TENANCY | NEEDS_SWITCHES },
	{ "startup_seconds", NEEDS_SERVER },
	{ "throughput_rps", NEEDS_LOAD },
	{ "latency_mean_seconds", NEEDS_LOAD },
	{ "latency_p50_seconds", NEEDS_LOAD },
	{ "latency_p90_seconds", NEEDS_LOAD },
	{ "latency_p99_seconds", NEEDS_LOAD },
	{ "latency_max_seconds", NEEDS_LOAD },
	{ "errors", NEEDS_LOAD },
	{ "requests", NEEDS_LOAD | NEEDS_PATTERN },
};

/* False if perfmnt does not measure @name. */
static bool find_needs(const Settings *settings, const char *name, Needs *needs)
{
	for (size_t i = 0; i < G_N_ELEMENTS(builtins); i++) {
		if (g_str_equal(builtins[i].name, name)) {
			*needs = builtins[i].needs;
			return true;
		}
	}
	g_auto(GStrv) events = events_list_metrics((const char *const *)settings->events);

	*needs = NEEDS_COUNTERS;
	return g_strv_contains((const char *const *)events, name);
}

/* The first of @needs that the run does not meet, with the way out. NULL if it meets them all. */
static const char *find_unmet(const Settings *settings, Needs needs)
{
	const struct {
		Needs need;
		bool met;
		const char *sentence;
	} checks[] = {
		{ NEEDS_PROCESSES, settings->command || settings->attach,
		  "it needs a command or \"attach\"; choose one of \"events\"" },
		{ NEEDS_COMMAND, settings->command, "it needs a command; choose another" },
		{ NEEDS_SERVER, settings->server,
		  "it needs a [server] section; add one, or choose wall_seconds" },
		{ NEEDS_LIVE_PROCESSES, settings->server || settings->attach,
		  "it needs [server] or \"attach\"; for a command that exits, choose "
		  "rss_peak_bytes" },
		{ NEEDS_LOAD, settings->loads->len,
		  "it needs a [load] section; add one, or give it a pattern in [metrics]" },
		{ NEEDS_PATTERN, false,
		  "only pulses have it; choose throughput_rps, or give it a pattern in [metrics]" },
		{ NEEDS_SAMPLING, settings->collect,
		  "\"collect = none\" leaves it out; drop that" },
		{ NEEDS_COUNTERS, settings->collect & COLLECT_COUNTERS,
		  "it needs counters in \"collect\"; add that" },
		{ NEEDS_MEMORY, settings->collect & COLLECT_MEMORY,
		  "it needs memory in \"collect\"; add that" },
		{ NEEDS_TENANCY, settings->collect & COLLECT_TENANCY,
		  "it needs tenancy in \"collect\"; add that" },
		{ NEEDS_SWITCHES, settings->tenancy_source != TENANCY_PROC,
		  "\"tenancy-source = proc\" sees no switches; drop that" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(checks); i++)
		if ((needs & checks[i].need) && !checks[i].met)
			return checks[i].sentence;
	return NULL;
}

/* Those of [metrics] and [spikes]. */
static bool is_defined_by_spec(const Settings *settings, const char *name)
{
	for (unsigned i = 0; i < settings->metrics->len; i++)
		if (g_str_equal(((MetricSettings *)settings->metrics->pdata[i])->name, name))
			return true;
	return settings->spikes.enabled && g_str_has_prefix(name, "spike_") &&
	       (g_str_has_suffix(name, "_percentile_seconds") ||
		g_str_has_suffix(name, "_over_threshold"));
}

static char *advise_on_unknown(const Settings *settings, const char *name)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	if (g_str_has_prefix(name, "spike_"))
		return g_strdup("[spikes] gives spike_FUNCTION_percentile_seconds and "
				"spike_FUNCTION_over_threshold");
	for (size_t i = 0; i < G_N_ELEMENTS(builtins); i++)
		g_strv_builder_add(builder, builtins[i].name);
	for (unsigned i = 0; i < settings->metrics->len; i++)
		g_strv_builder_add(builder, ((MetricSettings *)settings->metrics->pdata[i])->name);
	g_auto(GStrv) events = events_list_metrics((const char *const *)settings->events);
	g_strv_builder_addv(builder, (const char **)events);

	g_auto(GStrv) names = g_strv_builder_end(builder);
	const char *nearest = text_nearest(name, (const char *const *)names);
	if (nearest)
		return g_strdup_printf("did you mean \"%s\"?", nearest);
	return g_strdup("name one like wall_seconds, one of \"events\", or one from [metrics]");
}

static bool check_named(const Spec *spec, const Settings *settings, const char *key,
			const char *name, GError **error)
{
	const Entry *entry = section_entry(spec_section(spec, SECTION_RUN), key);
	Needs needs;

	if (!entry || is_defined_by_spec(settings, name))
		return true;

	g_autofree char *advice = find_needs(settings, name, &needs)
					  ? g_strdup(find_unmet(settings, needs))
					  : advise_on_unknown(settings, name);
	return !advice || fail(error, EINVAL, "line %u: this run has no metric \"%.60s\"; %s",
			       entry->line, name, advice);
}

bool metric_rules_check(const Spec *spec, const Settings *settings, GError **error)
{
	for (unsigned i = 0; i < settings->metrics->len; i++) {
		const char *name = ((MetricSettings *)settings->metrics->pdata[i])->name;
		Needs needs;

		/* A pattern may supply a load's metric, for output that perfmnt does not know. */
		if (find_needs(settings, name, &needs) && !(needs & NEEDS_LOAD))
			return fail(error, EINVAL,
				    "perfmnt measures \"%s\" itself; give the one in [metrics] "
				    "another name",
				    name);
	}
	for (char **name = settings->higher_is_better; name && *name; name++)
		if (!check_named(spec, settings, "higher-is-better", *name, error))
			return false;
	return check_named(spec, settings, "primary", settings->primary, error);
}
