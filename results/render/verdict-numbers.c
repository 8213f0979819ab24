#include "results/render/verdict-numbers.h"

#include <math.h>
#include <string.h>

#include "results/model/metric.h"

/* From this factor on, "2.5x faster" reads better than a percentage. */
#define FACTOR_LEAST 1.5
/* An unclear interval whose ends are further apart than this factor tells nothing. */
#define INTERVAL_FACTOR_MAX 1000

/* Enough to tell the two ends apart, and at least @least. */
static int places_for(double low, double high, int least)
{
	double width = fabs(high - low);

	return width > 0 && isfinite(width) ? CLAMP((int)ceil(-log10(width)), least, least + 2)
					    : least;
}

static Label format_range(Label low, Label high, const char *unit)
{
	Label label = { "NA" };

	if (strcmp(low.text, "NA") != 0)
		g_snprintf(label.text, sizeof(label.text), "%s%s to %s%s", low.text, unit,
			   high.text, unit);
	return label;
}

/* Three or four digits. */
static int places_of_ratio(double ratio)
{
	if (ratio > 0 && ratio < 0.1)
		return (int)ceil(-log10(ratio)) + 2;
	return ratio >= 100 ? 0 : ratio >= 10 ? 1 : ratio >= 2 ? 2 : 3;
}

static Label format_ratio(const Comparison *comparison, double ratio)
{
	return format_fixed(ratio,
			    places_for(comparison->low, comparison->high, places_of_ratio(ratio)));
}

static Label format_difference(const Comparison *comparison, double difference)
{
	Label label;

	g_snprintf(label.text, sizeof(label.text), "%s%s", difference > 0 ? "+" : "",
		   metric_format(comparison->metric, difference).text);
	return label;
}

Label verdict_ratio(const Comparison *comparison)
{
	return isnan(comparison->difference)
		       ? format_ratio(comparison, comparison->ratio)
		       : format_difference(comparison, comparison->difference);
}

Label verdict_interval(const Comparison *comparison)
{
	if (!isnan(comparison->difference))
		return format_range(format_difference(comparison, comparison->difference_low),
				    format_difference(comparison, comparison->difference_high), "");
	if (comparison->verdict == VERDICT_UNCLEAR &&
	    comparison->high > INTERVAL_FACTOR_MAX * comparison->low)
		return (Label){ "too few samples" };
	return format_range(format_ratio(comparison, comparison->low),
			    format_ratio(comparison, comparison->high), "");
}

void verdict_size(const Comparison *comparison, Label *size, Label *range)
{
	bool up = comparison->ratio > 1;
	double factor = up ? comparison->ratio : 1 / comparison->ratio;
	double ends[] = { up ? comparison->low : comparison->high, comparison->ratio,
			  up ? comparison->high : comparison->low };
	bool as_factor = factor >= FACTOR_LEAST;

	for (size_t i = 0; i < G_N_ELEMENTS(ends); i++)
		ends[i] = as_factor ? (up ? ends[i] : 1 / ends[i]) : fabs(ends[i] - 1) * 100;

	int places = places_for(ends[0], ends[2], as_factor && factor < 10 ? 2 : 1);
	*size = format_fixed(ends[1], places);
	g_strlcat(size->text, as_factor ? "x" : "%", sizeof(size->text));
	*range = format_range(format_fixed(ends[0], places), format_fixed(ends[2], places),
			      as_factor ? "" : "%");
}

bool verdict_is_of_speed(const Comparison *comparison)
{
	const RunData *run = comparison->variant->run;
	const char *metric = comparison->metric;

	return !comparison->higher_is_better &&
	       (strcmp(metric, METRIC_WALL) == 0 || run_data_is_benchmark(run, metric) ||
		(strcmp(metric, METRIC_GEOMEAN) == 0 && run_data_has_harness(run)));
}

char *verdict_change(const Comparison *comparison, bool with_interval)
{
	bool up = comparison->verdict == VERDICT_HIGHER;
	const char *word = verdict_is_of_speed(comparison) ? (up ? "slower" : "faster")
							   : verdict_name(comparison->verdict);
	Label size, range;

	if ((!up && comparison->verdict != VERDICT_LOWER) || isnan(comparison->ratio))
		return g_strdup(verdict_name(comparison->verdict));
	verdict_size(comparison, &size, &range);
	return with_interval ? g_strdup_printf("%s %s (%s)", size.text, word, range.text)
			     : g_strdup_printf("%s %s", size.text, word);
}
