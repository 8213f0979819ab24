/* The text of `perf script`: a thread's time is that of its CPUs, and it has one line of tenancy.
 */
#include "results/readers/perf-script.h"

#include "results/render/views.h"
#include "tests/fuzz/fuzz.h"

static uint64_t sum_ns(const GArray *stays)
{
	uint64_t sum = 0;

	for (unsigned i = 0; i < stays->len; i++)
		g_assert_true(
			g_uint64_checked_add(&sum, sum, g_array_index(stays, Stay, i).cpu_ns));
	return sum;
}

void fuzz_one(const char *data, size_t size)
{
	g_autoptr(Reader) reader = reader_new_for_data(data, size);
	g_autoptr(Warnings) warnings = warnings_new();
	g_autoptr(Iteration) it = iteration_new(1, "default", KIND_MEASURED, warnings);
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GError) error = NULL;

	if (!fuzz_outcome(perf_script_read(reader, it, &error), &error))
		return;
	for (unsigned i = 0; i < it->threads->len; i++) {
		const Thread *thread = it->threads->pdata[i];

		g_assert_cmpuint(sum_ns(thread->totals), ==, thread->cpu_ns);
		if (thread->stays->len == thread->stay_count)
			g_assert_cmpuint(sum_ns(thread->stays), ==, thread->cpu_ns);
	}
	views_show_tenancy(it, text);
	fuzz_assert_printable(text);
	g_assert_cmpuint(g_string_replace(text, "\n", "", 0), ==, it->threads->len);
}
