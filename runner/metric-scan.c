#include "runner/metric-scan.h"

#include <math.h>
#include <string.h>

#include "runner/pattern.h"

typedef struct {
	const MetricSettings *settings;
	/* NaN until there is a match. */
	double value;
	/* Why the value cannot be trusted, or NULL. */
	char *doubt;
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
	for (unsigned i = 0; i < scan->count; i++)
		scan->findings[i] = (Finding){ .settings = wanted->pdata[i], .value = NAN };
	return scan;
}

void metric_scan_free(MetricScan *scan)
{
	for (unsigned i = 0; scan && i < scan->count; i++)
		g_free(scan->findings[i].doubt);
	g_free(scan);
}

static bool take_match(void *data, const GMatchInfo *match, G_GNUC_UNUSED const char *line,
		       G_GNUC_UNUSED size_t size)
{
	Finding *finding = data;
	g_autofree char *captured = g_match_info_fetch(match, 1);
	const char *text = captured ? g_strstrip(captured) : "";
	char *end;
	double value = g_ascii_strtod(text, &end);

	g_clear_pointer(&finding->doubt, g_free);
	if (end == text || *end || !isfinite(value)) {
		/* 1,234 is a thousand in one country and about one in the next. */
		finding->doubt = g_strdup_printf(
			"its pattern captured \"%.40s\", which is not a plain number%s", text,
			strchr(text, ',') ? "; have it printed without commas, as with LC_ALL=C"
					  : "");
		finding->given_up = finding->settings->sum;
		return !finding->given_up;
	}
	finding->value =
		finding->settings->sum && !isnan(finding->value) ? finding->value + value : value;
	return true;
}

void metric_scan_feed(void *data, const char *lines, size_t size)
{
	MetricScan *scan = data;

	for (Finding *finding = scan->findings; finding < scan->findings + scan->count; finding++) {
		g_autoptr(GError) error = NULL;

		if (finding->given_up || pattern_search(finding->settings->pattern, lines, size,
							take_match, finding, &error))
			continue;
		g_free(finding->doubt);
		finding->doubt = g_strdup(error->message);
		finding->given_up = true;
	}
}

void metric_scan_apply(const MetricScan *scan, GArray *metrics, Iteration *it)
{
	for (unsigned i = 0; i < scan->count; i++) {
		const Finding *finding = &scan->findings[i];
		const char *name = finding->settings->name;

		if (finding->doubt) {
			g_autofree char *topic = g_strconcat("metric ", name, NULL);

			iteration_warn(it, topic, "%s was not measured: %s", name, finding->doubt);
		} else if (isnan(metrics_get(metrics, name))) {
			metrics_set(metrics, name, finding->value);
		}
	}
}
