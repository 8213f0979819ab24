/*
 * report.html: one page that needs nothing beside it. It is a script, and the run as JSON. Every
 * part of that JSON has a bound, and the page says what was left out to keep to it.
 */
#pragma once
#include "results/model/run-data.h"

/* The variants, borrowed, that are shown in detail: all, or else the first and the best. */
GPtrArray *report_detailed_variants(const RunData *data);
/* @details has an Iteration for each of those, or for some. @dir_fd is searched for other pages. */
void report_render(const RunData *data, const GPtrArray *details, int dir_fd, GString *out);
