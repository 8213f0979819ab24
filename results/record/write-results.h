/* The files that follow from a run's samples. */
#pragma once
#include "results/model/run-data.h"
#include "results/render/file-set.h"

/* brief, summary, results/VARIANT/METRIC and results.json. */
void results_render(const RunData *data, FileSet *files);
/* Writes those, and the files that only an ended run has. */
bool results_write(const RunData *data, int dir_fd, GError **error);
/* After the state in @data has changed: rewrites or removes the files that show the old one. */
void results_retract(const RunData *data, int dir_fd);
