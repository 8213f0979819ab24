#include "results/analysis/suite.h"

#include <math.h>

/*
 * The workloads are the ones chosen, and no sample of others, so the interval covers the noise of
 * measuring alone. Its degrees of freedom are Welch and Satterthwaite's.
 */
static SuiteMean combine(const GPtrArray *members, unsigned family)
{
	SuiteMean suite = { members->len, *(const Comparison *)members->pdata[0] };
	Comparison *mean = &suite.mean;
	double logs = 0, baseline_logs = 0, variance = 0, spread = 0, count = members->len;

	for (unsigned i = 0; i < members->len; i++) {
		const Comparison *member = members->pdata[i];

		logs += log(member->ratio);
		baseline_logs += log(member->baseline_geomean);
		variance += pow(member->standard_error, 2);
		spread += pow(member->standard_error, 4) / member->df;
		mean->n = MIN(mean->n, member->n);
		mean->baseline_n = MIN(mean->baseline_n, member->baseline_n);
	}
	mean->method.family = family;
	mean->verdict = VERDICT_NA;
	mean->ratio = mean->low = mean->high = NAN;
	mean->difference = mean->difference_low = mean->difference_high = NAN;
	mean->baseline_geomean = exp(baseline_logs / count);
	mean->geomean = exp((baseline_logs + logs) / count);
	comparison_set_ratio(mean, (Estimate){ logs / count, sqrt(variance) / count,
					       spread > 0 ? variance * variance / spread : mean->df,
					       (double)mean->n });
	return suite;
}

GArray *suite_means(const GArray *comparisons)
{
	GArray *means = g_array_new(FALSE, FALSE, sizeof(SuiteMean));
	g_autoptr(GPtrArray) groups =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) levels = g_hash_table_new(NULL, NULL);

	for (unsigned i = 0; i < comparisons->len; i++) {
		Comparison *comparison = &g_array_index(comparisons, Comparison, i);
		const char *level = comparison->variant->level;

		if (!level || comparison->baseline != comparison->variant->baseline)
			continue;

		char *key = g_strconcat(level, "\n", comparison->metric, NULL);
		GPtrArray *members = g_hash_table_lookup(by_key, key);
		if (!members)
			g_ptr_array_add(groups, members = g_ptr_array_new());
		g_hash_table_insert(by_key, key, members);
		g_hash_table_add(levels, (char *)level);
		g_ptr_array_add(members, comparison);
	}
	for (unsigned i = 0; i < groups->len; i++) {
		SuiteMean mean = combine(groups->pdata[i], g_hash_table_size(levels));

		if (mean.count > 1)
			g_array_append_val(means, mean);
	}
	return means;
}
