/* Finds the values of [metrics] in a command's output. */
#pragma once
#include "runner/spec/settings.h"

typedef struct metric_scan MetricScan;

/* Borrows @wanted, an array of MetricSettings. */
MetricScan *metric_scan_new(const GPtrArray *wanted);
void metric_scan_free(MetricScan *scan);
/* An OutputLines callback, whose data is the scan. */
void metric_scan_feed(void *data, const char *lines, size_t size);
/*
 * Adds what it found to @metrics, an array of Metric, unless that has the name already. A match
 * that is no number is a warning of @it, and so is a unit that changes between iterations.
 */
void metric_scan_apply(const MetricScan *scan, GArray *metrics, Iteration *it);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MetricScan, metric_scan_free)
