/* The `brief` file: a run on one screen, in a person's words, with the verdict last. */
#pragma once
#include "results/render/brief-style.h"

void brief_render(const RunData *data, const BriefStyle *style, GString *out);
