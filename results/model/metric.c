#include "results/model/metric.h"

#include <math.h>
#include <string.h>

#define NEEDS_JVM_COUNTERS (NEEDS_PROCESSES | NEEDS_SAMPLING | NEEDS_JVM)
#define NEEDS_THREADS (NEEDS_PROCESSES | NEEDS_TENANCY)

const MetricInfo metric_table[] = {
	{ METRIC_MAX_RATE, UNIT_RATE, NEEDS_RATES, TRAIT_HIGHER_IS_BETTER,
	  "The highest rate that was achieved and met `hold`" },
	{ METRIC_THROUGHPUT, UNIT_RATE, NEEDS_LOAD, TRAIT_HIGHER_IS_BETTER,
	  "Successful requests a second" },
	{ METRIC_ERRORS, UNIT_COUNT, NEEDS_LOAD, 0, "Requests that failed" },
	{ "latency_mean_seconds", UNIT_SECONDS, NEEDS_LOAD, 0, "The mean latency" },
	{ "latency_p50_seconds", UNIT_SECONDS, NEEDS_LOAD, 0, "The median latency" },
	{ "latency_p90_seconds", UNIT_SECONDS, NEEDS_LOAD, 0, "The 90th percentile of latency" },
	{ "latency_p99_seconds", UNIT_SECONDS, NEEDS_LOAD, 0, "The 99th percentile of latency" },
	{ "latency_p999_seconds", UNIT_SECONDS, NEEDS_LOAD, 0, "The 99.9th percentile of latency" },
	{ "latency_max_seconds", UNIT_SECONDS, NEEDS_LOAD, 0, "The longest latency" },
	{ METRIC_CPU_PER_REQUEST, UNIT_SECONDS, NEEDS_LOAD, 0,
	  "The server's CPU time for each successful request" },
	{ METRIC_STARTUP, UNIT_SECONDS, NEEDS_SERVER, TRAIT_RESERVED,
	  "From a server's start until it is ready" },
	{ METRIC_GEOMEAN, UNIT_SECONDS, NEEDS_FORMAT, 0,
	  "The geometric mean of a harness's benchmarks" },
	{ METRIC_FIRST_RESPONSE, UNIT_SECONDS, NEEDS_SERVER | NEEDS_URL, 0,
	  "From a server's start until its first good answer" },
	{ METRIC_WALL, UNIT_SECONDS, 0, TRAIT_RESERVED, "From the command's start to its exit" },
	{ METRIC_OWN, UNIT_SECONDS, NEEDS_DUET, 0, "The wall time less the wait for a CPU" },
	{ METRIC_USER, UNIT_SECONDS, NEEDS_PROCESSES, TRAIT_RESERVED, "CPU time in user mode" },
	{ METRIC_SYSTEM, UNIT_SECONDS, NEEDS_PROCESSES, TRAIT_RESERVED, "CPU time in the kernel" },
	{ METRIC_CPU, UNIT_SECONDS, NEEDS_PROCESSES, TRAIT_RESERVED, "CPU time in all" },
	{ METRIC_JIT_CPU, UNIT_SECONDS, NEEDS_THREADS, TRAIT_RESERVED | TRAIT_STARTS_ABSENT,
	  "CPU time of compiler threads" },
	{ METRIC_JIT_PREEMPTED, UNIT_SECONDS, NEEDS_THREADS | NEEDS_SWITCHES,
	  TRAIT_RESERVED | TRAIT_STARTS_ABSENT, "How long compiler threads waited for a CPU" },
	{ METRIC_GC_CPU, UNIT_SECONDS, NEEDS_THREADS, TRAIT_RESERVED | TRAIT_STARTS_ABSENT,
	  "CPU time of garbage collector threads" },
	{ METRIC_GC_PAUSE, UNIT_SECONDS, NEEDS_JVM_COUNTERS, TRAIT_STARTS_ABSENT,
	  "How long the JVM stood still to collect garbage" },
	{ METRIC_GC_COUNT, UNIT_COUNT, NEEDS_JVM_COUNTERS, TRAIT_STARTS_ABSENT,
	  "How often it did so" },
	{ METRIC_SAFEPOINT, UNIT_SECONDS, NEEDS_JVM_COUNTERS, TRAIT_STARTS_ABSENT,
	  "How long the JVM took to reach safepoints, and stood still at them" },
	{ METRIC_HEAP_USED, UNIT_BYTES, NEEDS_JVM_COUNTERS, TRAIT_LEVEL,
	  "The JVM's heap in use at the end, garbage included" },
	{ METRIC_RSS, UNIT_BYTES, NEEDS_LIVE_PROCESSES | NEEDS_MEMORY, TRAIT_RESERVED | TRAIT_LEVEL,
	  "Resident memory of the process tree at the end" },
	{ METRIC_RSS_PEAK, UNIT_BYTES, NEEDS_PROCESSES, TRAIT_RESERVED | TRAIT_LEVEL,
	  "The most resident memory that any one process had" },
	{ METRIC_PSS, UNIT_BYTES, NEEDS_LIVE_PROCESSES | NEEDS_MEMORY, TRAIT_LEVEL,
	  "Resident memory at the end, with each shared page counted once" },
	{ "memory_peak_bytes", UNIT_BYTES, NEEDS_LIMIT, TRAIT_LEVEL,
	  "The most memory that the command's cgroup held, with its page cache" },
	{ METRIC_THROTTLED, UNIT_SECONDS, NEEDS_CPU_LIMIT, 0,
	  "How long cpu-limit held the command back, summed over CPUs" },
	{ METRIC_REQUESTS, UNIT_COUNT, NEEDS_LOAD | NEEDS_PATTERN, 0, "Requests in a pulse" },
	{ METRIC_IPC, UNIT_COUNT, NEEDS_CYCLES, TRAIT_HIGHER_IS_BETTER | TRAIT_MINOR,
	  "Instructions divided by cycles" },
	{ METRIC_RUNQUEUE, UNIT_SECONDS, NEEDS_THREADS | NEEDS_SWITCHES, TRAIT_MINOR,
	  "How long threads were ready, but had no CPU" },
	{ METRIC_READ, UNIT_BYTES, NEEDS_PROCESSES, TRAIT_MINOR,
	  "What was read from storage, and not from the cache" },
	{ METRIC_WRITE, UNIT_BYTES, NEEDS_PROCESSES, TRAIT_MINOR, "What was written for storage" },
	{ METRIC_FOREIGN_CPU, UNIT_SECONDS, NEEDS_COMMAND | NEEDS_SAMPLING,
	  TRAIT_RESERVED | TRAIT_MINOR, "What else ran on the pinned CPUs" },
	{ METRIC_OVERHEAD, UNIT_SECONDS, NEEDS_THREADS | NEEDS_SWITCHES,
	  TRAIT_RESERVED | TRAIT_MINOR, "An estimate of what watching cost" },
	{ "service_*_cpu_seconds", UNIT_SECONDS, NEEDS_SERVICE | NEEDS_SAMPLING, TRAIT_MINOR,
	  "A service's CPU time during the iteration" },
	{ "service_*_rss_bytes", UNIT_BYTES, NEEDS_SERVICE | NEEDS_MEMORY,
	  TRAIT_MINOR | TRAIT_LEVEL, "A service's resident memory at the end" },
	{ "service_*_pss_bytes", UNIT_BYTES, NEEDS_SERVICE | NEEDS_MEMORY,
	  TRAIT_MINOR | TRAIT_LEVEL, "The same, with shared pages counted once" },
	{ "spike_*_percentile_seconds", UNIT_SECONDS, NEEDS_SPIKES, TRAIT_MINOR,
	  "A function's duration at the chosen percentile" },
	{ "spike_*_over_threshold", UNIT_COUNT, NEEDS_SPIKES, TRAIT_MINOR,
	  "A function's calls that took longer than its threshold" },
	{ 0 },
};

static bool is_named(const char *metric, const char *name)
{
	size_t head = strcspn(name, "*");

	return strncmp(metric, name, head) == 0 &&
	       (name[head] ? g_str_has_suffix(metric + head, name + head + 1) : !metric[head]);
}

const MetricInfo *metric_find(const char *metric)
{
	for (const MetricInfo *info = metric_table; info->name; info++)
		if (is_named(metric, info->name))
			return info;
	return NULL;
}

bool metric_has_trait(const char *metric, MetricTraits trait)
{
	const MetricInfo *info = metric_find(metric);

	return info && (info->traits & trait);
}

int metric_rank(const char *metric)
{
	const MetricInfo *info = metric_find(metric);
	int others = G_N_ELEMENTS(metric_table);

	if (!info)
		return others;
	if (info->needs & NEEDS_SPIKES)
		return INT_MAX;
	return (int)(info - metric_table) + (info->traits & TRAIT_MINOR ? others : 0);
}

/* Events keep the user's spelling, such as task-clock:u or PERF_COUNT_SW_CPU_CLOCK. */
static bool is_clock_event(const char *metric)
{
	g_autofree char *name = g_strdelimit(g_ascii_strdown(metric, -1), "_", '-');
	const char *rest = name;

	if (g_str_has_prefix(rest, "perf::"))
		rest += strlen("perf::");
	if (g_str_has_prefix(rest, "perf-count-sw-"))
		rest += strlen("perf-count-sw-");
	name[rest - name + (ptrdiff_t)strcspn(rest, ":")] = '\0';
	return strcmp(rest, "task-clock") == 0 || strcmp(rest, "cpu-clock") == 0;
}

MetricUnit metric_unit(const char *metric)
{
	const MetricInfo *info = metric_find(metric);

	if (info)
		return info->unit;
	if (g_str_has_suffix(metric, "_seconds") || g_str_has_suffix(metric, "_seconds_per_op"))
		return UNIT_SECONDS;
	if (g_str_has_suffix(metric, "_bytes") || g_str_has_suffix(metric, "_bytes_per_op"))
		return UNIT_BYTES;
	if (g_str_has_suffix(metric, "_rps") || g_str_has_suffix(metric, "_per_second"))
		return UNIT_RATE;
	if (g_str_has_suffix(metric, "_ns") || is_clock_event(metric))
		return UNIT_NANOSECONDS;
	return UNIT_COUNT;
}

static Label format_with(const char *format, double value, const char *suffix)
{
	Label label = { "NA" };

	if (isfinite(value)) {
		g_ascii_formatd(label.text, sizeof(label.text),
				fabs(value) < 1e15 ? format : "%.3g", value);
		g_strlcat(label.text, suffix, sizeof(label.text));
	}
	return label;
}

Label format_fixed(double value, int places)
{
	const char format[] = { '%', '.', (char)('0' + CLAMP(places, 0, 9)), 'f', '\0' };

	return format_with(format, value, "");
}

static Label format_count(double value, const char *suffix)
{
	static const struct {
		double scale;
		const char *name;
	} prefixes[] = { { 1e12, " T" }, { 1e9, " G" }, { 1e6, " M" } };

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
		if (fabs(value) >= prefixes[i].scale * 0.9995) {
			Label label =
				format_with("%.4g", value / prefixes[i].scale, prefixes[i].name);

			g_strlcat(label.text, suffix, sizeof(label.text));
			return label;
		}
	}
	return format_with(fabs(value) >= 99.95 ? "%.0f" : "%.3g", value, suffix);
}

Label metric_format(const char *metric, double value)
{
	switch (metric_unit(metric)) {
	case UNIT_SECONDS:
		return units_seconds(value);
	case UNIT_NANOSECONDS:
		return units_seconds(value / 1e9);
	case UNIT_BYTES:
		return units_bytes(value);
	case UNIT_RATE:
		return format_count(value, "/s");
	default:
		return format_count(value, "");
	}
}

Label format_percent(double fraction)
{
	double size = fabs(fraction) * 100;
	const char *format = size == 0 || size >= 9.95 ? "%.0f"
			     : size >= 0.995	       ? "%.1f"
			     : size >= 0.0995	       ? "%.2f"
						       : "%.2g";

	return format_with(format, fraction * 100, "%");
}

Label format_setting_percent(double fraction)
{
	return format_with("%g", fraction * 100, "%");
}
