#include "collectors/perf/events.h"

#include <string.h>

#include "collectors/counters/counter.h"
#include "collectors/perf/event-group.h"
#include "collectors/perf/event-libpfm.h"
#include "collectors/perf/event-pmu.h"
#include "collectors/perf/perf-event.h"
#include "results/model/run-data.h"
#include "util/error.h"
#include "util/io.h"
#include "util/text.h"
#include "util/topology.h"

/* A name becomes a file's, in which a slash takes three bytes. */
#define EVENT_NAME_MAX 240

const char *const events_default[] = {
	"task-clock", "context-switches", "cpu-migrations", "page-faults", "cycles", "instructions",
	NULL,
};

bool events_is_optional(const char *name)
{
	return strcmp(name, "cycles") == 0 || strcmp(name, "instructions") == 0;
}

static bool opens_for_self(bool with_kernel)
{
	struct perf_event_attr attr = perf_event_dummy();

	attr.exclude_kernel = !with_kernel;

	auto_close int fd = perf_event_open_fd(&attr, 0, -1);
	return fd >= 0;
}

bool events_kernel_is_countable(void)
{
	return opens_for_self(true);
}

static bool check_event(const GArray *events, unsigned index, GError **error)
{
	const EventName *event = &g_array_index(events, EventName, index);
	g_autoptr(GString) file_name = g_string_new(NULL);
	g_autoptr(GError) reason = NULL;
	EventCode code;

	if (!*event->name)
		return fail(error, EINVAL, "an event's name is empty; put one comma between names");
	text_append_file_name(file_name, event->name);
	if (file_name->len > EVENT_NAME_MAX)
		return fail(error, EFBIG, "an event's name is longer than %d bytes",
			    EVENT_NAME_MAX);
	if (strpbrk(event->text, "{}"))
		return fail(error, EINVAL, "write a group as {a,b}, with no group inside it");
	for (const char *c = event->text; *c; c++)
		if (!g_ascii_isgraph(*c))
			return fail(error, EINVAL,
				    "\"%s\" is no event's name; put a comma between names",
				    event->text);
	for (unsigned i = 0; i < index; i++)
		if (g_array_index(events, EventName, i).name == event->name)
			return fail(error, EINVAL, "event \"%s\" is listed twice", event->name);
	if (event->name != event->text &&
	    (g_str_has_suffix(event->name, "_seconds") || g_str_has_suffix(event->name, "_bytes")))
		return fail(error, EINVAL,
			    "name=%s would pass for a time or a size; choose another", event->name);
	if (!event_encode(event->text, &code, &reason) && reason->code != ENODEV)
		return fail(error, EINVAL, "event \"%s\": %s", event->text, reason->message);
	return true;
}

char **events_parse_list(const char *text, GError **error)
{
	g_auto(GStrv) entries = event_split_list(text);
	g_autoptr(GArray) events = g_strv_length(entries) > EVENTS_MAX
					   ? NULL
					   : event_expand_groups((const char *const *)entries);

	if (!events || events->len > EVENTS_MAX) {
		fail(error, EFBIG, "there are more than %d events", EVENTS_MAX);
		return NULL;
	}
	for (unsigned i = 0; i < events->len; i++)
		if (!check_event(events, i, error))
			return NULL;
	return g_steal_pointer(&entries);
}

char **events_list_metrics(const char *const *entries)
{
	g_autoptr(GArray) events = event_expand_groups(entries ? entries : events_default);
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();

	bool has_cycles = false, has_instructions = false;

	for (unsigned i = 0; i < events->len; i++) {
		const EventName *event = &g_array_index(events, EventName, i);
		EventCode code;

		g_strv_builder_add(names, event->name);
		if (!event_encode(event->text, &code, NULL))
			continue;
		has_cycles |= event_is_hardware(&code, PERF_COUNT_HW_CPU_CYCLES);
		has_instructions |= event_is_hardware(&code, PERF_COUNT_HW_INSTRUCTIONS);
	}
	if (has_cycles && has_instructions)
		g_strv_builder_add(names, METRIC_IPC);
	return g_strv_builder_end(names);
}

/* These two come from the switch records, which need no privilege. */
static bool comes_from_records(const char *name)
{
	return strcmp(name, "context-switches") == 0 || strcmp(name, "cpu-migrations") == 0;
}

static void render_row(GString *out, const char *name, const char *kind)
{
	const CpuList *cpus = &topology_of_host()->online;
	g_autoptr(GError) reason = NULL;
	g_autoptr(Counter) counter = counter_new_checked(name, cpus, COUNTER_THREADS, &reason);
	g_autoptr(Counter) system =
		counter ? NULL : counter_new_checked(name, cpus, COUNTER_CPUS, NULL);
	bool countable = counter || system || (comes_from_records(name) && opens_for_self(false));

	text_append_cell(out, name);
	g_string_append_printf(out, "\t%s\t%s\t", kind, countable ? "yes" : "no");
	text_append_cell(out, !countable		      ? reason->message
			      : system			      ? "only with scope = system"
			      : counter && counter->user_only ? "in user mode only"
							      : "");
	g_string_append_c(out, '\n');
}

static int by_name(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void events_render_table(GString *out)
{
	g_autoptr(GPtrArray) usual = event_usual_names();
	g_autoptr(GPtrArray) pmu = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) model = event_model_names();
	EventCode code;

	g_string_append(out, "event\tkind\tcountable\tnote\n");
	for (unsigned i = 0; i < usual->len; i++) {
		event_encode(usual->pdata[i], &code, NULL);
		render_row(out, usual->pdata[i],
			   code.attr.type == PERF_TYPE_SOFTWARE ? "software" : "hardware");
	}
	event_list_pmus(pmu);
	g_ptr_array_sort(pmu, by_name);
	for (unsigned i = 0; i < pmu->len; i++)
		render_row(out, pmu->pdata[i], "pmu");
	for (unsigned i = 0; i < model->len; i++)
		render_row(out, model->pdata[i], "libpfm4");
}
