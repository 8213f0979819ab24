#include "results/render/lineup.h"

#include <math.h>
#include <string.h>

#include "results/model/metric.h"

typedef struct {
	const VariantData *variant;
	/* What it is sorted by: of double, the most significant first. */
	GArray *ranks;
} LineupEntry;

const char *lineup_caption(const VariantData *variant)
{
	if (!variant->title && *variant->command && strcmp(variant->name, "default") == 0)
		return variant->command;
	return variant_title(variant);
}

Statistics lineup_statistics(const VariantData *variant, const char *metric)
{
	if (strcmp(metric, METRIC_WALL) == 0)
		variant = variant_alone(variant);
	return samples_statistics(sample_set_find(&variant->samples, metric));
}

/* A value's rank is that of its first appearance. The last parameter changes most slowly. */
static void rank_by_parameters(const VariantData *variant, GHashTable *seen, GArray *ranks)
{
	for (unsigned i = variant->params->len; i-- > 0;) {
		const Pair *param = &g_array_index(variant->params, Pair, i);
		g_autofree char *pair = g_strconcat(param->key, "=", param->value, NULL);

		if (!g_hash_table_contains(seen, pair))
			g_hash_table_insert(seen, g_strdup(pair),
					    GUINT_TO_POINTER(g_hash_table_size(seen)));

		double rank = GPOINTER_TO_UINT(g_hash_table_lookup(seen, pair));
		g_array_append_val(ranks, rank);
	}
}

static void rank_by_mean(const RunData *data, const VariantData *variant, GArray *ranks)
{
	const char *primary = run_data_primary(data);
	double mean = lineup_statistics(variant, primary).mean;
	double rank = isnan(mean)				 ? INFINITY
		      : run_data_higher_is_better(data, primary) ? -mean
								 : mean;

	g_array_append_val(ranks, rank);
}

static int compare_entries(const void *a, const void *b)
{
	const GArray *x = ((const LineupEntry *)a)->ranks, *y = ((const LineupEntry *)b)->ranks;

	for (unsigned i = 0; i < x->len && i < y->len; i++)
		if (g_array_index(x, double, i) != g_array_index(y, double, i))
			return g_array_index(x, double, i) < g_array_index(y, double, i) ? -1 : 1;
	return (int)x->len - (int)y->len;
}

GPtrArray *lineup_new(const RunData *data, LineupOrder order)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(LineupEntry));
	GPtrArray *lineup = g_ptr_array_new();

	for (unsigned i = 0; i < data->variants->len; i++) {
		LineupEntry entry = { data->variants->pdata[i],
				      g_array_new(FALSE, FALSE, sizeof(double)) };

		if (order == LINEUP_BY_MEAN)
			rank_by_mean(data, entry.variant, entry.ranks);
		else
			rank_by_parameters(entry.variant, seen, entry.ranks);
		g_array_append_val(entries, entry);
	}
	/* GLib's sort is stable. */
	g_array_sort(entries, compare_entries);
	for (unsigned i = 0; i < entries->len; i++) {
		g_ptr_array_add(lineup, (void *)g_array_index(entries, LineupEntry, i).variant);
		g_array_unref(g_array_index(entries, LineupEntry, i).ranks);
	}
	return lineup;
}

char **lineup_headline_metrics(const RunData *data)
{
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

	g_strv_builder_add(names, run_data_primary(data));
	g_hash_table_add(seen, (char *)run_data_primary(data));
	for (unsigned i = 0; run_data_has_harness(data) && i < data->variants->len; i++) {
		const GPtrArray *all =
			((const VariantData *)data->variants->pdata[i])->samples.in_order;

		for (unsigned j = 0; j < all->len; j++) {
			const char *metric = ((const Samples *)all->pdata[j])->metric;

			if (run_data_is_benchmark(data, metric) &&
			    g_hash_table_add(seen, (char *)metric))
				g_strv_builder_add(names, metric);
		}
	}
	return g_strv_builder_end(names);
}
