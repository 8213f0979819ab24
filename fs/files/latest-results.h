/* The results of the latest runs as Prometheus samples, from files that a user may have forged. */
#pragma once
#include "fs/store/catalog.h"

#define LATEST_RUNS_MAX 20
#define RESULTS_PER_RUN_MAX 200

/* Appends them. The store is read again only when the latest runs are others. */
void latest_results_render(Catalog *catalog, GString *out);
/* The name that a variant's, a metric's or an event's file name stands for. The caller frees it. */
char *name_from_file_name(const char *file_name);
