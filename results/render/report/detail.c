#include <math.h>
#include <string.h>

#include "results/render/report/parts.h"
#include "util/clock.h"

/* For one iteration, and for all that are shown. */
#define SERIES_POINTS_MAX 300
#define ALL_SERIES_POINTS_MAX 2400
#define PULSES_MAX 40
#define EVENTS_MAX 16
#define COUNTS_MAX 12000

static bool is_of_series(const SeriesPoint *point, const char *metric)
{
	return point->cpu < 0 && isfinite(point->value) && strcmp(point->metric, metric) == 0;
}

/* Of each stretch that is thinned to one point, the highest is kept: peaks matter most. */
static void put_series(GString *out, const Iteration *it, const char *metric, unsigned room)
{
	unsigned count = 0, seen = 0;
	const SeriesPoint *highest = NULL;

	for (unsigned i = 0; i < it->series->len; i++)
		count += is_of_series(&g_array_index(it->series, SeriesPoint, i), metric);

	unsigned stride = count / room + 1;
	json_open(out, metric, '[');
	for (unsigned i = 0; i < it->series->len; i++) {
		const SeriesPoint *point = &g_array_index(it->series, SeriesPoint, i);

		if (!is_of_series(point, metric))
			continue;
		if (!highest || point->value >= highest->value)
			highest = point;
		if (++seen % stride != 0 && seen < count)
			continue;
		json_open(out, NULL, '[');
		json_put_rounded(out, NULL, ns_to_seconds(highest->time_ns));
		json_put_rounded(out, NULL, highest->value);
		json_close(out, ']');
		highest = NULL;
	}
	json_close(out, ']');
}

static const Pulse *pulse_at(const Iteration *it, unsigned index)
{
	return &g_array_index(it->pulses, Pulse, index);
}

/* If there are many, those of one load become one band, or two if only some are measured. */
static void put_pulses(GString *out, const Iteration *it)
{
	json_open(out, "pulses", '[');
	for (unsigned i = 0; i < it->pulses->len; i++) {
		const Pulse *first = pulse_at(it, i);

		json_open(out, NULL, '{');
		json_put_number(out, "first", i + 1);
		while (it->pulses->len > PULSES_MAX && i + 1 < it->pulses->len &&
		       pulse_at(it, i + 1)->load == first->load &&
		       pulse_at(it, i + 1)->measured == first->measured)
			i++;
		json_put_number(out, "last", i + 1);
		json_put_cut(out, "load", first->load, 24);
		json_put_bool(out, "measured", first->measured);
		json_put_rounded(out, "start", ns_to_seconds(first->start_ns));
		json_put_rounded(out, "end", ns_to_seconds(pulse_at(it, i)->end_ns));
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void put_event(GString *out, const Iteration *it, const char *event, unsigned room)
{
	json_open(out, NULL, '{');
	report_put_metric(out, event);
	json_open(out, "counts", '[');
	for (unsigned i = 0; i < it->counts->len && room > 0; i++) {
		const Count *count = &g_array_index(it->counts, Count, i);

		if (count->event != event || count->cpu < 0 || isnan(count->value))
			continue;
		json_open(out, NULL, '[');
		json_put_number(out, NULL, count->cpu);
		json_put_rounded(out, NULL, (double)count->value);
		json_close(out, ']');
		room--;
	}
	json_close(out, ']');
	json_close(out, '}');
}

static void put_counters(GString *out, const Iteration *it, unsigned room)
{
	g_autoptr(GPtrArray) events = g_ptr_array_new();

	for (unsigned i = 0; i < it->counts->len && events->len < EVENTS_MAX; i++) {
		const char *event = g_array_index(it->counts, Count, i).event;

		if (!g_ptr_array_find(events, event, NULL))
			g_ptr_array_add(events, (char *)event);
	}
	json_put_number(out, "countCount", it->counts->len);
	json_open(out, "events", '[');
	for (unsigned i = 0; i < events->len; i++)
		put_event(out, it, events->pdata[i], room / events->len);
	json_close(out, ']');
}

void report_put_iteration(GString *out, const Iteration *it, unsigned count)
{
	unsigned room = MIN(ALL_SERIES_POINTS_MAX / count, SERIES_POINTS_MAX);

	json_put_number(out, "number", it->number);
	json_put_text(out, "kind", iteration_kind_name(it->kind));
	json_put_rounded(out, "seconds", ns_to_seconds(it->end_ns));
	json_put_number(out, "rssPeak", metrics_get(it->metrics, METRIC_RSS_PEAK));
	put_series(out, it, METRIC_RSS, room);
	put_series(out, it, METRIC_CPU, room);
	put_series(out, it, METRIC_JIT_CPU, room);
	put_pulses(out, it);
	put_counters(out, it, COUNTS_MAX / count);
	report_put_tenancy(out, it, count);
}
