/* The upper part of `brief`: each variant's figures, and how they differ from its baseline's. */
#pragma once
#include "results/analysis/comparison.h"
#include "results/render/brief-style.h"
#include "results/render/screen.h"

/* With more variants than this, each gets one row in place of a paragraph. */
#define BRIEF_PARAGRAPHS_MAX 3

void brief_put_figures(Screen *screen, const RunData *data, const BriefStyle *style);
/* "time" for wall_seconds, and so on. Any other metric is called by its name. */
const char *brief_metric_word(const char *metric);
/* The program that the variant with that @index found on PATH, or NULL. Borrowed. */
const char *brief_found_program(const RunData *data, unsigned index);
/* "#2" for the variant with @index 1. The caller owns it. */
char *brief_name_in_sentence(const RunData *data, unsigned index);
/* Whether its verdict is a difference. */
bool brief_differs(const Comparison *comparison);
