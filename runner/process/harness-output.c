#include "runner/process/harness-output.h"

#include <math.h>
#include <string.h>

#include "results/model/metric.h"
#include "results/readers/harnesses/harness.h"
#include "util/error.h"

#define OUTPUT_MIB_MAX 256

struct harness_output {
	GString *text;
	bool too_large;
};

typedef struct {
	/* Of Metric. */
	GArray *metrics;
	/* How many of them are times, and the sum of those times' logarithms. */
	unsigned times;
	double log_sum;
} HarnessMetrics;

HarnessOutput *harness_output_new(void)
{
	HarnessOutput *output = g_new0(HarnessOutput, 1);

	output->text = g_string_new(NULL);
	return output;
}

void harness_output_free(HarnessOutput *output)
{
	if (output)
		g_string_free(output->text, TRUE);
	g_free(output);
}

void harness_output_feed(HarnessOutput *output, const char *lines, size_t size)
{
	output->too_large |= output->text->len + size > (size_t)OUTPUT_MIB_MAX << 20;
	if (!output->too_large)
		g_string_append_len(output->text, lines, (gssize)size);
}

static void take_metric(void *data, const char *name, double value, bool is_time)
{
	HarnessMetrics *found = data;
	Metric metric = { g_intern_string(name), value };

	g_array_append_val(found->metrics, metric);
	if (is_time) {
		found->times++;
		found->log_sum += log(value);
	}
}

bool harness_output_apply(const HarnessOutput *output, const char *format, Iteration *it,
			  GError **error)
{
	g_autoptr(GArray) metrics = g_array_new(FALSE, FALSE, sizeof(Metric));
	HarnessMetrics found = { .metrics = metrics };

	if (output->too_large)
		return fail(error, EFBIG,
			    "format %s: standard output is past the limit of %d MiB; have the "
			    "benchmarks print less",
			    format, OUTPUT_MIB_MAX);

	g_autoptr(Benchmarks) benchmarks =
		harness_read(format, output->text, cpu_list_count(&it->cpus), error);
	if (!benchmarks)
		return false;
	if (!benchmarks_list_metrics(benchmarks, take_metric, &found, error)) {
		g_prefix_error(error, "format %s: ", format);
		return false;
	}
	if (benchmarks->warning)
		iteration_warn(it, "benchmark digits", "%s", benchmarks->warning);

	/* A pattern of [metrics] keeps its name. metrics_set() would take quadratic time. */
	g_autoptr(GArray) own = g_array_copy(it->metrics);
	for (unsigned i = 0; i < metrics->len; i++)
		if (isnan(metrics_get(own, g_array_index(metrics, Metric, i).name)))
			g_array_append_val(it->metrics, g_array_index(metrics, Metric, i));
	if (found.times > 0 && isnan(metrics_get(own, METRIC_GEOMEAN)))
		metrics_set(it->metrics, METRIC_GEOMEAN, exp(found.log_sum / found.times));
	return true;
}
