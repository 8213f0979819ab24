/* Opens counters on the threads of a running process tree, each thread exactly once. */
#pragma once
#include "collectors/collector.h"

/*
 * @counters holds Counters. Sets *@totals_only if there were too few descriptors to count on
 * each CPU. After an error, which is a clause, the counters are incomplete and of no use.
 */
bool counters_attach_tree(CollectorShared *shared, GPtrArray *counters, pid_t root,
			  bool *totals_only, GError **error);
