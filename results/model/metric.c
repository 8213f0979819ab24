#include "results/model/metric.h"

#include <math.h>
#include <string.h>

#include "results/tables/columns.h"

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
	if (g_str_has_suffix(metric, "_seconds"))
		return UNIT_SECONDS;
	if (g_str_has_suffix(metric, "_bytes"))
		return UNIT_BYTES;
	if (g_str_has_suffix(metric, "_rps"))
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

/* Those that are not listed follow in the order in which they came, and the spikes' last. */
static int rank(const char *metric)
{
	static const char *const leading[] = {
		METRIC_THROUGHPUT,
		"errors",
		"latency_mean_seconds",
		"latency_p50_seconds",
		"latency_p90_seconds",
		"latency_p99_seconds",
		"latency_max_seconds",
		"startup_seconds",
		METRIC_WALL,
		"user_seconds",
		"system_seconds",
		"cpu_seconds",
		"jit_cpu_seconds",
		"jit_preempted_seconds",
		"gc_cpu_seconds",
		"rss_bytes",
		"rss_peak_bytes",
	};
	int count = (int)G_N_ELEMENTS(leading);

	for (int i = 0; i < count; i++)
		if (strcmp(metric, leading[i]) == 0)
			return i;
	return count + g_str_has_prefix(metric, "spike_");
}

static int by_rank(const void *a, const void *b)
{
	return rank(*(const char *const *)a) - rank(*(const char *const *)b);
}

static void add_names(GPtrArray *names, const VariantData *from, const VariantData *unless_in,
		      const char *primary)
{
	for (unsigned i = 0; i < from->samples.in_order->len; i++) {
		const char *metric = ((const Samples *)from->samples.in_order->pdata[i])->metric;

		if (strcmp(metric, primary) != 0 &&
		    !(unless_in && sample_set_find(&unless_in->samples, metric)))
			g_ptr_array_add(names, (char *)metric);
	}
}

GPtrArray *metric_list(const char *primary, const VariantData *variant, const VariantData *other)
{
	GPtrArray *names = g_ptr_array_new();

	add_names(names, variant, NULL, primary);
	if (other)
		add_names(names, other, variant, primary);
	g_ptr_array_sort(names, by_rank);
	g_ptr_array_insert(names, 0, (char *)primary);
	return names;
}

const char *metric_of_pulses(const char *primary, const VariantData *variant)
{
	if (variant->pulses->len == 0)
		return NULL;

	const PulseSamples *last = variant->pulses->pdata[variant->pulses->len - 1];
	if (sample_set_find(&last->samples, primary))
		return primary;
	if (sample_set_find(&last->samples, METRIC_THROUGHPUT) || last->samples.in_order->len == 0)
		return METRIC_THROUGHPUT;
	return ((const Samples *)last->samples.in_order->pdata[0])->metric;
}
