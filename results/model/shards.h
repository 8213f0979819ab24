/* Takes the runs of a suite's shards as one run. */
#pragma once
#include "results/model/run-data.h"

/*
 * In @runs, an array of labelled RunData that frees its items, replaces the shards of each suite
 * by one run in the place of the first. A shard that is alone stays as it is. It is an error if a
 * suite has several of its shards there, but not all.
 */
bool shards_join(GPtrArray *runs, GError **error);
