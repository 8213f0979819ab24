#include "results/model/criteria.h"

#include <errno.h>
#include <math.h>

#include "results/model/metric.h"
#include "util/error.h"

#define SHARDS_MAX 1000
#define SEQUENTIAL "confidence-sequence"

static unsigned read_number(const char *text, unsigned max)
{
	guint64 number;

	return g_ascii_string_to_unsigned(text, 10, 0, max, &number, NULL) ? (unsigned)number : 0;
}

bool shard_parse(Shard *shard, const char *text, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(text, "/", 2);
	unsigned count = *parts && parts[1] ? read_number(g_strstrip(parts[1]), SHARDS_MAX) : 0;
	unsigned number = count ? read_number(g_strstrip(parts[0]), count) : 0;

	if (number == 0)
		return fail(error, EINVAL,
			    "\"%.60s\" is not K/N; write it like 2/4, with K from 1 to N and N up "
			    "to 1,000",
			    text);
	*shard = (Shard){ .number = number, .count = count };
	return true;
}

void criteria_init(Criteria *criteria)
{
	*criteria = (Criteria){ .primary = METRIC_WALL, .precision = 0.01 };
	criteria->limits = g_array_new(FALSE, FALSE, sizeof(Limit));
}

void criteria_clear(Criteria *criteria)
{
	g_strfreev(criteria->higher_is_better);
	g_array_unref(criteria->limits);
}

/* Takes @value. Leaves out one that is NULL. */
static void put(Pairs *info, const char *key, char *value)
{
	if (value)
		pairs_set(info, key, value);
	g_free(value);
}

void criteria_write(const Criteria *criteria, Pairs *info)
{
	const Shard *shard = &criteria->shard;

	pairs_set(info, "order",
		  criteria->duet	  ? "duet"
		  : criteria->interleaved ? "interleaved"
					  : "grouped");
	pairs_set(info, "primary", criteria->primary);
	pairs_set(info, "precision", units_exact(criteria->precision).text);
	if (criteria->higher_is_better)
		put(info, "higher_is_better", g_strjoinv(" ", criteria->higher_is_better));
	put(info, "compare_by", g_strdup(criteria->compare_by));
	put(info, "baseline", g_strdup(criteria->baseline));
	for (unsigned i = 0; i < criteria->limits->len; i++) {
		const Limit *limit = &g_array_index(criteria->limits, Limit, i);
		g_autofree char *key = g_strdup_printf("gate.%u", i + 1);

		put(info, key, g_strconcat(limit->metric, "=", limit->text, NULL));
	}
	if (criteria->sequential)
		pairs_set(info, "intervals", SEQUENTIAL);
	if (shard->count) {
		put(info, "shard", g_strdup_printf("%u/%u", shard->number, shard->count));
		put(info, "suite", g_strdup_printf("%u", shard->suite));
		put(info, "suite_comparisons", g_strdup_printf("%u", shard->comparisons));
	}
}

bool criteria_read(Criteria *criteria, const Pairs *info)
{
	double precision = g_ascii_strtod(pairs_get_or(info, "precision", "NaN"), NULL);

	criteria->duet = g_str_equal(pairs_get_or(info, "order", ""), "duet");
	criteria->interleaved =
		criteria->duet || g_str_equal(pairs_get_or(info, "order", ""), "interleaved");
	criteria->primary = g_intern_string(pairs_get_or(info, "primary", criteria->primary));
	if (precision >= 0 && isfinite(precision))
		criteria->precision = precision;
	if (pairs_get(info, "higher_is_better"))
		criteria->higher_is_better =
			g_strsplit(pairs_get(info, "higher_is_better"), " ", -1);
	criteria->compare_by = g_intern_string(pairs_get(info, "compare_by"));
	criteria->baseline = g_intern_string(pairs_get(info, "baseline"));
	criteria->sequential = g_str_equal(pairs_get_or(info, "intervals", ""), SEQUENTIAL);
	for (unsigned i = 0; i < info->len; i++) {
		const Pair *pair = &g_array_index(info, Pair, i);

		if (g_str_has_prefix(pair->key, "gate.") &&
		    !limits_parse_assignment(criteria->limits, pair->value, NULL))
			return false;
	}
	if (pairs_get(info, "shard") &&
	    !shard_parse(&criteria->shard, pairs_get(info, "shard"), NULL))
		return false;
	criteria->shard.suite = read_number(pairs_get_or(info, "suite", ""), UINT_MAX);
	criteria->shard.comparisons =
		read_number(pairs_get_or(info, "suite_comparisons", ""), UINT_MAX);
	return true;
}
