/* Two profiles side by side, perhaps of two builds of a program under two names. */
#pragma once
#include "results/flame/stack-tree.h"

/* Copies of both profiles, in which the same function or thread has the same frame. */
typedef struct {
	StackTree *baseline, *tree;
} ProfileDiff;

/* With @threads_first, the first frame of each stack is known to be a thread's name. */
ProfileDiff profile_diff_match(const StackTree *baseline, const StackTree *tree,
			       bool threads_first);
void profile_diff_clear(ProfileDiff *diff);
/* Whether a count differs from the baseline's by more than sampling explains. */
bool profile_diff_is_change(const ProfileDiff *diff, double before, double now);

/* @frame without what differs between builds: clone suffixes, offsets, paths and versions. */
const Frame *frame_across_builds(const Frame *frame);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProfileDiff, profile_diff_clear)
