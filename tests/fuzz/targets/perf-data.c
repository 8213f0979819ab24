/* HotSpot's performance data file gives an error with a sentence, or no number that cannot be. */
#include "collectors/jvm/perf-data.h"

#include <math.h>

#include "tests/fuzz/fuzz.h"

void fuzz_one(const char *data, size_t size)
{
	g_autoptr(GError) error = NULL;
	PerfData read;

	if (!fuzz_outcome(perf_data_parse(data, size, &read, &error), &error))
		return;

	const double values[] = { read.gc_pause_seconds, read.gc_count, read.safepoint_seconds,
				  read.heap_used_bytes };
	for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
		g_assert_true(isnan(values[i]) || (isfinite(values[i]) && values[i] >= 0));
}
