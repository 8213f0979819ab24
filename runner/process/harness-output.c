#include "runner/process/harness-output.h"

#include <math.h>
#include <string.h>

#include "results/model/metric.h"
#include "results/model/scale.h"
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
	/* The names of the times, and the sum of their logarithms. */
	GPtrArray *timed;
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
		g_ptr_array_add(found->timed, (char *)metric.name);
		found->log_sum += log(value);
	}
}

static int by_name(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* A mean over other benchmarks is on another scale, so the set of names serves as its unit. */
static void check_same_benchmarks(Iteration *it, GPtrArray *timed)
{
	g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);

	g_ptr_array_sort(timed, by_name);
	for (unsigned i = 0; i < timed->len; i++)
		g_checksum_update(hash, timed->pdata[i], (gssize)strlen(timed->pdata[i]) + 1);

	g_autofree char *unit =
		g_strdup_printf("%u benchmarks, %.8s", timed->len, g_checksum_get_string(hash));
	if (scale_note(it->warnings, METRIC_GEOMEAN, unit))
		iteration_warn(
			it, "benchmarks",
			"the harness reported other benchmarks than at first, so " METRIC_GEOMEAN
			" has no verdict; each benchmark that both sides have "
			"still has its own");
}

bool harness_output_apply(const HarnessOutput *output, const char *format, Iteration *it,
			  GError **error)
{
	g_autoptr(GArray) metrics = g_array_new(FALSE, FALSE, sizeof(Metric));
	g_autoptr(GPtrArray) timed = g_ptr_array_new();
	HarnessMetrics found = { metrics, timed, 0 };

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
	if (timed->len > 0 && isnan(metrics_get(own, METRIC_GEOMEAN))) {
		metrics_set(it->metrics, METRIC_GEOMEAN, exp(found.log_sum / timed->len));
		if (it->kind == KIND_MEASURED)
			check_same_benchmarks(it, timed);
	}
	return true;
}
