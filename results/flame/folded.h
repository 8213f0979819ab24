/* Folded stacks: lines of "outermost;...;innermost count", as flamegraph.pl reads them. */
#pragma once
#include <stdio.h>

#include "results/flame/stack-tree.h"
#include "util/reader.h"

#define FOLDED_LINE_MAX (16 << 20)
/* The largest integer that a browser holds exactly. */
#define FOLDED_TOTAL_MAX 0x1p53

/*
 * Adds the stacks of @reader to @tree. If each has two counts, as difffolded.pl writes them, the
 * first ones go to a new *@baseline, which is otherwise left alone. @warnings gets a new sentence
 * about lines that were skipped or may be misread. Both may be NULL. An error names its line.
 */
bool folded_read(StackTree *tree, StackTree **baseline, Reader *reader, GPtrArray *warnings,
		 GError **error);
/* In the order of their names. The text can be far larger than the tree, so it is streamed. */
void folded_write(const StackTree *tree, FILE *file);
