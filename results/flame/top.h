/* The `top` table: functions by the samples that they took themselves. */
#pragma once
#include "results/flame/stack-tree.h"

/* The first frame of each stack is a thread's name, and gets no row. */
void top_render(const StackTree *tree, GString *out);
