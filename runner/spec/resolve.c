/* From a variant's lines to its Settings: braces replaced, overrides applied, defaults derived. */
#include <string.h>

#include "results/model/metric.h"
#include "runner/spec/expand.h"
#include "runner/spec/placement.h"
#include "runner/spec/rates.h"
#include "runner/spec/values.h"
#include "runner/spec/variant.h"
#include "util/clock.h"
#include "util/error.h"

/* What one entry is taken to cost beside its text, against the plan's limit on memory. */
#define ENTRY_OVERHEAD_BYTES 64
#define PATTERN_OVERHEAD_BYTES 2048

typedef struct {
	const Variant *variant;
	const Spec *spec;
	const Moment *moment;
	ResolveTotals *usage;
	char port[12];
	const Key *key;
	/* Of the entry at hand: a name in it that varies, and one that only other variants have. */
	const char *varying, *unbound;
} Resolver;

static const Entry *find_run_entry(const Resolver *resolver, const char *name)
{
	const Entry *entry = section_entry(resolver->variant->section, name);

	return entry ? entry : section_entry(spec_section(resolver->spec, SECTION_RUN), name);
}

/* A `param.NAME` line of any [variant] section. */
static const Entry *find_fixing(const Spec *spec, const char *name)
{
	g_autofree char *key = g_strconcat("param.", name, NULL);
	const GPtrArray *sections = spec_sections(spec);

	for (unsigned i = 0; i < sections->len; i++) {
		const Section *section = sections->pdata[i];

		if (section->kind == SECTION_VARIANT && section_entry(section, key))
			return section_entry(section, key);
	}
	return NULL;
}

static const char *look_up_parameter(void *data, const char *name)
{
	Resolver *resolver = data;
	const GArray *bindings = resolver->variant->bindings;

	for (unsigned i = 0; i < bindings->len; i++) {
		const Binding *binding = &g_array_index(bindings, Binding, i);

		if (strcmp(binding->name, name) != 0)
			continue;
		if (resolver->usage->params)
			g_hash_table_add(resolver->usage->params, (char *)binding->name);

		const Axis *axis = params_find(spec_params(resolver->spec), name);
		if ((resolver->key->flags & KEY_RUN_WIDE) &&
		    (!axis || axis->values->len > 1 || find_fixing(resolver->spec, name)))
			resolver->varying = binding->name;
		return binding->text;
	}
	return NULL;
}

static const char *look_up(void *data, const char *name)
{
	Resolver *resolver = data;
	const char *text = look_up_parameter(resolver, name);
	const ValueType *type = resolver->key->type;
	bool symbolic =
		resolver->moment->symbolic && (type == &text_value || type == &variable_value);

	if (text)
		return text;
	if (strcmp(name, "host") == 0)
		return g_get_host_name();
	if (strcmp(name, "port") == 0) {
		resolver->usage->port = true;
		resolver->varying = "port";
		return symbolic ? NULL : resolver->port;
	}
	if (strcmp(name, "files") == 0) {
		resolver->usage->files = true;
		resolver->varying = "files";
		return symbolic ? NULL : resolver->moment->files;
	}
	if (strcmp(name, "snapshot-args") == 0 || strcmp(name, "snapshot_args") == 0) {
		const Entry *entry = find_run_entry(resolver, "snapshot-args");

		resolver->varying = "snapshot-args";
		return entry && resolver->moment->snapshot ? entry->text : "";
	}

	const Entry *fixing = find_fixing(resolver->spec, name);
	if (fixing)
		resolver->unbound = fixing->suffix;
	return NULL;
}

static bool apply_entry(Resolver *resolver, const Entry *entry, void *target, GError **error)
{
	const Key *key = entry->key;

	resolver->key = key;
	resolver->varying = resolver->unbound = NULL;

	g_autofree char *text =
		entry->quoted ? expand_once(entry->text, look_up_parameter, resolver, error)
			      : expand(entry->text, look_up, resolver, error);
	if (!text)
		return false;
	if (resolver->unbound)
		return fail(error, EINVAL,
			    "{%s} has no value here; give it one under [params], or as param.%s in "
			    "every variant",
			    resolver->unbound, resolver->unbound);
	if ((key->flags & KEY_RUN_WIDE) && resolver->varying)
		return fail(error, EINVAL,
			    "\"%s\" holds for the whole run, so it cannot use {%s}, which varies",
			    key->name, resolver->varying);

	resolver->usage->bytes += strlen(text) + strlen(entry->suffix) + ENTRY_OVERHEAD_BYTES;
	if (key->type == &metric_value || key->type == &pattern_value)
		resolver->usage->bytes += PATTERN_OVERHEAD_BYTES;

	Value value = { key, entry->suffix, text, spec_origin(resolver->spec) };
	return key_assign(&value, target, error);
}

static bool apply_section(Resolver *resolver, const Section *section, Settings *settings,
			  GError **error)
{
	void *target = section_open(section, settings);

	if (target != settings)
		resolver->usage->bytes += sizeof(ServiceSettings);
	for (unsigned i = 0; i < section->entries->len; i++) {
		const Entry *entry = section->entries->pdata[i];
		g_autofree char *name = g_strconcat(entry->key->name, entry->suffix, NULL);
		bool overridden =
			section->kind == SECTION_RUN && entry != find_run_entry(resolver, name);

		/* The name is the daemon's business, and has braces of its own. */
		if (!entry->key->type || overridden || strcmp(entry->key->name, "name") == 0)
			continue;
		if (!apply_entry(resolver, entry, target, error)) {
			g_prefix_error(error, "line %u: ", entry->line);
			return false;
		}
	}
	return true;
}

static void expand_home(char **path, const Origin *origin)
{
	const char *home = g_environ_getenv((char **)origin->env, "HOME");

	if (home && *path && (strcmp(*path, "~") == 0 || g_str_has_prefix(*path, "~/"))) {
		g_autofree char *written = *path;

		*path = g_strconcat(home, written + 1, NULL);
	}
}

static void derive_defaults(Settings *settings, const Origin *origin)
{
	expand_home(&settings->dir, origin);
	expand_home(&settings->input, origin);
	expand_home(&settings->output_file, origin);
	expand_home(&settings->readiness.log, origin);
	expand_home(&settings->readiness.pidfile, origin);
	expand_home(&settings->spikes.trace, origin);
	expand_home(&settings->spikes.config, origin);

	g_autofree char *written_dir = settings->dir;

	/* ".." is left to the kernel, which knows about links. */
	if (written_dir && g_path_is_absolute(written_dir))
		settings->dir = g_steal_pointer(&written_dir);
	else
		settings->dir = g_build_filename(origin->dir, written_dir, NULL);
	if (!settings->interval_ns)
		settings->interval_ns =
			settings_only_observe(settings) ? NS_PER_S : 100 * NS_PER_MS;
	if (!settings->primary && settings->format)
		settings->primary = g_strdup(METRIC_GEOMEAN);
	for (unsigned i = 0; i < settings->loads->len; i++)
		load_derive_pulses(settings->loads->pdata[i], i + 1 == settings->loads->len);
	if (!settings->primary && rates_find_search(settings))
		settings->primary = g_strdup(METRIC_MAX_RATE);
	if (!settings->primary && settings->order == ORDER_DUET)
		settings->primary = g_strdup(METRIC_CPU);
	if (!settings->primary)
		settings->primary = g_strdup(!settings->server	    ? METRIC_WALL
					     : settings->loads->len ? METRIC_THROUGHPUT
								    : METRIC_STARTUP);
	for (unsigned i = settings->services->len; settings->command && i-- > 0;) {
		ServiceSettings *service = settings->services->pdata[i];

		expand_home(&service->readiness.log, origin);
		expand_home(&service->readiness.pidfile, origin);
		if (service->when && !g_regex_match(service->when, settings->command, 0, NULL))
			g_ptr_array_remove_index(settings->services, i);
	}
}

Settings *variant_resolve(const Variant *variant, const Spec *spec, const Moment *moment,
			  ResolveTotals *usage, GError **error)
{
	Resolver resolver = { .variant = variant, .spec = spec, .moment = moment, .usage = usage };
	const GPtrArray *sections = spec_sections(spec);
	g_autoptr(Settings) settings = settings_new();

	g_snprintf(resolver.port, sizeof(resolver.port), "%u", moment->port);
	for (unsigned i = 0; i < sections->len; i++) {
		const Section *section = sections->pdata[i];

		if (section->kind != SECTION_VARIANT &&
		    !apply_section(&resolver, section, settings, error))
			return NULL;
	}
	if (variant->section && !apply_section(&resolver, variant->section, settings, error))
		return NULL;
	if (variant->revision) {
		g_free(settings->dir);
		settings->dir = g_strdup(variant->revision->dir);
		settings->in_checkout = true;
	}
	derive_defaults(settings, spec_origin(spec));
	placement_fill(settings, spec_origin(spec));
	return g_steal_pointer(&settings);
}

Settings *variant_preview(const Variant *variant, const Spec *spec)
{
	const Moment moment = { .port = 1, .files = "/files", .symbolic = true };

	return variant_resolve(variant, spec, &moment, &(ResolveTotals){ 0 }, NULL);
}

char *variant_describe(const Variant *variant, const Spec *spec)
{
	const Settings *settings = variant->settings;

	if (settings->attach)
		return g_strconcat("attach ", settings->attach, NULL);
	if (!settings->command)
		return g_strdup("the whole system");
	if (!variant->uses_port && !variant->uses_files)
		return g_strdup(settings->command);

	g_autoptr(Settings) preview = variant_preview(variant, spec);
	return g_strdup(preview->command);
}
