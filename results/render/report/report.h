/*
 * report.html: one page that needs nothing beside it. It is a script, and the run as JSON. Every
 * part of that JSON has a bound, and the page says what was left out to keep to it.
 */
#pragma once
#include "results/model/run-data.h"

/* How many variants get their latest iteration shown in detail. */
#define REPORT_DETAILS_MAX 8

/* @details holds at most that many Iteration. @dir_fd is searched for pages to link to. */
void report_render(const RunData *data, const GPtrArray *details, int dir_fd, GString *out);
