#include "runner/process/metric-scan.h"

#include <math.h>
#include <string.h>

#include "runner/spec/pattern.h"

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

static bool joins_digits(char c)
{
	return c == ',' || c == '.' || c == '\'' || c == '_';
}

/* Whether the @size bytes at @next go on with a number that has begun before them. */
static bool number_goes_on(const char *next, size_t size)
{
	bool exponent = size > 0 && g_ascii_tolower(next[0]) == 'e';
	size_t digit = exponent && size > 1 && (next[1] == '+' || next[1] == '-') ? 2 : 1;

	return size > digit && (exponent || joins_digits(next[0])) && g_ascii_isdigit(next[digit]);
}

/* Whether a number, or its sign, has begun in the @size bytes before @start. */
static bool number_has_begun(const char *start, size_t size)
{
	bool sign = size > 0 && (start[-1] == '-' || start[-1] == '+');

	if (sign && size > 2 && g_ascii_tolower(start[-2]) == 'e' && g_ascii_isdigit(start[-3]))
		return true;
	if (sign)
		return start[-1] == '-' && (size == 1 || strchr(" \t=:(", start[-2]));
	return size > 1 && joins_digits(start[-1]) && g_ascii_isdigit(start[-2]);
}

/* As when ([\d.]+) meets 1,900. What the pattern itself matches beside its capture is meant. */
static bool cuts_number(const GMatchInfo *match, const char *line, size_t size)
{
	int first, end, match_first, match_end;

	g_match_info_fetch_pos(match, 0, &match_first, &match_end);
	g_match_info_fetch_pos(match, 1, &first, &end);
	return (end == match_end && number_goes_on(line + end, size - end)) ||
	       (first == match_first && number_has_begun(line + first, first));
}

static bool take_match(void *data, const GMatchInfo *match, const char *line, size_t size)
{
	Finding *finding = data;
	g_autofree char *captured = g_match_info_fetch(match, 1);
	const char *text = captured ? g_strstrip(captured) : "";
	char *end;
	double value = g_ascii_strtod(text, &end);

	g_clear_pointer(&finding->doubt, g_free);
	/* 1,234 is a thousand in one country and about one in the next. */
	if (end == text || *end || !isfinite(value))
		finding->doubt = g_strdup_printf(
			"its pattern captured \"%.40s\", which is not a plain number%s", text,
			strchr(text, ',') ? "; have it printed without commas, as with LC_ALL=C"
					  : "");
	else if (cuts_number(match, line, size))
		finding->doubt = g_strdup_printf(
			"its pattern captured only \"%.40s\" of a longer number in \"%.*s\"; "
			"capture all "
			"of it, printed without commas, or match the separator beside the capture",
			text, (int)MIN(size, 100), line);
	else if (finding->settings->sum && !isnan(finding->value))
		finding->value += value;
	else
		finding->value = value;
	finding->given_up = finding->doubt && finding->settings->sum;
	return !finding->given_up;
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
