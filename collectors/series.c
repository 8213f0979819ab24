#include "collectors/series.h"
#include "results/model/metric.h"

#include <math.h>

static void add_point(Iteration *it, uint64_t time_ns, int cpu, const char *metric, double value)
{
	SeriesPoint point = { time_ns, cpu, metric, value };

	if (!isnan(value))
		g_array_append_val(it->series, point);
}

/* Keeps the second step, the fourth and so on. The values are totals so far, so none is lost. */
static void thin(Series *series, GArray *points)
{
	uint64_t time_ns = UINT64_MAX;
	unsigned step = 0, kept = 0;

	for (unsigned i = 0; i < points->len; i++) {
		SeriesPoint point = g_array_index(points, SeriesPoint, i);

		step += point.time_ns != time_ns;
		time_ns = point.time_ns;
		if (step % 2 == 0)
			g_array_index(points, SeriesPoint, kept++) = point;
	}
	g_array_set_size(points, kept);
	series->steps = step / 2;
	series->thinnings++;
}

void series_sample(Series *series, Iteration *it, uint64_t time_ns, bool last)
{
	static const char *const totals[] = { METRIC_CPU, METRIC_JIT_CPU, METRIC_GC_PAUSE,
					      METRIC_HEAP_USED };

	if (++series->samples % (UINT64_C(1) << series->thinnings) != 0 && !last)
		return;
	/* By its end, a command has exited and holds no memory. */
	if (it->rss.bytes != NOT_MEASURED && !(last && it->exit_code >= 0))
		add_point(it, time_ns, -1, g_intern_static_string(METRIC_RSS),
			  (double)it->rss.bytes);
	for (size_t i = 0; i < G_N_ELEMENTS(totals); i++)
		add_point(it, time_ns, -1, g_intern_static_string(totals[i]),
			  metrics_get(it->metrics, totals[i]));
	for (unsigned i = 0; i < it->counts->len; i++) {
		const Count *count = &g_array_index(it->counts, Count, i);

		add_point(it, time_ns, count->cpu, count->event, count->value);
	}
	series->steps++;
	if (!last &&
	    (series->steps >= SERIES_STEPS_MAX - 2 || it->series->len >= SERIES_POINTS_MAX))
		thin(series, it->series);
}
