#include "runner/process/metric-scan.h"

#include <math.h>
#include <string.h>

#include "results/model/scale.h"
#include "runner/process/capture.h"
#include "runner/spec/pattern.h"
#include "util/error.h"

typedef struct {
	const MetricSettings *settings;
	/* Its value is NaN until there is a match. */
	Capture total;
	/* Why the value cannot be trusted, or NULL. */
	GError *doubt;
	/* No later match can lift the doubt. */
	bool given_up;
} Finding;

struct metric_scan {
	unsigned count;
	Finding findings[];
};

MetricScan *metric_scan_new(const GPtrArray *wanted)
{
	MetricScan *scan = g_malloc(sizeof(*scan) + wanted->len * sizeof(Finding));

	scan->count = wanted->len;
	for (unsigned i = 0; i < scan->count; i++) {
		const MetricSettings *metric = wanted->pdata[i];

		scan->findings[i] = (Finding){
			.settings = metric,
			.total.value = metric->combine == COMBINE_COUNT ? 0 : NAN,
		};
	}
	return scan;
}

void metric_scan_free(MetricScan *scan)
{
	for (unsigned i = 0; scan && i < scan->count; i++)
		g_clear_error(&scan->findings[i].doubt);
	g_free(scan);
}

#define ADVICE_ON_UNITS "capture the unit in a second group, as in ([\\d.]+) *(\\S+)"

static bool combine(Finding *finding, const Capture *next, GError **error)
{
	Combine how = finding->settings->combine;
	Capture *total = &finding->total;

	if (how == COMBINE_LAST || isnan(total->value))
		*total = *next;
	else if (scale_units_differ(total->unit, next->unit))
		return fail(error, EINVAL, "its matches are in both \"%s\" and \"%s\"; %s",
			    total->unit, next->unit, ADVICE_ON_UNITS);
	else if (how == COMBINE_SUM)
		total->value += next->value;
	else
		total->value = (how == COMBINE_MAX ? fmax : fmin)(total->value, next->value);
	return true;
}

static bool take_match(void *data, const GMatchInfo *match, const char *line, size_t size)
{
	Finding *finding = data;
	Capture capture;

	g_clear_error(&finding->doubt);
	if (finding->settings->combine == COMBINE_COUNT)
		finding->total.value++;
	else if (!capture_read(match, line, size, &capture, &finding->doubt) ||
		 !combine(finding, &capture, &finding->doubt))
		finding->given_up = finding->settings->combine != COMBINE_LAST;
	return !finding->given_up;
}

void metric_scan_feed(void *data, const char *lines, size_t size)
{
	MetricScan *scan = data;

	for (Finding *finding = scan->findings; finding < scan->findings + scan->count; finding++) {
		GError *error = NULL;

		if (finding->given_up || pattern_search(finding->settings->pattern, lines, size,
							take_match, finding, &error))
			continue;
		g_clear_error(&finding->doubt);
		finding->doubt = error;
		finding->given_up = true;
	}
}

static void check_unit(Iteration *it, const char *name, const char *unit)
{
	const char *first = scale_note(it->warnings, name, unit);
	g_autofree char *topic = g_strconcat("unit ", name, NULL);

	if (!first)
		return;
	iteration_warn(it, topic,
		       "%s has no verdict, and its means may mix units: the number was followed by "
		       "\"%s\" at first, and now by \"%s\"; %s",
		       name, first, unit, ADVICE_ON_UNITS);
}

void metric_scan_apply(const MetricScan *scan, GArray *metrics, Iteration *it)
{
	for (unsigned i = 0; i < scan->count; i++) {
		const Finding *finding = &scan->findings[i];
		const char *name = finding->settings->name;
		double earlier = metrics_get(metrics, name);

		if (finding->doubt) {
			g_autofree char *topic = g_strconcat("metric ", name, NULL);

			iteration_warn(it, topic, "%s was not measured: %s", name,
				       finding->doubt->message);
		} else if (finding->settings->combine == COMBINE_COUNT) {
			/* A count of 0 in a load's output leaves the server's to be used. */
			if (!(earlier > 0))
				metrics_set(metrics, name, finding->total.value);
		} else if (isnan(earlier) && !isnan(finding->total.value)) {
			metrics_set(metrics, name, finding->total.value);
			if (it->kind == KIND_MEASURED)
				check_unit(it, name, finding->total.unit);
		}
	}
}
