/* `baseline`, `compare-by`, `shard` and [gate]: which variants run, and how they are judged. */
#pragma once
#include "runner/spec/variant.h"

/*
 * Pairs each of @variants with its baseline, moves that before it, and drops what belongs to other
 * shards. @settings are those of any variant. Fills in compare_by, baseline, limits and shard of
 * @criteria, and adds owned sentences to @cautions.
 */
bool suite_arrange(GPtrArray *variants, const Settings *settings, Criteria *criteria,
		   GPtrArray *cautions, GError **error);
