#include "runner/spec/values.h"

#include <signal.h>
#include <string.h>

#include "collectors/perf/events.h"
#include "collectors/profile/options.h"
#include "results/spikes/thresholds.h"
#include "runner/process/command-line.h"
#include "runner/server/probe.h"
#include "runner/spec/pattern.h"
#include "runner/spec/settings.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/text.h"
#include "util/units.h"

#define NAME_BYTES_MAX 100
#define METRICS_MAX 256
#define VARIABLES_MAX 2000
#define LABELS_MAX 32
#define LABEL_BYTES_MAX 500

/* The words between commas and blanks. */
static char **split_words(const char *text)
{
	char **words = g_strsplit_set(text, ", \t", -1), **kept = words;

	for (char **word = words; *word; word++) {
		if (**word)
			*kept++ = *word;
		else
			g_free(*word);
	}
	*kept = NULL;
	return words;
}

/* The position of @text among @words, or -1. */
static int find_word(const char *words, const char *text, GError **error)
{
	g_auto(GStrv) choices = split_words(words);
	g_autofree char *folded = g_strdelimit(g_ascii_strdown(text, -1), "_", '-');

	for (int i = 0; choices[i]; i++)
		if (strcmp(choices[i], folded) == 0)
			return i;

	g_autofree char *all = g_strjoinv(", ", choices);
	fail(error, EINVAL, "\"%.60s\" is not one of %s", text, all);
	return -1;
}

static bool is_key_word(const Value *value)
{
	return value->key->words && g_ascii_strcasecmp(value->text, value->key->words) == 0;
}

bool value_check_name(const char *name, GError **error)
{
	if (strlen(name) > NAME_BYTES_MAX)
		return fail(error, EFBIG, "the name \"%.40s...\" is past the limit of %d bytes",
			    name, NAME_BYTES_MAX);

	bool fit = *name && *name != '.' && g_utf8_validate(name, -1, NULL);
	for (const char *c = name; fit && *c; c = g_utf8_next_char(c))
		fit = *c != '/' && !g_unichar_iscntrl(g_utf8_get_char(c));
	return fit || fail(error, EINVAL,
			   "\"%s\" cannot name a file; use UTF-8 with no \"/\", no control "
			   "character and no leading \".\"",
			   name);
}

static void clear_text(void *field)
{
	g_clear_pointer((char **)field, g_free);
}

static void clear_words(void *field)
{
	g_clear_pointer((char ***)field, g_strfreev);
}

static void clear_pattern(void *field)
{
	g_clear_pointer((GRegex **)field, g_regex_unref);
}

static bool parse_text(const Value *value, void *field, G_GNUC_UNUSED GError **error)
{
	*(char **)field = *value->text ? g_strdup(value->text) : NULL;
	return true;
}

static bool parse_names(const Value *value, void *field, G_GNUC_UNUSED GError **error)
{
	*(char ***)field = split_words(value->text);
	return true;
}

static bool parse_boolean(const Value *value, void *field, GError **error)
{
	return units_parse_bool(value->text, field, error);
}

static bool parse_choice(const Value *value, void *field, GError **error)
{
	int index = find_word(value->key->words, value->text, error);

	*(unsigned *)field = MAX(index, 0);
	return index >= 0;
}

/* One of the key's words, as text. */
static bool parse_word(const Value *value, void *field, GError **error)
{
	g_auto(GStrv) words = g_strsplit(value->key->words, " ", -1);
	int index = find_word(value->key->words, value->text, error);

	*(char **)field = index < 0 ? NULL : g_strdup(words[index]);
	return index >= 0;
}

static bool parse_second_word(const Value *value, void *field, GError **error)
{
	int index = find_word(value->key->words, value->text, error);

	*(bool *)field = index == 1;
	return index >= 0;
}

static void clear_shell(void *field)
{
	clear_words(&((Shell *)field)->argv);
}

static bool parse_shell(const Value *value, void *field, GError **error)
{
	Shell *shell = field;
	bool yes = true;

	if (g_ascii_strcasecmp(value->text, "auto") == 0) {
		shell->use = SHELL_AUTO;
		return true;
	}

	bool named = !units_parse_bool(value->text, &yes, NULL);

	shell->use = named || yes ? SHELL_YES : SHELL_NO;
	if (!named)
		return true;

	g_autofree char *program =
		g_shell_parse_argv(value->text, NULL, &shell->argv, NULL)
			? command_line_find_program(*shell->argv, value->origin->dir,
						    (char **)value->origin->env, NULL)
			: NULL;

	/* A path is relative to `dir`, and may be made by a hook. */
	return program || (shell->argv && strchr(*shell->argv, '/')) ||
	       fail(error, EINVAL,
		    "\"%.60s\" is not one of auto, yes, no, nor a shell in PATH; check the name, "
		    "or give its path",
		    value->text);
}

static bool parse_count(const Value *value, void *field, GError **error)
{
	const Key *key = value->key;
	uint64_t max = key->max ? key->max : INT64_MAX;
	g_autoptr(GError) cause = NULL;

	if (is_key_word(value)) {
		*(uint64_t *)field = SETTING_AUTO;
		return true;
	}
	if (units_parse_count(value->text, key->min, max, field, &cause))
		return true;
	if (max == ITERATIONS_MAX && !value->text[strspn(value->text, "0123456789")])
		return fail(error, EFBIG, "%.60s is past the limit of 1,000,000 iterations",
			    value->text);
	return fail(error, EINVAL, "%s%s%s", cause->message, key->words ? ", or " : "",
		    key->words ? key->words : "");
}

static bool parse_duration(const Value *value, void *field, GError **error)
{
	uint64_t *ns = field;

	*ns = 0;
	if (is_key_word(value))
		return true;
	if (!units_parse_duration(value->text, ns, error))
		return false;
	if (*ns == 0 && value->key->min)
		return fail(error, EINVAL, "it cannot be 0; give a time, or drop the line");
	return *ns >= value->key->min ||
	       fail(error, EINVAL, "\"%.60s\" is too short; the least is %s", value->text,
		    units_seconds(ns_to_seconds(value->key->min)).text);
}

static bool parse_size(const Value *value, void *field, GError **error)
{
	return units_parse_size(value->text, field, error);
}

static bool parse_memory_limit(const Value *value, void *field, GError **error)
{
	uint64_t *bytes = field;

	*bytes = 0;
	return is_key_word(value) ||
	       (units_parse_size(value->text, bytes, error) &&
		(*bytes >= 1 << 20 ||
		 fail(error, EINVAL,
		      "\"%.60s\" is less than 1 MiB; give a unit, as in 256MiB, or write none",
		      value->text)));
}

/* The kernel's shortest quota is 1 ms, which is a hundredth of the period. */
static bool parse_cpu_limit(const Value *value, void *field, GError **error)
{
	double *cpus = field;

	*cpus = 0;
	return is_key_word(value) ||
	       (units_parse_cpus(value->text, cpus, error) &&
		((*cpus >= 0.01 && *cpus <= CPU_LIST_MAX) ||
		 fail(error, EINVAL,
		      "\"%.60s\" is not from 0.01 to %d CPUs; for no limit, write none",
		      value->text, CPU_LIST_MAX)));
}

static bool parse_percent(const Value *value, void *field, GError **error)
{
	double *fraction = field;

	if (!units_parse_percent(value->text, fraction, error))
		return false;
	return (*fraction <= 1 && (*fraction > 0 || !value->key->min)) ||
	       fail(error, EINVAL, "\"%.60s\" must be %s 100%%", value->text,
		    value->key->min ? "above 0% and at most" : "at most");
}

static bool parse_percentile(const Value *value, void *field, GError **error)
{
	double fraction;

	if (!parse_percent(value, &fraction, error))
		return false;
	/* Dividing by 100 and multiplying again would not give the same number. */
	*(double *)field = g_ascii_strtod(value->text, NULL);
	return true;
}

static bool parse_signal(const Value *value, void *field, GError **error)
{
	const char *name = value->text + (g_ascii_strncasecmp(value->text, "SIG", 3) ? 0 : 3);
	uint64_t number = 0;

	units_parse_count(name, 1, NSIG - 1, &number, NULL);
	for (int signal = 1; signal < NSIG; signal++) {
		const char *known = sigabbrev_np(signal);

		if ((uint64_t)signal == number || (known && g_ascii_strcasecmp(name, known) == 0)) {
			*(int *)field = signal;
			return true;
		}
	}
	return fail(error, EINVAL, "\"%.60s\" is not a signal; write one like TERM, INT or 15",
		    value->text);
}

static bool parse_statuses(const Value *value, void *field, GError **error)
{
	g_auto(GStrv) words = split_words(value->text);
	g_autofree char *list = g_strjoinv(",", words);

	return (*list && cpu_list_parse(field, list, NULL) && cpu_list_next(field, 256) < 0) ||
	       fail(error, EINVAL, "\"%.60s\" is not a list of statuses up to 255, like 0,1 or 0-2",
		    value->text);
}

static bool parse_cpus(const Value *value, void *field, GError **error)
{
	CpuSetting *cpus = field;
	int word = find_word("auto all", value->text, NULL);

	*cpus = (CpuSetting){ .choice = word == 0   ? CPUS_AUTO
					: word == 1 ? CPUS_ALL
						    : CPUS_LISTED };
	if (word >= 0)
		return true;
	if (!cpu_list_parse(&cpus->list, value->text, error))
		return false;

	const Topology *topology = value->origin->topology;
	CpuList usable = topology_with_isolated(topology, &value->origin->allowed);
	cpu_list_foreach(cpu, &cpus->list) {
		if (cpu_list_has(&usable, cpu))
			continue;

		g_autofree char *choices = cpu_list_format(&usable);
		if (!cpu_list_has(&topology->online, cpu))
			return fail(error, EINVAL, "cpu %d is absent or offline; choose from %s",
				    cpu, choices);
		return fail(
			error, EINVAL, "cpu %d is not allowed; choose from %s, or %s", cpu, choices,
			cpu_list_has(&topology->reachable, cpu)
				? "start perfmnt, or its mount, with that CPU in its `taskset -c`"
				: "add it to the cpuset that perfmnt runs in");
	}
	return true;
}

static bool parse_nodes(const Value *value, void *field, GError **error)
{
	const CpuList *present = &value->origin->topology->nodes;

	if (!cpu_list_parse(field, value->text, error))
		return false;
	cpu_list_foreach(node, field) {
		if (cpu_list_has(present, node))
			continue;

		g_autofree char *list = cpu_list_format(present);
		return fail(error, EINVAL, "there is no NUMA node %d; choose from %s", node, list);
	}
	return true;
}

static bool parse_collect(const Value *value, void *field, GError **error)
{
	g_auto(GStrv) words = split_words(value->text);
	unsigned *flags = field;

	*flags = 0;
	for (char **word = words; *word; word++) {
		int index = find_word("none counters tenancy memory totals", *word, error);

		if (index < 0)
			return false;
		if (index == 0 && words[1])
			return fail(error, EINVAL, "\"none\" cannot stand beside other words");
		*flags |= index ? 1U << (index - 1) : 0;
	}
	if ((*flags & COLLECT_TOTALS) && (*flags & COLLECT_COUNTERS))
		return fail(error, EINVAL, "\"totals\" stands in place of \"counters\"; keep one");
	*flags |= *flags & COLLECT_TOTALS ? COLLECT_COUNTERS : 0;
	return *words || fail(error, EINVAL, "list some of counters, tenancy, memory; or none");
}

static bool parse_events(const Value *value, void *field, GError **error)
{
	return (*(char ***)field = events_parse_list(value->text, error));
}

static bool parse_event(const Value *value, void *field, GError **error)
{
	static const char *const not_of_perf[] = { EVENT_OFF_CPU, EVENT_ALLOC, EVENT_LOCK, NULL };
	g_autofree char *word = g_strdelimit(g_ascii_strdown(value->text, -1), "_", '-');
	const char *nearest = text_nearest(word, not_of_perf);
	g_auto(GStrv) events = g_strv_contains(not_of_perf, word)
				       ? g_strsplit(word, ",", 1)
				       : events_parse_list(value->text, error);

	if (!events && nearest) {
		g_clear_error(error);
		return fail(error, EINVAL, "no such event; did you mean \"%s\"?", nearest);
	}
	if (!events)
		return false;
	if (g_strv_length(events) != 1 || *events[0] == '{')
		return fail(error, EINVAL, "a profile samples one event; name only one");
	*(char **)field = g_strdup(events[0]);
	return true;
}

static bool parse_pattern(const Value *value, void *field, GError **error)
{
	return (*(GRegex **)field = pattern_compile(value->text, error));
}

static bool check_groups(const MetricSettings *metric, GError **error)
{
	int groups = g_regex_get_capture_count(metric->pattern);

	if (metric->combine == COMBINE_COUNT)
		return true;
	if (groups == 2 && g_str_has_suffix(metric->name, "_ns"))
		return fail(
			error, EINVAL,
			"with a unit, the value is in seconds; end the name in _seconds, not _ns");
	return groups == 1 || groups == 2 ||
	       fail(error, EINVAL,
		    "the pattern has %d capture groups and needs one, as in score: ([\\d.]+), and "
		    "may have a second for the unit%s",
		    groups, groups ? "; write the others as (?:...)" : "");
}

static bool parse_label(const Value *value, void *field, GError **error)
{
	return parse_pattern(value, field, error) &&
	       (g_regex_get_capture_count(*(GRegex **)field) > 0 ||
		fail(error, EINVAL,
		     "the pattern needs a capture group, as in --executor-id (\\d+)"));
}

static bool parse_pattern_text(const Value *value, void *field, GError **error)
{
	g_autoptr(GRegex) pattern = pattern_compile(value->text, error);

	return pattern && parse_text(value, field, error);
}

GArray *value_pids(const char *text)
{
	g_auto(GStrv) words = split_words(text);
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));

	for (char **word = words; *word; word++) {
		uint64_t number;

		if (!units_parse_count(*word, 0, INT32_MAX, &number, NULL))
			return NULL;

		pid_t pid = (pid_t)number;
		g_array_append_val(pids, pid);
	}
	return pids->len ? g_steal_pointer(&pids) : NULL;
}

static bool parse_url(const Value *value, void *field, GError **error)
{
	return endpoint_check_url(value->text, error) && parse_text(value, field, error);
}

static bool add_pair(const Value *value, void *field)
{
	g_ptr_array_add(*(GPtrArray **)field, g_strconcat(value->suffix, "=", value->text, NULL));
	return true;
}

static bool parse_variable(const Value *value, void *field, GError **error)
{
	if ((*(GPtrArray **)field)->len == VARIABLES_MAX)
		return fail(error, EFBIG, "past the limit of %d variables", VARIABLES_MAX);
	if (strpbrk(value->suffix, " \t"))
		return fail(error, EINVAL, "a variable's name has no spaces; write NAME = VALUE");
	return add_pair(value, field);
}

static bool parse_tag(const Value *value, void *field, GError **error)
{
	if ((*(GPtrArray **)field)->len == LABELS_MAX)
		return fail(error, EFBIG, "past the limit of %d labels", LABELS_MAX);
	if (strlen(value->text) > LABEL_BYTES_MAX)
		return fail(error, EFBIG, "past the limit of %d bytes for a label",
			    LABEL_BYTES_MAX);
	if (value->suffix[strspn(value->suffix, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-")])
		return fail(error, EINVAL, "a label's name takes letters, digits and \"._-\"");
	return value_check_name(value->suffix, error) && add_pair(value, field);
}

static bool parse_threshold(const Value *value, void *field, GError **error)
{
	return threshold_parse(value->text, NULL, error) && add_pair(value, field);
}

static void free_metric(void *data)
{
	MetricSettings *metric = data;

	clear_pattern(&metric->pattern);
	g_free(metric->name);
	g_free(metric);
}

static Combine find_combine(const char *prefix)
{
	static const char *const prefixes[] = { "", "sum.", "max.", "min.", "count." };
	Combine combine = COMBINE_COUNT;

	while (combine > COMBINE_LAST && !g_str_equal(prefix, prefixes[combine]))
		combine--;
	return combine;
}

static bool parse_metric(const Value *value, void *field, GError **error)
{
	GPtrArray *metrics = *(GPtrArray **)field;
	Combine combine = find_combine(value->key->name);
	/* Only a sum goes without its prefix. */
	g_autofree char *name =
		g_strconcat(combine == COMBINE_SUM ? "" : value->key->name, value->suffix, NULL);

	if (!value_check_name(value->suffix, error))
		return false;
	if (strpbrk(value->suffix, " ,"))
		return fail(error, EINVAL, "a metric's name has no spaces or commas; use \"_\"");
	if (metrics->len == METRICS_MAX)
		return fail(error, EFBIG, "past the limit of %d metrics", METRICS_MAX);
	for (unsigned i = 0; i < metrics->len; i++)
		if (strcmp(((MetricSettings *)metrics->pdata[i])->name, name) == 0)
			return fail(error, EINVAL, "another metric has this name; rename one");

	MetricSettings *metric = g_new0(MetricSettings, 1);
	metric->name = g_steal_pointer(&name);
	metric->combine = combine;
	g_ptr_array_add(metrics, metric);
	return parse_pattern(value, &metric->pattern, error) && check_groups(metric, error);
}

static bool parse_limits(const Value *value, void *field, GError **error)
{
	g_autoptr(GArray) limits = g_array_new(FALSE, FALSE, sizeof(Limit));

	if (!limits_parse(limits, value->suffix, value->text, error))
		return false;
	for (unsigned i = 0; i < limits->len; i++)
		g_ptr_array_add(*(GPtrArray **)field,
				g_memdup2(&g_array_index(limits, Limit, i), sizeof(Limit)));
	return true;
}

static bool parse_shard(const Value *value, void *field, GError **error)
{
	return shard_parse(field, value->text, error);
}

const ValueType boolean_value = { .parse = parse_boolean };
const ValueType choice_value = { .parse = parse_choice };
const ValueType collect_value = { .parse = parse_collect };
const ValueType count_value = { .parse = parse_count };
const ValueType cpu_limit_value = { .parse = parse_cpu_limit };
const ValueType cpus_value = { .parse = parse_cpus };
const ValueType duration_value = { .parse = parse_duration };
const ValueType event_value = { parse_event, .clear = clear_text };
const ValueType events_value = { parse_events, .clear = clear_words };
const ValueType label_value = { parse_label, .clear = clear_pattern };
const ValueType memory_limit_value = { .parse = parse_memory_limit };
const ValueType limit_value = { parse_limits, .free_item = g_free };
const ValueType metric_value = { parse_metric, .free_item = free_metric };
const ValueType names_value = { parse_names, .clear = clear_words };
const ValueType nodes_value = { .parse = parse_nodes };
const ValueType pattern_text_value = { parse_pattern_text, .clear = clear_text };
const ValueType pattern_value = { parse_pattern, .clear = clear_pattern };
const ValueType percent_value = { .parse = parse_percent };
const ValueType percentile_value = { .parse = parse_percentile };
const ValueType second_word_value = { .parse = parse_second_word };
const ValueType shell_value = { parse_shell, .clear = clear_shell };
const ValueType shard_value = { .parse = parse_shard };
const ValueType signal_value = { .parse = parse_signal };
const ValueType size_value = { .parse = parse_size };
const ValueType statuses_value = { .parse = parse_statuses };
const ValueType tag_value = { parse_tag, .free_item = g_free };
const ValueType text_value = { parse_text, .clear = clear_text };
const ValueType threshold_value = { parse_threshold, .free_item = g_free };
const ValueType url_value = { parse_url, .clear = clear_text };
const ValueType variable_value = { parse_variable, .free_item = g_free };
const ValueType word_value = { parse_word, .clear = clear_text };
