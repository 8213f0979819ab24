#include "runner/spec/keys.h"

#include <string.h>

#include "results/readers/harnesses/harness.h"
#include "runner/spec/rates.h"
#include "runner/spec/values.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/text.h"

#define KEY(kind, owner, word, value_type, field, text)                 \
	.section = (kind), .name = (word), .type = &value_type##_value, \
	.offset = offsetof(owner, field), .help = (text)
#define IN(kind, ...) KEY(kind, Settings, __VA_ARGS__)
#define RUN(...) IN(SECTION_RUN, __VA_ARGS__)

/* clang-format off */
#define READINESS_KEYS(kind, owner) \
	{ KEY(kind, owner, "ready", pattern, readiness.ready, \
	      "A pattern on a line that says it is ready") }, \
	{ KEY(kind, owner, "log", text, readiness.log, \
	      "A file in which ready and fail are looked for") }, \
	{ KEY(kind, owner, "ready-port", count, readiness.port, \
	      "A port that accepts connections once it is ready"), .min = 1, .max = 65535 }, \
	{ KEY(kind, owner, "ready-url", url, readiness.url, \
	      "A URL that answers with 2xx once it is ready") }, \
	{ KEY(kind, owner, "ready-command", text, readiness.command, \
	      "A command that succeeds once it is ready") }, \
	{ KEY(kind, owner, "fail", pattern, readiness.fail, \
	      "A pattern on a line that says it never will be ready") }, \
	{ KEY(kind, owner, "pidfile", text, readiness.pidfile, \
	      "The file in which it writes its pid, if it leaves the foreground") }, \
	{ KEY(kind, owner, "start-timeout", duration, readiness.timeout_ns, \
	      "How long to wait until it is ready"), .fallback = "60s", .min = 1 }

enum {
	PER_COMMAND = KEY_IN_VARIANT | KEY_NEEDS_COMMAND,
	SCHEDULE = KEY_RUN_WIDE | KEY_NEEDS_COMMAND,
	HOOK = KEY_IN_VARIANT | KEY_MAY_BE_EMPTY,
	NAMED = KEY_PREFIX | KEY_MAY_BE_EMPTY,
};

const Key spec_keys[] = {
	{ RUN("command", text, command, "What to measure, with all its descendants"),
	  .flags = KEY_IN_VARIANT },
	{ RUN("shell", shell, shell, "Whether the command goes through a shell, or which"),
	  .fallback = "auto", .flags = PER_COMMAND },
	{ RUN("name", text, name, "The run's name, in which {n} is the next number"),
	  .flags = KEY_RUN_WIDE },
	{ RUN("title", text, title, "What results call the variant, in place of its name"),
	  .flags = PER_COMMAND | KEY_MAY_BE_EMPTY },
	{ RUN("cpus", cpus, cpus, "The CPUs that the command is pinned to"),
	  .fallback = "auto", .flags = KEY_IN_VARIANT },
	{ RUN("memory-nodes", nodes, memory_nodes, "The NUMA nodes that its memory is bound to"),
	  .flags = PER_COMMAND },
	{ RUN("memory-limit", memory_limit, memory_limit_bytes,
	      "The most memory that the command may use, as in a container"),
	  .fallback = "none", .flags = PER_COMMAND, .words = "none" },
	{ RUN("cpu-limit", cpu_limit, cpu_limit,
	      "How many CPUs' worth of time it may use, as in a container"),
	  .fallback = "none", .flags = PER_COMMAND, .words = "none" },
	{ RUN("isolate", boolean, isolate, "Keeps other programs off the run's CPUs"),
	  .fallback = "no", .flags = SCHEDULE },
	{ RUN("dir", text, dir, "The working directory"), .flags = KEY_IN_VARIANT },
	{ RUN("input", text, input, "A file for standard input"), .flags = PER_COMMAND },
	{ RUN("output", choice, output, "What becomes of the output"),
	  .fallback = "keep", .flags = PER_COMMAND, .words = "keep discard pipe inherit" },
	{ RUN("output-file", text, output_file, "A file for standard output"), .flags = PER_COMMAND },
	{ RUN("output-limit", size, output_limit_bytes, "How much of each stream is kept"),
	  .fallback = "1MiB", .flags = SCHEDULE },
	{ RUN("files-limit", size, files_limit_bytes,
	      "How much an iteration may keep in PERFMNT_FILES"),
	  .fallback = "4GiB", .flags = KEY_RUN_WIDE },
	{ RUN("clean-env", boolean, clean_env, "Inherit only PATH, HOME, USER, LANG and TZ"),
	  .fallback = "no", .flags = KEY_RUN_WIDE },
	{ RUN("env-prepend.", variable, env_prepend, "A directory to put in front of a list"),
	  .flags = KEY_PREFIX | KEY_IN_VARIANT },
	{ RUN("label.", tag, labels, "Free text that is kept with the run"),
	  .flags = NAMED | KEY_RUN_WIDE },

	{ RUN("iterations", count, iterations, "Measured iterations of each variant"),
	  .fallback = "auto", .flags = KEY_RUN_WIDE, .max = ITERATIONS_MAX, .words = "auto" },
	{ RUN("min-iterations", count, min_iterations, "The least that iterations = auto runs"),
	  .flags = SCHEDULE, .min = 1, .max = ITERATIONS_MAX },
	{ RUN("max-iterations", count, max_iterations, "The most that iterations = auto runs"),
	  .flags = SCHEDULE, .min = 1, .max = ITERATIONS_MAX },
	{ RUN("warmup", count, warmup, "Iterations that run first and are left out"),
	  .fallback = "0", .flags = SCHEDULE, .max = ITERATIONS_MAX },
	{ RUN("budget", duration, budget_ns, "The time that iterations = auto may take"),
	  .fallback = "10s", .flags = SCHEDULE },
	{ RUN("precision", percent, precision, "The largest difference that counts as none"),
	  .fallback = "1%", .flags = SCHEDULE, .min = 1 },
	{ RUN("format", word, format, "The harness whose benchmarks are read from the output"),
	  .flags = SCHEDULE, .words = HARNESS_FORMATS },
	{ RUN("primary", text, primary, "The metric that the verdict is about"),
	  .flags = KEY_RUN_WIDE },
	{ RUN("higher-is-better", names, higher_is_better, "Metrics for which more is better"),
	  .flags = KEY_RUN_WIDE },
	{ RUN("baseline", text, baseline,
	      "The variant, or the value of compare-by, that others are held against"),
	  .flags = SCHEDULE },
	{ RUN("compare-by", text, compare_by,
	      "variant, revision or a parameter: the one thing in which compared variants differ"),
	  .flags = SCHEDULE },
	{ RUN("shard", shard, shard, "K/N: runs only that share of the comparisons"),
	  .flags = SCHEDULE },
	{ RUN("order", choice, order, "Whether the variants take turns, or run at once"),
	  .fallback = "auto", .flags = SCHEDULE, .words = "auto interleaved grouped duet" },
	{ RUN("seed", count, seed, "Repeats the order of an earlier run"),
	  .fallback = "random", .flags = SCHEDULE, .words = "random" },
	{ RUN("skip", pattern, skip, "A pattern: variants with such a name are dropped"),
	  .flags = SCHEDULE },
	{ RUN("keep-iterations", count, keep_iterations, "How many iterations get a directory"),
	  .fallback = "100", .flags = KEY_RUN_WIDE, .max = ITERATIONS_MAX, .words = "all" },

	{ RUN("timeout", duration, timeout_ns, "The longest that the command may run"),
	  .fallback = "none", .flags = PER_COMMAND, .min = 1, .words = "none" },
	{ RUN("stop-signal", signal, stop_signal, "Sent to everything that has to end"),
	  .fallback = "TERM", .flags = KEY_IN_VARIANT },
	{ RUN("stop-timeout", duration, stop_timeout_ns, "After this long, KILL follows"),
	  .fallback = "10s", .flags = KEY_IN_VARIANT },
	{ RUN("on-failure", choice, on_failure, "Whether a failed iteration ends the run"),
	  .fallback = "abort", .flags = SCHEDULE, .words = "abort continue" },
	{ RUN("ok-exit", statuses, ok_exit, "The exit statuses that are no failure"),
	  .fallback = "0", .flags = PER_COMMAND },

	/* It makes variants, as a parameter does. */
	{ .section = SECTION_RUN, .name = "revision",
	  .help = "A git revision, or . for the working tree, as a variant" },
	{ RUN("build", text, build, "A hook that runs once, before anything is measured"),
	  .flags = HOOK | KEY_NEEDS_COMMAND },
	{ RUN("check", text, check, "A hook that judges each iteration's output"),
	  .flags = HOOK | KEY_NEEDS_COMMAND },
	{ RUN("same-output", boolean, same_output, "Whether compared variants must print the same"),
	  .fallback = "no", .flags = SCHEDULE },
	{ RUN("setup", text, setup, "A hook before a variant's first iteration"), .flags = HOOK },
	{ RUN("cleanup", text, cleanup, "A hook after a variant's last iteration"), .flags = HOOK },
	{ RUN("prepare", text, prepare, "A hook before every iteration"), .flags = HOOK },
	{ RUN("conclude", text, conclude, "A hook after every iteration"), .flags = HOOK },
	{ RUN("cold", text, cold, "A hook that empties caches, for one cold iteration"),
	  .flags = HOOK | KEY_NEEDS_COMMAND },
	{ RUN("publish", text, publish, "A hook once the run has ended"), .flags = KEY_RUN_WIDE },

	{ RUN("events", events, events, "The perf events to count"), .flags = KEY_RUN_WIDE },
	{ RUN("collect", collect, collect, "Which collectors run"),
	  .fallback = "counters, tenancy, memory", .flags = KEY_RUN_WIDE },
	{ RUN("tenancy-source", choice, tenancy_source, "How threads are followed"),
	  .fallback = "auto", .flags = KEY_RUN_WIDE, .words = "auto bpf switch-records proc" },
	{ RUN("interval", duration, interval_ns, "The step of the time series"),
	  .flags = KEY_RUN_WIDE, .min = NS_PER_MS },
	{ RUN("jit-threads", pattern, jit_threads, "A pattern on the names of compiler threads"),
	  .flags = KEY_RUN_WIDE },
	{ RUN("gc-threads", pattern, gc_threads,
	      "A pattern on the names of garbage collector threads"), .flags = KEY_RUN_WIDE },

	{ RUN("attach", pattern_text, attach,
	      "Process ids, or a pattern on command lines, to watch"), .flags = KEY_RUN_WIDE },
	{ RUN("scope", choice, scope, "Whether events are counted for processes or for whole CPUs"),
	  .fallback = "process", .flags = KEY_RUN_WIDE, .words = "process system" },
	{ RUN("duration", duration, duration_ns, "How long a run without a command lasts"),
	  .flags = KEY_RUN_WIDE, .min = 1 },
	{ RUN("snapshot", boolean, snapshot,
	      "Adds an iteration that dumps memory maps and threads"),
	  .fallback = "no", .flags = KEY_RUN_WIDE },
	{ RUN("snapshot-args", text, snapshot_args,
	      "What {snapshot-args} stands for in that iteration"),
	  .flags = PER_COMMAND | KEY_MAY_BE_EMPTY },

	{ IN(SECTION_ENV, "", variable, env, "A variable for commands and hooks"), .flags = NAMED },
	{ IN(SECTION_VARIANT, "env.", variable, env, "A variable for this variant"),
	  .flags = NAMED },
	/* Parameters fill no field: they make the variants. */
	{ .section = SECTION_PARAMS, .name = "",
	      .help = "A value or a range of a parameter", .flags = NAMED },
	{ .section = SECTION_VARIANT, .name = "param.",
	      .help = "Fixes a parameter", .flags = NAMED },
	{ IN(SECTION_METRICS, "sum.", metric, metrics,
	      "A pattern whose matches add up to a metric"), .flags = KEY_PREFIX },
	{ IN(SECTION_METRICS, "max.", metric, metrics,
	      "A pattern whose highest match is a metric"), .flags = KEY_PREFIX },
	{ IN(SECTION_METRICS, "min.", metric, metrics,
	      "A pattern whose lowest match is a metric"), .flags = KEY_PREFIX },
	{ IN(SECTION_METRICS, "count.", metric, metrics,
	      "A pattern whose number of matches is a metric"), .flags = KEY_PREFIX },
	{ IN(SECTION_METRICS, "", metric, metrics, "A pattern whose last match is a metric"),
	  .flags = KEY_PREFIX },

	READINESS_KEYS(SECTION_SERVER, Settings),
	{ IN(SECTION_SERVER, "first-request", url, readiness.first_request,
	      "A URL to ask once it is ready, for first_response_seconds") },
	{ IN(SECTION_SERVER, "max-errors", percent, max_errors,
	      "The share of requests that may fail"), .fallback = "1%" },

	{ KEY(SECTION_LOAD, LoadSettings, "command", text, command, "The load tool's command") },
	{ KEY(SECTION_LOAD, LoadSettings, "cpus", cpus, cpus,
	      "The CPUs that the load is pinned to"), .fallback = "auto" },
	{ KEY(SECTION_LOAD, LoadSettings, "repeat", count, repeat, "The number of pulses"),
	  .fallback = "1", .min = 1, .max = 1000 },
	{ KEY(SECTION_LOAD, LoadSettings, "delay", duration, delay_ns, "A pause before each pulse"),
	  .fallback = "0" },
	{ KEY(SECTION_LOAD, LoadSettings, "measure-last", count, measure_last,
	      "How many of its last pulses are measured"),
	  .fallback = "auto", .max = 1000, .words = "auto" },
	{ KEY(SECTION_LOAD, LoadSettings, "rate", rates, rates,
	      "Requests a second for {rate}: a value, or a range with one pulse a step") },
	{ KEY(SECTION_LOAD, LoadSettings, "hold", hold, hold,
	      "A limit that a rate must meet, such as latency_p99_seconds < 100ms") },

	{ KEY(SECTION_SERVICE, ServiceSettings, "command", text, command,
	      "What runs beside the iterations") },
	{ KEY(SECTION_SERVICE, ServiceSettings, "cpus", cpus, cpus,
	      "The CPUs that the service is pinned to"), .fallback = "auto" },
	{ KEY(SECTION_SERVICE, ServiceSettings, "when", pattern, when,
	      "A pattern: only for variants with such a command") },
	READINESS_KEYS(SECTION_SERVICE, ServiceSettings),

	{ IN(SECTION_PROFILE, "source", second_word, profile.jfr,
	      "Who takes the samples: the kernel or the JVM"), .fallback = "perf", .words = "perf jfr" },
	{ IN(SECTION_PROFILE, "threads", pattern_text, profile.threads,
	      "all, jit, main-jit, or a pattern on thread names") },
	{ IN(SECTION_PROFILE, "process", pattern, profile.process,
	      "A pattern on the command lines to sample") },
	{ IN(SECTION_PROFILE, "label", label, profile.label,
	      "A pattern that takes a label from each command line") },
	{ IN(SECTION_PROFILE, "event", event, profile.event, "The event to sample") },
	{ IN(SECTION_PROFILE, "frequency", count, profile.frequency,
	      "Samples for each second of CPU time"), .min = 1, .max = 100000 },
	{ IN(SECTION_PROFILE, "period", count, profile.period, "Events for each sample"),
	  .min = 1 },
	{ IN(SECTION_PROFILE, "delay", duration, profile.delay_ns,
	      "How long to wait before sampling") },
	{ IN(SECTION_PROFILE, "duration", duration, profile.duration_ns, "How long to sample"),
	  .min = 1 },
	{ IN(SECTION_PROFILE, "pulse", second_word, profile.last_pulse,
	      "Which of a server's pulses are sampled"), .fallback = "all", .words = "all last" },
	{ IN(SECTION_PROFILE, "unwind", choice, profile.unwind, "How stacks are walked"),
	  .fallback = "fp", .words = "fp dwarf" },
	{ IN(SECTION_PROFILE, "symbols", text, profile.symbols, "A hook that writes a perf map") },

	{ IN(SECTION_SPIKES, "trace", text, spikes.trace, "A glob of the trace files") },
	{ IN(SECTION_SPIKES, "config", text, spikes.config, "A file of thresholds") },
	{ IN(SECTION_SPIKES, "percentile", percentile, spikes.percentile,
	      "A call that is longer than this is an outlier"), .fallback = "99.9" },
	{ IN(SECTION_SPIKES, "threshold.", threshold, spikes.thresholds,
	      "The longest that a call of this function may take"), .flags = KEY_PREFIX },
	{ IN(SECTION_GATE, "", limit, limits,
	      "A metric's limit: 5% worse than the baseline, or < or > a value"),
	  .flags = KEY_PREFIX | KEY_RUN_WIDE },
	{ IN(SECTION_WHY, "iterations", count, why.iterations, "Explained iterations of each variant"),
	  .fallback = "auto", .words = "auto", .min = 1, .max = 1000, .flags = KEY_RUN_WIDE },
	{ IN(SECTION_WHY, "budget", duration, why.budget_ns, "The time after which auto adds no rounds"),
	  .fallback = "30s", .flags = KEY_RUN_WIDE },
	{ .name = NULL },
};
/* clang-format on */

static const char *const section_names[SECTION_KINDS + 1] = {
	"run",	"env",	   "params",  "variant", "metrics", "server",
	"load", "service", "profile", "spikes",	 "gate",    "why",
};

const char *section_kind_name(SectionKind kind)
{
	return section_names[kind];
}

bool section_kind_is_named(SectionKind kind)
{
	return kind == SECTION_VARIANT || kind == SECTION_LOAD || kind == SECTION_SERVICE;
}

bool section_kind_parse(const char *word, SectionKind *kind, GError **error)
{
	for (*kind = 0; *kind < SECTION_KINDS; (*kind)++)
		if (g_ascii_strcasecmp(word, section_names[*kind]) == 0)
			return true;

	const char *nearest = text_nearest(word, section_names);
	if (nearest)
		return fail(error, EINVAL, "unknown section \"%.60s\"; did you mean \"%s\"?", word,
			    nearest);

	g_autofree char *all = g_strjoinv(", ", (char **)section_names);
	return fail(error, EINVAL, "unknown section \"%.60s\"; choose from %s", word, all);
}

bool key_belongs_in(const Key *key, SectionKind kind)
{
	return key->section == kind || (kind == SECTION_VARIANT && (key->flags & KEY_IN_VARIANT));
}

static bool explain_unknown(SectionKind kind, const char *written, const char *folded,
			    GError **error)
{
	const char *names[G_N_ELEMENTS(spec_keys)] = { NULL };
	size_t count = 0;

	for (const Key *key = spec_keys; key->name; key++) {
		if (key_belongs_in(key, kind))
			names[count++] = key->name;
		else if (strcmp(key->name, folded) == 0)
			return fail(error, EINVAL,
				    "\"%s\" is not a key of [%s]; put it under [%s%s]", key->name,
				    section_names[kind], section_names[key->section],
				    section_kind_is_named(key->section) ? " NAME" : "");
	}

	const char *nearest = text_nearest(folded, names);
	for (size_t i = 0; !nearest && i < count; i++)
		if (strlen(folded) >= 3 && g_str_has_prefix(names[i], folded))
			nearest = names[i];
	if (nearest)
		return fail(error, EINVAL, "unknown key \"%.60s\"; did you mean \"%s%s\"?", written,
			    nearest, g_str_has_suffix(nearest, ".") ? "NAME" : "");
	return fail(error, EINVAL,
		    "unknown key \"%.60s\" in [%s]; `perfmnt check --keys` lists them all", written,
		    section_names[kind]);
}

const Key *key_find(SectionKind kind, const char *written, const char **suffix, GError **error)
{
	g_autofree char *folded = g_strdelimit(g_ascii_strdown(written, -1), "_", '-');

	for (const Key *key = spec_keys; key->name; key++) {
		size_t length = strlen(key->name);

		if (key_belongs_in(key, kind) && strncmp(folded, key->name, length) == 0 &&
		    (folded[length] != '\0') == !!(key->flags & KEY_PREFIX)) {
			*suffix = written + length;
			return key;
		}
	}
	explain_unknown(kind, written, folded, error);
	return NULL;
}

bool key_assign(const Value *value, void *target, GError **error)
{
	const Key *key = value->key;
	void *field = (char *)target + key->offset;

	if (!*value->text && !(key->flags & KEY_MAY_BE_EMPTY))
		return fail(error, EINVAL,
			    "\"%s%.60s\" has no value; give it one, or drop the line", key->name,
			    value->suffix);
	if (key->type->clear)
		key->type->clear(field);
	if (key->type->parse(value, field, error))
		return true;
	if (error && (strstr(value->text, " #") || strstr(value->text, " ;")))
		g_prefix_error(error, "a comment needs a line of its own, so ");
	g_prefix_error(error, "%s%.60s: ", key->name, value->suffix);
	return false;
}

void keys_render(GString *out)
{
	g_string_append(out, "section\tkey\tdefault\thelp\n");
	for (SectionKind kind = 0; kind < SECTION_KINDS; kind++)
		for (const Key *key = spec_keys; key->name; key++)
			if (key_belongs_in(key, kind))
				g_string_append_printf(
					out, "%s\t%s%s\t%s\t%s\n", section_names[kind], key->name,
					key->flags & KEY_PREFIX ? "NAME" : "",
					key->fallback && key->section == kind ? key->fallback : "",
					key->help);
}

/* Whether @key has a field in a load's struct, a service's, or for SECTION_RUN in Settings. */
static bool fills(const Key *key, SectionKind kind)
{
	bool in_settings = key->section != SECTION_LOAD && key->section != SECTION_SERVICE;

	return key->type && (in_settings ? SECTION_RUN : key->section) == kind;
}

static void *target_new(SectionKind kind, size_t size)
{
	char *target = g_malloc0(size);

	for (const Key *key = spec_keys; key->name; key++) {
		if (!fills(key, kind))
			continue;

		GPtrArray **list = (void *)(target + key->offset);

		if (key->type->free_item && !*list)
			*list = g_ptr_array_new_with_free_func(key->type->free_item);
		if (key->fallback &&
		    !key_assign(&(Value){ key, "", key->fallback, NULL }, target, NULL))
			g_assert_not_reached();
	}
	return target;
}

static void target_free(SectionKind kind, void *target)
{
	for (const Key *key = spec_keys; key->name; key++) {
		void *field = fills(key, kind) ? (char *)target + key->offset : NULL;

		if (field && key->type->free_item)
			g_clear_pointer((GPtrArray **)field, g_ptr_array_unref);
		else if (field && key->type->clear)
			key->type->clear(field);
	}
	g_free(target);
}

static void load_free(void *load)
{
	g_free(((LoadSettings *)load)->name);
	target_free(SECTION_LOAD, load);
}

static void service_free(void *service)
{
	g_free(((ServiceSettings *)service)->name);
	target_free(SECTION_SERVICE, service);
}

Settings *settings_new(void)
{
	Settings *settings = target_new(SECTION_RUN, sizeof(*settings));

	settings->loads = g_ptr_array_new_with_free_func(load_free);
	settings->services = g_ptr_array_new_with_free_func(service_free);
	return settings;
}

void settings_free(Settings *settings)
{
	if (!settings)
		return;
	g_ptr_array_unref(settings->loads);
	g_ptr_array_unref(settings->services);
	target_free(SECTION_RUN, settings);
}

LoadSettings *settings_add_load(Settings *settings, const char *name)
{
	LoadSettings *load = target_new(SECTION_LOAD, sizeof(*load));

	load->name = g_strdup(name);
	g_ptr_array_add(settings->loads, load);
	return load;
}

ServiceSettings *settings_add_service(Settings *settings, const char *name)
{
	ServiceSettings *service = target_new(SECTION_SERVICE, sizeof(*service));

	service->name = g_strdup(name);
	g_ptr_array_add(settings->services, service);
	return service;
}
