/*
 * An operation trace, as text or as a binary log with its map after a line "==> map <==". The
 * counts of its analysis add up, and its cleaned form has the same calls.
 */
#include "results/spikes/optrack.h"
#include "results/spikes/spikes.h"
#include "tests/fuzz/fuzz.h"
#include "util/io.h"

#define MAP_TITLE "\n==> map <==\n"

static Spikes *analyse(int dir_fd, const char *name, int clean_dir_fd)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/%s", dir_fd, name);
	g_autoptr(GArray) sources = g_array_new(FALSE, FALSE, sizeof(TraceSource));
	g_autoptr(Thresholds) thresholds = thresholds_new();
	g_autoptr(GError) error = NULL;

	g_array_append_val(sources, ((TraceSource){ .path = path, .label = name }));
	thresholds_assign(thresholds, "*=1 stdev", NULL);
	thresholds_assign(thresholds, "f=5ns", NULL);

	SpikesOptions options = { .sources = sources,
				  .thresholds = thresholds,
				  .percentile = 75,
				  .jobs = 1,
				  .clean_dir_fd = clean_dir_fd };
	Spikes *spikes = spikes_analyse(&options, &error);
	fuzz_outcome(spikes, &error);
	return spikes;
}

static void check_function(const SpikeFunction *function)
{
	SpikeCounts sum = { 0 };

	g_assert_cmpfloat(function->p50_ns, <=, function->percentile_ns);
	g_assert_cmpfloat(function->percentile_ns, <=, function->p99_ns);
	g_assert_cmpfloat(function->p99_ns, <=, (double)function->max_ns);
	g_assert_cmpuint(function->total.outliers, <=, function->calls / 4 + 1);
	for (unsigned i = 0; i < SPIKES_BUCKETS; i++) {
		sum.outliers += function->buckets[i].outliers;
		sum.over_threshold += function->buckets[i].over_threshold;
	}
	g_assert_cmpuint(sum.outliers, ==, function->total.outliers);
	g_assert_cmpuint(sum.over_threshold, ==, function->total.over_threshold);
}

static void check(const Spikes *spikes, int dir_fd)
{
	g_autoptr(GString) summary = g_string_new(NULL);
	g_autoptr(Spikes) clean = analyse(dir_fd, "optrack.1.1-clean.txt", -1);
	uint64_t calls = 0;

	for (unsigned i = 0; i < spikes->function_count; i++) {
		check_function(&spikes->functions[i]);
		calls += spikes->functions[i].calls;
	}
	g_assert_cmpuint(calls, ==, spikes->calls);
	if (calls > 0) {
		g_assert_nonnull(clean);
		g_assert_cmpuint(clean->calls, ==, calls);
	}
	spikes_show_summary(spikes, summary);
	fuzz_assert_printable(summary);
	g_assert_true(spikes_write(spikes, dir_fd, NULL));
}

void fuzz_one(const char *data, size_t size)
{
	const char *title = memmem(data, size, MAP_TITLE, strlen(MAP_TITLE)), *end = data + size;
	const char *map = title ? title + strlen(MAP_TITLE) : end;
	int dir_fd = fuzz_empty_dir();

	g_assert_true(io_write_at(dir_fd, "optrack.1.1", data, (title ? title : end) - data, NULL));
	g_assert_true(io_write_at(dir_fd, OPTRACK_MAP_PREFIX "1", map, end - map, NULL));

	g_autoptr(Spikes) spikes = analyse(dir_fd, "optrack.1.1", dir_fd);
	if (spikes)
		check(spikes, dir_fd);
}
