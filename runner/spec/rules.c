#include "runner/spec/rules.h"

#include <unistd.h>

#include "collectors/profile/options.h"
#include "results/model/metric.h"
#include "runner/process/command-line.h"
#include "runner/spec/metric-rules.h"
#include "runner/spec/rates.h"
#include "util/error.h"

/* Refuses @key of the first section of @kind, if it was given and @wrong holds. */
static bool forbid(const Spec *spec, SectionKind kind, const char *key, bool wrong, const char *why,
		   GError **error)
{
	const Entry *entry = section_entry(spec_section(spec, kind), key);

	return !entry || !wrong || fail(error, EINVAL, "line %u: \"%s\" %s", entry->line, key, why);
}

static bool forbid_section(const Spec *spec, SectionKind kind, bool wrong, const char *why,
			   GError **error)
{
	const Section *section = spec_section(spec, kind);

	return !section || !wrong ||
	       fail(error, EINVAL, "line %u: [%s] %s", section->line, section_kind_name(kind), why);
}

static bool check_observing(const Spec *spec, const Settings *settings, GError **error)
{
	static const SectionKind with_command[] = { SECTION_PARAMS,  SECTION_VARIANT,
						    SECTION_METRICS, SECTION_SERVER,
						    SECTION_LOAD,    SECTION_SERVICE,
						    SECTION_WHY };
	const char *why = "needs a command, and this run only observes; drop it";
	const GPtrArray *entries = spec_section(spec, SECTION_RUN)->entries;

	if (!settings->attach && settings->scope != SCOPE_SYSTEM)
		return fail(error, EINVAL,
			    "there is no command; add a line like \"command = gzip -kf big.txt\"");
	for (unsigned i = 0; i < entries->len; i++) {
		const Key *key = ((Entry *)entries->pdata[i])->key;

		if (!forbid(spec, SECTION_RUN, key->name, key->flags & KEY_NEEDS_COMMAND, why,
			    error))
			return false;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(with_command); i++)
		if (!forbid_section(spec, with_command[i], true, why, error))
			return false;
	return forbid(spec, SECTION_RUN, "iterations",
		      settings->iterations != 1 && settings->iterations != SETTING_AUTO,
		      "is always 1 when observing; set \"duration\" instead", error) &&
	       forbid(spec, SECTION_RUN, "cpus", settings->attach,
		      "cannot go with \"attach\", which pins nothing; drop it", error) &&
	       forbid(spec, SECTION_RUN, "scope",
		      settings->attach && settings->scope == SCOPE_SYSTEM,
		      "= system cannot go with \"attach\"; make two runs", error) &&
	       forbid_section(spec, SECTION_PROFILE, !settings->attach,
			      "needs a command or \"attach\"", error);
}

static bool check_readiness(const ReadySettings *ready, const char *owner, GError **error)
{
	return !ready->log || ready->ready || ready->fail ||
	       fail(error, EINVAL,
		    "%s has a \"log\", but no \"ready\" or \"fail\" to look for in it", owner);
}

static bool check_loads(const Settings *settings, GError **error)
{
	bool measured = settings->loads->len == 0;

	for (unsigned i = 0; i < settings->loads->len; i++) {
		const LoadSettings *load = settings->loads->pdata[i];

		if (!load->command)
			return fail(error, EINVAL, "[load %s] has no command; add one", load->name);
		if (load->measure_last > load->pulses)
			return fail(
				error, EINVAL,
				"[load %s] measures more pulses than it runs; raise \"repeat\" or "
				"lower \"measure-last\"",
				load->name);
		measured |= load->measure_last > 0;
	}
	return measured ||
	       fail(error, EINVAL, "no load is measured; set \"measure-last = 1\" in one of them");
}

static bool check_servers(const Spec *spec, const Settings *settings, GError **error)
{
	const ReadySettings *ready = &settings->readiness;

	for (unsigned i = 0; i < settings->services->len; i++) {
		const ServiceSettings *service = settings->services->pdata[i];
		g_autofree char *owner = g_strdup_printf("[service %s]", service->name);

		if (!service->command)
			return fail(error, EINVAL, "%s has no command; add one", owner);
		if (!check_readiness(&service->readiness, owner, error))
			return false;
	}
	return forbid_section(spec, SECTION_LOAD, !settings->server,
			      "needs a [server] section that says when the command is ready",
			      error) &&
	       forbid_section(spec, SECTION_SERVER,
			      !ready->ready && !ready->port && !ready->url && !ready->command,
			      "needs one of ready, ready-port, ready-url and ready-command",
			      error) &&
	       check_readiness(ready, "[server]", error) && check_loads(settings, error) &&
	       rates_check(settings, error);
}

static bool check_off_cpu(const Spec *spec, const Settings *settings, GError **error)
{
	static const char *const of_sampling[] = { "frequency", "period", "unwind" };
	bool off_cpu = g_strcmp0(settings->profile.event, EVENT_OFF_CPU) == 0;

	for (size_t i = 0; i < G_N_ELEMENTS(of_sampling); i++)
		if (!forbid(spec, SECTION_PROFILE, of_sampling[i], off_cpu,
			    "does not apply to off-cpu, which times every wait; drop it", error))
			return false;
	return forbid(spec, SECTION_PROFILE, "event", off_cpu && settings->attach,
		      "= off-cpu needs a command, and cannot go with \"attach\"", error);
}

static bool check_jfr(const Spec *spec, const Settings *settings, GError **error)
{
	static const char *const compilers[] = { "jit", "main-jit", "main_jit", NULL };
	const ProfileSettings *profile = &settings->profile;
	g_autofree char *threads = g_ascii_strdown(profile->threads ? profile->threads : "", -1);
	bool alloc = g_strcmp0(profile->event, EVENT_ALLOC) == 0;
	bool lock = g_strcmp0(profile->event, EVENT_LOCK) == 0;
	const char *own_stacks = "does not apply to source = jfr, as the JVM walks and names its "
				 "own stacks; drop it";

	if (!profile->jfr)
		return forbid(spec, SECTION_PROFILE, "event", alloc || lock,
			      "is alloc or lock, which only a JVM records; add \"source = jfr\"",
			      error);
	return forbid(spec, SECTION_PROFILE, "event", !alloc && !lock,
		      "must be alloc or lock with source = jfr; drop it to sample running code",
		      error) &&
	       forbid(spec, SECTION_PROFILE, "unwind", true, own_stacks, error) &&
	       forbid(spec, SECTION_PROFILE, "symbols", true, own_stacks, error) &&
	       forbid(spec, SECTION_PROFILE, "threads", g_strv_contains(compilers, threads),
		      "names compiler threads, which run no Java code; use source = perf", error) &&
	       forbid(spec, SECTION_PROFILE, "frequency", lock,
		      "does not apply to lock, which times waits; \"period\" sets the shortest",
		      error) &&
	       forbid(spec, SECTION_PROFILE, "frequency", !alloc && profile->frequency > 1000,
		      "is at most 1000 with source = jfr, which samples in whole milliseconds; "
		      "lower it",
		      error) &&
	       forbid(spec, SECTION_PROFILE, "period", !lock,
		      "is only for event = lock with source = jfr; use \"frequency\"", error) &&
	       forbid(spec, SECTION_PROFILE, "period", profile->period > 1000000000,
		      "is the shortest wait in microseconds, at most 1000000000; lower it", error);
}

static bool check_extras(const Spec *spec, const Settings *settings, GError **error)
{
	return forbid(spec, SECTION_RUN, "same-output", settings->same_output && settings->server,
		      "cannot go with [server], whose output is a log; drop it", error) &&
	       forbid(spec, SECTION_RUN, "format", settings->server,
		      "cannot go with [server]; a load tool's output is read without it", error) &&
	       forbid(spec, SECTION_RUN, "snapshot",
		      settings->snapshot && !settings->server && !settings->attach,
		      "needs a process that is still running: add [server], or use \"attach\"",
		      error) &&
	       forbid(spec, SECTION_RUN, "iterations",
		      settings->iterations == 0 && !settings->profile.enabled &&
			      !settings->why.enabled && !settings->snapshot,
		      "= 0 would run nothing; raise it, or add [profile]", error) &&
	       forbid(spec, SECTION_PROFILE, "period", settings->profile.frequency,
		      "cannot go with \"frequency\"; keep one of the two", error) &&
	       forbid(spec, SECTION_PROFILE, "pulse",
		      settings->profile.last_pulse && settings->loads->len == 0,
		      "needs a [load] section; add one, or drop it", error) &&
	       forbid_section(spec, SECTION_WHY, settings->server && settings->loads->len == 0,
			      "explains a server by its requests; add a [load] section", error) &&
	       forbid_section(spec, SECTION_SPIKES, !settings->spikes.trace,
			      "needs \"trace\", the files to analyse", error);
}

static bool check_duet(const Spec *spec, const Settings *settings, GError **error)
{
	return settings->order != ORDER_DUET ||
	       (forbid(spec, SECTION_RUN, "order", settings->server || settings->services->len,
		       "= duet is for plain commands: servers and services would share their ports "
		       "and loads; use interleaved",
		       error) &&
		forbid(spec, SECTION_RUN, "order", settings->format,
		       "= duet cannot go with \"format\", as a harness times itself by the wall "
		       "clock; use interleaved",
		       error) &&
		forbid(spec, SECTION_RUN, "order", settings->scope == SCOPE_SYSTEM,
		       "= duet cannot go with scope = system, which would count both variants; "
		       "drop one",
		       error) &&
		forbid(spec, SECTION_RUN, "primary", g_str_equal(settings->primary, METRIC_WALL),
		       "cannot be wall_seconds in a duet, where that is mostly the partner's time; "
		       "choose cpu_seconds or own_seconds",
		       error));
}

static bool check_collectors(const Spec *spec, const Settings *settings, GError **error)
{
	static const char *const of_tenancy[] = { "tenancy-source", "jit-threads", "gc-threads" };
	bool counters = settings->collect & COLLECT_COUNTERS;

	for (size_t i = 0; i < G_N_ELEMENTS(of_tenancy); i++)
		if (!forbid(spec, SECTION_RUN, of_tenancy[i],
			    !(settings->collect & COLLECT_TENANCY) && !settings->profile.enabled,
			    "needs tenancy in \"collect\"; add that, or drop this", error))
			return false;
	return forbid(spec, SECTION_RUN, "events", !counters,
		      "needs counters in \"collect\"; add that, or drop this", error) &&
	       forbid(spec, SECTION_RUN, "scope", !counters && settings->scope == SCOPE_SYSTEM,
		      "= system needs counters in \"collect\"; add that", error);
}

static bool check_rounds(const Spec *spec, const Settings *settings, GError **error)
{
	const char *why = "cannot go with a fixed number of iterations; keep one of the two";
	bool fixed = settings->iterations != SETTING_AUTO;

	return forbid(spec, SECTION_RUN, "min-iterations", fixed, why, error) &&
	       forbid(spec, SECTION_RUN, "max-iterations", fixed, why, error) &&
	       forbid(spec, SECTION_WHY, "budget", settings->why.iterations != SETTING_AUTO, why,
		      error) &&
	       forbid(spec, SECTION_RUN, "max-iterations",
		      settings->max_iterations < settings->min_iterations,
		      "is below the least number of iterations; raise it", error);
}

static bool check_output(const Spec *spec, const Settings *settings, GError **error)
{
	bool inherits = settings->output == OUTPUT_INHERIT;

	if (inherits && spec_origin(spec)->pid != getpid())
		return fail(error, EINVAL,
			    "a mount has no output to inherit; drop \"output = inherit\", and read "
			    "iterations/N/stdout");
	return !(inherits || settings->output_file) ||
	       !(settings->server || settings->metrics->len || settings->check ||
		 settings->same_output || settings->format) ||
	       fail(error, EINVAL, "perfmnt has to read this command's output; drop \"%s\"",
		    inherits ? "output = inherit" : "output-file");
}

static bool check_quotes(const Settings *settings, GError **error)
{
	g_auto(GStrv) argv = command_line_split(settings->command, settings->shell, error);

	return argv;
}

bool rules_check(const Spec *spec, const Settings *settings, GError **error)
{
	if (settings_only_observe(settings) ? !check_observing(spec, settings, error)
					    : !check_quotes(settings, error))
		return false;
	return forbid(spec, SECTION_RUN, "attach", settings->command,
		      "cannot go with \"command\"; keep one of the two", error) &&
	       forbid(spec, SECTION_RUN, "duration", settings->command,
		      "is for observing; to limit a command, use \"timeout\" or \"budget\"",
		      error) &&
	       check_rounds(spec, settings, error) && check_output(spec, settings, error) &&
	       check_servers(spec, settings, error) && check_extras(spec, settings, error) &&
	       check_jfr(spec, settings, error) && check_off_cpu(spec, settings, error) &&
	       check_duet(spec, settings, error) && check_collectors(spec, settings, error) &&
	       metric_rules_check(spec, settings, error);
}
