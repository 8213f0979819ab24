#include "runner/spec/suite.h"

#include <errno.h>

#include "results/model/pairing.h"
#include "util/error.h"

/* The variants as the results will know them, so that both are paired by the same code. */
static RunData *outline(const GPtrArray *variants, const Settings *settings)
{
	RunData *data = run_data_new();

	data->criteria.compare_by = g_intern_string(settings->compare_by);
	data->criteria.baseline = g_intern_string(settings->baseline);
	for (unsigned i = 0; i < variants->len; i++) {
		const Variant *variant = variants->pdata[i];
		Pairs *params = run_data_add_variant(data, variant->name, NULL)->params;

		for (unsigned j = 0; j < variant->bindings->len; j++)
			pairs_append(params, g_array_index(variant->bindings, Binding, j).name,
				     g_array_index(variant->bindings, Binding, j).text);
	}
	return data;
}

static const VariantData *head_of(const VariantData *variant)
{
	return variant->baseline ? variant->baseline : variant;
}

static void note_unpaired(const RunData *data, GPtrArray *cautions)
{
	g_autoptr(GHashTable) baselines = g_hash_table_new(NULL, NULL);
	const char *first = NULL;
	unsigned count = 0;

	for (unsigned i = 0; i < data->variants->len; i++)
		g_hash_table_add(baselines,
				 (void *)((const VariantData *)data->variants->pdata[i])->baseline);
	for (unsigned i = 0; i < data->variants->len; i++) {
		const VariantData *variant = data->variants->pdata[i];

		if (!variant->baseline && !g_hash_table_contains(baselines, variant) &&
		    count++ == 0)
			first = variant->name;
	}
	if (count > 0)
		g_ptr_array_add(cautions,
				g_strdup_printf("%s%s compared with nothing, as no baseline "
						"differs from it in %s alone",
						first, count > 1 ? ", among others, is" : " is",
						data->criteria.compare_by));
}

/*
 * The set of the VariantData of @shard. Baselines are dealt out in turn, each with all that it is
 * compared with. If there are too few of them, single comparisons are, and share their baselines.
 */
static GHashTable *deal(const RunData *data, Shard shard, unsigned *shares)
{
	g_autoptr(GHashTable) turns = g_hash_table_new(NULL, NULL);
	GHashTable *kept = g_hash_table_new(NULL, NULL);
	bool by_baseline = data->variants->len - run_data_compared(data) >= shard.count;

	*shares = 0;
	for (unsigned i = 0; i < data->variants->len; i++)
		if (((const VariantData *)data->variants->pdata[i])->baseline && !by_baseline)
			g_hash_table_add(turns, (void *)head_of(data->variants->pdata[i]));
	for (unsigned i = 0; i < data->variants->len; i++) {
		const VariantData *variant = data->variants->pdata[i], *head = head_of(variant);
		bool ours;

		if (!by_baseline && g_hash_table_contains(turns, variant))
			continue;
		if (!by_baseline || g_hash_table_add(turns, (void *)head))
			ours = (*shares)++ % shard.count + 1 == shard.number;
		else
			ours = g_hash_table_contains(kept, head);
		if (ours) {
			g_hash_table_add(kept, (void *)variant);
			g_hash_table_add(kept, (void *)head);
		}
	}
	return kept;
}

static bool keep_shard(GPtrArray *variants, const RunData *data, Shard *shard, GError **error)
{
	unsigned shares;
	g_autoptr(GHashTable) kept = deal(data, *shard, &shares);

	if (shares < shard->count)
		return fail(error, EINVAL,
			    "shard: the suite has work for only %u %s, as a comparison is never "
			    "split; lower N",
			    shares, shares == 1 ? "shard" : "shards");
	shard->comparisons = run_data_compared(data);
	for (unsigned i = variants->len; i-- > 0;) {
		shard->suite =
			shard->suite * 31 + g_str_hash(((const Variant *)variants->pdata[i])->name);
		if (!g_hash_table_contains(kept, data->variants->pdata[i]))
			g_ptr_array_remove_index(variants, i);
	}
	return true;
}

static unsigned find_variant(const GPtrArray *variants, const char *name)
{
	unsigned index = 0;

	while (!g_str_equal(((const Variant *)variants->pdata[index])->name, name))
		index++;
	return index;
}

static void put_baselines_first(GPtrArray *variants, const RunData *data)
{
	for (unsigned i = 0; i < variants->len; i++) {
		const Variant *variant = variants->pdata[i];
		unsigned baseline = find_variant(
			variants, head_of(run_data_variant(data, variant->name))->name);

		if (baseline > i)
			g_ptr_array_insert(variants, (int)i,
					   g_ptr_array_steal_index(variants, baseline));
		((Variant *)variants->pdata[i])->baseline = MIN(baseline, i);
	}
}

static bool take_limits(const Settings *settings, const RunData *data, GArray *limits,
			GError **error)
{
	for (unsigned i = 0; i < settings->limits->len; i++) {
		const Limit *limit = settings->limits->pdata[i];

		if (limit->kind == LIMIT_RELATIVE && run_data_compared(data) == 0)
			return fail(error, EINVAL,
				    "[gate] %.60s = %.60s needs a baseline; add a second variant, "
				    "give a limit with < or >, or hold two runs together with "
				    "perfmnt compare --gate",
				    limit->metric, limit->text);
		g_array_append_vals(limits, limit, 1);
	}
	return true;
}

bool suite_arrange(GPtrArray *variants, const Settings *settings, Criteria *criteria,
		   GPtrArray *cautions, GError **error)
{
	g_autoptr(RunData) data = outline(variants, settings);

	if (!pairing_apply(data, error))
		return false;
	if (settings->compare_by && run_data_compared(data) == 0)
		return fail(error, EINVAL,
			    "compare-by: no two variants differ in %.60s alone; give it a second "
			    "value, or drop the line",
			    settings->compare_by);
	if (settings->compare_by)
		note_unpaired(data, cautions);
	criteria->compare_by = data->criteria.compare_by;
	criteria->baseline = data->criteria.baseline;
	criteria->shard = settings->shard;
	if (!take_limits(settings, data, criteria->limits, error) ||
	    (criteria->shard.count && !keep_shard(variants, data, &criteria->shard, error)))
		return false;
	put_baselines_first(variants, data);
	return true;
}
