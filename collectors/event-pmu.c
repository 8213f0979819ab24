#include "collectors/event-pmu.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/error.h"
#include "util/io.h"

static __u64 *config_named(struct perf_event_attr *attr, const char *name)
{
	if (strcmp(name, "config") == 0)
		return &attr->config;
	if (strcmp(name, "config1") == 0)
		return &attr->config1;
	return strcmp(name, "config2") == 0 ? &attr->config2 : NULL;
}

/* @format is as in "config:0-7,32-35": the value's bits go there, lowest first. */
static bool place_bits(struct perf_event_attr *attr, const char *format, uint64_t value)
{
	g_auto(GStrv) parts = g_strsplit(format, ":", 2);
	__u64 *config = parts[0] && parts[1] ? config_named(attr, parts[0]) : NULL;
	CpuList bits;

	if (!config || !cpu_list_parse(&bits, parts[1], NULL) || cpu_list_next(&bits, 64) >= 0)
		return false;
	cpu_list_foreach(bit, &bits) {
		*config = (*config & ~(1ULL << bit)) | (value & 1) << bit;
		value >>= 1;
	}
	return value == 0;
}

static bool apply_term(const char *dir, const char *term, EventCode *code, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(term, "=", 2);
	const char *key = parts[0] ? parts[0] : "";
	uint64_t value = 1;

	if (parts[0] && parts[1]) {
		char *end;

		errno = 0;
		value = g_ascii_strtoull(parts[1], &end, 0);
		if (!g_ascii_isdigit(*parts[1]) || *end || errno)
			return fail(error, EINVAL, "\"%s\" needs a number", key);
	}

	__u64 *whole = config_named(&code->attr, key);
	if (whole) {
		*whole = value;
		return true;
	}

	g_autofree char *format = io_read_value("%s/format/%s", dir, key);
	if (!format)
		return fail(error, EINVAL, "there is no event or term \"%s\" in %s", key, dir);
	return place_bits(&code->attr, format, value) ||
	       fail(error, EINVAL, "%s does not fit in %s", term, format);
}

/* A term may name an event, which stands for a list of plain terms. */
static bool apply_terms(const char *dir, const char *terms, EventCode *code, GError **error)
{
	g_auto(GStrv) list = g_strsplit(terms, ",", -1);

	for (char **term = list; *term; term++) {
		g_autofree char *named = io_read_value("%s/events/%s", dir, g_strstrip(*term));
		g_auto(GStrv) plain = g_strsplit(named ? named : *term, ",", -1);

		if (!plain[0])
			return fail(error, EINVAL, "a term between the slashes is empty");
		for (char **each = plain; *each; each++)
			if (!apply_term(dir, *each, code, error))
				return false;
	}
	return true;
}

bool event_encode_pmu(const char *devices, const char *pmu, const char *terms, EventCode *code,
		      GError **error)
{
	g_autofree char *dir = g_build_filename(devices, pmu, NULL);
	g_autofree char *type = io_read_value("%s/type", dir);

	if (!*pmu || *pmu == '.' || !*terms)
		return fail(error, EINVAL, "write it as pmu/event/");
	if (!type)
		return fail(error, ENODEV, "this host has no PMU \"%s\"", pmu);
	code->attr.type = (uint32_t)strtoul(type, NULL, 10);

	/* A package's counter, opened on each of its CPUs, would be counted many times over. */
	g_autofree char *cpus = io_read_value("%s/cpumask", dir);
	if (!cpus)
		cpus = io_read_value("%s/cpus", dir);
	if (cpus && !cpu_list_parse(&code->cpus, cpus, NULL))
		return fail(error, ENODEV, "cannot tell which CPUs PMU \"%s\" counts on", pmu);
	return apply_terms(dir, terms, code, error);
}

void event_list_pmus(const char *devices, GPtrArray *names)
{
	g_autoptr(GDir) pmus = g_dir_open(devices, 0, NULL);

	for (const char *pmu; pmus && (pmu = g_dir_read_name(pmus));) {
		g_autofree char *path = g_build_filename(devices, pmu, "events", NULL);
		g_autoptr(GDir) events = g_dir_open(path, 0, NULL);

		/* NAME.scale and NAME.unit describe the event NAME. */
		for (const char *event; events && (event = g_dir_read_name(events));)
			if (!strchr(event, '.'))
				g_ptr_array_add(names, g_strdup_printf("%s/%s/", pmu, event));
	}
}

bool event_encode_tracepoint(const char *system, const char *name, EventCode *code, GError **error)
{
	static const char *const roots[] = { "/sys/kernel/tracing/events",
					     "/sys/kernel/debug/tracing/events" };

	for (size_t i = 0; i < G_N_ELEMENTS(roots); i++) {
		if (access(roots[i], X_OK) < 0)
			continue;

		g_autofree char *path = g_build_filename(roots[i], system, name, NULL);
		g_autofree char *id = io_read_value("%s/id", path);
		if (id) {
			code->attr.type = PERF_TYPE_TRACEPOINT;
			code->attr.config = strtoull(id, NULL, 10);
			return true;
		}
		if (access(path, F_OK) < 0 && errno == ENOENT)
			return fail(error, EINVAL, "there is no such tracepoint in %s", roots[i]);
	}
	return fail(error, ENODEV,
		    "a tracepoint needs tracefs, mounted at /sys/kernel/tracing and readable by "
		    "this user");
}
