/*
 * PMUs that no test machine has, given as sysfs files. The kernel is played by syscall() below,
 * which refuses what x86_pmu_event_init(), intel_pmu_hw_config() and perf_ibs_init() refuse.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collectors/counters/counter.h"
#include "collectors/perf/events.h"

#define CORE 4
#define ATOM 10
#define FIRST_ATOM_CPU 8
#define SLOTS 0x400

typedef struct {
	struct perf_event_attr attr;
	int cpu, leader_fd, fd;
} Opened;

static GArray *opened;

static const Opened *find_by_fd(int fd)
{
	for (unsigned i = opened->len; i-- > 0;)
		if (g_array_index(opened, Opened, i).fd == fd)
			return &g_array_index(opened, Opened, i);
	return NULL;
}

static int refusal(const Opened *event)
{
	const struct perf_event_attr *attr = &event->attr;
	uint64_t pmu = attr->type == PERF_TYPE_HARDWARE ? attr->config >> 32 : attr->type;
	const Opened *leader = find_by_fd(event->leader_fd);

	if (event->cpu >= 0 && (pmu == ATOM) != (event->cpu >= FIRST_ATOM_CPU))
		return ENOENT;
	if (attr->type == CORE && (attr->config & 0x80ff) == 0x8000 &&
	    (!leader || leader->attr.config != SLOTS))
		return EINVAL;
	return attr->precise_ip && attr->exclude_guest ? EINVAL : 0;
}

/* Only perfmnt's own calls come here. GLib's go to libc, as this one is hidden from them. */
__attribute__((visibility("hidden"))) long syscall(long number, ...)
{
	Opened event;
	va_list args;

	g_assert_cmpint(number, ==, SYS_perf_event_open);
	va_start(args, number);
	event.attr = *va_arg(args, struct perf_event_attr *);
	va_arg(args, pid_t);
	event.cpu = va_arg(args, int);
	event.leader_fd = va_arg(args, int);
	va_end(args);
	if ((errno = refusal(&event)))
		return -1;
	event.fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	g_array_append_val(opened, event);
	return event.fd;
}

/* Opens @list on @cpus_text, or on any CPU if that is NULL. Leaves only those events in `opened`.
 */
static GPtrArray *open_list(const char *list, const char *cpus_text, GError **error)
{
	g_auto(GStrv) entries = events_parse_list(list, NULL);
	g_autoptr(GArray) names = event_expand_groups((const char *const *)entries);
	GPtrArray *counters = g_ptr_array_new_with_free_func((GDestroyNotify)counter_free);
	CpuList cpus;

	cpu_list_parse(&cpus, cpus_text ? cpus_text : "0-15", NULL);
	for (unsigned i = 0; i < names->len; i++) {
		Counter *counter = counter_new(&g_array_index(names, EventName, i), counters,
					       COUNTER_THREADS, NULL);

		g_ptr_array_add(counters, counter);
		if (!counter_check(counter, &cpus, error))
			return counters;
	}
	g_array_set_size(opened, 0);
	for (unsigned i = 0; i < counters->len; i++)
		g_assert_true(
			counter_open(counters->pdata[i], 1, cpus_text ? &cpus : NULL, true, error));
	return counters;
}

/* "CPU:TYPE:CONFIG", and the leader's config after a "<", for each event. */
static void assert_opens(const char *list, const char *cpus, const char *expected)
{
	g_autoptr(GError) error = NULL;
	G_GNUC_UNUSED g_autoptr(GPtrArray) counters = open_list(list, cpus, &error);
	g_autoptr(GString) text = g_string_new(NULL);

	g_assert_no_error(error);
	for (unsigned i = 0; i < opened->len; i++) {
		const Opened *event = &g_array_index(opened, Opened, i);

		g_string_append_printf(text, " %d:%u:%llx", event->cpu, event->attr.type,
				       event->attr.config);
		if (event->leader_fd >= 0)
			g_string_append_printf(text, "<%llx",
					       find_by_fd(event->leader_fd)->attr.config);
	}
	g_assert_cmpstr(text->str + 1, ==, expected);
}

static void each_kind_of_core_counts_on_its_own_pmu(void)
{
	assert_opens("instructions", "7-8", "7:0:400000001 8:0:a00000001");
	assert_opens("cycles", NULL, "-1:0:400000000 -1:0:a00000000");
	assert_opens("r00c0", "7-8", "7:4:c0 8:10:c0");
	assert_opens("r00c0", "8", "8:10:c0");
	assert_opens("cpu_core/cycles/", "7-8", "7:0:400000000");
	assert_opens("cpu_atom/cpu-cycles/", "7-8", "8:10:3c");
}

static void an_event_of_other_cores_names_them(void)
{
	g_autoptr(GError) error = NULL;
	G_GNUC_UNUSED g_autoptr(GPtrArray) counters =
		open_list("cpu_core/event=0xc0/", "8-15", &error);

	g_assert_cmpstr(error->message, ==, "only CPUs 0-7 have it; choose `cpus` among them");
}

static void a_group_opens_under_its_leader(void)
{
	assert_opens("{cycles, instructions}", "7-8",
		     "7:0:400000000 8:0:a00000000 7:0:400000001<400000000 8:0:a00000001<a00000000");
	assert_opens("{r1, r2}:u, r3", "0", "0:4:1 0:4:2<1 0:4:3");
	g_assert_true(g_array_index(opened, Opened, 1).attr.exclude_kernel);
	g_assert_false(g_array_index(opened, Opened, 2).attr.exclude_kernel);
}

static void slots_lead_the_topdown_metrics(void)
{
	const char *expected = "0:4:400 0:4:8000<400 0:4:8300<400";

	assert_opens("topdown-retiring, cpu_core/topdown-be-bound/", "0", expected);
	assert_opens("topdown-retiring, slots, topdown-be-bound", "0", expected);
	assert_opens("{slots, topdown-retiring, topdown-be-bound}", "0", expected);
}

static void a_precise_event_is_retried_with_guests(void)
{
	assert_opens("cycles:p", "0", "0:0:400000000");
	g_assert_cmpuint(g_array_index(opened, Opened, 0).attr.precise_ip, ==, 1);
}

static void terms_and_groups_name_the_metrics(void)
{
	const char *entries[] = { "cpu_core/event=0xc0,name=retired/", "{cycles,instructions}:u",
				  NULL };
	g_auto(GStrv) names = events_list_metrics(entries);

	g_assert_cmpstrv(names, ((const char *[]){ "retired", "cycles:u", "instructions:u",
						   "instructions_per_cycle", NULL }));
	assert_opens(entries[0], "0", "0:4:c0");
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	opened = g_array_new(FALSE, FALSE, sizeof(Opened));
	event_pmu_dir = TEST_DATA "/pmus-hybrid";
	g_test_add_func("/pmus/each-kind-of-core-counts-on-its-own-pmu",
			each_kind_of_core_counts_on_its_own_pmu);
	g_test_add_func("/pmus/an-event-of-other-cores-names-them",
			an_event_of_other_cores_names_them);
	g_test_add_func("/pmus/a-group-opens-under-its-leader", a_group_opens_under_its_leader);
	g_test_add_func("/pmus/slots-lead-the-topdown-metrics", slots_lead_the_topdown_metrics);
	g_test_add_func("/pmus/a-precise-event-is-retried-with-guests",
			a_precise_event_is_retried_with_guests);
	g_test_add_func("/pmus/terms-and-groups-name-the-metrics",
			terms_and_groups_name_the_metrics);
	return g_test_run();
}
