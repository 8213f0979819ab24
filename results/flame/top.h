/* Tables of functions: by the samples that they took themselves, and by the change in those. */
#pragma once
#include "results/flame/diff.h"

/* With @threads_first, the first frame of each stack is a thread's name, and gets no row. */
void top_render(const StackTree *tree, bool threads_first, GString *out);
void top_render_diff(const ProfileDiff *diff, bool threads_first, GString *out);
