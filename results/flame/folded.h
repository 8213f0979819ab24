/* Folded stacks: lines of "outermost;...;innermost count", as flamegraph.pl reads them. */
#pragma once
#include <stdio.h>

#include "results/flame/stack-tree.h"

#define FOLDED_LINE_MAX (16 << 20)
/* The largest integer that a browser holds exactly. */
#define FOLDED_TOTAL_MAX (UINT64_C(1) << 53)

/* Adds every line of @file to @tree. An error starts with @label and the line's number. */
bool folded_read(StackTree *tree, FILE *file, const char *label, GError **error);
/* In the order of their names. The text can be far larger than the tree, so it is streamed. */
void folded_write(const StackTree *tree, FILE *file);
