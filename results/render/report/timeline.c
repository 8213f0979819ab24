#include <math.h>

#include "results/render/report/parts.h"
#include "util/clock.h"

/* Both are shared by the iterations that are shown. */
#define BARS_MAX 8000
#define THREADS_MAX 800
/* When stays must be merged, only this many threads are still told apart. */
#define DISTINCT_THREADS 9

/* One stay, or several that were merged. */
typedef struct {
	/* Its rank by CPU time; -1 for any of those that are not told apart. */
	int thread;
	Stay stay;
} Bar;

static int busiest_first(const void *left, const void *right)
{
	const Thread *a = *(const Thread *const *)left, *b = *(const Thread *const *)right;

	return (a->cpu_ns < b->cpu_ns) - (a->cpu_ns > b->cpu_ns);
}

static int by_lane_and_time(const void *left, const void *right)
{
	const Bar *a = left, *b = right;

	if (a->stay.cpu != b->stay.cpu)
		return a->stay.cpu - b->stay.cpu;
	if (a->thread != b->thread)
		return a->thread - b->thread;
	return (a->stay.start_ns > b->stay.start_ns) - (a->stay.start_ns < b->stay.start_ns);
}

static GArray *list_bars(const GPtrArray *threads, unsigned distinct)
{
	GArray *bars = g_array_new(FALSE, FALSE, sizeof(Bar));

	for (unsigned i = 0; i < threads->len; i++) {
		const GArray *stays = ((const Thread *)threads->pdata[i])->stays;

		for (unsigned j = 0; j < stays->len; j++) {
			Bar bar = { i < distinct ? (int)i : -1, g_array_index(stays, Stay, j) };

			g_array_append_val(bars, bar);
		}
	}
	g_array_sort(bars, by_lane_and_time);
	return bars;
}

/* Joins the bars of one thread on one CPU that start in the same step of time. */
static void merge_bars(GArray *bars, uint64_t step_ns)
{
	unsigned kept = 0;

	for (unsigned i = 1; i < bars->len; i++) {
		Bar *last = &g_array_index(bars, Bar, kept), *bar = &g_array_index(bars, Bar, i);

		if (bar->thread == last->thread && bar->stay.cpu == last->stay.cpu &&
		    bar->stay.start_ns / step_ns == last->stay.start_ns / step_ns) {
			last->stay.cpu_ns += bar->stay.cpu_ns;
			last->stay.end_ns = MAX(last->stay.end_ns, bar->stay.end_ns);
		} else {
			g_array_index(bars, Bar, ++kept) = *bar;
		}
	}
	g_array_set_size(bars, kept + 1);
}

static void put_bars(GString *out, const Iteration *it, const GPtrArray *threads, unsigned named,
		     unsigned room)
{
	uint64_t stored = 0, all = 0, step_ns = 0;

	for (unsigned i = 0; i < threads->len; i++) {
		const Thread *thread = threads->pdata[i];

		stored += thread->stays->len;
		all += MAX(thread->stay_count, thread->stays->len);
	}

	g_autoptr(GArray) bars = list_bars(threads, stored > room ? DISTINCT_THREADS : named);
	while (bars->len > room && step_ns <= it->end_ns) {
		step_ns = MAX(2 * step_ns, it->end_ns / 1024);
		step_ns = MAX(step_ns, 1);
		merge_bars(bars, step_ns);
	}
	json_put_number(out, "stayCount", (double)all);
	json_put_rounded(out, "mergeStep", step_ns ? ns_to_seconds(step_ns) : NAN);
	json_put_bool(out, "staysMissing", stored < all || bars->len > room);
	json_open(out, "bars", '[');
	for (unsigned i = 0; i < MIN(bars->len, room); i++) {
		const Bar *bar = &g_array_index(bars, Bar, i);

		json_open(out, NULL, '[');
		json_put_number(out, NULL, bar->stay.cpu);
		json_put_number(out, NULL, bar->thread);
		json_put_rounded(out, NULL, ns_to_seconds(bar->stay.start_ns));
		json_put_rounded(out, NULL, ns_to_seconds(bar->stay.end_ns));
		json_put_rounded(out, NULL, ns_to_seconds(bar->stay.cpu_ns));
		json_close(out, ']');
	}
	json_close(out, ']');
}

static double count_or_nan(uint64_t count)
{
	return count == NOT_MEASURED ? NAN : (double)count;
}

static void put_thread(GString *out, const Thread *thread)
{
	json_open(out, NULL, '{');
	json_put_text(out, "name", thread->name);
	json_put_number(out, "tid", thread->tid);
	json_put_text(out, "role", thread_role_name(thread->role));
	json_put_rounded(out, "cpu", ns_to_seconds(thread->cpu_ns));
	json_put_rounded(out, "preempted", count_or_nan(thread->preempted_ns) / 1e9);
	json_put_number(out, "switches", count_or_nan(thread->switches));
	json_put_number(out, "migrations", count_or_nan(thread->migrations));
	json_close(out, '}');
}

void report_put_tenancy(GString *out, const Iteration *it, unsigned count)
{
	g_autoptr(GPtrArray) threads = g_ptr_array_sized_new(it->threads->len);
	unsigned named = MIN(it->threads->len, THREADS_MAX / count);
	double cpu_seconds = 0;

	g_ptr_array_extend(threads, it->threads, NULL, NULL);
	g_ptr_array_sort(threads, busiest_first);
	json_open(out, "threads", '[');
	for (unsigned i = 0; i < threads->len; i++) {
		cpu_seconds += ns_to_seconds(((const Thread *)threads->pdata[i])->cpu_ns);
		if (i < named)
			put_thread(out, threads->pdata[i]);
	}
	json_close(out, ']');
	json_put_number(out, "threadCount", threads->len);
	json_put_rounded(out, "threadSeconds", cpu_seconds);
	put_bars(out, it, threads, named, BARS_MAX / count);
}
