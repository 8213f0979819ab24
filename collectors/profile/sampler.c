#include "collectors/profile/sampler.h"

#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "collectors/perf/perf-event.h"
#include "collectors/perf/perf-ring.h"
#include "collectors/profile/sample-event.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"
#include "util/time-namespace.h"

/* Short enough to read a new process's command line, and open its files, while it lives. */
#define WAIT_MS 20
/* The largest record is 64 KiB. */
#define RING_BYTES_MIN (64 << 10)
#define RING_BYTES_MAX (8 << 20)
#define ALL_RINGS_BYTES_MAX (256 << 20)

typedef struct {
	int cpu;
	PerfRing *buffer;
} Ring;

struct sampler {
	SampleEvent event;
	Notes *notes;
	/* Each ring belongs to an event of our own, so that it outlasts every sampled thread. */
	unsigned ring_count;
	Ring *rings;
	struct pollfd *owners;
	/* Of struct pollfd: one for each followed thread and CPU. */
	GArray *sources;
	uint64_t pruned_ns;
	uint64_t lost;
	bool overflowed, throttled;
};

static void close_rings(Sampler *sampler)
{
	for (unsigned i = 0; i < sampler->ring_count; i++) {
		g_clear_pointer(&sampler->rings[i].buffer, perf_ring_free);
		close_if_open(&sampler->owners[i].fd);
	}
}

/* False with errno set. */
static bool open_rings(Sampler *sampler, const CpuList *busy, size_t busy_bytes)
{
	struct perf_event_attr attr = perf_event_dummy();

	attr.disabled = attr.use_clockid = attr.watermark = 1;
	attr.clockid = sampler->event.attr.clockid;
	for (unsigned i = 0; i < sampler->ring_count; i++) {
		Ring *ring = &sampler->rings[i];
		size_t bytes = cpu_list_has(busy, ring->cpu) ? busy_bytes : busy_bytes / 4;

		bytes = MAX(bytes, RING_BYTES_MIN);
		attr.wakeup_watermark = bytes / 4;
		sampler->owners[i].fd = perf_event_open_fd(&attr, 0, ring->cpu);
		if (sampler->owners[i].fd >= 0)
			ring->buffer = perf_ring_new(sampler->owners[i].fd, bytes);
		if (!ring->buffer)
			return false;
	}
	return true;
}

/* Room for a second or two, in which the largest symbol table can be read. */
static size_t wanted_ring_bytes(const Sampler *sampler, const ProfileOptions *options)
{
	bool heavy = options->dwarf || options->period || options->frequency > 500;
	size_t bytes = heavy ? RING_BYTES_MAX : 256 << 10;

	while (bytes > RING_BYTES_MIN && bytes * sampler->ring_count > ALL_RINGS_BYTES_MAX)
		bytes /= 2;
	return bytes;
}

static bool make_rings(Sampler *sampler, const ProfileOptions *options, GError **error)
{
	unsigned count = cpu_list_count(&sampler->event.cpus);

	sampler->rings = g_new0(Ring, count);
	sampler->owners = g_new0(struct pollfd, count);
	cpu_list_foreach(cpu, &sampler->event.cpus) {
		sampler->rings[sampler->ring_count].cpu = cpu;
		sampler->owners[sampler->ring_count++] = (struct pollfd){ -1, POLLIN, 0 };
	}
	for (size_t bytes = wanted_ring_bytes(sampler, options);; bytes /= 2) {
		if (open_rings(sampler, &options->cpus, bytes))
			return true;
		if (errno != EPERM && errno != ENOMEM)
			return fail_errno(error, "cannot make buffers for the samples");
		if (bytes == RING_BYTES_MIN)
			return fail(error, ENOMEM,
				    "there is no locked memory left for the samples; raise "
				    "`ulimit -l` or kernel.perf_event_mlock_kb");
		close_rings(sampler);
	}
}

static void close_source(void *source)
{
	close_if_open(&((struct pollfd *)source)->fd);
}

Sampler *sampler_new(const ProfileOptions *options, Notes *notes, GError **error)
{
	g_autoptr(Sampler) sampler = g_new0(Sampler, 1);

	sampler->notes = notes;
	sampler->sources = g_array_new(FALSE, FALSE, sizeof(struct pollfd));
	g_array_set_clear_func(sampler->sources, close_source);
	if (!sample_event_choose(&sampler->event, options, notes, error) ||
	    !make_rings(sampler, options, error))
		return NULL;
	return g_steal_pointer(&sampler);
}

void sampler_free(Sampler *sampler)
{
	if (!sampler)
		return;
	g_array_unref(sampler->sources);
	close_rings(sampler);
	g_free(sampler->rings);
	g_free(sampler->owners);
	g_free(sampler);
}

const char *sampler_event(const Sampler *sampler)
{
	return sampler->event.name;
}

unsigned sampler_ring_count(const Sampler *sampler)
{
	return sampler->ring_count;
}

bool sampler_follow(Sampler *sampler, pid_t tid, GError **error)
{
	struct perf_event_attr *attr = &sampler->event.attr;
	unsigned before = sampler->sources->len;

	for (unsigned i = 0; i < sampler->ring_count; i++) {
		auto_close int fd = perf_event_open_fd(attr, tid, sampler->rings[i].cpu);

		if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, sampler->owners[i].fd) == 0) {
			struct pollfd source = { .fd = g_steal_fd(&fd) };

			g_array_append_val(sampler->sources, source);
		} else if (errno != ESRCH) {
			int errnum = errno;
			g_autofree char *cause = perf_event_explain(errnum, attr, tid);

			g_array_set_size(sampler->sources, before);
			return fail(error, errnum, "cannot sample thread %d: %s", tid, cause);
		}
	}
	return true;
}

/* An event hangs up once its thread, and all that inherited it, have exited. */
static void prune_sources(Sampler *sampler)
{
	GArray *sources = sampler->sources;

	if (poll((struct pollfd *)sources->data, sources->len, 0) <= 0)
		return;
	for (unsigned i = sources->len; i-- > 0;)
		if (g_array_index(sources, struct pollfd, i).revents & POLLHUP)
			g_array_remove_index_fast(sources, i);
}

void sampler_wait(Sampler *sampler)
{
	uint64_t now_ns = clock_now_ns();

	if (now_ns - sampler->pruned_ns > 5 * NS_PER_S) {
		sampler->pruned_ns = now_ns;
		prune_sources(sampler);
	}
	poll(sampler->owners, sampler->ring_count, WAIT_MS);
}

/* A sample starts with the pid and tid, the time and the id; other records end with them. */
static uint64_t time_of(const struct perf_event_header *record)
{
	const uint64_t *words = (const uint64_t *)record;

	return time_namespace_from_kernel(
		record->type == PERF_RECORD_SAMPLE ? words[2] : words[record->size / 8 - 2]);
}

static void split_chain(const Sampler *sampler, const uint64_t *chain, size_t length,
			Sample *sample)
{
	size_t *depth = NULL;

	for (size_t i = 0; i < length; i++) {
		if (chain[i] == (uint64_t)PERF_CONTEXT_KERNEL) {
			sample->kernel = chain + i + 1;
			depth = &sample->kernel_depth;
		} else if (chain[i] == (uint64_t)PERF_CONTEXT_USER) {
			sample->user = chain + i + 1;
			depth = &sample->user_depth;
		} else if (chain[i] >= (uint64_t)PERF_CONTEXT_MAX) {
			depth = NULL;
		} else if (depth) {
			++*depth;
		}
	}
	sample->truncated =
		sample->kernel_depth + sample->user_depth >= sampler->event.attr.sample_max_stack;
}

static void read_user_state(const uint64_t *words, UserState *state)
{
	if (words[0] != PERF_SAMPLE_REGS_ABI_64)
		return;

	const uint64_t *stack = words + 1 + __builtin_popcountll(unwind_register_mask());
	state->registers = words + 1;
	state->stack = (const char *)(stack + 1);
	/* The room that the copy takes comes before it, and how much of that is filled after it. */
	state->stack_bytes = stack[0] ? stack[1 + stack[0] / 8] : 0;
}

static void deliver_sample(const Sampler *sampler, unsigned ring,
			   const struct perf_event_header *record, const SamplerSink *sink)
{
	const struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		uint64_t time_ns, id, length, chain[];
	} *raw = (const void *)record;
	Sample sample = { .pid = (pid_t)raw->pid,
			  .tid = (pid_t)raw->tid,
			  .time_ns = time_of(record),
			  .source = raw->id,
			  .ring = ring };

	split_chain(sampler, raw->chain, raw->length, &sample);
	if (sampler->event.attr.sample_regs_user)
		read_user_state(raw->chain + raw->length, &sample.state);
	sink->sample(sink->data, &sample);
}

static void deliver(Sampler *sampler, unsigned ring, const struct perf_event_header *record,
		    const SamplerSink *sink)
{
	if (record->type == PERF_RECORD_SAMPLE)
		deliver_sample(sampler, ring, record, sink);
	else if (record->type == PERF_RECORD_LOST)
		sampler->lost += ((const uint64_t *)record)[2];
	else if (record->type == PERF_RECORD_THROTTLE)
		sampler->throttled = true;
	else
		sink->change(sink->data, record, time_of(record), sampler->rings[ring].cpu);
}

static uint64_t next_time(const Ring *ring)
{
	const struct perf_event_header *record = perf_ring_peek(ring->buffer);

	return record ? time_of(record) : UINT64_MAX;
}

/*
 * Whatever a record from before the horizon depends on, such as the mapping of its code, was
 * written before the horizon too, so it is seen here and comes first.
 */
void sampler_drain_until(Sampler *sampler, const SamplerSink *sink, uint64_t horizon_ns)
{
	g_autofree uint64_t *times = g_new(uint64_t, sampler->ring_count);
	size_t largest = sampler->event.attr.sample_stack_user + 2048;

	for (unsigned i = 0; i < sampler->ring_count; i++) {
		times[i] = next_time(&sampler->rings[i]);
		/* The kernel reports a loss only with its next record, and there may be none. */
		sampler->overflowed |= perf_ring_room(sampler->rings[i].buffer) < largest;
	}
	for (;;) {
		unsigned first = 0;

		for (unsigned i = 1; i < sampler->ring_count; i++)
			if (times[i] < times[first])
				first = i;
		if (times[first] > horizon_ns)
			return;
		deliver(sampler, first, perf_ring_peek(sampler->rings[first].buffer), sink);
		perf_ring_pop(sampler->rings[first].buffer);
		times[first] = next_time(&sampler->rings[first]);
	}
}

void sampler_drain(Sampler *sampler, const SamplerSink *sink)
{
	sampler_drain_until(sampler, sink, clock_now_ns());
}

bool sampler_take_overflow(Sampler *sampler)
{
	bool overflowed = sampler->overflowed;

	sampler->overflowed = false;
	return overflowed;
}

void sampler_stop(Sampler *sampler, const SamplerSink *sink)
{
	g_array_set_size(sampler->sources, 0);
	sampler_drain(sampler, sink);
	if (sampler->lost > 0 || sampler->overflowed)
		notes_add(sampler->notes, "lost",
			  "a buffer filled up and at least %" PRIu64
			  " records were lost, so shares "
			  "and names may be off; lower `frequency`, or raise `ulimit -l`",
			  sampler->lost);
	if (sampler->throttled)
		notes_add(sampler->notes, "throttled",
			  "the kernel throttled the sampling, so shares may be off; lower "
			  "`frequency`, or raise `period`");
}

bool sampler_sees_kernel(const Sampler *sampler)
{
	return !sampler->event.attr.exclude_callchain_kernel;
}

double sampler_expected_samples(const Sampler *sampler, const GArray *metrics)
{
	const struct perf_event_attr *attr = &sampler->event.attr;
	uint64_t period_ns = sample_event_period_ns(&sampler->event);
	const char *metric = attr->exclude_kernel ? METRIC_USER
			     : attr->exclude_user ? METRIC_SYSTEM
						  : METRIC_CPU;

	/* Samples that were lost or throttled have their own notes. */
	if (!period_ns || sampler->lost > 0 || sampler->overflowed || sampler->throttled)
		return NAN;
	return metrics_get(metrics, metric) / ns_to_seconds(period_ns);
}
