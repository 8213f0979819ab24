#include "runner/spec/settings.h"

#include "runner/spec/keys.h"

static bool fills_settings(SectionKind kind)
{
	return kind != SECTION_LOAD && kind != SECTION_SERVICE;
}

static void metric_free(void *data)
{
	MetricSettings *metric = data;

	g_clear_pointer(&metric->pattern, g_regex_unref);
	g_free(metric->name);
	g_free(metric);
}

static void load_free(void *data)
{
	LoadSettings *load = data;

	keys_clear(SECTION_LOAD, load);
	g_free(load->name);
	g_free(load);
}

static void service_free(void *data)
{
	ServiceSettings *service = data;

	keys_clear(SECTION_SERVICE, service);
	g_free(service->name);
	g_free(service);
}

Settings *settings_new(void)
{
	Settings *settings = g_new0(Settings, 1);

	settings->env = g_ptr_array_new_with_free_func(g_free);
	settings->metrics = g_ptr_array_new_with_free_func(metric_free);
	settings->loads = g_ptr_array_new_with_free_func(load_free);
	settings->services = g_ptr_array_new_with_free_func(service_free);
	settings->spikes.thresholds = g_ptr_array_new_with_free_func(g_free);
	for (SectionKind kind = 0; kind < SECTION_KINDS; kind++)
		if (fills_settings(kind))
			keys_set_defaults(kind, settings);
	return settings;
}

void settings_free(Settings *settings)
{
	if (!settings)
		return;
	for (SectionKind kind = 0; kind < SECTION_KINDS; kind++)
		if (fills_settings(kind))
			keys_clear(kind, settings);
	g_ptr_array_unref(settings->env);
	g_ptr_array_unref(settings->metrics);
	g_ptr_array_unref(settings->loads);
	g_ptr_array_unref(settings->services);
	g_ptr_array_unref(settings->spikes.thresholds);
	g_free(settings);
}

LoadSettings *settings_add_load(Settings *settings, const char *name)
{
	LoadSettings *load = g_new0(LoadSettings, 1);

	load->name = g_strdup(name);
	keys_set_defaults(SECTION_LOAD, load);
	g_ptr_array_add(settings->loads, load);
	return load;
}

ServiceSettings *settings_add_service(Settings *settings, const char *name)
{
	ServiceSettings *service = g_new0(ServiceSettings, 1);

	service->name = g_strdup(name);
	keys_set_defaults(SECTION_SERVICE, service);
	g_ptr_array_add(settings->services, service);
	return service;
}
