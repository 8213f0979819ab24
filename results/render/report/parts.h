/* The parts of the report's JSON. Each adds members to an object that is open. */
#pragma once
#include "results/model/run-data.h"
#include "results/render/json.h"

/* name, unit. */
void report_put_metric(GString *out, const char *metric);
/* metrics, variants. */
void report_put_samples(GString *out, const RunData *data);
/* The members of one detail, of @count that share the room. */
void report_put_iteration(GString *out, const Iteration *it, unsigned count);
/* threads, stays and what was left out of them. */
void report_put_tenancy(GString *out, const Iteration *it, unsigned count);
/* profiles, spikes. */
void report_put_links(GString *out, int dir_fd);
