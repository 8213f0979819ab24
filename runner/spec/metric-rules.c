#include "runner/spec/metric-rules.h"

#include "collectors/perf/events.h"
#include "results/model/metric.h"
#include "runner/spec/rates.h"
#include "util/error.h"
#include "util/text.h"
#include <string.h>

static bool is_event(const Settings *settings, const char *name)
{
	g_auto(GStrv) events = events_list_metrics((const char *const *)settings->events);

	return g_strv_contains((const char *const *)events, name);
}

/* The first of @needs that the run does not meet, with the way out. NULL if it meets them all. */
static const char *find_unmet(const Settings *settings, MetricNeeds needs)
{
	const struct {
		MetricNeeds need;
		bool met;
		const char *sentence;
	} checks[] = {
		{ NEEDS_PROCESSES, settings->command || settings->attach,
		  "it needs a command or \"attach\"; choose one of \"events\"" },
		{ NEEDS_COMMAND, settings->command, "it needs a command; choose another" },
		{ NEEDS_DUET, settings->order == ORDER_DUET,
		  "it needs order = duet; choose wall_seconds" },
		{ NEEDS_SERVER, settings->server,
		  "it needs a [server] section; add one, or choose wall_seconds" },
		{ NEEDS_LIVE_PROCESSES, settings->server || settings->attach,
		  "it needs [server] or \"attach\"; for a command that exits, choose "
		  "rss_peak_bytes" },
		{ NEEDS_LOAD, settings->loads->len,
		  "it needs a [load] section; add one, or give it a pattern in [metrics]" },
		{ NEEDS_RATES, rates_find_search(settings),
		  "it needs a measured [load] with a range as its \"rate\", or a \"hold\"; add "
		  "that" },
		{ NEEDS_URL, settings->readiness.url || settings->readiness.first_request,
		  "it needs \"ready-url\" or \"first-request\" in [server]; add one" },
		{ NEEDS_SERVICE, settings->services->len,
		  "it needs a [service] section beside every variant; add one" },
		{ NEEDS_PATTERN, false,
		  "only pulses have it; choose throughput_rps, or give it a pattern in [metrics]" },
		{ NEEDS_CYCLES, false,
		  "it needs cycles and instructions in \"events\"; add those" },
		{ NEEDS_SPIKES, settings->spikes.enabled, "it needs a [spikes] section; add one" },
		{ NEEDS_LIMIT, settings->memory_limit_bytes || settings->cpu_limit,
		  "it needs \"memory-limit\" or \"cpu-limit\"; set one, or choose rss_peak_bytes" },
		{ NEEDS_CPU_LIMIT, settings->cpu_limit, "it needs \"cpu-limit\"; set that" },
		{ NEEDS_FORMAT, settings->format, "it needs \"format\"; name the harness" },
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

static char *advise_on_unknown(const Settings *settings, const char *name)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	if (g_str_has_prefix(name, "spike_"))
		return g_strdup("[spikes] gives spike_FUNCTION_percentile_seconds and "
				"spike_FUNCTION_over_threshold");
	for (const MetricInfo *info = metric_table; info->name; info++)
		g_strv_builder_add(builder, info->name);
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

static bool check_named(const Spec *spec, const Entry *entry, const Settings *settings,
			const char *name, GError **error)
{
	const MetricInfo *info = metric_find(name);

	/* The names of benchmarks are known only once the harness has run. */
	if (!entry || settings_define_metric(settings, name) || (settings->format && !info))
		return true;
	/* If any variant has a limit, all get a cgroup. */
	if (info && (info->needs & (NEEDS_LIMIT | NEEDS_CPU_LIMIT)) &&
	    (spec_section(spec, SECTION_VARIANT) || spec_section(spec, SECTION_PARAMS)))
		return true;

	g_autofree char *advice = is_event(settings, name)
					  ? g_strdup(find_unmet(settings, NEEDS_COUNTERS))
				  : info ? g_strdup(find_unmet(settings, info->needs))
					 : advise_on_unknown(settings, name);
	return !advice || fail(error, EINVAL, "line %u: this run has no metric \"%.60s\"; %s",
			       entry->line, name, advice);
}

static bool check_hold(const Settings *settings, GError **error)
{
	const LoadSettings *load = rates_find_search(settings);
	const char *name = load ? load->hold.metric : NULL;

	if (!name || settings_define_metric(settings, name) || is_event(settings, name) ||
	    metric_find(name) || g_str_has_prefix(name, "load_"))
		return true;

	g_autofree char *advice = advise_on_unknown(settings, name);
	return fail(error, EINVAL, "[load %s] cannot hold \"%.60s\", which is no metric; %s",
		    load->name, name, advice);
}

static bool check_gate(const Spec *spec, const Settings *settings, GError **error)
{
	const Section *gate = spec_section(spec, SECTION_GATE);

	if (!gate)
		return true;
	for (unsigned i = 0; i < gate->entries->len; i++) {
		const Entry *entry = gate->entries->pdata[i];

		if (!strchr(entry->suffix, '*') &&
		    !check_named(spec, entry, settings, entry->suffix, error))
			return false;
	}
	return gate->entries->len > 0 ||
	       fail(error, EINVAL,
		    "line %u: [gate] has no limit; add one such as wall_seconds = 5%%", gate->line);
}

bool metric_rules_check(const Spec *spec, const Settings *settings, GError **error)
{
	const Section *run = spec_section(spec, SECTION_RUN);
	g_auto(GStrv) events = events_list_metrics((const char *const *)settings->events);

	for (unsigned i = 0; i < settings->metrics->len; i++) {
		const char *name = ((MetricSettings *)settings->metrics->pdata[i])->name;

		if (metric_has_trait(name, TRAIT_RESERVED) ||
		    g_strv_contains((const char *const *)events, name))
			return fail(error, EINVAL,
				    "perfmnt measures \"%s\" itself; give the one in [metrics] "
				    "another name",
				    name);
	}
	if (!check_hold(settings, error) || !check_gate(spec, settings, error))
		return false;
	for (char **name = settings->higher_is_better; name && *name; name++)
		if (!check_named(spec, section_entry(run, "higher-is-better"), settings, *name,
				 error))
			return false;
	return check_named(spec, section_entry(run, "primary"), settings, settings->primary, error);
}
