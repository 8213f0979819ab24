/* The parts of the report's JSON. Each adds the members that its comment names to an open object.
 */
#pragma once
#include "results/model/run-data.h"
#include "results/render/json.h"

/* name, unit. */
void report_put_metric(GString *out, const char *metric);
/* @key: the index of @variant, or null for NULL. */
void report_put_variant(GString *out, const char *key, const VariantData *variant);
/* n, mean, low, high. */
void report_put_mean(GString *out, const Statistics *stats);

/* dimensions, metrics, variants. */
void report_put_variants(GString *out, const RunData *data, const GPtrArray *detailed);
/* metricCount, metrics. Returns the borrowed names of those that have room. */
GPtrArray *report_put_metrics(GString *out, const RunData *data);
/* cells. */
void report_put_cells(GString *out, const VariantData *variant, const GPtrArray *metrics);
/* pulseMetric, if any variant has pulses; it returns that, or NULL. */
const char *report_put_pulse_metric(GString *out, const RunData *data);
/* pulses and steps, of one of @count variants that share the room. */
void report_put_pulses(GString *out, const VariantData *variant, const char *metric,
		       unsigned count);
/* The members of one detail, of @count that share the room. */
void report_put_iteration(GString *out, const Iteration *it, unsigned count);
/* threads, stays and what was left out of them. */
void report_put_tenancy(GString *out, const Iteration *it, unsigned count);
/* why, if the run has explained iterations. */
void report_put_why(GString *out, const RunData *data);
/* gate, if the run has one. */
void report_put_gate(GString *out, const RunData *data);
/* profiles, spikes. */
void report_put_links(GString *out, const RunData *data, int dir_fd);
