#include "runner/spec/keys.h"

#include <string.h>

#include "runner/spec/values.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/text.h"

#define KEY(kind, owner, word, value_type, field)                       \
	.section = (kind), .name = (word), .type = &value_type##_value, \
	.offset = offsetof(owner, field)
#define RUN(word, value_type, field) KEY(SECTION_RUN, Settings, word, value_type, field)
#define IN(kind, word, value_type, field) KEY(kind, Settings, word, value_type, field)

/* clang-format off */
#define READINESS_KEYS(kind, owner) \
	{ KEY(kind, owner, "ready", pattern, readiness.ready) }, \
	{ KEY(kind, owner, "log", text, readiness.log) }, \
	{ KEY(kind, owner, "ready-port", count, readiness.port), .min = 1, .max = 65535 }, \
	{ KEY(kind, owner, "ready-url", url, readiness.url) }, \
	{ KEY(kind, owner, "ready-command", text, readiness.command) }, \
	{ KEY(kind, owner, "fail", pattern, readiness.fail) }, \
	{ KEY(kind, owner, "start-timeout", duration, readiness.timeout_ns), .fallback = "60s", .min = 1 }

enum {
	PER_COMMAND = KEY_IN_VARIANT | KEY_NEEDS_COMMAND,
	SCHEDULE = KEY_RUN_WIDE | KEY_NEEDS_COMMAND,
	HOOK = KEY_IN_VARIANT | KEY_MAY_BE_EMPTY,
	NAMED = KEY_PREFIX | KEY_MAY_BE_EMPTY,
};

static const Key keys[] = {
	{ RUN("command", text, command), .flags = KEY_IN_VARIANT },
	{ RUN("shell", shell, shell), .fallback = "auto", .flags = PER_COMMAND },
	{ RUN("name", text, name), .flags = KEY_RUN_WIDE },
	{ RUN("cpus", cpus, cpus), .fallback = "auto", .flags = KEY_IN_VARIANT },
	{ RUN("memory-nodes", nodes, memory_nodes), .flags = PER_COMMAND },
	{ RUN("dir", text, dir), .flags = KEY_IN_VARIANT },
	{ RUN("input", text, input), .flags = PER_COMMAND },
	{ RUN("output", choice, output), .fallback = "keep", .flags = SCHEDULE, .words = "keep discard" },
	{ RUN("output-limit", size, output_limit_bytes), .fallback = "1MiB", .flags = SCHEDULE },
	{ RUN("files-limit", size, files_limit_bytes), .fallback = "4GiB", .flags = KEY_RUN_WIDE },
	{ RUN("clean-env", boolean, clean_env), .fallback = "no", .flags = KEY_RUN_WIDE },

	{ RUN("iterations", count, iterations), .fallback = "auto", .flags = KEY_RUN_WIDE, .max = ITERATIONS_MAX, .words = "auto" },
	{ RUN("warmup", count, warmup), .fallback = "0", .flags = SCHEDULE, .max = ITERATIONS_MAX },
	{ RUN("budget", duration, budget_ns), .fallback = "10s", .flags = SCHEDULE },
	{ RUN("precision", percent, precision), .fallback = "1%", .flags = SCHEDULE, .min = 1 },
	{ RUN("primary", text, primary), .flags = KEY_RUN_WIDE },
	{ RUN("higher-is-better", names, higher_is_better), .flags = KEY_RUN_WIDE },
	{ RUN("order", choice, order), .fallback = "auto", .flags = SCHEDULE, .words = "auto interleaved grouped" },
	{ RUN("seed", count, seed), .fallback = "random", .flags = SCHEDULE, .words = "random" },
	{ RUN("skip", pattern, skip), .flags = SCHEDULE },
	{ RUN("keep-iterations", count, keep_iterations), .fallback = "100", .flags = KEY_RUN_WIDE, .max = ITERATIONS_MAX, .words = "all" },

	{ RUN("timeout", duration, timeout_ns), .fallback = "none", .flags = PER_COMMAND, .min = 1, .words = "none" },
	{ RUN("stop-signal", signal, stop_signal), .fallback = "TERM", .flags = KEY_IN_VARIANT },
	{ RUN("stop-timeout", duration, stop_timeout_ns), .fallback = "10s", .flags = KEY_IN_VARIANT },
	{ RUN("on-failure", choice, on_failure), .fallback = "abort", .flags = SCHEDULE, .words = "abort continue" },
	{ RUN("ok-exit", statuses, ok_exit), .fallback = "0", .flags = PER_COMMAND },

	{ RUN("setup", text, setup), .flags = HOOK },
	{ RUN("cleanup", text, cleanup), .flags = HOOK },
	{ RUN("prepare", text, prepare), .flags = HOOK },
	{ RUN("conclude", text, conclude), .flags = HOOK },
	{ RUN("cold", text, cold), .flags = HOOK | KEY_NEEDS_COMMAND },
	{ RUN("publish", text, publish), .flags = KEY_RUN_WIDE },

	{ RUN("events", events, events), .flags = KEY_RUN_WIDE },
	{ RUN("collect", collect, collect), .fallback = "counters, tenancy, memory", .flags = KEY_RUN_WIDE },
	{ RUN("tenancy-source", choice, tenancy_source), .fallback = "auto", .flags = KEY_RUN_WIDE, .words = "auto bpf switch-records proc" },
	{ RUN("interval", duration, interval_ns), .flags = KEY_RUN_WIDE, .min = NS_PER_MS },
	{ RUN("jit-threads", pattern, jit_threads), .flags = KEY_RUN_WIDE },
	{ RUN("gc-threads", pattern, gc_threads), .flags = KEY_RUN_WIDE },

	{ RUN("attach", pattern_text, attach), .flags = KEY_RUN_WIDE },
	{ RUN("scope", choice, scope), .fallback = "process", .flags = KEY_RUN_WIDE, .words = "process system" },
	{ RUN("duration", duration, duration_ns), .flags = KEY_RUN_WIDE, .min = 1 },
	{ RUN("snapshot", boolean, snapshot), .fallback = "no", .flags = KEY_RUN_WIDE },
	{ RUN("snapshot-args", text, snapshot_args), .flags = PER_COMMAND | KEY_MAY_BE_EMPTY },

	{ IN(SECTION_ENV, "", variable, env), .flags = NAMED },
	{ IN(SECTION_VARIANT, "env.", variable, env), .flags = NAMED },
	/* Parameters fill no field: they make the variants. */
	{ .section = SECTION_PARAMS, .name = "", .flags = NAMED },
	{ .section = SECTION_VARIANT, .name = "param.", .flags = NAMED },
	{ IN(SECTION_METRICS, "sum.", metric, metrics), .flags = KEY_PREFIX },
	{ IN(SECTION_METRICS, "", metric, metrics), .flags = KEY_PREFIX },

	READINESS_KEYS(SECTION_SERVER, Settings),
	{ IN(SECTION_SERVER, "max-errors", percent, max_errors), .fallback = "1%" },

	{ KEY(SECTION_LOAD, LoadSettings, "command", text, command) },
	{ KEY(SECTION_LOAD, LoadSettings, "cpus", cpus, cpus), .fallback = "auto" },
	{ KEY(SECTION_LOAD, LoadSettings, "repeat", count, repeat), .fallback = "1", .min = 1, .max = 1000 },
	{ KEY(SECTION_LOAD, LoadSettings, "delay", duration, delay_ns), .fallback = "0" },
	{ KEY(SECTION_LOAD, LoadSettings, "measure-last", count, measure_last), .fallback = "auto", .max = 1000, .words = "auto" },

	{ KEY(SECTION_SERVICE, ServiceSettings, "command", text, command) },
	{ KEY(SECTION_SERVICE, ServiceSettings, "cpus", cpus, cpus), .fallback = "auto" },
	{ KEY(SECTION_SERVICE, ServiceSettings, "when", pattern, when) },
	READINESS_KEYS(SECTION_SERVICE, ServiceSettings),

	{ IN(SECTION_PROFILE, "threads", pattern_text, profile.threads) },
	{ IN(SECTION_PROFILE, "process", pattern, profile.process) },
	{ IN(SECTION_PROFILE, "label", label, profile.label) },
	{ IN(SECTION_PROFILE, "event", event, profile.event) },
	{ IN(SECTION_PROFILE, "frequency", count, profile.frequency), .min = 1, .max = 100000 },
	{ IN(SECTION_PROFILE, "period", count, profile.period), .min = 1 },
	{ IN(SECTION_PROFILE, "delay", duration, profile.delay_ns) },
	{ IN(SECTION_PROFILE, "duration", duration, profile.duration_ns), .min = 1 },
	{ IN(SECTION_PROFILE, "pulse", second_word, profile.last_pulse), .fallback = "all", .words = "all last" },
	{ IN(SECTION_PROFILE, "unwind", choice, profile.unwind), .fallback = "fp", .words = "fp dwarf" },
	{ IN(SECTION_PROFILE, "symbols", text, profile.symbols) },

	{ IN(SECTION_SPIKES, "trace", text, spikes.trace) },
	{ IN(SECTION_SPIKES, "config", text, spikes.config) },
	{ IN(SECTION_SPIKES, "percentile", percentile, spikes.percentile), .fallback = "99.9" },
	{ IN(SECTION_SPIKES, "threshold.", threshold, spikes.thresholds), .flags = KEY_PREFIX },
	{ .name = NULL },
};
/* clang-format on */

static const char *const section_names[SECTION_KINDS + 1] = {
	"run",	  "env",  "params",  "variant", "metrics",
	"server", "load", "service", "profile", "spikes",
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

static bool belongs_in(const Key *key, SectionKind kind)
{
	return key->section == kind || (kind == SECTION_VARIANT && (key->flags & KEY_IN_VARIANT));
}

static bool explain_unknown(SectionKind kind, const char *written, const char *folded,
			    GError **error)
{
	const char *names[G_N_ELEMENTS(keys)] = { NULL };
	size_t count = 0;

	for (const Key *key = keys; key->name; key++) {
		if (belongs_in(key, kind))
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

	for (const Key *key = keys; key->name; key++) {
		size_t length = strlen(key->name);

		if (belongs_in(key, kind) && strncmp(folded, key->name, length) == 0 &&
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
	if (key->type->clear && !(key->flags & KEY_PREFIX))
		key->type->clear(field);
	if (key->type->parse(value, field, error))
		return true;
	if (error && (strstr(value->text, " #") || strstr(value->text, " ;")))
		g_prefix_error(error, "a comment needs a line of its own, so ");
	g_prefix_error(error, "%s%.60s: ", key->name, value->suffix);
	return false;
}

void keys_set_defaults(SectionKind kind, void *target)
{
	for (const Key *key = keys; key->name; key++)
		if (key->section == kind && key->fallback &&
		    !key_assign(&(Value){ key, "", key->fallback, NULL }, target, NULL))
			g_assert_not_reached();
}

void keys_clear(SectionKind kind, void *target)
{
	for (const Key *key = keys; key->name; key++)
		if (key->section == kind && key->type && key->type->clear)
			key->type->clear((char *)target + key->offset);
}

void keys_render(GString *out)
{
	g_string_append(out, "section\tkey\tdefault\n");
	for (SectionKind kind = 0; kind < SECTION_KINDS; kind++)
		for (const Key *key = keys; key->name; key++)
			if (belongs_in(key, kind))
				g_string_append_printf(
					out, "%s\t%s%s\t%s\n", section_names[kind], key->name,
					key->flags & KEY_PREFIX ? "NAME" : "",
					key->fallback && key->section == kind ? key->fallback : "");
}
