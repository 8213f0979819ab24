#include "collectors/counter.h"

#include <string.h>
#include <unistd.h>

#include "collectors/perf-event.h"
#include "util/error.h"
#include "util/io.h"

/* Two events are read, and scheduled, a moment apart. That is not multiplexing. */
#define FULL_COVERAGE 0.999

typedef struct {
	int fd, cpu;
} Descriptor;

static void descriptor_clear(void *data)
{
	close(((Descriptor *)data)->fd);
}

bool counter_covers(const Counter *counter, int cpu)
{
	return cpu == ANY_CPU || cpu_list_has(&counter->code.cpus, cpu) ||
	       cpu_list_next(&counter->code.cpus, 0) < 0;
}

bool counter_is_software(const Counter *counter)
{
	return counter->code.attr.type == PERF_TYPE_SOFTWARE ||
	       counter->code.attr.type == PERF_TYPE_TRACEPOINT;
}

static bool fail_to_open(const Counter *counter, pid_t tid, GError **error)
{
	int errnum = errno;
	g_autofree char *reason = perf_event_explain(errnum, &counter->code.attr, tid);

	return fail(error, errnum, "%s", reason);
}

static bool opens(const Counter *counter, pid_t tid, int cpu)
{
	struct perf_event_attr attr = counter->code.attr;

	attr.disabled = 1;

	auto_close int fd = perf_event_open_fd(&attr, tid, cpu);
	return fd >= 0;
}

/* The clocks ignore the modes. */
static bool is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
}

static bool try_out(Counter *counter, const CpuList *cpus, bool system_wide, GError **error)
{
	struct perf_event_attr *attr = &counter->code.attr;
	int cpu = cpu_list_next(cpus, 0);
	pid_t tid = system_wide ? -1 : 0;

	while (cpu >= 0 && !counter_covers(counter, cpu))
		cpu = cpu_list_next(cpus, cpu + 1);
	if (cpu < 0)
		return fail(error, ENODEV, "its PMU counts on none of these CPUs");
	if (event_needs_kernel(attr) && attr->exclude_kernel)
		return fail(error, EINVAL, "it happens only in the kernel; leave out the \":u\"");
	if (opens(counter, tid, cpu))
		return true;
	if (errno != EACCES || system_wide || counter->code.mode_chosen || event_needs_kernel(attr))
		return fail_to_open(counter, tid, error);

	attr->exclude_kernel = attr->exclude_hv = 1;
	counter->user_only = !is_clock(attr);
	if (opens(counter, tid, cpu))
		return true;
	/* Some PMUs cannot tell the modes apart, so the first refusal stands. */
	if (errno == EINVAL) {
		attr->exclude_kernel = 0;
		errno = EACCES;
	}
	return fail_to_open(counter, tid, error);
}

Counter *counter_new(const char *name, const CpuList *cpus, bool system_wide, GError **error)
{
	g_autoptr(Counter) counter = g_new0(Counter, 1);

	counter->name = g_intern_string(name);
	counter->descriptors = g_array_new(FALSE, FALSE, sizeof(Descriptor));
	counter->latest = g_array_new(FALSE, TRUE, sizeof(Reading));
	counter->zero = g_array_new(FALSE, TRUE, sizeof(Reading));
	g_array_set_clear_func(counter->descriptors, descriptor_clear);
	if (!event_encode(name, &counter->code, error) ||
	    !try_out(counter, cpus, system_wide, error))
		return NULL;
	return g_steal_pointer(&counter);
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

static bool open_on(Counter *counter, pid_t tid, int cpu, bool from_exec, GError **error)
{
	struct perf_event_attr attr = counter->code.attr;

	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.inherit = tid > 0;
	attr.disabled = attr.enable_on_exec = from_exec;

	Descriptor descriptor = { perf_event_open_fd(&attr, tid, cpu), cpu };
	if (descriptor.fd < 0)
		return fail_to_open(counter, tid, error);
	g_array_append_val(counter->descriptors, descriptor);
	if ((unsigned)(cpu + 1) >= counter->latest->len) {
		g_array_set_size(counter->latest, cpu + 2);
		g_array_set_size(counter->zero, cpu + 2);
	}
	return true;
}

bool counter_open(Counter *counter, pid_t tid, const CpuList *cpus, bool from_exec, GError **error)
{
	if (!cpus)
		return open_on(counter, tid, ANY_CPU, from_exec, error);
	cpu_list_foreach(cpu, cpus)
		if (counter_covers(counter, cpu) && !open_on(counter, tid, cpu, from_exec, error))
			return false;
	return true;
}

void counter_read(Counter *counter)
{
	for (unsigned i = 0; i < counter->latest->len; i++)
		g_array_index(counter->latest, Reading, i) = (Reading){ 0 };
	for (unsigned i = 0; i < counter->descriptors->len; i++) {
		const Descriptor *descriptor = &g_array_index(counter->descriptors, Descriptor, i);
		Reading *sum = &g_array_index(counter->latest, Reading, descriptor->cpu + 1);
		Reading reading;

		/* Only a pinned event can fail to be read, and none is pinned. */
		if (read(descriptor->fd, &reading, sizeof(reading)) != sizeof(reading))
			continue;
		sum->value += reading.value;
		sum->enabled_ns += reading.enabled_ns;
		sum->running_ns += reading.running_ns;
	}
}

void counter_zero(Counter *counter)
{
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

bool count_scale(Count *count, uint64_t value, uint64_t running_ns, uint64_t expected_ns)
{
	count->value = value;
	count->coverage = 1;
	if ((double)running_ns >= FULL_COVERAGE * (double)expected_ns)
		return true;
	if (running_ns == 0)
		return false;
	count->coverage = (double)running_ns / (double)expected_ns;
	count->value = (uint64_t)((double)value / count->coverage + 0.5);
	return true;
}
