/* A flame graph: one self-contained SVG picture that a browser can also zoom and search. */
#pragma once
#include "results/flame/stack-tree.h"

/* Past this the narrowest frames are left out, and the picture says so. */
#define FLAME_BOXES_MAX 200000

typedef struct {
	const char *title;
	/* Colours the frames by how they have changed since this profile: see diff.h. May be NULL.
	 */
	const StackTree *baseline;
	/* Whether the first frame of each stack is known to be a thread's name. */
	bool threads_first;
	/* What is counted, in the plural. NULL for samples. */
	const char *unit;
} FlameOptions;

void flame_render_svg(const StackTree *tree, const FlameOptions *options, GString *out);
