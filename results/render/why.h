/* The file `why` and tables/why.tsv: where a variant's time went, and where a difference did. */
#pragma once
#include "results/model/run-data.h"
#include "results/render/file-set.h"

/* The line of `info` that says what the explained iterations could not tell. */
#define INFO_WHY_SHORTFALL "why_shortfall"

/* Adds both, if the run has explained iterations. */
void why_render(const RunData *data, FileSet *files);
/* The first lines of `why` for each variant that is compared, as a block of Markdown; or nothing. */
void why_render_markdown(const RunData *data, GString *out);
