#include "collectors/perf/event-code.h"

#include <string.h>

#include "collectors/perf/event-libpfm.h"
#include "collectors/perf/event-pmu.h"
#include "util/error.h"
#include "util/text.h"

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id
#define CACHE(cache, op, result)                                                             \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##op << 8 | \
				    PERF_COUNT_HW_CACHE_RESULT_##result << 16

/* libpfm4 lacks some of these, and takes up to 50 ms to start. */
static const struct usual_event {
	const char *name, *alias;
	uint32_t type;
	uint64_t config;
} usual_events[] = {
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK) },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK) },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS) },
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS) },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES) },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES) },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES) },
	{ "L1-dcache-loads", NULL, CACHE(L1D, READ, ACCESS) },
	{ "L1-dcache-load-misses", NULL, CACHE(L1D, READ, MISS) },
	{ "L1-icache-load-misses", NULL, CACHE(L1I, READ, MISS) },
	{ "LLC-loads", NULL, CACHE(LL, READ, ACCESS) },
	{ "LLC-load-misses", NULL, CACHE(LL, READ, MISS) },
	{ "dTLB-load-misses", NULL, CACHE(DTLB, READ, MISS) },
	{ "iTLB-load-misses", NULL, CACHE(ITLB, READ, MISS) },
};

static bool is_made_of(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)];
}

static bool is_modifiers(const char *text)
{
	return is_made_of(text, "ukhpGH:");
}

/* perf's letters: u, k and h choose modes, G and H guest or host, and each p more precision. */
static bool apply_modifiers(const char *letters, EventCode *code, GError **error)
{
	struct perf_event_attr *attr = &code->attr;

	if (*letters && !is_modifiers(letters))
		return fail(error, EINVAL, "\"%s\" is no modifier; use u, k, h, p, G or H",
			    letters);
	if (strpbrk(letters, "ukh")) {
		code->mode_chosen = true;
		attr->exclude_user = !strchr(letters, 'u');
		attr->exclude_kernel = !strchr(letters, 'k');
		attr->exclude_hv = !strchr(letters, 'h');
	}
	if (strpbrk(letters, "GH")) {
		attr->exclude_guest = !strchr(letters, 'G');
		attr->exclude_host = !strchr(letters, 'H');
	}
	for (; *letters; letters++)
		if (*letters == 'p' && attr->precise_ip < 3)
			attr->precise_ip++;
	return true;
}

static bool encode_usual(const char *name, struct perf_event_attr *attr)
{
	for (size_t i = 0; i < G_N_ELEMENTS(usual_events); i++) {
		const struct usual_event *event = &usual_events[i];

		if (g_ascii_strcasecmp(name, event->name) != 0 &&
		    (!event->alias || g_ascii_strcasecmp(name, event->alias) != 0))
			continue;
		attr->type = event->type;
		attr->config = event->config;
		attr->exclude_guest = event->type != PERF_TYPE_SOFTWARE;
		return true;
	}
	return false;
}

static bool encode_raw(const char *name, struct perf_event_attr *attr)
{
	guint64 config;

	if (*name != 'r' ||
	    !g_ascii_string_to_unsigned(name + (g_str_has_prefix(name, "r0x") ? 3 : 1), 16, 0,
					UINT64_MAX, &config, NULL))
		return false;
	attr->type = PERF_TYPE_RAW;
	attr->config = config;
	attr->exclude_guest = 1;
	return true;
}

static bool fail_unknown(const char *name, GError **error)
{
	g_autoptr(GPtrArray) names = event_usual_names();

	g_ptr_array_add(names, NULL);

	const char *nearest = text_nearest(name, (const char *const *)names->pdata);
	if (nearest)
		return fail(error, EINVAL, "no such event; did you mean \"%s\"?", nearest);
	return fail(error, EINVAL, "no such event; the mount's `events` file lists them");
}

static bool encode_slashed(const char *name, EventCode *code, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(name, "/", -1);

	if (g_strv_length(parts) != 3)
		return fail(error, EINVAL, "write it as pmu/event/");
	g_autoptr(GError) reason = NULL;
	if (event_encode_pmu(parts[0], parts[1], code, &reason))
		return apply_modifiers(parts[2], code, error);

	/* As in cpu_core/cycles/, where sysfs has only cpu-cycles. */
	g_autofree char *first_term = g_strndup(parts[1], strcspn(parts[1], ","));
	const char *rest = parts[1] + strlen(first_term);

	*code = (EventCode){ 0 };
	if ((!*rest || g_str_has_prefix(rest, ",name=")) && encode_usual(first_term, &code->attr) &&
	    event_bind_to_core_pmu(parts[0], code))
		return apply_modifiers(parts[2], code, error);
	return apply_modifiers(parts[2], code, error) &&
	       fail(error, reason->code, "%s", reason->message);
}

static bool looks_like_tracepoint(char **parts)
{
	return is_made_of(parts[0], G_CSET_a_2_z G_CSET_DIGITS "_-") && parts[1] &&
	       is_made_of(parts[1], G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_") &&
	       !is_modifiers(parts[1]);
}

bool event_encode(const char *name, EventCode *code, GError **error)
{
	*code = (EventCode){ 0 };
	if (!*name)
		return fail(error, EINVAL, "the name is empty");
	if (strchr(name, '/'))
		return encode_slashed(name, code, error);

	g_auto(GStrv) parts = g_strsplit(name, ":", 3);
	const char *suffix = name + strlen(parts[0]) + (parts[1] != NULL);
	if ((!*suffix || is_modifiers(suffix)) &&
	    (encode_usual(parts[0], &code->attr) || encode_raw(parts[0], &code->attr) ||
	     event_encode_core_event(parts[0], code)))
		return apply_modifiers(suffix, code, error);

	bool tracepoint = looks_like_tracepoint(parts);
	if (tracepoint && event_encode_tracepoint(parts[0], parts[1], code, NULL))
		return apply_modifiers(parts[2] ? parts[2] : "", code, error);

	g_autoptr(GError) reason = NULL;
	if (event_encode_libpfm(name, code, &reason)) {
		event_describe_by_type(code);
		return true;
	}
	if (reason->code != ENOENT && (!tracepoint || encode_usual(parts[0], &code->attr)))
		return fail(error, EINVAL, "%s", reason->message);
	return tracepoint ? event_encode_tracepoint(parts[0], parts[1], code, error)
			  : fail_unknown(parts[0], error);
}

bool event_needs_kernel(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_TRACEPOINT ||
	       (attr->type == PERF_TYPE_SOFTWARE &&
		(attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		 attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
		 attr->config == PERF_COUNT_SW_CGROUP_SWITCHES));
}

bool event_is_page_faults(const EventCode *code)
{
	return code->attr.type == PERF_TYPE_SOFTWARE &&
	       code->attr.config == PERF_COUNT_SW_PAGE_FAULTS && !code->mode_chosen;
}

bool event_is_hardware(const EventCode *code, enum perf_hw_id id)
{
	return code->attr.type == PERF_TYPE_HARDWARE && (uint32_t)code->attr.config == id;
}

GPtrArray *event_usual_names(void)
{
	GPtrArray *names = g_ptr_array_new();

	for (size_t i = 0; i < G_N_ELEMENTS(usual_events); i++)
		g_ptr_array_add(names, (char *)usual_events[i].name);
	return names;
}
