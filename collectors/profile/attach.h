/* Bringing a running process, and its descendants, into a profile. */
#pragma once
#include "collectors/profile/processes.h"
#include "collectors/profile/sampler.h"

typedef struct {
	Sampler *sampler;
	const SamplerSink *sink;
	Processes *processes;
	Notes *notes;
} AttachTarget;

/* What cannot be sampled is noted. A thread may end up with two events, if it inherits one too. */
void attach_tree(const AttachTarget *target, pid_t root);
