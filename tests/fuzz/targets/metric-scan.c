/* Patterns of [metrics] find the same in a command's output, however it is cut into reads. */
#include "runner/process/metric-scan.h"

#include "runner/process/output.h"
#include "runner/spec/pattern.h"
#include "tests/fuzz/fuzz.h"

static Iteration *scan_output(const GPtrArray *wanted, const char *data, size_t size,
			      bool in_pieces, Warnings *warnings)
{
	Iteration *it = iteration_new(1, "default", KIND_MEASURED, warnings);
	g_autoptr(MetricScan) scan = metric_scan_new(wanted);
	g_autoptr(Reader) lines = reader_new_fed(200);

	for (size_t piece; size > 0; data += piece, size -= piece) {
		piece = in_pieces ? fuzz_piece(data, size) : size;
		reader_feed(lines, data, piece);
		output_pass_lines(lines, metric_scan_feed, scan);
	}
	reader_finish(lines);
	output_pass_lines(lines, metric_scan_feed, scan);
	metric_scan_apply(scan, it->metrics, it);
	return it;
}

void fuzz_one(const char *data, size_t size)
{
	g_autoptr(GRegex) plain = pattern_compile("x (\\S*)", NULL);
	g_autoptr(GRegex) with_unit = pattern_compile("([\\d.,']+) *(\\S+)?", NULL);
	MetricSettings metrics[] = {
		{ "last", plain, COMBINE_LAST },   { "sum", plain, COMBINE_SUM },
		{ "count", plain, COMBINE_COUNT }, { "unit", with_unit, COMBINE_LAST },
		{ "max", with_unit, COMBINE_MAX },
	};
	g_autoptr(GPtrArray) wanted = g_ptr_array_new();
	g_autoptr(Warnings) warnings = warnings_new();

	for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++)
		g_ptr_array_add(wanted, &metrics[i]);

	g_autoptr(Iteration) whole = scan_output(wanted, data, size, false, warnings);
	g_autoptr(Iteration) cut = scan_output(wanted, data, size, true, warnings);
	g_assert_cmpmem(whole->metrics->data, whole->metrics->len * sizeof(Metric),
			cut->metrics->data, cut->metrics->len * sizeof(Metric));
}
