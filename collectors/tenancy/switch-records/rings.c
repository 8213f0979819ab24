#include "collectors/tenancy/switch-records/rings.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "collectors/perf/perf-event.h"
#include "collectors/perf/perf-ring.h"
#include "util/error.h"
#include "util/io.h"
#include "util/time-namespace.h"

/* A user may lock 516 KiB a CPU, and a profile or another run needs some of that. */
#define RING_BYTES_USUAL ((size_t)256 << 10)
#define RING_BYTES_MIN ((size_t)16 << 10)
/* A few CPUs get more, out of `ulimit -l`, since one busy CPU writes 15 MB a second. */
#define RINGS_BYTES_SHARED ((size_t)2 << 20)
#define RECORD_BYTES_MAX 64
/* PERF_FORMAT_LOST, of Linux 6.0. */
#define FORMAT_LOST (1U << 4)

typedef struct {
	int cpu;
	/* An idle event of our own holds the ring, so that it outlives any watched thread. */
	int holder_fd;
	PerfRing *ring;
	/* Whether the gap of the next PERF_RECORD_LOST has been replayed already. */
	bool gap_replayed;
} CpuRing;

struct switch_rings {
	CpuRing *rings;
	unsigned count;
	GArray *event_fds;
	uint64_t read_format;
	int epoll_fd;
	unsigned source;
	void (*filling)(void *data);
	void *data;

	GArray *records;
	uint64_t lost_announced, lost_taken;
};

/* What ends each record, with the sample_type that is used here. */
typedef struct {
	uint32_t pid, tid;
	uint64_t time_ns;
} Trailer;

/* An event can only write to a ring that has the same clock. */
static struct perf_event_attr monotonic_dummy(void)
{
	struct perf_event_attr attr = perf_event_dummy();

	attr.disabled = 1;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	return attr;
}

static bool fail_to_open(const struct perf_event_attr *attr, GError **error)
{
	int errnum = errno;
	g_autofree char *reason = perf_event_explain(errnum, attr, 0);

	return fail(error, errnum, "%s", reason);
}

static void close_rings(SwitchRings *rings)
{
	for (; rings->count > 0; rings->count--) {
		perf_ring_free(rings->rings[rings->count - 1].ring);
		close(rings->rings[rings->count - 1].holder_fd);
	}
}

static bool open_rings(SwitchRings *rings, const CpuList *cpus, size_t bytes, GError **error)
{
	struct perf_event_attr attr = monotonic_dummy();
	struct epoll_event readable = { .events = EPOLLIN };

	attr.watermark = 1;
	attr.wakeup_watermark = bytes / 8;
	cpu_list_foreach(cpu, cpus) {
		int fd = perf_event_open_fd(&attr, 0, cpu);

		if (fd < 0)
			return fail_to_open(&attr, error);

		CpuRing *ring = &rings->rings[rings->count++];
		*ring = (CpuRing){ .cpu = cpu, .holder_fd = fd, .ring = perf_ring_new(fd, bytes) };
		if (!ring->ring)
			return fail(error, ENOMEM,
				    "there is too little locked memory for the switch records; "
				    "raise `ulimit -l` or kernel.perf_event_mlock_kb");
		if (epoll_ctl(rings->epoll_fd, EPOLL_CTL_ADD, fd, &readable) < 0)
			return fail_errno(error, "cannot wait for switch records");
	}
	return true;
}

static bool open_largest_rings(SwitchRings *rings, const CpuList *cpus, GError **error)
{
	size_t bytes = RING_BYTES_USUAL, least = MAX(RING_BYTES_MIN, (size_t)getpagesize());
	struct rlimit lockable = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &lockable);
	while (2 * bytes * MAX(cpu_list_count(cpus), 1) <=
	       MIN(RINGS_BYTES_SHARED, lockable.rlim_cur / 4))
		bytes *= 2;
	for (;; bytes /= 2) {
		g_autoptr(GError) reason = NULL;

		if (open_rings(rings, cpus, bytes, &reason))
			return true;
		close_rings(rings);
		if (reason->code != ENOMEM || bytes <= least)
			return fail(error, reason->code, "%s", reason->message);
	}
}

/* Asking a perf event whether it is readable resets it, so epoll_wait() is not needed. */
static gboolean on_readable(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, void *data)
{
	SwitchRings *rings = data;

	rings->filling(rings->data);
	return G_SOURCE_CONTINUE;
}

SwitchRings *switch_rings_new(const CpuList *cpus, void (*filling)(void *data), void *data,
			      GError **error)
{
	SwitchRings *rings = g_new(SwitchRings, 1);

	*rings = (SwitchRings){
		.rings = g_new0(CpuRing, cpu_list_count(cpus)),
		.event_fds = g_array_new(FALSE, FALSE, sizeof(int)),
		.read_format = FORMAT_LOST,
		.epoll_fd = epoll_create1(EPOLL_CLOEXEC),
		.filling = filling,
		.data = data,
		.records = g_array_new(FALSE, FALSE, sizeof(SwitchRecord)),
	};
	g_array_set_clear_func(rings->event_fds, (GDestroyNotify)close_if_open);
	if (!open_largest_rings(rings, cpus, error)) {
		switch_rings_free(rings);
		return NULL;
	}
	rings->source = g_unix_fd_add(rings->epoll_fd, G_IO_IN, on_readable, rings);
	return rings;
}

void switch_rings_free(SwitchRings *rings)
{
	if (!rings)
		return;
	g_clear_handle_id(&rings->source, g_source_remove);
	g_array_unref(rings->event_fds);
	close_rings(rings);
	close_if_open(&rings->epoll_fd);
	g_array_unref(rings->records);
	g_free(rings->rings);
	g_free(rings);
}

static bool follow(SwitchRings *rings, struct perf_event_attr attr, pid_t tid, bool from_exec,
		   GError **error)
{
	const uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

	attr.disabled = attr.enable_on_exec = from_exec;
	attr.inherit = attr.context_switch = attr.task = attr.comm = attr.sample_id_all = 1;
	attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	for (unsigned i = 0; i < rings->count; i++) {
		attr.read_format = times | rings->read_format;

		int fd = perf_event_open_fd(&attr, tid, rings->rings[i].cpu);
		if (fd < 0 && errno == EINVAL && rings->read_format) {
			rings->read_format = 0;
			attr.read_format = times;
			fd = perf_event_open_fd(&attr, tid, rings->rings[i].cpu);
		}
		if (fd < 0)
			return fail_to_open(&attr, error);
		g_array_append_val(rings->event_fds, fd);
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rings->rings[i].holder_fd) < 0)
			return fail_errno(error, "cannot direct the switch records");
	}
	return true;
}

bool switch_rings_follow(SwitchRings *rings, pid_t tid, bool from_exec, GError **error)
{
	return follow(rings, monotonic_dummy(), tid, from_exec, error);
}

bool switch_rings_carry(SwitchRings *rings, pid_t launcher, Counter *counter)
{
	struct perf_event_attr attr = counter->parts[0].attr;

	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	if (perf_event_budget() < (size_t)rings->count * 2 ||
	    !follow(rings, attr, launcher, true, NULL)) {
		g_array_set_size(rings->event_fds, rings->count);
		return false;
	}
	g_array_remove_range(rings->event_fds, 0, rings->count);
	for (unsigned i = 0; i < rings->count; i++)
		counter_adopt(counter,
			      fcntl(g_array_index(rings->event_fds, int, i), F_DUPFD_CLOEXEC, 0),
			      rings->rings[i].cpu);
	return true;
}

/* False for a kind of record that is not needed. */
static bool decode(const struct perf_event_header *header, SwitchRecord *record)
{
	const uint32_t *words = (const uint32_t *)(header + 1);

	switch (header->type) {
	case PERF_RECORD_SWITCH:
		record->kind = !(header->misc & PERF_RECORD_MISC_SWITCH_OUT) ? SWITCH_IN
			       : header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT
				       ? SWITCH_PREEMPTED
				       : SWITCH_OUT;
		return true;
	case PERF_RECORD_FORK:
		record->kind = SWITCH_FORK;
		record->other_pid = (pid_t)words[0];
		record->other_tid = (pid_t)words[2];
		return true;
	case PERF_RECORD_COMM:
		record->kind = SWITCH_NAME;
		record->exec = header->misc & PERF_RECORD_MISC_COMM_EXEC;
		record->other_tid = (pid_t)words[1];
		g_strlcpy(record->name, (const char *)&words[2], sizeof(record->name));
		return true;
	case PERF_RECORD_EXIT:
		record->kind = SWITCH_EXIT;
		return true;
	case PERF_RECORD_LOST:
		record->kind = SWITCH_GAP;
		return true;
	default:
		return false;
	}
}

static void gather(SwitchRings *rings, CpuRing *ring, uint64_t until_ns)
{
	/* The kernel announces a loss only with the next record that fits, if there ever is one. */
	bool full = perf_ring_room(ring->ring) < RECORD_BYTES_MAX;
	const struct perf_event_header *header;
	uint64_t time_ns = 0;

	while ((header = perf_ring_peek(ring->ring))) {
		const Trailer *trailer = (const Trailer *)((const char *)header + header->size) - 1;
		SwitchRecord record = { .cpu = ring->cpu,
					.time_ns = time_namespace_from_kernel(trailer->time_ns),
					.pid = (pid_t)trailer->pid,
					.tid = (pid_t)trailer->tid };

		if (record.time_ns > until_ns)
			return;
		time_ns = record.time_ns;
		if (header->type == PERF_RECORD_LOST)
			rings->lost_announced += ((const uint64_t *)(header + 1))[1];
		if (decode(header, &record) && !(record.kind == SWITCH_GAP && ring->gap_replayed))
			g_array_append_val(rings->records, record);
		ring->gap_replayed = false;
		perf_ring_pop(ring->ring);
	}
	if (full) {
		g_array_append_val(rings->records,
				   ((SwitchRecord){ SWITCH_GAP, ring->cpu, .time_ns = time_ns }));
		ring->gap_replayed = true;
	}
}

static int by_time(const void *a, const void *b)
{
	uint64_t first = ((const SwitchRecord *)a)->time_ns,
		 second = ((const SwitchRecord *)b)->time_ns;

	return (first > second) - (first < second);
}

void switch_rings_replay(SwitchRings *rings, Replay *replay, uint64_t until_ns)
{
	unsigned busy_rings = 0;

	for (unsigned i = 0; i < rings->count; i++) {
		unsigned before = rings->records->len;

		gather(rings, &rings->rings[i], until_ns);
		busy_rings += rings->records->len > before;
	}
	if (busy_rings > 1)
		g_array_sort(rings->records, by_time);
	for (unsigned i = 0; i < rings->records->len; i++)
		replay_record(replay, &g_array_index(rings->records, SwitchRecord, i));
	g_array_set_size(rings->records, 0);
}

uint64_t switch_rings_take_lost(SwitchRings *rings)
{
	uint64_t lost = 0, before = rings->lost_taken;

	for (unsigned i = 0; rings->read_format && i < rings->event_fds->len; i++) {
		/* The count, two times, and the loss. */
		uint64_t values[4];

		if (read(g_array_index(rings->event_fds, int, i), values, sizeof(values)) > 0)
			lost += values[3];
	}
	rings->lost_taken = MAX(MAX(lost, rings->lost_announced), before);
	return rings->lost_taken - before;
}
