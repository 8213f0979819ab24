#include "runner/process/metric-scan.h"

#include <math.h>
#include <string.h>

#include "results/model/scale.h"
#include "runner/process/capture.h"
#include "runner/spec/pattern.h"
#include "util/error.h"
#include "util/quantity.h"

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

/* The last word of @name, unless it says what the value is per. */
static const char *find_suffix(const char *name)
{
	const char *last = strrchr(name, '_');

	return !last || (last - name >= 4 && g_str_has_prefix(last - 4, "_per_")) ? "" : last + 1;
}

static bool is_shown_in(const char *suffix)
{
	return g_str_equal(suffix, "seconds") || g_str_equal(suffix, "bytes");
}

/* Fails if the value was converted to another unit than @name claims, as for heap_bytes in 512m. */
static bool check_conversion(const char *name, const Capture *capture, GError **error)
{
	static const char *const scaled[] = { "ns", "us",  "ms",  "kb",	 "mb",
					      "gb", "kib", "mib", "gib", NULL };
	g_autofree char *suffix = g_ascii_strdown(find_suffix(name), -1);
	const char *unit = *capture->unit == 's' ? "seconds" : "bytes";

	if (!capture->converted || g_str_equal(suffix, unit) ||
	    !(is_shown_in(suffix) || g_strv_contains(scaled, suffix)))
		return true;
	return fail(
		error, EINVAL,
		"its second group turns it into %s%s; end its name in _%s, or write that group as "
		"(?:...) to keep the number as it is printed",
		unit, g_str_equal(suffix, "bytes") ? " (m is minutes)" : "", unit);
}

/* Warns if a number that is kept as printed will be shown in another unit: 5 ms as 5 s. */
static void check_shown_unit(Iteration *it, const char *name, const Capture *capture)
{
	const char *suffix = find_suffix(name);
	g_autofree char *unit = g_strndup(capture->unit, strcspn(capture->unit, "/"));
	double factor = 1;

	/* After a number, "min" is more often the label of the next. */
	if (capture->converted || !is_shown_in(suffix) || g_str_equal(unit, "min") ||
	    g_strcmp0(dimension_name(quantity_convert(&factor, unit)), suffix) != 0 || factor == 1)
		return;

	g_autofree char *topic = g_strconcat("shown unit ", name, NULL);
	iteration_warn(it, topic, "%s is shown as %s, but its number was printed in %s; %s", name,
		       suffix, unit, ADVICE_ON_UNITS);
}

void metric_scan_apply(const MetricScan *scan, GArray *metrics, Iteration *it)
{
	for (unsigned i = 0; i < scan->count; i++) {
		const Finding *finding = &scan->findings[i];
		const char *name = finding->settings->name;
		double earlier = metrics_get(metrics, name);
		g_autoptr(GError) misnamed = NULL;

		check_conversion(name, &finding->total, &misnamed);

		const GError *doubt = finding->doubt ? finding->doubt : misnamed;
		if (doubt) {
			g_autofree char *topic = g_strconcat("metric ", name, NULL);

			iteration_warn(it, topic, "%s was not measured: %s", name, doubt->message);
		} else if (finding->settings->combine == COMBINE_COUNT) {
			/* A count of 0 in a load's output leaves the server's to be used. */
			if (!(earlier > 0))
				metrics_set(metrics, name, finding->total.value);
		} else if (isnan(earlier) && !isnan(finding->total.value)) {
			metrics_set(metrics, name, finding->total.value);
			check_shown_unit(it, name, &finding->total);
			if (it->kind == KIND_MEASURED)
				check_unit(it, name, finding->total.unit);
		}
	}
}
