#include "collectors/perf/event-pmu.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/error.h"
#include "util/io.h"

#define CPU_DIR "/sys/devices/system/cpu"
/* From this bit on, a usual hardware event's config may name a PMU. */
#define PMU_TYPE_SHIFT 32
#define SLOTS_CONFIG 0x400
#define FIRST_TOPDOWN_METRIC_CONFIG 0x8000

const char *event_pmu_dir = PMU_DIR;

static const char *const hybrid_pmus[CORE_KINDS_MAX] = { "cpu_core", "cpu_atom", "cpu_lowpower" };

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

	/* That term is for event-group.c. */
	if (strcmp(key, "name") == 0)
		return true;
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

static void read_scale(const char *dir, const char *event, EventCode *code)
{
	g_autofree char *scale = io_read_value("%s/events/%s.scale", dir, event);
	g_autofree char *unit = io_read_value("%s/events/%s.unit", dir, event);

	code->scale = scale ? g_ascii_strtod(scale, NULL) : 0;
	g_strlcpy(code->unit, unit ? unit : "", sizeof(code->unit));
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
		if (named)
			read_scale(dir, *term, code);
		for (char **each = plain; *each; each++)
			if (!apply_term(dir, *each, code, error))
				return false;
	}
	return true;
}

/* Fills in the type and the CPUs. */
static bool read_pmu(const char *pmu, EventCode *code)
{
	g_autofree char *type = io_read_value("%s/%s/type", event_pmu_dir, pmu);
	g_autofree char *mask = io_read_value("%s/%s/cpumask", event_pmu_dir, pmu);
	g_autofree char *cpus = io_read_value("%s/%s/cpus", event_pmu_dir, pmu);

	if (!type)
		return false;
	code->attr.type = (uint32_t)strtoul(type, NULL, 10);
	code->shared = mask != NULL;
	return cpu_list_parse(&code->cpus, mask ? mask : cpus ? cpus : "", NULL);
}

static void note_topdown(const char *pmu, EventCode *code)
{
	g_autofree char *slots = io_read_value("%s/%s/events/slots", event_pmu_dir, pmu);
	uint64_t config = code->attr.config;

	if (slots && config == SLOTS_CONFIG)
		code->topdown = TOPDOWN_SLOTS;
	else if (slots && (config & 0xff) == 0 && (config & 0xffff) >= FIRST_TOPDOWN_METRIC_CONFIG)
		code->topdown = TOPDOWN_METRIC;
}

bool event_encode_pmu(const char *pmu, const char *terms, EventCode *code, GError **error)
{
	g_autofree char *dir = g_build_filename(event_pmu_dir, pmu, NULL);

	if (!*pmu || *pmu == '.' || !*terms)
		return fail(error, EINVAL, "write it as pmu/event/");
	if (!read_pmu(pmu, code))
		return fail(error, ENODEV, "this host has no PMU \"%s\"", pmu);
	if (!apply_terms(dir, terms, code, error))
		return false;
	note_topdown(pmu, code);
	return true;
}

bool event_encode_core_event(const char *name, EventCode *code)
{
	const char *const pmus[] = { "cpu", hybrid_pmus[0] };

	for (size_t i = 0; i < G_N_ELEMENTS(pmus); i++) {
		g_autofree char *terms =
			io_read_value("%s/%s/events/%s", event_pmu_dir, pmus[i], name);

		if (terms && !strchr(name, '.'))
			return event_encode_pmu(pmus[i], name, code, NULL);
	}
	return false;
}

static bool is_generic(const EventCode *code)
{
	return code->attr.type == PERF_TYPE_HARDWARE || code->attr.type == PERF_TYPE_HW_CACHE;
}

bool event_bind_to_core_pmu(const char *pmu, EventCode *code)
{
	EventCode own = { 0 };

	if (!read_pmu(pmu, &own) || own.shared ||
	    (!is_generic(code) && code->attr.type != PERF_TYPE_RAW))
		return false;
	if (cpu_list_is_empty(&own.cpus))
		return own.attr.type == PERF_TYPE_RAW;
	code->cpus = own.cpus;
	if (!is_generic(code))
		code->attr.type = own.attr.type;
	else if (g_str_has_prefix(pmu, "cpu_"))
		code->attr.config |= (uint64_t)own.attr.type << PMU_TYPE_SHIFT;
	return true;
}

unsigned event_split_by_core_kind(const EventCode *code, EventCode parts[CORE_KINDS_MAX])
{
	unsigned count = 0;

	for (size_t i = 0; i < CORE_KINDS_MAX && cpu_list_is_empty(&code->cpus); i++) {
		parts[count] = *code;
		count += event_bind_to_core_pmu(hybrid_pmus[i], &parts[count]);
	}
	if (count == 0)
		parts[count++] = *code;
	return count;
}

/* Takes the scale and the unit of the named event that has the same encoding, if there is one. */
static void find_scale(const char *pmu, EventCode *code)
{
	g_autofree char *dir = g_build_filename(event_pmu_dir, pmu, NULL);
	g_autofree char *path = g_build_filename(dir, "events", NULL);
	g_autoptr(GDir) events = g_dir_open(path, 0, NULL);

	for (const char *event; events && (event = g_dir_read_name(events));) {
		EventCode named = { 0 };

		if (!strchr(event, '.') && apply_terms(dir, event, &named, NULL) &&
		    named.attr.config == code->attr.config)
			read_scale(dir, event, code);
	}
}

void event_describe_by_type(EventCode *code)
{
	g_autoptr(GDir) pmus = g_dir_open(event_pmu_dir, 0, NULL);

	for (const char *pmu; pmus && (pmu = g_dir_read_name(pmus));) {
		EventCode own = { 0 };

		if (!read_pmu(pmu, &own) || own.attr.type != code->attr.type)
			continue;
		code->cpus = own.cpus;
		code->shared = own.shared;
		find_scale(pmu, code);
		note_topdown(pmu, code);
	}
}

/* Those of @mask that are nearest to @cpu: its core, its cache, its die or its package. */
static CpuList nearest_in(const CpuList *mask, int cpu)
{
	static const char *const domains[] = { "topology/core_cpus_list",
					       "cache/index3/shared_cpu_list",
					       "topology/die_cpus_list",
					       "topology/package_cpus_list" };

	for (size_t i = 0; i < G_N_ELEMENTS(domains); i++) {
		g_autofree char *text = io_read_value(CPU_DIR "/cpu%d/%s", cpu, domains[i]);
		CpuList domain;

		if (text && cpu_list_parse(&domain, text, NULL) &&
		    cpu_list_overlaps(&domain, mask)) {
			cpu_list_intersect(&domain, mask);
			return domain;
		}
	}
	return *mask;
}

CpuList event_cpus_for(const EventCode *code, const CpuList *wanted)
{
	CpuList cpus = code->shared ? (CpuList){ 0 } : *wanted;

	if (code->shared) {
		cpu_list_foreach(cpu, wanted) {
			CpuList nearest = nearest_in(&code->cpus, cpu);

			cpu_list_unite(&cpus, &nearest);
		}
	} else if (!cpu_list_is_empty(&code->cpus)) {
		cpu_list_intersect(&cpus, &code->cpus);
	}
	return cpus;
}

void event_list_pmus(GPtrArray *names)
{
	g_autoptr(GDir) pmus = g_dir_open(event_pmu_dir, 0, NULL);

	for (const char *pmu; pmus && (pmu = g_dir_read_name(pmus));) {
		g_autofree char *path = g_build_filename(event_pmu_dir, pmu, "events", NULL);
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
