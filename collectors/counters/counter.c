#include "collectors/counters/counter.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "collectors/perf/perf-event.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"

/* Two events are read, and scheduled, a moment apart. That is not multiplexing. */
#define FULL_COVERAGE 0.999

typedef struct {
	/* -1 for a CPU that has been offline all along. */
	int fd;
	int cpu;
	pid_t tid;
	unsigned part;
	/* Its latest reading, and the sum of the events that it has replaced. */
	Reading latest, earlier;
} Descriptor;

static void descriptor_clear(void *data)
{
	close_if_open(&((Descriptor *)data)->fd);
}

Counter *counter_new(const EventName *event, const GPtrArray *earlier, CounterScope scope,
		     GError **error)
{
	const Counter *leader = NULL;
	EventCode code;

	if (!event_encode(event->text, &code, error))
		return NULL;
	for (unsigned i = 0; event->leader && i < earlier->len; i++)
		if (((const Counter *)earlier->pdata[i])->name == event->leader)
			leader = earlier->pdata[i];
	if (event->leader && !leader) {
		fail(error, ENODEV, "the leader of its group, %s, is not counted", event->leader);
		return NULL;
	}

	Counter *counter = g_new(Counter, 1);
	*counter = (Counter){
		.name = event->name,
		.leader = leader,
		.scope = scope,
		.descriptors = g_array_new(FALSE, FALSE, sizeof(Descriptor)),
		.latest = g_array_new(FALSE, TRUE, sizeof(Reading)),
		.zero = g_array_new(FALSE, TRUE, sizeof(Reading)),
	};
	counter->part_count = event_split_by_core_kind(&code, counter->parts);
	g_array_set_clear_func(counter->descriptors, descriptor_clear);
	return counter;
}

void counter_free(Counter *counter)
{
	if (!counter)
		return;
	g_array_unref(counter->descriptors);
	g_array_unref(counter->latest);
	g_array_unref(counter->zero);
	g_free(counter);
}

CpuList counter_cpus(const Counter *counter, const CpuList *wanted)
{
	CpuList cpus = { 0 };

	for (unsigned i = 0; i < counter->part_count; i++) {
		CpuList of_part = event_cpus_for(&counter->parts[i], wanted);

		cpu_list_unite(&cpus, &of_part);
	}
	return cpus;
}

bool counter_is_software(const Counter *counter)
{
	return counter->parts[0].attr.type == PERF_TYPE_SOFTWARE ||
	       counter->parts[0].attr.type == PERF_TYPE_TRACEPOINT;
}

static bool fail_to_open(const EventCode *part, pid_t tid, GError **error)
{
	int errnum = errno;
	g_autofree char *reason = perf_event_explain(errnum, &part->attr, tid);

	return fail(error, errnum, "%s", reason);
}

/* A topdown metric is refused on its own, so it is tried with its leader. */
static bool opens(const Counter *counter, const EventCode *part, pid_t tid, int cpu)
{
	struct perf_event_attr attr = part->attr, first;
	auto_close int leader_fd = -1;

	if (part->topdown == TOPDOWN_METRIC && counter->leader) {
		first = counter->leader->parts[0].attr;
		first.disabled = 1;
		leader_fd = perf_event_open_fd(&first, tid, cpu);
	}
	attr.disabled = 1;

	auto_close int fd = perf_event_open_in_group(&attr, tid, cpu, leader_fd);
	return fd >= 0;
}

/* AMD's IBS, which serves precise events, refuses every exclude bit. */
static bool opens_somehow(const Counter *counter, EventCode *part, pid_t tid, int cpu)
{
	if (opens(counter, part, tid, cpu))
		return true;
	if (!part->attr.exclude_guest || (errno != EINVAL && errno != EOPNOTSUPP))
		return false;
	part->attr.exclude_guest = 0;
	return opens(counter, part, tid, cpu);
}

/* The clocks ignore the modes. */
static bool is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
}

static bool check_part(Counter *counter, EventCode *part, int cpu, GError **error)
{
	struct perf_event_attr *attr = &part->attr;
	pid_t tid = counter->scope == COUNTER_CPUS ? -1 : 0;

	if (part->shared && tid == 0)
		return fail(error, EINVAL,
			    "it counts a whole package, not a process; set `scope = system`");
	if (event_needs_kernel(attr) && attr->exclude_kernel)
		return fail(error, EINVAL, "it happens only in the kernel; leave out the \":u\"");
	if (opens_somehow(counter, part, tid, cpu))
		return true;
	if (errno != EACCES || tid < 0 || part->mode_chosen || event_needs_kernel(attr))
		return fail_to_open(part, tid, error);

	attr->exclude_kernel = attr->exclude_hv = 1;
	counter->user_only = !is_clock(attr);
	if (opens(counter, part, tid, cpu))
		return true;
	/* Some PMUs cannot tell the modes apart, so the first refusal stands. */
	if (errno == EINVAL) {
		attr->exclude_kernel = 0;
		errno = EACCES;
	}
	return fail_to_open(part, tid, error);
}

bool counter_check(Counter *counter, const CpuList *cpus, GError **error)
{
	bool counts_somewhere = false;

	for (unsigned i = 0; i < counter->part_count; i++) {
		CpuList own = event_cpus_for(&counter->parts[i], cpus);
		int cpu = cpu_list_next(&own, 0);

		if (cpu >= 0 && !check_part(counter, &counter->parts[i], cpu, error))
			return false;
		counts_somewhere |= cpu >= 0;
	}
	if (counts_somewhere)
		return true;

	g_autofree char *list = cpu_list_format(&counter->parts[0].cpus);
	return fail(error, ENODEV, "only CPUs %s have it; choose `cpus` among them", list);
}

Counter *counter_new_checked(const char *text, const CpuList *cpus, CounterScope scope,
			     GError **error)
{
	const EventName event = { text, g_intern_string(text), NULL };
	g_autoptr(Counter) counter = counter_new(&event, NULL, scope, error);

	return counter && counter_check(counter, cpus, error) ? g_steal_pointer(&counter) : NULL;
}

/* Of the leader's event for the same thread and CPU, or -1. */
static int find_leader_fd(const Counter *counter, const Descriptor *member)
{
	const GArray *descriptors = counter->leader ? counter->leader->descriptors : NULL;

	for (unsigned i = descriptors ? descriptors->len : 0; i-- > 0;) {
		const Descriptor *leader = &g_array_index(descriptors, Descriptor, i);

		if (leader->tid == member->tid && leader->cpu == member->cpu &&
		    (leader->cpu != ANY_CPU || leader->part == member->part))
			return leader->fd;
	}
	return -1;
}

static int open_event(const Counter *counter, const Descriptor *descriptor, bool from_exec)
{
	struct perf_event_attr attr = counter->parts[descriptor->part].attr;
	int leader_fd = find_leader_fd(counter, descriptor);

	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.inherit = descriptor->tid > 0;
	attr.disabled = attr.enable_on_exec = from_exec;
	return perf_event_open_in_group(&attr, descriptor->tid, descriptor->cpu, leader_fd);
}

static Reading *latest_on(Counter *counter, int cpu)
{
	if ((unsigned)(cpu + 1) >= counter->latest->len) {
		g_array_set_size(counter->latest, cpu + 2);
		g_array_set_size(counter->zero, cpu + 2);
	}
	return &g_array_index(counter->latest, Reading, cpu + 1);
}

static bool add_event(Counter *counter, Descriptor descriptor, bool from_exec, GError **error)
{
	descriptor.fd = open_event(counter, &descriptor, from_exec);
	if (descriptor.fd < 0 && errno == EINVAL && counter->leader)
		return fail(error, EINVAL,
			    "the hardware cannot count it together with the rest of its group; "
			    "make the group smaller");
	if (descriptor.fd < 0 && !(descriptor.tid < 0 && errno == ENODEV))
		return fail_to_open(&counter->parts[descriptor.part], descriptor.tid, error);
	g_array_append_val(counter->descriptors, descriptor);
	return true;
}

bool counter_open(Counter *counter, pid_t tid, const CpuList *cpus, bool from_exec, GError **error)
{
	counter->read_ns = clock_now_ns();
	for (unsigned part = 0; part < counter->part_count; part++) {
		CpuList own = cpus ? event_cpus_for(&counter->parts[part], cpus) : (CpuList){ 0 };
		Descriptor descriptor = { .cpu = ANY_CPU, .tid = tid, .part = part };

		if (!cpus && !add_event(counter, descriptor, from_exec, error))
			return false;
		cpu_list_foreach(cpu, &own) {
			descriptor.cpu = cpu;
			if (!add_event(counter, descriptor, from_exec, error))
				return false;
		}
	}
	return true;
}

void counter_adopt(Counter *counter, int fd, int cpu)
{
	g_array_append_val(counter->descriptors, ((Descriptor){ .fd = fd, .cpu = cpu }));
}

/* Gives how much longer it has been enabled. An adopted event may have a fourth value. */
static uint64_t read_event(Descriptor *descriptor)
{
	uint64_t values[4], before_ns = descriptor->latest.enabled_ns;

	if (read(descriptor->fd, values, sizeof(values)) >= (ssize_t)sizeof(Reading))
		descriptor->latest = (Reading){ values[0], values[1], values[2] };
	return descriptor->latest.enabled_ns - before_ns;
}

static void add_reading(Reading *sum, Reading more)
{
	sum->value += more.value;
	sum->enabled_ns += more.enabled_ns;
	sum->running_ns += more.running_ns;
}

/* An event on a CPU that goes offline stands still for good, even once the CPU is back. */
static void replace_if_stopped(Counter *counter, Descriptor *descriptor)
{
	if (read_event(descriptor) > 0)
		return;

	int fd = open_event(counter, descriptor, false);
	if (fd < 0)
		return;
	close_if_open(&descriptor->fd);
	descriptor->fd = fd;
	add_reading(&descriptor->earlier, descriptor->latest);
	descriptor->latest = (Reading){ 0 };
	counter->interrupted = true;
}

void counter_read(Counter *counter)
{
	uint64_t now_ns = clock_now_ns(), elapsed_ns = now_ns - counter->read_ns;

	if (counter->scope == COUNTER_AT_SWITCHES)
		return;
	counter->read_ns = now_ns;
	for (unsigned i = 0; i < counter->latest->len; i++)
		g_array_index(counter->latest, Reading, i) = (Reading){ 0 };
	for (unsigned i = 0; i < counter->descriptors->len; i++) {
		Descriptor *descriptor = &g_array_index(counter->descriptors, Descriptor, i);

		if (read_event(descriptor) + NS_PER_MS < elapsed_ns && descriptor->tid < 0)
			replace_if_stopped(counter, descriptor);

		Reading total = descriptor->latest;
		add_reading(&total, descriptor->earlier);
		/* Each kind of core's event is enabled all along, and runs for its share. */
		if (descriptor->cpu == ANY_CPU && descriptor->part > 0)
			total.enabled_ns = 0;
		add_reading(latest_on(counter, descriptor->cpu), total);
	}
}

void counter_set(Counter *counter, int cpu, Reading total)
{
	*latest_on(counter, cpu) = total;
}

void counter_zero(Counter *counter)
{
	counter->interrupted = false;
	for (unsigned i = 0; i < counter->latest->len; i++)
		g_array_index(counter->zero, Reading, i) =
			g_array_index(counter->latest, Reading, i);
}

static uint64_t since(uint64_t now, uint64_t then)
{
	return now > then ? now - then : 0;
}

Reading counter_get(const Counter *counter, int cpu)
{
	if ((unsigned)(cpu + 1) >= counter->latest->len)
		return (Reading){ 0 };

	const Reading *latest = &g_array_index(counter->latest, Reading, cpu + 1);
	const Reading *zero = &g_array_index(counter->zero, Reading, cpu + 1);
	return (Reading){ since(latest->value, zero->value),
			  since(latest->enabled_ns, zero->enabled_ns),
			  since(latest->running_ns, zero->running_ns) };
}

Count counter_count(const Counter *counter, int cpu, uint64_t expected_ns)
{
	Reading reading = counter_get(counter, cpu);
	Count count = { cpu, counter->name, (double)reading.value, 1 };

	if ((double)reading.running_ns < FULL_COVERAGE * (double)expected_ns) {
		count.coverage = (double)reading.running_ns / (double)expected_ns;
		count.value = reading.running_ns ? round(count.value / count.coverage) : NAN;
	}
	if (counter->parts[0].scale)
		count.value *= counter->parts[0].scale;
	return count;
}
