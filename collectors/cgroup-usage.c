/* What the cgroup of a command with limits has counted. It is new for each iteration. */
#include "collectors/collector.h"
#include "util/cgroup.h"
#include "util/clock.h"
#include "util/io.h"

static bool cgroup_usage_wanted(const CollectorShared *shared)
{
	return shared->launcher;
}

static void set_memory_peak(const CollectorShared *shared)
{
	g_autofree char *peak = io_read_value("%s/memory.peak", shared->cgroup);

	if (peak)
		metrics_set(shared->it->metrics, "memory_peak_bytes", g_ascii_strtod(peak, NULL));
	else
		warnings_add(shared->warnings, "memory-peak", 0,
			     "memory_peak_bytes needs Linux 5.19 or later; go by rss_peak_bytes");
}

static void cgroup_usage_update(void *state, Update update)
{
	const CollectorShared *shared = state;
	uint64_t throttled_us;

	if (!shared->cgroup || update == UPDATE_SAMPLE)
		return;
	if (cgroup_read_count_at(shared->cgroup, "cpu.stat", "throttled_usec", &throttled_us))
		metrics_set(shared->it->metrics, METRIC_THROTTLED,
			    ns_to_seconds(throttled_us * NS_PER_US));
	if (update == UPDATE_FINAL)
		set_memory_peak(shared);
}

const Collector cgroup_usage_collector = { .wanted = cgroup_usage_wanted,
					   .update = cgroup_usage_update };
