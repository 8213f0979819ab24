/* Whether perf's inherited events have seen as much of a command as wait4() has. */
#pragma once
#include "collectors/collector.h"

/* Whether the ended command used more CPU time than @seen_seconds plus perf's blind spots. */
bool cpu_time_exceeds(const CollectorShared *shared, double seen_seconds);
