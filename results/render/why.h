/* The file `why` and tables/why.tsv: where a variant's time went, and where a difference did. */
#pragma once
#include "results/model/run-data.h"
#include "results/render/file-set.h"
#include "results/why/causes.h"

/* The line of `info` that says what the explained iterations could not tell. */
#define INFO_WHY_SHORTFALL "why_shortfall"

#define WHY_CAUSES_SHOWN_MAX 8

/* A line of a paragraph: a cause, or with no state, a remainder that its function describes. */
typedef CauseEstimate WhyLine;

/* Whether @variant and its baseline both have explained iterations. */
bool why_is_compared(const VariantData *variant);
/* Each appends a paragraph's first line to @out, and returns its others: a new array of WhyLine. */
GArray *why_difference(const VariantData *variant, unsigned causes_max, GString *out);
GArray *why_variant(const VariantData *variant, GString *out);
/* The last paragraph. */
void why_method(const RunData *data, GString *out);

/* The file `why`, which is empty without explained iterations. The caller owns it. */
GString *why_text(const RunData *data);
/* Adds both files, if the run has explained iterations. */
void why_render(const RunData *data, FileSet *files);
/* The first lines of `why` for each variant that is compared, as a block of Markdown; or nothing.
 */
void why_render_markdown(const RunData *data, GString *out);
