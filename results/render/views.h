/* The small files that show one iteration, live or stored. */
#pragma once
#include "results/model/iteration.h"
#include "results/render/file-set.h"

/* Adds counters, cpu/N/EVENT, tenancy, jit and rss. With a NULL @it they show nothing. */
void views_render(const Iteration *it, FileSet *files);
/* Adds only counters and cpu/N/EVENT, from an array of Count. */
void views_render_counts(const GArray *counts, FileSet *files);
/* The text of `tenancy` alone. */
void views_show_tenancy(const Iteration *it, GString *out);
/* The text of iterations/N/info. */
void views_show_info(const Iteration *it, GString *out);

/* A metric's, an event's or a variant's name as one component of a path. The caller owns it. */
char *views_file_name(const char *name);
/* A table of the threads that were busy in the latest interval. @it may be NULL. */
void views_show_top(const Iteration *it, GString *out);
